// From a process to pixels: `cat` on a pseudo-terminal, shown whole by Porthole and by ttyd.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Porthole } from "../tests/support/porthole.js";
import { launchBareBrowser } from "./support/bare-browser.js";
import { quantile, report } from "./support/report.js";
import { startTtyd } from "./support/ttyd.js";
import { WORKLOADS } from "./terminal/workloads.js";

const LAST_LINE = "the end of the flood";
const ROUNDS = 3;

const folder = mkdtempSync(join(tmpdir(), "porthole-pixels-"));
const [file, gate] = [join(folder, "flood"), join(folder, "gate")];
const { text } = WORKLOADS.plain;
const flood = `${text.repeat(Math.ceil(100e6 / text.length))}${LAST_LINE}\n`;
const [megabytes, lines] = [Buffer.byteLength(flood) / 1e6, flood.split("\n").length - 1];
writeFileSync(file, flood);
execFileSync("mkfifo", [gate]);
const browser = await launchBareBrowser(join(folder, "profile"));

const command = ["sh", "-c", `echo ready; cat "$0" "$1"; exec sleep 600`, gate, file];

/**
 * From the flood's start until a frame in which `shown` holds has been painted.
 * @param {Awaited<ReturnType<typeof browser.open>>} page
 * @param {string} shown
 * @param {string} picture differs after each redraw
 */
async function measure(page, shown, picture) {
  await browser.idle();
  const waiting = page.shows(shown, picture);
  const began = performance.now();
  await writeFile(gate, "");
  const redraws = await waiting;
  const seconds = (performance.now() - began) / 1000;
  return { rate: megabytes / seconds, redraws: redraws / seconds };
}

/** @param {string} rendererType */
async function throughTtyd(rendererType) {
  const ttyd = await startTtyd(command, { rendererType });
  const page = await browser.open(ttyd.url);
  const above = "window.term?.buffer.active.getLine(term.buffer.active.baseY + term.buffer.active.cursorY - 1)";
  const shows = (/** @type {string} */ line) => `${above}?.translateToString(true) === "${line}"`;
  try {
    await page.shows(shows("ready"));
    await page.evaluate("window.drawn = 0, void term.onRender(() => drawn++)");
    return await measure(page, shows(LAST_LINE), "drawn");
  } finally {
    await page.close();
    await ttyd.stop();
  }
}

async function throughPorthole() {
  const porthole = await new Porthole().start();
  const last = `document.querySelector(".term-row:last-child")`;
  const number = `${last}?.querySelector("[data-line]")?.dataset.line`;
  try {
    porthole.run("--pty", "--label", "flood", "--", ...command);
    const page = await browser.open(porthole.link(`?open=${(await porthole.row("flood")).key}`));
    await page.shows(`${last}?.textContent === "ready"`);
    const measured = await measure(page, `${last}?.textContent === "${LAST_LINE}"`, number);
    // A gap takes lines with it, so the last line has its true number only if there was none.
    assert.equal(Number(await page.evaluate(number)), lines + 1, "there was a gap");
    await page.close();
    return measured;
  } finally {
    await porthole.stop();
  }
}

const contenders = { Porthole: throughPorthole, "ttyd, DOM": () => throughTtyd("dom"), "ttyd, canvas": () => throughTtyd("canvas") };
try {
  /** @type {Awaited<ReturnType<typeof measure>>[][]} */
  const runs = Object.keys(contenders).map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, run] of Object.values(contenders).entries()) runs[at].push(await run());
  }
  const medians = (/** @type {"rate" | "redraws"} */ key) => runs.map((runs) => quantile(runs.map((run) => run[key]), 0.5));
  const [rates, redraws] = [medians("rate"), medians("redraws")];
  console.table(Object.keys(contenders).map((name, at) => ({ name, "MB/s": Number(rates[at].toFixed(1)), "redraws/s": Math.round(redraws[at]) })));
  const best = rates.lastIndexOf(Math.max(...rates.slice(1)));
  report("ttyd", [
    { what: `100 MB on a pseudo-terminal, median of ${ROUNDS}`, ours: rates[0], peer: rates[best], unit: "MB/s", atLeast: 4 },
    { what: "redraws", ours: redraws[0], peer: redraws[best], unit: "/s", atLeast: 0.5 },
  ]);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, maxRetries: 5 });
}
