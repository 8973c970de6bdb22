// The time from a write in the job to its paint in the page, beside ttyd in the same browser.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Porthole, end } from "../tests/support/porthole.js";
import { preciseClock } from "./latency/clock.js";
import { launchBareBrowser } from "./support/bare-browser.js";
import { emptySpool } from "./support/couriers.js";
import { quantile, report } from "./support/report.js";
import { startTtyd } from "./support/ttyd.js";

const ROUNDS = Number(process.env.ROUNDS ?? 4);
/** The first lines of each round only warm the page up. */
const [WARM_UP, LINES] = [30, 150];
const FLOOD = "read _; exec yes a line of output, written as fast as the machine can write it";

/**
 * Runs in the page, and gives each line's latency. A line counts as painted in the first task
 * after the frame that lays it out: a resize observer finds that frame, wherever the DOM changed.
 * @param {string} selector
 * @param {number} count
 * @param {() => number} now
 * @returns {Promise<number[]>}
 */
function timePaints(selector, count, now) {
  const screen = /** @type {Element} */ (document.querySelector(selector));
  const probe = document.body.appendChild(document.createElement("div"));
  Object.assign(probe.style, { position: "fixed", top: "0", height: "1px", contain: "strict" });
  const seen = new Set();
  /** @type {number[][]} */
  const [unpainted, latencies] = [[], []];
  new MutationObserver(() => {
    for (const [, sent] of (screen.textContent ?? "").matchAll(/sent=([\d.]+);/g)) {
      if (!seen.has(sent)) unpainted.push(Number(sent));
      seen.add(sent);
    }
    probe.style.width = `${seen.size}px`;
  }).observe(screen, { childList: true, characterData: true, subtree: true });
  const { port1, port2 } = new MessageChannel();
  new ResizeObserver(() => port1.postMessage(unpainted.splice(0))).observe(probe);
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`only ${latencies.length} of ${count} lines were painted`)), 45_000);
    port2.onmessage = (/** @type {MessageEvent<number[]>} */ { data }) => {
      latencies.push(...data.map((sent) => now() - sent));
      if (latencies.length === count) resolve(latencies);
    };
  });
}

const porthole = await new Porthole().start();
const browser = await launchBareBrowser(join(porthole.workspace, "browser"), 1540);
const startFile = join(porthole.workspace, "start");
const job = [process.execPath, join(import.meta.dirname, "latency/job.js"), startFile, `${WARM_UP + LINES}`];

/**
 * @param {string} url
 * @param {string} selector The element that holds the job's lines.
 * @param {() => void} [begin] Called once the page is ready.
 * @returns {Promise<number[]>}
 */
async function measure(url, selector, begin) {
  const page = await browser.open(url);
  await page.shows(`document.querySelector("${selector}")?.textContent.includes("ready")`);
  await page.evaluate(`void (latencies = (${timePaints})("${selector}", ${WARM_UP + LINES}, (${preciseClock})()))`);
  await browser.idle();
  begin?.();
  writeFileSync(startFile, "");
  const latencies = /** @type {number[]} */ (await page.evaluate("latencies"));
  rmSync(startFile);
  await page.close();
  return latencies.slice(WARM_UP);
}

async function throughTtyd() {
  // Its default, WebGL, is emulated and far slower in a browser with no GPU.
  const ttyd = await startTtyd(job, { rendererType: "dom" });
  return measure(ttyd.url, ".xterm-rows").finally(ttyd.stop);
}

/**
 * @param {"none" | "listed" | "open"} flood
 * @param {number} round
 */
async function throughPorthole(flood, round) {
  const session = `${flood}-${round}`;
  const run = porthole.run("--session", session, "--label", "job", "--pty", "--", ...job);
  const flooder = porthole.run("--session", session, "--label", "flood", "-c", FLOOD);
  const keys = [(await porthole.row("job")).key, (await porthole.row("flood")).key];
  const panels = keys.slice(0, flood === "open" ? 2 : 1).map((key) => `&open=${key}`);
  const begin = () => flood === "none" || flooder.stdin?.end();
  const latencies = await measure(porthole.link(`?session=${session}${panels.join("")}`), "[aria-label=job] [role=log]", begin);
  await Promise.all([end(run, "SIGTERM"), end(flooder, "SIGTERM")]);
  await emptySpool(porthole);
  await porthole.api("DELETE", `sessions/${session}`);
  return latencies;
}

/** @type {Record<string, number[]>} */
const samples = { ttyd: [], none: [], listed: [], open: [] };
try {
  for (let round = 0; round < ROUNDS; round++) {
    samples.ttyd.push(...(await throughTtyd()));
    for (const flood of /** @type {const} */ (["none", "listed", "open"])) {
      samples[flood].push(...(await throughPorthole(flood, round)));
    }
  }
} finally {
  await browser.close();
  await porthole.stop();
}

const cases = /** @type {const} */ ([
  ["none", "alone", 1],
  ["listed", "beside a flood", 2],
  ["open", "beside a flood in an open panel", 1.5],
]);
console.log(`Write to paint, ${ROUNDS * LINES} lines each. ttyd is measured with no flood.\n`);
report(
  "ttyd",
  cases.flatMap(([flood, name, atMost]) =>
    Object.entries({ median: 0.5, p99: 0.99 }).map(([measure, share]) => ({
      what: `${name}, ${measure}`,
      ours: quantile(samples[flood], share),
      peer: quantile(samples.ttyd, share),
      unit: "ms",
      atMost,
    })),
  ),
);
