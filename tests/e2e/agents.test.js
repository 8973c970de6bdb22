// Agents' sessions in the page: the board, and the output under their steps.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { violations } from "../support/axe.js";
import { matchesGolden } from "../support/golden.js";
import { BINARY, until } from "../support/porthole.js";

const open = useBrowser();
const board = (page) => page.locator(".board-body");
const card = (page) => page.getByRole("group", { name: "Task" });
const rowOf = (page, text) => card(page).locator(".term-row", { hasText: new RegExp(`^${text}$`) });

/** A session that has been given a prompt, and the hook calls that it goes on to make. */
function agent(porthole, id, prompt) {
  const cwd = join(porthole.workspace, id);
  mkdirSync(join(cwd, ".git"), { recursive: true });
  writeFileSync(join(cwd, ".git/HEAD"), "ref: refs/heads/main\n");
  const send = (event, fields) => {
    const input = JSON.stringify({ hook_event_name: event, session_id: id, cwd, ...fields });
    execFileSync(BINARY, ["hook", "--prompts"], { env: porthole.env, input });
  };
  const step = (description, event = "PreToolUse") =>
    send(event, { tool_name: "Bash", tool_use_id: `${id}-call`, tool_input: { command: "x", description } });
  const run = (description, script) => (step(description), porthole.run("--session", id, "--call-id", `${id}-call`, "-c", script));
  send("UserPromptSubmit", { prompt });
  return { send, step, run };
}

/** Rows as another machine would forward them, the last one `minutes` ago. */
function elsewhere(porthole, id, state, reason, minutes) {
  const ts = Date.now() / 1000 - minutes * 60;
  const status = { title: `${id} · main · kiln`, state, reason, since: ts };
  return porthole.api("POST", "events", { ts, line: reason, room: id, task: { id, text: `Work on ${id}` }, agent: status });
}

test("a phone's link shows the board, sorted by who needs you, in either language", async (t) => {
  const porthole = await serve(t);
  await elsewhere(porthole, "blog", "ended", "Session ended", 0);
  await elsewhere(porthole, "api", "working", "Run the tests", 0);
  await elsewhere(porthole, "docs", "idle", "The guide is <b>done</b>", 1);
  await elsewhere(porthole, "shop", "waiting", "Waiting for permission: Ship it", 9);
  await elsewhere(porthole, "etl", "working", "Load the dump", 7);
  await elsewhere(porthole, "web", "failed", "Stopped by an error: overloaded", 2);
  const link = porthole.exec("open", "--qr").split("\n").at(-1);
  const refusal = await fetch(`${porthole.url}/api/events`, {
    method: "POST",
    headers: { authorization: `Bearer ${link.split("token=")[1]}` },
    body: '{"line": "x"}',
  });
  assert.equal(refusal.status, 403);

  for (const [locale, colorScheme] of [["en-US", "light"], ["zh-CN", "dark"]]) {
    const { page } = await open(t, link, { locale, colorScheme, viewport: { width: 360, height: 740 } });
    await until("six sessions", async () => (await board(page).getByRole("link").count()) === 6);
    await matchesGolden(board(page), `board-${locale}`);
    assert.match(await page.title(), /^\(3\) /);
    assert.ok(await board(page).evaluate((it) => it.scrollWidth <= it.clientWidth && document.body.scrollWidth <= 360));
    assert.deepEqual(await violations(page), []);
  }
});

test("a turn with no Stop stops pulsing, and a step with no output says so", async (t) => {
  const porthole = await serve(t);
  agent(porthole, "shop", "Fix the build").step("Run the tests");
  const { page } = await open(t, porthole.link("?session=shop"));
  await card(page).getByText("Run the tests").waitFor();
  const pulsing = page.locator(".events-dots:not(.still)");
  await until("the drawer's dots and the card's", async () => (await pulsing.count()) === 2);
  await page.clock.setFixedTime(Date.now() + 3 * 60_000);
  await card(page).getByText("no output captured").waitFor();
  await card(page).getByText(/^silent 3m/).waitFor();
  assert.equal(await pulsing.count(), 0);
  await page.getByRole("navigation").locator("[data-phase=silent]", { hasText: "shop · main" }).waitFor();
});

test("a turn that failed or was cut short does not look like a success", async (t) => {
  const porthole = await serve(t);
  const shop = agent(porthole, "shop", "First");
  shop.send("Stop", { last_assistant_message: "Fixed" });
  for (const prompt of ["Second", "Third"]) shop.send("UserPromptSubmit", { prompt });
  shop.send("StopFailure", { error: "overloaded" });
  const { page } = await open(t, porthole.link("?session=shop"));
  await until("three cards", async () => (await card(page).count()) === 3);
  assert.deepEqual(await card(page).evaluateAll((all) => all.map((it) => it.dataset.status ?? "fine")), ["failed", "killed", "fine"]);
});

test("switching between two sessions with 200,000 lines each draws only what shows", async (t) => {
  const porthole = await serve(t);
  for (const id of ["one", "two"]) agent(porthole, id, `Count ${id}`).run(`Count for ${id}`, "seq 1 200000");
  const { page } = await open(t, porthole.link());
  for (const [round, id] of ["one", "two", "one", "two"].entries()) {
    await page.getByRole("navigation").getByRole("link", { name: `${id} · main` }).click();
    if (round < 2) await card(page).getByRole("button", { name: `Count for ${id}` }).click();
    await card(page).getByRole("button", { name: `Count for ${id}`, expanded: true }).waitFor();
    await rowOf(page, 200000).waitFor();
    assert.ok((await page.locator(".term-row").count()) < 200);
  }
});

test("neither new output nor new steps drag a reader back to the bottom", async (t) => {
  const porthole = await serve(t);
  const shop = agent(porthole, "shop", "Fix the build");
  shop.run("Follow the log", "seq 300; while :; do echo more; sleep 0.1; done");
  const { page } = await open(t, porthole.link("?session=shop"));
  await card(page).getByRole("button", { name: "Follow the log" }).click();
  await rowOf(page, "more").last().hover();
  await page.mouse.wheel(0, -100_000);
  await rowOf(page, 1).waitFor();
  const total = async () => (await porthole.api("GET", "activities"))[0].outputTotal;
  const before = await total();
  for (let n = 0; n < 12; n++) shop.send("PreToolUse", { tool_name: "Edit", tool_input: { file_path: `${n}.rs` } });
  await card(page).getByText("Edit 11.rs").waitFor();
  await until("more lines", async () => (await total()) > before + 25);
  assert.deepEqual([await rowOf(page, 1).count(), await rowOf(page, "more").count()], [1, 0]);
});

test("a finished command's output stays in view while the server restarts", async (t) => {
  const porthole = await serve(t);
  const shop = agent(porthole, "shop", "Fix the build");
  shop.run("Run the tests", "echo passed");
  const { page } = await open(t, porthole.link("?session=shop"));
  await card(page).getByRole("button", { name: "Run the tests Completed" }).click();
  await rowOf(page, "passed").waitFor();
  await porthole.kill();
  await page.getByText("Offline").waitFor();
  shop.send("Stop", { last_assistant_message: "Fixed" });
  await porthole.start();
  await card(page).getByRole("button", { name: /^Fixed 1 step/ }).waitFor();
  assert.equal(await rowOf(page, "passed").count(), 1);
  assert.equal(await page.getByRole("alert").count(), 0);
});
