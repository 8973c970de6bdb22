// What `porthole run` adds to a job: its start and end, and its rate and memory in a flood.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY } from "../tests/support/porthole.js";
import { delivered, emptySpool } from "./support/couriers.js";
import { buildLog, withServer } from "./support/load.js";
import { compare, report } from "./support/report.js";

/** @typedef {import("../tests/support/porthole.js").Porthole} Porthole */
/** @typedef {import("./support/report.js").Result} Result */

const STARTS = 50;
const START_ROUNDS = 21;
const FLOOD_ROUNDS = 5;
const FLOOD_BYTES = 1e9;
const BLOCK_BYTES = 1e7;

const CORPUS = join(import.meta.dirname, "../tests/fixtures/corpus");
const recordings = readdirSync(CORPUS).filter((name) => name.endsWith(".ansi"));
const BLOCKS = {
  "recorded logs": Buffer.alloc(BLOCK_BYTES, Buffer.concat(recordings.map((name) => readFileSync(join(CORPUS, name))))),
  // The `sk-` in `task-` starts a token, so the mask must stop and look.
  "a token's prefix in every line": buildLog(BLOCK_BYTES),
  "random bytes": randomBytes(BLOCK_BYTES),
};

/**
 * @param {Porthole} porthole
 * @param {string} script
 * @param {string} [prints] What shows that all the work was done.
 * @returns {number} Milliseconds.
 */
function time(porthole, script, prints = "") {
  const [env, start] = [{ ...porthole.env, PORTHOLE: BINARY }, performance.now()];
  const printed = execFileSync("bash", ["-c", script], { env, cwd: porthole.workspace, encoding: "utf8" }).trim();
  if (printed !== prints) throw new Error(`${script} printed ${printed}`);
  return performance.now() - start;
}

/**
 * @param {Porthole} porthole
 * @param {string} state
 * @returns {Promise<Result>}
 */
async function start(porthole, state) {
  const each = (/** @type {string} */ line) => () =>
    time(porthole, `for ((i = 0; i < ${STARTS}; i++)); do ${line} || exit; done`) / STARTS;
  const times = await compare(START_ROUNDS, each('"$PORTHOLE" run -- true'), each("sh -c true | cat"));
  return { what: `run -- true, ${state}`, ...times, unit: "ms", atMost: 3 };
}

let peakBytes = 0;

/**
 * @param {Porthole} porthole
 * @param {string} state
 * @param {(porthole: Porthole) => unknown} settle Ends a flood's courier's work, which would slow the peer.
 * @returns {Promise<Result[]>}
 */
async function floods(porthole, state, settle) {
  const job = `cat ${"block ".repeat(FLOOD_BYTES / BLOCK_BYTES)}`;
  const rate = (/** @type {string} */ line) => () => FLOOD_BYTES / 1e3 / time(porthole, `${line} | wc -c`, `${FLOOD_BYTES}`);
  // The job's last act is to read its parent's high-water mark.
  const watched = rate(`"$PORTHOLE" run -c '${job}; grep VmHWM /proc/$PPID/status >> peaks; true'`);
  async function ours() {
    const measured = watched();
    await settle(porthole);
    return measured;
  }
  const results = [];
  for (const [name, block] of Object.entries(BLOCKS)) {
    writeFileSync(join(porthole.workspace, "block"), block);
    const rates = await compare(FLOOD_ROUNDS, ours, rate(`${job} | cat`));
    results.push({ what: `1 GB of ${name}, ${state}`, ...rates, unit: "MB/s", atLeast: 0.8 });
  }
  const peaks = readFileSync(join(porthole.workspace, "peaks"), "utf8").match(/\d+/g) ?? [];
  peakBytes = Math.max(peakBytes, ...peaks.map((kibibytes) => Number(kibibytes) * 1024));
  return results;
}

await withServer([], async (porthole) => {
  const results = [await start(porthole, "with a server"), ...(await floods(porthole, "healthy server", delivered))];
  /** @type {import("../tests/support/porthole.js").Row[]} */
  const rows = (await porthole.api("GET", "activities")).slice(-FLOOD_ROUNDS * Object.keys(BLOCKS).length);
  if (rows.some((row) => row.outputTotal < FLOOD_BYTES)) throw new Error("a flood was not mirrored");
  porthole.process?.kill("SIGSTOP");
  results.push(...(await floods(porthole, "frozen server", emptySpool)));
  const delay = Math.max(...Array.from({ length: FLOOD_ROUNDS }, () => time(porthole, '"$PORTHOLE" run -- true')));
  await emptySpool(porthole);
  porthole.process?.kill("SIGCONT");
  porthole.exec("stop");
  report("cat", [await start(porthole, "no server"), ...results, ...(await floods(porthole, "no server", emptySpool))]);

  const verdict = (/** @type {boolean} */ met) => (met ? "met" : "MISSED");
  console.log(`Peak memory: ${(peakBytes / 1e6).toFixed(1)} MB (under 40 MB: ${verdict(peakBytes < 40e6)})`);
  console.log(`Longest run -- true, frozen server: ${delay.toFixed(0)} ms (under 50 ms more than with a healthy one: ${verdict(delay < results[0].ours + 50)})`);
});
