// Search through 1 GB of logs beside ripgrep, what they take on disk, and what a search costs others.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { until } from "../tests/support/porthole.js";
import { Writer, connect, observe } from "../tests/support/wire.js";
import { logMaker } from "./search/logs.js";
import { buildLog, paced, withServer } from "./support/load.js";
import { compare, quantile, report } from "./support/report.js";
import { cpuTime } from "./support/usage.js";

/** @typedef {import("../tests/support/porthole.js").Porthole} Porthole */

const [LOGS, LOG_BYTES, FRAME_BYTES, ROUNDS] = [2000, 500_000, 62_500, 5];
const [RARE, RARE_LINES, COMMON] = ["ECONNRESET", 10, "warning"];

/**
 * Gives each log to the server, and writes it to `plain`.
 * @param {Porthole} porthole
 * @param {string} plain
 */
async function fill(porthole, plain) {
  const next = logMaker();
  for (let n = 0; n < LOGS; n++) {
    const text = Buffer.from(next(LOG_BYTES) + (n % (LOGS / RARE_LINES) ? "" : `read ${RARE}\n`));
    writeFileSync(join(plain, `${n}.log`), text);
    const writer = await Writer.open(porthole, `job ${n}`);
    for (let at = 0; at < text.length; at += FRAME_BYTES) await writer.write(text.subarray(at, at + FRAME_BYTES));
    await writer.end();
  }
}

/** @param {Porthole} porthole */
async function untilIdle(porthole) {
  await until("compression", async () => {
    const before = cpuTime(porthole.process);
    await pause(1000);
    return cpuTime(porthole.process) - before < 0.05;
  }, 600_000);
}

/**
 * @param {Porthole} porthole
 * @returns {Promise<number>} MB/s.
 */
async function ingest(porthole) {
  const [writer, frame, start] = [await Writer.open(porthole, "flood"), buildLog(FRAME_BYTES), performance.now()];
  while (writer.total < 200e6) await writer.write(frame);
  await writer.end();
  const rate = 200_000 / (performance.now() - start);
  await porthole.api("DELETE", `activities/${writer.key}`);
  return rate;
}

/**
 * @param {Porthole} porthole
 * @returns {Promise<number>} The median time from a write to its frame.
 */
async function latency(porthole) {
  const [writer, viewer] = [await Writer.open(porthole, "trickle"), connect(porthole, "watch")];
  /** @type {number[]} */
  const times = [];
  await once(viewer, "open");
  observe(viewer, { activityId: writer.key, from: 0 }, (chunks) => chunks.forEach(({ text }) => times.push(performance.now() - parseFloat(`${text}`))));
  await paced(40, 25, () => writer.write(Buffer.from(`${performance.now()}\n`)));
  await writer.end();
  viewer.close();
  return quantile(times, 0.5);
}

await withServer([], async (porthole) => {
  const [plain, packed] = ["plain", "packed"].map((name) => join(porthole.workspace, name));
  for (const folder of [plain, packed]) mkdirSync(folder);
  await fill(porthole, plain);
  execFileSync("zstd", ["-q", "--output-dir-flat", packed, ...readdirSync(plain)], { cwd: plain });
  await untilIdle(porthole);

  const timed = (/** @type {number} */ lines, /** @type {string[]} */ ...[program, ...args]) => async () => {
    const start = performance.now();
    const { stdout } = await promisify(execFile)(program, args, { env: porthole.env });
    assert.equal(stdout.trimEnd().split("\n").length, lines);
    return performance.now() - start;
  };
  const search = [porthole.binary, "search", "--json", "--case"];
  const [rare, inPlain] = [timed(RARE_LINES, ...search, RARE), timed(RARE_LINES, "rg", "-nF", RARE, plain)];
  report("rg -z", [{ what: "A rare string", ...(await compare(ROUNDS, rare, timed(RARE_LINES, "rg", "-znF", RARE, packed))), unit: "ms", atMost: 0.5 }]);
  report("rg, the rare string", [
    { what: "A rare string", ...(await compare(ROUNDS, rare, inPlain)), unit: "ms" },
    { what: "The first 50 of a common one", ...(await compare(ROUNDS, timed(50, ...search, "--limit", "50", COMMON), inPlain)), unit: "ms", atMost: 1 },
  ]);
  const megabytes = (/** @type {string} */ folder) => parseInt(execFileSync("du", ["-sk", folder], { encoding: "utf8" })) * 1.024e-3;
  report("The text", [{ what: "Disk", ours: megabytes(join(porthole.workspace, "state")), peer: megabytes(plain), unit: "MB", atMost: 0.5 }]);

  const whileSearching = (/** @type {(porthole: Porthole) => Promise<number>} */ measure) => async () => {
    let isDone = false;
    const measured = measure(porthole).finally(() => (isDone = true));
    while (!isDone) await rare();
    return measured;
  };
  report("With no search", [
    { what: "Ingest", ...(await compare(ROUNDS, whileSearching(ingest), () => ingest(porthole))), unit: "MB/s", atLeast: 0.9 },
    { what: "A viewer's latency", ...(await compare(ROUNDS, whileSearching(latency), () => latency(porthole))), unit: "ms", atMost: 1.5 },
  ]);
});
