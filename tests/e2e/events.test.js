// The journal in the page: drawer, cards and dock, on a recorded workspace and under load.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { serve, useBrowser } from "../support/app.js";
import { matchesGolden } from "../support/golden.js";
import { BINARY, until, untilEqual } from "../support/porthole.js";

const open = useBrowser();
const RECORDED_AT = 1_772_530_090_000;
const [API, WEB] = ["!api:kiln.example", "!web:kiln.example"];

const drawer = (page) => page.getByRole("region", { name: "Live events" });
// Not by role, which is slow to work out among thousands of rows.
const dock = (page) => page.locator("aside.dock");
const message = (page, text) => page.locator(".message", { has: page.getByText(text, { exact: true }) });
const lines = (scope) => scope.locator(".event-line").allTextContents();
const inRoom = (room) => `?session=${encodeURIComponent(room)}`;

const shows = (scope, expected) => untilEqual("the rows", async () => [await lines(scope), expected]);

/** Every line of the workspace's archives and log, oldest first. */
function written(porthole) {
  const state = join(porthole.workspace, "state");
  const names = readdirSync(state).filter((name) => /^agent-activity\.(archive.*)?jsonl$/.test(name));
  const texts = names.sort().flatMap((name) => readFileSync(join(state, name), "utf8").trimEnd().split("\n"));
  return texts.map((text) => JSON.parse(text).line);
}

async function pageToTheStart(scope) {
  const more = scope.locator(".events-more");
  await until("the start of history", async () => {
    await more.evaluateAll((buttons) => buttons.forEach((button) => button.click()));
    return (await more.count()) === 0;
  });
}

/** The recorded workspace, in a page whose clock stands at the end of the recording. */
async function openRecorded(t, room, token) {
  const porthole = await serve(t);
  cpSync(join(import.meta.dirname, "../fixtures/events/workspace"), porthole.workspace, { recursive: true });
  const { page } = await open(t, "about:blank", { timezoneId: "UTC" });
  await page.clock.setFixedTime(RECORDED_AT);
  await page.goto(porthole.link(`${inRoom(room)}&events=open`, token?.(porthole)));
  return { porthole, page };
}

test("the drawer has the recorded room's live rows, until they are done or old", async (t) => {
  const { porthole, page } = await openRecorded(t, API);
  await drawer(page).waitFor();
  await matchesGolden(drawer(page), "drawer-collapsed");
  await drawer(page).getByRole("button").click();
  await drawer(page).getByRole("list").waitFor();
  await matchesGolden(drawer(page), "drawer-expanded");
  const card = message(page, "Search got slow after the last deploy. Find out why.");
  await matchesGolden(card, "card-live");

  porthole.exec("event", "done", "replied", "--task-id", "task-chat-7731");
  await shows(drawer(page), ["PR #215 approved"]);
  await card.getByRole("button", { name: "replied 7 steps", expanded: false }).waitFor();
  await page.clock.setFixedTime(RECORDED_AT + 15 * 60_000);
  porthole.exec("event", "append", "in another room", "--room", WEB);
  await drawer(page).waitFor({ state: "detached" });
});

test("an old card is folded, expands from two days' files, and points to its answer", async (t) => {
  const { page } = await openRecorded(t, API);
  const long = message(page, "Port every module to the new error type");
  await long.getByRole("button", { name: "replied 408 steps" }).click();
  await long.locator(".event").first().waitFor();
  await pageToTheStart(long);
  const all = await lines(long);
  assert.deepEqual([all.length, all[0], all.at(-1)], [408, "queued", "replied"]);
  assert.equal(await long.getByRole("img", { name: "Start of a task" }).count(), 1);

  await page.getByRole("navigation").getByRole("link", { name: "follow the system setting" }).click();
  const pointer = page.getByRole("button", { name: "Answered under “…and follow" });
  await pointer.waitFor();
  await matchesGolden(page.getByRole("list", { name: "Messages" }), "cards-folded");
  assert.equal(await drawer(page).count(), 0);
  await pointer.click();
  assert.equal(await page.locator(".message:focus .message-text").textContent(), "…and follow the system setting by default");
});

test("the dock pages, searches and filters through the archives", async (t) => {
  const { porthole, page } = await openRecorded(t, WEB);
  await dock(page).getByText("Nightly backup finished").waitFor();
  await pageToTheStart(dock(page));
  await shows(dock(page), written(porthole).reverse());

  await dock(page).getByRole("searchbox").fill("NIGHTLY");
  await until("the search", async () => (await lines(dock(page))).length === 11);
  await matchesGolden(dock(page), "dock-search");
  await dock(page).getByRole("combobox").selectOption("done");
  await shows(dock(page), ["replied"]);
  await dock(page).getByRole("checkbox").check();
  await dock(page).getByText("No event matches.").waitFor();
});

test("a page with one room's token shows nothing of another room", async (t) => {
  const { page } = await openRecorded(t, API, (porthole) => porthole.exec("token", "--room", WEB));
  await dock(page).locator(".event").first().waitFor();
  await pageToTheStart(dock(page));
  assert.equal((await lines(dock(page))).length, 15);
  assert.doesNotMatch(await page.locator("body").textContent(), /nightly|Search got slow|PR #215/i);
});

test("a step opens into its live output, which outlasts the task; text stays text", async (t) => {
  const porthole = await serve(t);
  const { page } = await open(t, porthole.link(inRoom("ops")));
  const markup = "<img src=x onerror=alert(1)> &amp; **b**";
  porthole.exec("event", "append", markup, "--room", "ops", "--task-id", "d", "--text", "<b>Ship</b>");
  appendFileSync(join(porthole.workspace, "state/agent-activity.jsonl"), 'junk\n{"ts": 1, "li');
  porthole.exec("event", "append", "Run the tests", "--kind", "working", "--task-id", "d", "--call-id", "c1");
  const card = message(page, "<b>Ship</b>");
  await shows(card, [markup, "Run the tests"]);

  const job = porthole.run("--session", "ops", "--call-id", "c1", "-c", "echo tick; read _; exit 3");
  await card.getByRole("button", { name: "Run the tests Running" }).click();
  await card.locator(".term-row", { hasText: /^tick$/ }).waitFor();
  assert.equal(await page.getByRole("navigation", { name: "Sessions" }).getByRole("link").count(), 1, "session and room are one entry");
  job.stdin.end();
  porthole.exec("event", "done", "gave up", "--task-id", "d");
  await shows(card, [markup, "Run the tests", "gave up"]);
  await card.getByRole("button", { name: "Run the tests exit code: 3", expanded: true }).waitFor();
});

test("eight writers' 4,000 rows are each once on disk and once in the page, across a restart", async (t) => {
  const porthole = await serve(t);
  porthole.exec("event", "append", "start", "--room", "load");
  const { page } = await open(t, porthole.link("?events=open"));
  await shows(dock(page), ["start"]);
  const script = 'for n in $(seq 500); do "$0" event append "$1-$n" --room load >/dev/null || exit; done';
  const write = (writer) => promisify(execFile)("sh", ["-c", script, BINARY, `${writer}`], { env: porthole.env });
  const writers = Promise.all([...Array(8).keys()].map(write));
  await until("some rows", async () => (await dock(page).locator(".event").count()) > 100);
  await porthole.kill();
  await porthole.start();
  await writers;

  const all = written(porthole);
  assert.deepEqual([all.length, new Set(all).size], [4_001, 4_001]);
  await shows(dock(page), all.reverse());
});
