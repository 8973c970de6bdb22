// What `porthole run` adds to a job: its start and end, and its rate and memory in a flood.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, Porthole } from "../tests/support/porthole.js";
import { quantile, report } from "./support/report.js";

const STARTS = 200;
const ROUNDS = 5;
const FLOOD_BYTES = 1e9;
const BLOCK_BYTES = 1e7;

const porthole = new Porthole();
const [block, peak] = ["block", "peak"].map((name) => join(porthole.workspace, name));
const env = { ...porthole.env, PORTHOLE: BINARY };

/**
 * @param {string} script
 * @param {string} prints What shows that all the work was done.
 * @returns {number} Seconds.
 */
function time(script, prints) {
  const start = performance.now();
  const printed = execFileSync("bash", ["-c", script], { env, encoding: "utf8" }).trim();
  if (printed !== prints) throw new Error(`${script} printed ${printed}`);
  return (performance.now() - start) / 1000;
}

/**
 * Medians of rounds that take turns, so that both sides meet the same noise.
 * @param {() => number} ours
 * @param {() => number} peer
 * @returns {{ours: number, peer: number}}
 */
function compare(ours, peer) {
  const rounds = Array.from({ length: ROUNDS }, () => [ours(), peer()]);
  const median = (/** @type {number} */ side) => quantile(rounds.map((round) => round[side]), 0.5);
  return { ours: median(0), peer: median(1) };
}

/**
 * @param {string} state
 * @returns {import("./support/report.js").Result}
 */
function start(state) {
  const each = (/** @type {string} */ line) => () =>
    (time(`for ((i = 0; i < ${STARTS}; i++)); do ${line} || exit; done`, "") / STARTS) * 1000;
  const times = compare(each('"$PORTHOLE" run -- true'), each("sh -c true | cat"));
  return { what: `run -- true, ${state}`, ...times, unit: "ms", atMost: 3 };
}

/** @type {string[]} */
const peaks = [];

/**
 * @param {string} state
 * @returns {import("./support/report.js").Result}
 */
function flood(state) {
  const job = `cat ${`${block} `.repeat(FLOOD_BYTES / BLOCK_BYTES)}`;
  const rate = (/** @type {string} */ line) => FLOOD_BYTES / 1e6 / time(`${line} | wc -c`, `${FLOOD_BYTES}`);
  const rates = compare(() => rate(`"$PORTHOLE" run -- ${job}`), () => rate(`${job} | cat`));
  // The job's last act is to read its parent's high-water mark.
  rate(`"$PORTHOLE" run -c '${job}; grep VmHWM /proc/$PPID/status > ${peak}; true'`);
  const megabytes = (Number(readFileSync(peak, "utf8").match(/\d+/)) * 1024) / 1e6;
  peaks.push(`Peak memory, ${state}: ${megabytes.toFixed(1)} MB (under 40 MB: ${megabytes < 40 ? "met" : "MISSED"})`);
  return { what: `1 GB, ${state}`, ...rates, unit: "MB/s", atLeast: 0.5 };
}

/** @returns {Buffer} Lines such as a build prints. */
function buildLog() {
  const line = (/** @type {number} */ n) =>
    `\x1b[1;32m   Compiling\x1b[0m task-runner-${n % 977} v0.${n % 31}.${n % 7} (/home/dev/src/module_${n}) ✓\n`;
  return Buffer.from(Array.from({ length: BLOCK_BYTES / 50 }, (_, n) => line(n)).join("")).subarray(0, BLOCK_BYTES);
}

try {
  writeFileSync(block, buildLog());
  const results = [start("no server")];
  await porthole.start();
  results.push(start("with a server"), flood("healthy server"));
  /** @type {import("../tests/support/porthole.js").Row[]} */
  const rows = await porthole.api("GET", "activities");
  if (rows.at(-1)?.outputTotal !== FLOOD_BYTES) throw new Error("the flood was not mirrored");
  porthole.process?.kill("SIGSTOP");
  results.push(flood("frozen server"));
  report("cat", results);
  console.log(peaks.join("\n"));
} finally {
  await porthole.stop();
}
