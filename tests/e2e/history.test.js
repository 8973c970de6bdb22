// History in the page: long logs, older activities, and what the tab says.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { startHost } from "../support/host.js";
import { end, until } from "../support/porthole.js";
import { connect, Writer } from "../support/wire.js";

const open = useBrowser();

const LINES = 120_000;
/** The colour changes only so often, so a line has its own only if a checkpoint carried it there. */
const BAND = 25_000;
const text = (n) => `line ${n} ${n === 7 ? "needle" : "of a long log"} ${"·".repeat(10)}`;
const row = (scope, label) => scope.getByRole("button", { name: `output of ${label},` });
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

async function longLog(porthole) {
  const writer = await Writer.open(porthole, "long");
  for (let first = 1; first <= LINES; first += 1000) {
    const colour = (n) => (n % BAND === 1 ? `\x1b[48;2;${250 - Math.floor(n / BAND)};250;250m` : "");
    const lines = Array.from({ length: 1000 }, (_, n) => `${colour(first + n)}${text(first + n)}\n`);
    await writer.write(Buffer.from(lines.join("")));
    // So that no cap deletes lines before they have been counted.
    await until("a checkpoint near the end", async () => {
      return (await porthole.api("GET", `activities/${writer.key}/checkpoint`)).at > writer.total - 1.5e6;
    });
  }
  await writer.end();
  return writer;
}

/** Checks the text, number and colour of each line in the page, and gives the numbers. */
async function drawn(page) {
  const rows = await page.evaluate(() =>
    Array.from(document.querySelectorAll(".term-row:has([data-line])"), (row) => {
      const colour = getComputedStyle(row.querySelector("span") ?? row).backgroundColor;
      return [Number(row.firstChild.dataset.line), row.textContent, colour];
    }),
  );
  // The last may still be arriving.
  const whole = rows.filter(([n, shown], index) => index < rows.length - 1 || shown === text(n));
  for (const [n, ...shown] of whole) assert.deepEqual(shown, [text(n), `rgb(${250 - Math.floor((n - 1) / BAND)}, 250, 250)`]);
  return whole.map(([n]) => n);
}

const shows = (page, n) => until(`line ${n}`, async () => (await drawn(page)).includes(n));
const scrollToTop = (page) => page.getByRole("log").evaluate((log) => (log.scrollTop = 0));

async function copy(page) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await press(page, "Copy output");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

test("after a restart a long log opens at its tail, and loads backwards with its colours and numbers", async (t) => {
  const porthole = await serve(t);
  const { key, total } = await longLog(porthole);
  await end(porthole.process, "SIGTERM");
  await porthole.start();
  const { page, sent } = await open(t, porthole.link(`?open=${key}`));
  const starts = () => sent.filter((it) => it.endpoint === "activity/observe").map((it) => it.payload.args.request.from);
  await shows(page, LINES);
  assert.ok(starts()[0] > total - 2e6, `it started at ${starts()}`);

  await until("the first line", async () => (await scrollToTop(page), (await drawn(page)).includes(1)));
  assert.ok(starts().length > 2, "it came in steps");
  assert.ok((await copy(page)) === Array.from({ length: LINES }, (_, n) => `${text(n + 1)}\n`).join(""));
});

test("a long log that has just been opened is copied whole", async (t) => {
  const porthole = await serve(t);
  const { page } = await open(t, porthole.link(`?open=${(await longLog(porthole)).key}`));
  await shows(page, LINES);
  assert.ok((await copy(page)) === Array.from({ length: LINES }, (_, n) => `${text(n + 1)}\n`).join(""));
});

test("earlier output does not move the lines that the reader is on", async (t) => {
  const porthole = await serve(t);
  const { key } = await longLog(porthole);
  const { page } = await open(t, porthole.link(`?open=${key}`));
  await shows(page, LINES);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/checkpoint?*", async (route) => (await held, route.continue()));
  await until("the notice", async () => (await scrollToTop(page), page.getByText("Loading earlier output…").isVisible()));
  const [first] = await drawn(page);
  const top = async () => (await page.locator(`[data-line="${first}"]`).boundingBox()).y;
  const before = await top();
  release();
  await shows(page, first - 1);
  assert.ok(Math.abs((await top()) - before) < 2, `it moved from ${before} to ${await top()}`);
});

test("search, a link to a line and the download reach all of a long log", async (t) => {
  const porthole = await serve(t);
  const { key, total } = await longLog(porthole);
  const { page } = await open(t, porthole.link(`?open=${key}`));
  await shows(page, LINES);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  const file = readFileSync(await download.path(), "utf8");
  assert.ok(file.includes(text(1)) && file.includes(text(LINES)) && Buffer.byteLength(file) <= total);

  await press(page, "Search");
  await page.getByRole("searchbox", { name: "Search the output" }).fill("needle");
  await page.locator(".term-count", { hasText: /^1 of 1$/ }).waitFor();
  assert.equal(await page.locator(".term-row:has(.term-current)").textContent(), text(7));

  await page.goto(`${porthole.url}/?open=${key}&line=${key}:30000`);
  assert.equal(await page.locator(".term-marked").textContent(), text(30_000));
  await drawn(page);
});

test("a log that kept only its head and its tail shows the gap, and true numbers on both sides", async (t) => {
  const porthole = await serve(t, ["--history-activity-bytes", "4MiB", "--retain-bytes", "64KiB"]);
  const { key } = await longLog(porthole);
  const { page } = await open(t, porthole.link(`?open=${key}`));
  await shows(page, LINES);
  await press(page, "Jump to top");
  await shows(page, 1);
  const [head, tail, ...more] = (await copy(page)).split(/\[porthole: [\d,]+ bytes lost\]\n/);
  assert.deepEqual([head.startsWith(text(1)), more], [true, []]);
  const afterGap = Number(tail.split("\n")[1].split(" ")[1]);
  await page.goto(`${porthole.url}/?open=${key}&line=${key}:${afterGap}`);
  assert.equal(await page.locator(".term-marked").textContent(), text(afterGap));
});

/** Settles `job 1` to `job N`. Every tenth fails, and each has a tool call. */
async function settle(porthole, count) {
  const socket = connect(porthole, "produce");
  await once(socket, "open");
  let ended = 0;
  socket.on("message", (data) => (ended += JSON.parse(data).type === "ended"));
  for (let n = 1; n <= count; n++) {
    const send = (type, fields) => socket.send(JSON.stringify({ type, streamId: `${n}`, ...fields }));
    const [startedAt, correlation, output] = [Date.now() - 3_600_000 + n * 1000, { callId: `call-${n}` }, `output ${n}\n`];
    send("open", { activity: { kind: "bash", label: `job ${n}`, sessionId: "s", startedAt, correlation } });
    send("output", { chunks: [{ at: 0, text: output }], next: output.length });
    send("end", { status: n % 10 ? "completed" : "failed" });
  }
  await until("every ending", () => ended === count);
  socket.close();
}

test("past runs page in, miss none that end meanwhile, filter by label and status, and open", async (t) => {
  const porthole = await serve(t);
  await settle(porthole, 270);
  const { page } = await open(t, porthole.link("?session=s"));
  const lists = (numbers) =>
    until(`jobs ${numbers}`, async () => `${await page.locator(".item-title").allTextContents()}` === `${numbers.map((n) => `job ${n}`)}`);
  const downFrom = (first, length) => Array.from({ length }, (_, n) => first - n);
  await page.getByRole("link", { name: "All its runs" }).click();
  await lists(downFrom(270, 50));
  for (let n = 271; n <= 275; n++) porthole.exec("run", "--session", "s", "--label", `job ${n}`, "--", "true");
  for (const length of [100, 150, 200, 250, 275]) {
    await press(page, "Show older");
    await lists(downFrom(275, length));
  }
  assert.equal(await page.getByRole("button", { name: "Show older" }).count(), 0);
  await row(page, "job 9").click();
  await page.getByRole("log").getByText("output 9").waitFor();
  await page.goBack();
  await until("the same place", () => row(page, "job 9").evaluate((it) => it.matches(":focus") && it.getBoundingClientRect().bottom <= innerHeight));

  await page.getByLabel("Filter by label").fill("JOB 3");
  await lists([...downFrom(39, 10), 3]);
  await page.getByLabel("Filter by status").selectOption("failed");
  await lists([30]);
  assert.match(await row(page, "job 30").textContent(), /[A-Z][a-z]{2} \d+, \d\d:\d\d/, "when it ended");
  await row(page, "job 30").click();
  await page.reload();
  await page.getByRole("log").getByText("output 30").waitFor();
  await press(page, "Back");
  await lists([30]);
  await page.getByLabel("Filter by label").fill("%");
  await page.getByText("Nothing matches").waitFor();
});

test("a terminal finds its call in history, within its own session", async (t) => {
  const { porthole, provided, stop } = await startHost();
  t.after(stop);
  await settle(porthole, 210);
  assert.ok(!(await porthole.api("GET", "activities")).some((it) => it.label === "job 2"), "it has left the roster");
  const terminal = (session) => `<porthole-terminal session="${session}" call-id="call-2">Not in ${session}</porthole-terminal>`;
  const { page } = await open(t, provided(terminal("other") + terminal("s")));
  await page.getByRole("log").getByText("output 2").waitFor();
  assert.ok(await page.getByText("Not in other").isVisible());
});

test("the tab shows running and failed work, and a reader who asked is told of the end", async (t) => {
  const porthole = await serve(t);
  const { page } = await open(t, porthole.link(), { permissions: ["notifications"] });
  const tab = async (title, icon) => {
    const href = () => page.locator("link[rel=icon]").evaluate((link) => link.href);
    await until(title, async () => (await page.title()) === title && (await href()).endsWith(`/${icon}`));
    assert.equal((await fetch(await href())).headers.get("content-type"), "image/svg+xml");
  };
  await page.evaluate(() => {
    const record = (Real, args) => ((window.told ??= []).push([args[0], args[1].body]), new Real(...args));
    window.Notification = new Proxy(Notification, { construct: record });
  });
  await tab("Now · Porthole", "icon.svg");
  const [build, other] = ["build", "other"].map((label) => porthole.run("--label", label, "-c", "read code; exit $code"));
  await tab("● 2 running · Now · Porthole", "icon-running.svg");
  await row(page, "build").click();
  await press(page, "Notify me when it ends");
  await page.getByRole("button", { name: "Notify me when it ends", pressed: true }).waitFor();
  await press(page, "Close");

  build.stdin.end("3\n");
  await tab("(1) ✗ Failed · ● 1 running · Now · Porthole", "icon-failed.svg");
  other.stdin.end("0\n");
  await press(page, "Dismiss build");
  await tab("Now · Porthole", "icon.svg");
  assert.deepEqual(await page.evaluate(() => window.told), [["build", "Failed · exit code: 3"]]);
});

test("where a page may not make a notification itself, as on Android, a service worker shows it", async (t) => {
  const porthole = await serve(t);
  const job = porthole.run("--label", "build", "--", "cat");
  const { page } = await open(t, porthole.link(`?open=${(await porthole.row("build")).key}`), { permissions: ["notifications"] });
  await page.evaluate(() => {
    window.Notification = new Proxy(Notification, { construct() { throw new TypeError("Illegal constructor"); } });
    const show = ServiceWorkerRegistration.prototype.showNotification;
    ServiceWorkerRegistration.prototype.showNotification = async function (title, options) {
      await show.call(this, title, options);
      window.told = [title, options.body];
    };
  });
  await press(page, "Notify me when it ends");
  await page.getByRole("button", { name: "Notify me when it ends", pressed: true }).waitFor();
  job.stdin.end();
  assert.deepEqual(await until("the notification", () => page.evaluate(() => window.told)), ["build", "Completed · exit code: 0"]);
});
