// The home page with 50 running jobs and 3,000 past sessions, against an empty one.
import { launchBrowser } from "../tests/support/browser.js";
import { until } from "../tests/support/porthole.js";
import { many, withServer } from "./support/load.js";
import { compare, report } from "./support/report.js";

/** @typedef {import("../tests/support/porthole.js").Porthole} Porthole */

const [ROUNDS, RUNNING, PAST, WATCH_MS] = [15, 50, 3000, 20_000];

/** Half are agents' sessions, and half are scripts' with a job each, of which every 100th has failed. */
const pastSession = async (/** @type {Porthole} */ porthole, /** @type {number} */ n) => {
  const [id, ts] = [`past-${n}`, Date.now() / 1000 - (PAST - n) * 600];
  if (n % 2) {
    const agent = { title: `project ${n % 40} · main · kiln`, state: "ended", reason: "Session ended", since: ts };
    return porthole.api("POST", "events", { ts, line: "It works now", room: id, done: true, task: { id, text: `Mend the build ${n}` }, agent });
  }
  const { key } = await porthole.api("POST", "activities", { kind: "bash", label: `cargo test ${n}`, sessionId: id });
  await porthole.api("POST", `activities/${key}/output`, { text: "test result: ok. 212 passed\n" });
  return porthole.api("POST", `activities/${key}/end`, { status: n % 100 ? "completed" : "failed" });
};

const browser = await launchBrowser();

/** From the start of the navigation to the frame after the one that draws `selector`. */
const firstPaint = (/** @type {Porthole} */ porthole, /** @type {string} */ selector) => async () => {
  const page = await browser.newPage();
  await page.goto(porthole.link(), { waitUntil: "commit" });
  const time = await page.evaluate(async (selector) => {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now();
  }, selector);
  await page.close();
  return time;
};

/** The longest task while the page updates, and how many output streams it has opened. */
async function watch(/** @type {Porthole} */ porthole, /** @type {string} */ selector) {
  const page = await browser.newPage();
  let streams = 0;
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => (streams += Number(payload.includes("activity/observe")))));
  await page.goto(porthole.link());
  await page.locator(selector).waitFor();
  await browser.startTracing(page, { categories: ["toplevel", "__metadata"] });
  await page.waitForTimeout(WATCH_MS);
  /** @type {{traceEvents: {name: string, pid: number, tid: number, dur?: number, args?: any}[]}} */
  const { traceEvents } = JSON.parse(`${await browser.stopTracing()}`);
  await page.close();
  const mains = new Set(traceEvents.filter((it) => it.args?.name === "CrRendererMain").map((it) => `${it.pid} ${it.tid}`));
  const tasks = traceEvents.filter((it) => it.name.endsWith("RunTask") && mains.has(`${it.pid} ${it.tid}`));
  return { streams, longest: tasks.reduce((most, task) => Math.max(most, (task.dur ?? 0) / 1000), 0) };
}

try {
  await withServer([], (empty) =>
    withServer([], async (full) => {
      let made = 0;
      await many(PAST, () => pastSession(full, made++));
      const script = 'for (( n = 0; n < 1000; n++ )); do echo "step $n/1000"; read -t 1; done';
      for (let n = 0; n < RUNNING; n++) full.run("--session", `now-${n}`, "--label", `job ${n}`, "--", "bash", "-c", script);
      await until("the jobs", async () => (await full.api("GET", "history?status=running&limit=100")).length === RUNNING);
      const last = `.tiles .item:nth-child(${RUNNING})`;
      const paint = await compare(ROUNDS, firstPaint(full, last), firstPaint(empty, ".first-steps"));
      report("An empty page", [{ what: "First paint of Now", ...paint, unit: "ms", atMost: 1.5 }]);
      const { streams, longest } = await watch(full, last);
      report("The limit", [{ what: "Longest task as it updates", ours: longest, peer: 50, unit: "ms", atMost: 1 }]);
      console.log(`Output streams opened: ${streams}`);
    }),
  );
} finally {
  await browser.close();
}
