// The TerminalBlock beside xterm.js, ghostty-web and wterm: speed, long tasks and memory.
import assert from "node:assert/strict";
import { launchBrowser } from "../tests/support/browser.js";
import { serveHarness } from "../tests/support/harness.js";
import { idle } from "./support/idle.js";
import { quantile, report } from "./support/report.js";
import { ink, WORKLOADS } from "./terminal/workloads.js";

/** @typedef {typeof import("./terminal/page.js").bench} Bench */
/** @typedef {(typeof WORKLOADS)["plain"]} Workload */

const PEERS = ["xterm", "ghostty", "wterm"];
const ROUNDS = 3;
const SCROLLBACK = 10_000;
const MEGABYTES = 100;
/** Times the speed of xterm.js. */
const TARGETS = { plain: 15, colour: 10, progress: 8 };
/** The first makes a backtracking engine hang, and the second matches everywhere. */
const PATTERNS = [String.raw`(\w+\s*)+error`, "."];

const server = await serveHarness();
const browser = await launchBrowser();
const browserSession = await browser.newBrowserCDPSession();

/**
 * Opens a contender in a page of its own, so that every run starts cold.
 * @param {string} name
 * @param {number} scrollback
 */
async function open(name, scrollback) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 720 } });
  await page.goto(`${server.url}/bench/terminal/index.html`);
  const session = await page.context().newCDPSession(page);
  /** @type {<K extends keyof Bench>(name: K, ...args: Parameters<Bench[K]>) => Promise<Awaited<ReturnType<Bench[K]>>>} */
  const call = (name, ...args) => page.evaluate(`bench.${name}(...${JSON.stringify(args)})`);
  const heap = async () => {
    await session.send("HeapProfiler.collectGarbage");
    const { usedSize, embedderHeapUsedSize, backingStorageSize } = await session.send("Runtime.getHeapUsage");
    return usedSize + embedderHeapUsedSize + backingStorageSize;
  };
  const empty = await heap();
  await call("open", name, scrollback);
  await idle((method) => browserSession.send(method));
  return { call, megabytes: async () => ((await heap()) - empty + (await call("wasmBytes"))) / 1e6, close: () => page.close() };
}

/**
 * @param {string} name
 * @param {Workload} workload
 * @param {number} megabytes
 */
async function run(name, { cycle, bytes, text }, megabytes) {
  const cycles = Math.ceil((megabytes * 1e6) / bytes);
  const viewer = await open(name, SCROLLBACK);
  const { ms, drawn, longest, screen } = await viewer.call("feed", cycle, cycles);
  const right = ink(screen).length > 200 && ink(text.repeat(2)).endsWith(ink(screen));
  assert.ok(right || name !== "porthole", `the last screen is wrong:\n${screen}`);
  const memory = await viewer.megabytes();
  await viewer.close();
  return { rate: (cycles * bytes) / ms / 1000, redraws: (1000 * drawn) / ms, longest, right, memory };
}

/**
 * With room for every line, Porthole must hold exactly the text of every cycle.
 * @param {Workload} workload
 */
async function checkWholeText({ cycle, bytes, text }) {
  const cycles = Math.ceil(20e6 / bytes);
  const viewer = await open("porthole", 2_000_000);
  await viewer.call("feed", cycle, cycles);
  assert.ok(ink(await viewer.call("text")) === ink(text).repeat(cycles), "the whole text is wrong");
  await viewer.close();
}

/**
 * @param {string} name
 * @param {Workload} workload
 * @param {number} lines
 */
async function holding(name, { cycle, text }, lines) {
  const viewer = await open(name, lines);
  await viewer.call("feed", cycle, Math.ceil(lines / (text.split("\n").length - 1)));
  return viewer;
}

/** @param {number[]} values */
const median = (values) => quantile(values, 0.5);

async function speed() {
  for (const [kind, overXterm] of Object.entries(TARGETS)) {
    const workload = WORKLOADS[/** @type {keyof typeof TARGETS} */ (kind)];
    await checkWholeText(workload);
    const names = ["porthole", ...PEERS];
    /** @type {Awaited<ReturnType<typeof run>>[][]} */
    const runs = names.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, name] of names.entries()) runs[at].push(await run(name, workload, MEGABYTES));
    }
    const rates = runs.map((runs) => median(runs.map(({ rate }) => rate)));
    const redraws = runs.map((runs) => median(runs.map(({ redraws }) => redraws)));
    console.log(`\n${kind}, ${MEGABYTES} MB, median of ${ROUNDS}`);
    const rows = runs.map((runs, at) => ({
      "MB/s": Number(rates[at].toFixed(1)),
      "redraws/s": Math.round(redraws[at]),
      "longest task, ms": Math.max(...runs.map(({ longest }) => longest)) || "under 50",
      "last screen": runs.every(({ right }) => right) ? "right" : "WRONG",
    }));
    console.table(Object.fromEntries(names.map((name, at) => [name, rows[at]])));
    const [ours, xterm] = rates;
    report("Peer", [
      { what: `${kind}, beside xterm.js`, ours, peer: xterm, unit: "MB/s", atLeast: overXterm },
      { what: `${kind}, redraws beside xterm.js`, ours: redraws[0], peer: redraws[1], unit: "/s", atLeast: 0.5 },
      { what: `${kind}, beside the best peer`, ours, peer: Math.max(...rates.slice(1)), unit: "MB/s" },
    ]);
  }
}

async function search() {
  for (const pattern of PATTERNS) {
    const viewer = await holding("porthole", WORKLOADS.colour, 100_000);
    const { longest, count } = await viewer.call("search", pattern);
    console.log(`searching 100,000 lines for ${pattern} (${count}): longest task ${longest || "under 50"} ms`);
    await viewer.close();
  }
}

async function memory() {
  const results = [];
  for (const kind of /** @type {const} */ (["plain", "colour"])) {
    const sizes = [];
    for (const name of ["porthole", "xterm"]) {
      const viewer = await holding(name, WORKLOADS[kind], 100_000);
      sizes.push(await viewer.megabytes());
      await viewer.close();
    }
    results.push({ what: `memory for 100,000 lines, ${kind}`, ours: sizes[0], peer: sizes[1], unit: "MB", atMost: 0.1 });
  }
  report("xterm.js", results);
}

async function scale() {
  const [small, large] = [await run("porthole", WORKLOADS.colour, 20), await run("porthole", WORKLOADS.colour, 200)];
  const time = (10 * small.rate) / large.rate;
  console.log(`\n200 MB beside 20 MB: ${time.toFixed(1)}x the time; ${large.memory.toFixed(1)} MB beside ${small.memory.toFixed(1)} MB`);
  const viewer = await holding("porthole", WORKLOADS.colour, 1_000_000);
  const times = await viewer.call("scroll");
  const late = times.filter((ms) => ms > 1.5 * median(times)).length;
  console.log(`scrolling in 1,000,000 lines: median frame ${median(times).toFixed(1)} ms, ${late} of ${times.length} late`);
  await viewer.close();
}

try {
  await speed();
  await search();
  await memory();
  await scale();
} finally {
  await browser.close();
  server.close();
}
