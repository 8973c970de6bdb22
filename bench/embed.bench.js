// What a host page downloads, beside xterm.js alone, and what it costs to mount and while idle.
import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { launchBrowser } from "../tests/support/browser.js";
import { startHost } from "../tests/support/host.js";

const IDLE_MS = 10_000;
const TERMINALS = 200;

const { porthole, pageWith, provided, stop } = await startHost();
const browser = await launchBrowser();

/**
 * Opens a page, and gives the kilobytes of all that it has fetched from the server's files, in each encoding.
 * @param {string} link
 * @param {(page: import("playwright-core").Page) => Promise<unknown>} use
 */
async function download(link, use) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const files = [];
  page.on("request", (request) => request.url().startsWith(porthole.url) && !request.url().includes("/api/") && files.push(request.url()));
  await page.goto(link);
  await use(page);
  async function kilobytes(/** @type {string} */ encoding) {
    const answers = await Promise.all(files.map((file) => fetch(file, { method: "HEAD", headers: { "accept-encoding": encoding } })));
    return Math.round(answers.reduce((sum, { headers }) => sum + Number(headers.get("content-length")), 0) / 1000);
  }
  return { page, sizes: { "Brotli, kB": await kilobytes("br"), "gzip, kB": await kilobytes("gzip") } };
}

/** The longest task from a chat's first byte until all its terminals stand, and the last has its output. */
async function longestWhileMounting() {
  const calls = Array.from({ length: TERMINALS }, (_, at) => `call-${at}`);
  for (const call of calls) porthole.exec("run", "--call-id", call, "--", "seq", "100");
  const page = await browser.newPage();
  await page.addInitScript(`window.longest = 0;
    new PerformanceObserver((list) => list.getEntries().forEach((task) => (longest = Math.max(longest, task.duration)))).observe({ type: "longtask" })`);
  await page.goto(provided(calls.map((call) => `<p>A message</p><porthole-terminal call-id="${call}"></porthole-terminal>`).join("")));
  // Playwright's own locators would search 200 shadow roots, in tasks that count.
  const last = `document.querySelector("porthole-terminal:last-child").shadowRoot`;
  const holds = async (/** @type {string} */ selector) => {
    while (!(await page.evaluate(`Boolean(${last}?.querySelector("${selector}"))`))) await pause(50);
  };
  await holds(".term");
  await page.evaluate("scrollTo(0, document.body.scrollHeight)");
  await holds(".term-row");
  const [longest, ms] = await page.evaluate("[longest, Math.round(performance.now())]");
  await page.close();
  return `longest task ${longest || "under 50"} ms (target: under 100, ${longest < 100 ? "met" : "MISSED"}); ${ms} ms in all`;
}

/**
 * The main thread's busy time while nothing happens, in milliseconds.
 * @param {import("playwright-core").Page} page
 */
async function busyWhileIdle(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const read = async () => Object.fromEntries((await session.send("Performance.getMetrics")).metrics.map(({ name, value }) => [name, value]));
  await pause(2000);
  const before = await read();
  await pause(IDLE_MS);
  const after = await read();
  const [all, script] = ["TaskDuration", "ScriptDuration"].map((name) => (1000 * (after[name] - before[name])).toFixed(1));
  return `${all} ms, of which script ${script} ms; ${after.LayoutCount - before.LayoutCount} layouts`;
}

try {
  porthole.exec("run", "--call-id", "c", "--", "echo", "finished");
  await porthole.api("POST", "events", { kind: "done", line: "Replied", room: "r", task: { id: "task-1", event: "m" } });
  const usual = `<porthole-roster></porthole-roster><porthole-terminal call-id="c"></porthole-terminal>`;
  const terminals = await download(provided(usual), (page) => page.getByRole("log").getByText("finished").waitFor());
  await terminals.page.close();
  const rest = `<porthole-card event="m"></porthole-card><porthole-drawer room="r"></porthole-drawer>
    <porthole-events></porthole-events><porthole-session session="r"></porthole-session>`;
  const elements = await download(provided(usual + rest), (page) => Promise.all([".card", ".conversation"].map((view) => page.locator(view).waitFor())));
  const connect = await download(pageWith("", "connect.js"), (page) =>
    page.evaluate(async ({ url, token }) => {
      const { connection } = (await import(`${url}/connect.js`)).connect({ url, token });
      await new Promise((changed) => connection.subscribe(changed));
    }, { url: porthole.url, token: porthole.token }),
  );
  const xtermFiles = ["lib/xterm.mjs", "css/xterm.css"].map((path) => readFileSync(`${import.meta.dirname}/../node_modules/@xterm/xterm/${path}`));
  const row = (/** @type {typeof connect} */ { sizes }, /** @type {number} */ most) => ({ ...sizes, target: `at most ${most}: ${sizes["Brotli, kB"] <= most ? "met" : "MISSED"}` });
  const xterm = [brotliCompressSync, gzipSync].map((compress) => Math.round(compress(Buffer.concat(xtermFiles)).length / 1000));
  console.log("Wasm, script and styles");
  console.table({
    "a roster and terminals": row(terminals, 220),
    "all the elements": elements.sizes,
    "connect()": row(connect, 70),
    "xterm.js alone": { "Brotli, kB": xterm[0], "gzip, kB": xterm[1] },
  });
  const empty = await browser.newPage();
  const [ours, blank] = await Promise.all([elements.page, empty].map(busyWhileIdle));
  console.log(`Main thread in ${IDLE_MS / 1000} idle seconds\n  all the elements: ${ours}\n  a blank page:     ${blank}`);
  console.log(`Mounting ${TERMINALS} terminals: ${await longestWhileMounting()}`);
} finally {
  await browser.close();
  await stop();
}
