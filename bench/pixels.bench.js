// From a process to pixels: the fastest source that Porthole shows with no gap, beside ttyd.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Porthole } from "../tests/support/porthole.js";
import { launchBareBrowser } from "./pixels/browser.js";
import { report } from "./support/report.js";
import { startTtyd } from "./support/ttyd.js";
import { WORKLOADS } from "./terminal/workloads.js";

const LAST_LINE = "the end of the flood";
/** Each source is this much faster than the last that arrived whole. */
const STEP = 1.25;
/** A rate has failed when so many runs in a row had a gap. */
const TRIES = 2;

const folder = mkdtempSync(join(tmpdir(), "porthole-pixels-"));
const [file, gate] = [join(folder, "flood"), join(folder, "gate")];
const { text } = WORKLOADS.plain;
const flood = `${text.repeat(Math.ceil(100e6 / text.length))}${LAST_LINE}\n`;
const [megabytes, lines] = [Buffer.byteLength(flood) / 1e6, flood.split("\n").length - 1];
writeFileSync(file, flood);
execFileSync("mkfifo", [gate]);
const browser = await launchBareBrowser(join(folder, "profile"));

/**
 * Megabytes a second, from `start` until a frame in which `shown` holds has been painted.
 * @param {Awaited<ReturnType<typeof browser.open>>} page
 * @param {() => unknown} start
 * @param {string} shown
 */
async function rate(page, start, shown) {
  const waiting = page.shows(shown);
  const began = performance.now();
  await start();
  await waiting;
  return (1000 * megabytes) / (performance.now() - began);
}

/**
 * ttyd holds the process back, so `cat` goes as fast as ttyd can show it.
 * @param {string} rendererType
 */
async function ttydRate(rendererType) {
  const script = `echo ready; cat "$0" "$1"; exec sleep 600`;
  const ttyd = await startTtyd(["sh", "-c", script, gate, file], { rendererType });
  const page = await browser.open(ttyd.url);
  const above = "window.term?.buffer.active.getLine(term.buffer.active.baseY + term.buffer.active.cursorY - 1)";
  const shows = (/** @type {string} */ line) => `${above}?.translateToString(true) === "${line}"`;
  try {
    await page.shows(shows("ready"));
    return await rate(page, () => writeFile(gate, ""), shows(LAST_LINE));
  } finally {
    await page.close();
    await ttyd.stop();
  }
}

/**
 * The rate at which a source of this pace is shown, or 0 if there was a gap.
 * @param {number} pace in megabytes a second
 */
async function portholeRate(pace) {
  const porthole = await new Porthole().start();
  const last = `document.querySelector(".term-row:last-child")`;
  try {
    const source = [process.execPath, join(import.meta.dirname, "pixels/pace.js"), file, `${pace * 1e6}`];
    const job = porthole.run("--no-pty", "--label", "flood", "--", ...source);
    const page = await browser.open(porthole.link(`?open=${(await porthole.row("flood")).key}`));
    await page.shows(`${last}?.textContent === "ready"`);
    const shown = await rate(page, () => job.stdin?.write("\n"), `${last}?.textContent === "${LAST_LINE}"`);
    // A gap takes lines with it, so the last line has its true number only if there was none.
    const number = Number(await page.evaluate(`${last}.firstChild.dataset.line`));
    await page.close();
    return number === lines + 1 ? shown : 0;
  } finally {
    await porthole.stop();
  }
}

/** @param {number} slowest */
async function fastestWithNoGap(slowest) {
  let best = 0;
  // Once the job's own pipe is what limits it, a faster pace changes nothing.
  for (let pace = slowest, misses = 0; misses < TRIES && pace < 2 * Math.max(best, slowest); ) {
    const shown = await portholeRate(pace);
    console.log(`paced at ${pace.toFixed(0)} MB/s: ${shown ? `shown at ${shown.toFixed(1)} MB/s` : "a gap"}`);
    best = Math.max(best, shown);
    [pace, misses] = shown ? [pace * STEP, 0] : [pace, misses + 1];
  }
  assert.ok(best > 0, "even the slowest source had a gap");
  return best;
}

try {
  let peer = 0;
  for (const renderer of ["dom", "canvas"]) {
    const shown = await ttydRate(renderer);
    console.log(`ttyd, ${renderer} renderer: ${shown.toFixed(1)} MB/s`);
    peer = Math.max(peer, shown);
  }
  const ours = await fastestWithNoGap(2 * peer);
  console.log();
  report("ttyd", [{ what: "100 MB, process to pixels, with no gap", ours, peer, unit: "MB/s", atLeast: 4 }]);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, maxRetries: 5 });
}
