// Searching everything, deleting, and exported pages, in a browser.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { violations } from "../support/axe.js";
import { until } from "../support/porthole.js";
import { shown, signaller } from "../support/session.js";
import { Writer } from "../support/wire.js";

const open = useBrowser();
const numbered = (from, count) => Array.from({ length: count }, (_, n) => `line ${from + n}\n`).join("");
const isInWindow = (locator) => until("it to be in the window", () => locator.evaluate((it) => it.getBoundingClientRect().top >= 0 && it.getBoundingClientRect().bottom <= innerHeight));

async function job(porthole, label, text, fields) {
  const { key } = await porthole.api("POST", "activities", { kind: "bash", label, ...fields });
  await porthole.api("POST", `activities/${key}/output`, { text });
  await porthole.api("POST", `activities/${key}/end`, { status: "completed" });
  return key;
}

async function agent(porthole) {
  const diff = "@@ -1 +1 @@\n-old\n+retry on ECONNRESET\n";
  const edit = [{ type: "step", id: "1", class: "edit", title: "Edit client.js" }, { type: "stepEnd", id: "1", status: "completed", diff }];
  signaller(porthole, "api")({ type: "prompt", text: "Mend the client", agent: "Codex" }, edit, { type: "answer", text: "It **retries** now." });
  await shown(porthole, "api", (turns) => turns[0]?.finishedAt);
}

async function search(page, text) {
  await page.getByRole("button", { name: "Search all" }).waitFor();
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Search everything" }).fill(text);
}

test("Ctrl+K finds output and diffs, and each match opens where it is", async (t) => {
  const porthole = await serve(t);
  await job(porthole, "deploy", `${numbered(1, 2000)}read <b>ECONNRESET</b>\n${numbered(2002, 2000)}`);
  await agent(porthole);
  const { page } = await open(t, porthole.link());
  await search(page, "econnreset");
  await page.getByRole("status").getByText("2 lines").waitFor();
  assert.deepEqual(await page.getByRole("option").allTextContents(), ["diff +retry on ECONNRESET", "2001 read <b>ECONNRESET</b>"]);
  assert.deepEqual(await violations(page), []);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await isInWindow(page.getByRole("log").getByText("read <b>ECONNRESET</b>"));

  await search(page, "retry on");
  await page.getByRole("option", { name: "diff" }).click();
  await isInWindow(page.getByRole("main").getByText("retry on ECONNRESET"));
});

test("a bad pattern says why, and no match says so", async (t) => {
  const { page } = await open(t, (await serve(t)).link());
  await search(page, "(open");
  await page.getByRole("dialog").getByText("Nothing matches").waitFor();
  await page.getByRole("button", { name: "Regular expression" }).click();
  await page.getByRole("dialog").getByText("unclosed group").waitFor();
});

test("a search in a long log asks the server, and does not load the log", async (t) => {
  const porthole = await serve(t);
  const [writer, filler] = [await Writer.open(porthole, "long"), Buffer.from(`${"x".repeat(99)}\n`.repeat(600))];
  await writer.write(Buffer.from("first\nthe needle\n"));
  while (writer.total < 40e6) await writer.write(filler);
  await writer.write(Buffer.from("the end\n"));
  await writer.end();
  await until("the checkpoints", async () => (await porthole.api("GET", `activities/${writer.key}/checkpoint`)).at > 38e6);
  const { page, sent } = await open(t, porthole.link());
  await page.getByRole("button", { name: "output of long," }).click();
  await page.getByRole("log").getByText("the end").waitFor();
  await page.getByRole("button", { name: "Search", exact: true }).click();
  await page.keyboard.type("needle");
  await page.getByText("In earlier output: 1").waitFor();
  const starts = sent.filter((it) => it.endpoint === "activity/observe").map((it) => it.payload.args.request.from);
  assert.ok(starts.length > 0 && starts.every((from) => from > 30e6), `${starts}`);
  await page.getByRole("button", { name: "2 the needle" }).click();
  await isInWindow(page.getByRole("log").getByText("needle"));
});

test("deleting asks first, is offered only to a token that may, and empties other pages", async (t) => {
  const porthole = await serve(t);
  await job(porthole, "login", "hunter2\n", { sessionId: "ops" });
  const pages = [];
  for (const token of [porthole.token, porthole.exec("token", "--session", "ops")]) {
    const { page } = await open(t, porthole.link("", token));
    await page.getByRole("button", { name: "output of login," }).click();
    await page.getByRole("log").getByText("hunter2").waitFor();
    pages.push(page);
  }
  const [owner, viewer] = pages;
  const answer = async (name) => {
    await owner.getByRole("button", { name: "Delete this run" }).click();
    assert.deepEqual(await violations(owner), []);
    await owner.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  };
  await answer("Cancel");
  assert.equal((await porthole.api("GET", "history")).length, 1);
  assert.equal(await viewer.getByRole("button", { name: "Delete this run" }).count(), 0);
  await answer("Delete");
  await viewer.getByText("This run has been deleted.").waitFor();
  for (const page of pages) await until("the text to go", async () => !/hunter2|login/.test(await page.locator("body").textContent()));
});

test("a deleted session leaves the pages that show it", async (t) => {
  const porthole = await serve(t);
  await agent(porthole);
  const { page } = await open(t, porthole.link("?session=api"));
  await page.getByRole("main").getByText("retries").waitFor();
  porthole.exec("rm", "--session", "api");
  await until("the text to go", async () => !/Mend the client|retries/.test(await page.locator("body").textContent()));
});

test("an exported session is a page that asks for nothing", async (t) => {
  const porthole = await serve(t);
  await agent(porthole);
  await job(porthole, "test", "\x1b[32m212 passed\x1b[m\n", { sessionId: "api" });
  const file = join(porthole.workspace, "api.html");
  writeFileSync(file, porthole.exec("export", "--session", "api"));
  const [{ page }, asked] = [await open(t, "about:blank", { javaScriptEnabled: false }), []];
  page.on("request", (request) => asked.push(request.url()));
  await page.goto(`file://${file}`);
  for (const text of ["Mend the client", "retries", "212 passed"]) assert.ok(await page.getByText(text).last().isVisible(), text);
  assert.deepEqual(asked, [`file://${file}`]);
});
