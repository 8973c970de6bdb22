// What history costs a producer, and how soon the page shows the end of a long log.
import { launchBrowser } from "../tests/support/browser.js";
import { until } from "../tests/support/porthole.js";
import { Writer } from "../tests/support/wire.js";
import { buildLog, withServer } from "./support/load.js";
import { compare, report } from "./support/report.js";

/** @typedef {import("../tests/support/porthole.js").Porthole} Porthole */

const ROUNDS = 5;
const FRAME = buildLog(62_500);
const LAST_LINE = "the end of the log";

/**
 * @param {Porthole} porthole
 * @param {number} megabytes
 * @returns {Promise<{key: string, rate: number}>} The rate is in MB/s, up to the last receipt.
 */
async function ingest(porthole, megabytes) {
  const [writer, start] = [await Writer.open(porthole, `${megabytes} MB`), performance.now()];
  while (writer.total < megabytes * 1e6) await writer.write(FRAME);
  await writer.write(Buffer.from(LAST_LINE));
  await writer.end();
  return { key: writer.key, rate: (megabytes * 1000) / (performance.now() - start) };
}

const rateWith = (/** @type {string[]} */ flags) => () => withServer(flags, async (it) => (await ingest(it, 200)).rate);
const rates = await compare(ROUNDS, rateWith([]), rateWith(["--no-history"]));
report("--no-history", [{ what: "Ingest of 200 MB", ...rates, unit: "MB/s", atLeast: 0.5 }]);

const browser = await launchBrowser();
try {
  await withServer([], async (porthole) => {
    /** From the click on a row to the frame after the one that draws the last line. */
    const firstPaint = async (/** @type {string} */ label) => {
      const page = await browser.newPage();
      await page.goto(porthole.link());
      const time = await page.getByRole("button", { name: `output of ${label},` }).first().evaluate(async (row, line) => {
        const start = performance.now();
        /** @type {HTMLElement} */ (row).click();
        while (!document.querySelector("[role=log]")?.textContent?.includes(line)) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - start;
      }, LAST_LINE);
      await page.close();
      return time;
    };
    await ingest(porthole, 2);
    const { key } = await ingest(porthole, 200);
    const ended = performance.now();
    await until("the checkpoints", async () => (await porthole.api("GET", `activities/${key}/checkpoint`)).at > 198e6);
    const lag = performance.now() - ended;
    const times = await compare(ROUNDS, () => firstPaint("200 MB"), () => firstPaint("2 MB"));
    report("2 MB", [{ what: "First paint of 200 MB", ...times, unit: "ms", atMost: 2 }]);
    console.log(`The last checkpoint came ${lag.toFixed(0)} ms after the last byte.`);
  });
} finally {
  await browser.close();
}
