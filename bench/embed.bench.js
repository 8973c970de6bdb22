// What a host page downloads, beside xterm.js alone, and what it costs while idle.
import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { launchBrowser } from "../tests/support/browser.js";
import { startHost } from "../tests/support/host.js";

const IDLE_MS = 10_000;

const { porthole, pageWith, provided, stop } = await startHost();
const browser = await launchBrowser();

/**
 * Opens a page, and gives the kilobytes of all that it has fetched from the server's files.
 * @param {string} link
 * @param {(page: import("playwright-core").Page) => Promise<unknown>} use
 */
async function download(link, use) {
  const page = await browser.newPage();
  /** @type {Promise<string | null>[]} */
  const lengths = [];
  page.on("response", (response) => {
    if (response.url().startsWith(porthole.url) && !response.url().includes("/api/")) lengths.push(response.headerValue("content-length"));
  });
  await page.goto(link);
  await use(page);
  return { page, kilobytes: (await Promise.all(lengths)).reduce((sum, length) => sum + Number(length), 0) / 1000 };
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
  const markup = `<porthole-roster></porthole-roster><porthole-terminal call-id="c"></porthole-terminal>
    <porthole-card event="m"></porthole-card><porthole-drawer room="r"></porthole-drawer><porthole-events></porthole-events>`;
  const elements = await download(provided(markup), (page) => page.getByRole("log").getByText("finished").waitFor());
  const connect = await download(pageWith("", "connect.js"), (page) =>
    page.evaluate(async ({ url, token }) => {
      const { connection } = (await import(`${url}/connect.js`)).connect({ url, token });
      await new Promise((changed) => connection.subscribe(changed));
    }, { url: porthole.url, token: porthole.token }),
  );
  const xtermFiles = ["lib/xterm.mjs", "css/xterm.css"].map((path) => readFileSync(`${import.meta.dirname}/../node_modules/@xterm/xterm/${path}`));
  const row = (/** @type {number} */ kB, /** @type {number} */ most) => ({ kB, target: `at most ${most}: ${kB <= most ? "met" : "MISSED"}` });
  console.log("Gzipped: wasm, script and styles");
  console.table({
    "all the elements": row(elements.kilobytes, 250),
    "connect()": row(connect.kilobytes, 70),
    "xterm.js alone": { kB: gzipSync(Buffer.concat(xtermFiles), { level: 9 }).length / 1000 },
  });
  const empty = await browser.newPage();
  const [ours, blank] = await Promise.all([elements.page, empty].map(busyWhileIdle));
  console.log(`Main thread in ${IDLE_MS / 1000} idle seconds\n  all the elements: ${ours}\n  a blank page:     ${blank}`);
} finally {
  await browser.close();
  await stop();
}
