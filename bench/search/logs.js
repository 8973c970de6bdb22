// Logs that vary as real ones do: paths, times, hashes and counts.
import { seeded } from "../../tests/support/seeded.js";

const WORDS = "cart order user auth token cache index query route store price stock image mail queue report search session billing config".split(" ");

/**
 * Gives a function that makes the next log, of about so many bytes.
 * @returns {(bytes: number) => string}
 */
export function logMaker() {
  const random = seeded(1);
  const below = (/** @type {number} */ end) => Math.floor(random() * end);
  const word = () => WORDS[below(WORDS.length)];
  const hash = () => (below(65536) * 65536 + below(65536)).toString(16).padStart(8, "0");
  const path = () => `src/${word()}/${word()}_${word()}`;
  let clock = 1.7e12;
  const time = () => new Date((clock += below(900))).toISOString();
  const kinds = [
    () => `${time()} INFO ${word()}::${word()} GET /api/${word()}/${below(99999)} 200 in ${below(400)} ms request=${hash()}`,
    () => `   Compiling ${word()}-${word()} v${below(4)}.${below(30)}.${below(12)} (/home/build/project/${path()})`,
    () => `tests/${path()}.py::test_${word()}_${word()}[${below(500)}] PASSED [${below(100)}%]`,
    () => `[${below(9000)}/9000] Building CXX object ${path()}.cpp.o`,
    () => `${hash()}${hash().slice(4)}: Downloading ${below(900)}.${below(10)}MB/912.4MB`,
  ];
  const warning = () => `${path()}.c:${below(2000)}:${below(80)}: warning: unused variable '${word()}_${word()}'`;
  return (bytes) => {
    const usual = kinds[below(kinds.length)];
    let text = "";
    while (text.length < bytes) text += `${below(50) ? usual() : warning()}\n`;
    return text;
  };
}
