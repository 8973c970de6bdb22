// Now, Past runs, and the ways between the views.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { violations } from "../support/axe.js";
import { until, untilEqual } from "../support/porthole.js";
import { signaller } from "../support/session.js";
import { connect } from "../support/wire.js";

const open = useBrowser();
const DAY = 86_400_000;
const UNREAD = "Finished since you last looked";

const shelf = (page, name) => page.getByRole("region", { name, exact: true });
const row = (scope, label) => scope.getByRole("button", { name: `output of ${label},` });
const lists = (scope, titles) => untilEqual("the titles", async () => [await scope.locator(".item-title").allTextContents(), titles]);
const hasFocus = (locator) => until("the focus", () => locator.evaluate((it) => it === document.activeElement));
const titled = (page, title) => untilEqual("the tab's title", async () => [await page.title(), title]);

async function job(porthole, label, { status, text, ...fields } = {}) {
  const { key } = await porthole.api("POST", "activities", { kind: "bash", label, leaseMs: 600_000, ...fields });
  const end = (status) => porthole.api("POST", `activities/${key}/end`, { status, detail: `exit code: ${Number(status === "failed")}` });
  if (text) await porthole.api("POST", `activities/${key}/output`, { text });
  if (status) await end(status);
  return { key, end };
}

async function agent(porthole, id, ...signals) {
  await porthole.api("PATCH", `sessions/${id}`, { title: id });
  signaller(porthole, id)({ type: "prompt", text: `Work on ${id}`, agent: "Codex" }, ...signals);
}

async function afterLunch(porthole) {
  await agent(porthole, "docs", { type: "step", id: "1", class: "command", title: "Clean", command: "rm -rf <b>test</b>" }, { type: "wait", id: "1" });
  const items = ["completed", "running", "pending", "pending"].map((status, n) => ({ text: `Item ${n}`, status }));
  await agent(porthole, "billing", { type: "plan", items });
  await agent(porthole, "api", { type: "answer", text: "Retries back off.\n\n**Which remote** do you want?" });
  await job(porthole, "make", { status: "failed", text: "cart.c:4:9: error: no total\nstopping\n" });
  await job(porthole, "pytest", { status: "completed", text: "212 passed\n" });
  await job(porthole, "train", { text: "epoch 3/10\n" });
}

test("jobs and agents stand together, each with the one line that matters, and no output is streamed", async (t) => {
  const porthole = await serve(t);
  await afterLunch(porthole);
  const { page, sent } = await open(t, porthole.link());
  await lists(shelf(page, "Needs you"), ["docs", "make"]);
  await lists(shelf(page, "Running"), ["billing", "train"]);
  await lists(shelf(page, UNREAD), ["pytest", "api"]);
  const gists = ["Wants to run rm -rf <b>test</b>", "cart.c:4:9: error: no total", "Working on: Work on billing", "epoch 3/10", "212 passed", "Which remote do you want?"];
  await untilEqual("the lines", async () => [await page.locator(".item-gist").allTextContents(), gists]);
  await page.getByRole("link", { name: "1 of 4 · Item 1" }).waitFor();
  await titled(page, "(2) ✗ Failed · ● 1 running · Now · Porthole");
  assert.deepEqual(sent.filter((it) => it.endpoint === "activity/observe"), []);
  assert.equal(await page.locator(".dock").count(), 0);
});

test("opening marks as read, a failure stays until it is dismissed, and other tabs and reloads agree", async (t) => {
  const porthole = await serve(t);
  await afterLunch(porthole);
  const { page } = await open(t, porthole.link());
  const other = await page.context().newPage();
  await other.goto(porthole.link());
  await page.bringToFront();
  for (const [opener, shown] of [[row(page, "pytest"), "212 passed"], [shelf(page, UNREAD).getByRole("link"), "Retries back off."], [row(page, "make"), "stopping"]]) {
    await opener.click();
    await page.locator(".term, .turn-answer").getByText(shown).waitFor();
    await page.goBack();
  }
  await lists(shelf(page, "Earlier"), ["pytest", "api"]);
  await page.getByRole("button", { name: "Dismiss make" }).click();
  await lists(shelf(other, "Earlier"), ["pytest", "make", "api"]);
  await page.reload();
  await lists(shelf(page, "Needs you"), ["docs"]);
  await titled(page, "(1) ● 1 running · Now · Porthole");

  signaller(porthole, "api")({ type: "prompt", text: "origin" }, { type: "answer", text: "Pushed." });
  await job(porthole, "make", { status: "failed" });
  await shelf(page, UNREAD).getByText("Pushed.").waitFor();
  await page.getByRole("button", { name: "Mark all read" }).click();
  await lists(shelf(page, UNREAD), []);
  await lists(shelf(page, "Needs you"), ["docs", "make"]);
});

test("the focus follows a line that moves, on Now and in a session's list", async (t) => {
  const porthole = await serve(t);
  for (const query of ["", "?session=s"]) {
    const jobs = [];
    for (const name of "abc") jobs.push(await job(porthole, name + query, { sessionId: "s" }));
    const { page } = await open(t, porthole.link(query));
    await row(page, `a${query}`).focus();
    await jobs[0].end("failed");
    await hasFocus(page.getByRole("button", { name: `output of a${query}, Failed` }));
    for (const other of jobs.slice(1)) await other.end("completed");
    await page.getByRole("button", { name: `output of c${query}, Completed` }).waitFor();
    await hasFocus(row(page, `a${query}`));
  }
});

test("the keys list themselves, dismiss a failure, and jump to any session or open a job beside another", async (t) => {
  const porthole = await serve(t);
  for (let n = 0; n < 40; n++) await job(porthole, `job ${n}`, { sessionId: `session-${n}`, status: n < 38 ? "completed" : "failed", text: `output ${n}\n` });
  const { page } = await open(t, porthole.link());
  await lists(shelf(page, "Needs you"), ["job 39", "job 38"]);
  await page.keyboard.type("jx");
  await lists(shelf(page, "Needs you"), ["job 38"]);
  await hasFocus(row(page, "job 38"));
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).getByText("Next, previous error").waitFor();
  await page.keyboard.press("Escape");
  await hasFocus(row(page, "job 38"));

  const choose = async (words) => (await hasFocus(page.getByRole("combobox")), await page.keyboard.type(words), page.keyboard.press("Enter"));
  await page.keyboard.press("g");
  await choose("SESSION-0");
  await page.getByRole("heading", { name: "session-0" }).waitFor();
  await hasFocus(page.getByRole("main"));
  await row(page, "job 0").click();
  await page.getByRole("button", { name: "Open another beside it" }).click();
  await choose("17 job");
  for (const n of [0, 17]) await page.getByRole("log").getByText(`output ${n}`, { exact: true }).waitFor();
  await hasFocus(page.getByRole("log").first());
  await page.getByRole("button", { name: "Close" }).first().click();
  await page.getByRole("heading", { name: "job 0" }).waitFor();
  await hasFocus(page.getByRole("log"));
});

test("a session with no title keeps its name, and a new view starts at its top", async (t) => {
  const porthole = await serve(t);
  for (let n = 0; n < 40; n++) await job(porthole, `job ${n}`, { sessionId: "nightly", status: "failed" });
  const { page } = await open(t, porthole.link("?session=nightly"));
  await row(page, "job 0").scrollIntoViewIfNeeded();
  assert.equal(await page.getByRole("heading", { level: 1 }).textContent(), "nightly");
  await page.getByRole("link", { name: "Now" }).click();
  await shelf(page, "Needs you").waitFor();
  assert.equal(await page.locator(".board-body").evaluate((it) => it.scrollTop), 0);
});

test("past runs filter by place and day, and keep their filters in the address", async (t) => {
  const porthole = await serve(t);
  for (const folder of ["shop", "blog"]) {
    mkdirSync(join(porthole.workspace, folder));
    execFileSync(porthole.binary, ["run", "--label", `in ${folder}`, "--", "true"], { env: porthole.env, cwd: join(porthole.workspace, folder) });
  }
  const noon = Date.parse(`${new Date().toISOString().slice(0, 10)}T12:00Z`);
  const socket = connect(porthole, "produce");
  t.after(() => socket.close());
  await once(socket, "open");
  for (const days of [2, 3, 4]) {
    const activity = { kind: "bash", label: `${days} days ago`, startedAt: noon - days * DAY };
    socket.send(JSON.stringify({ type: "open", streamId: `${days}`, activity }));
  }
  const { page } = await open(t, porthole.link(), { timezoneId: "UTC" });
  await page.getByRole("link", { name: "Past runs" }).click();
  await lists(page, ["in blog", "in shop", "2 days ago", "3 days ago", "4 days ago"]);
  await page.getByLabel("Filter by place").selectOption(await page.getByRole("option", { name: /^shop/ }).textContent());
  await lists(page, ["in shop"]);
  await page.reload();
  await lists(page, ["in shop"]);
  assert.match(await page.getByLabel("Filter by place").inputValue(), /^shop/);
  await page.getByLabel("Filter by place").selectOption("");
  await page.getByLabel("Filter by day").fill(new Date(noon - 3 * DAY).toISOString().slice(0, 10));
  await lists(page, ["3 days ago"]);
});

test("with the server away the page says so in plain words, which clear, and no job is called quiet", async (t) => {
  const porthole = await serve(t);
  porthole.run("--label", "chatty", "-c", "while :; do echo tick; sleep 0.2; done");
  await agent(porthole, "shop", { type: "answer", text: "Done." });
  const { page } = await open(t, porthole.link(), { locale: "zh-CN" });
  await page.getByText("tick").waitFor();
  await porthole.kill();
  await page.getByText("已离线").waitFor();
  await page.clock.setFixedTime(Date.now() + 600_000);
  await page.locator(".tiles .item-when", { hasText: "10分钟" }).waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /无输出|已静默/);
  await page.clock.setSystemTime(Date.now());
  await page.getByRole("link", { name: "运行记录" }).click();
  await page.getByRole("button", { name: "事件" }).click();
  await page.getByText("运行记录加载失败：无法连接服务器").waitFor();
  await page.getByText("无法加载事件：无法连接服务器").waitFor();
  await porthole.start();
  await lists(page, ["chatty"]);
  await page.locator(".dock").getByRole("link", { name: "shop" }).first().click();
  await page.locator(".turn-answer").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /无法/);
});

test("what was unfolded is so after a reload and after Back, and an old prompt has its date", async (t) => {
  const porthole = await serve(t);
  const read = [{ type: "step", id: "1", class: "other", title: "Ask the oracle", input: { about: "the weather" } }, { type: "stepEnd", id: "1", status: "completed" }];
  await porthole.api("POST", "events", { ts: (Date.now() - 3 * DAY) / 1000, line: "Done", room: "chat", done: true, task: { id: "t", text: "Long ago" } });
  await agent(porthole, "shop", ...read, { type: "answer", text: "Sunny." });
  const { page } = await open(t, porthole.link("?session=shop"));
  await page.getByRole("button", { name: "Ask the oracle" }).click();
  await page.getByText("the weather").waitFor();
  await page.reload();
  await page.getByText("the weather").waitFor();
  await page.getByRole("navigation").getByRole("link", { name: "Long ago" }).click();
  assert.match(await page.locator(".message-from").textContent(), /^[A-Z][a-z]{2} \d+, \d\d:\d\d$/);
  await page.goBack();
  await page.getByText("the weather").waitFor();
});

test("an empty page offers both first steps, and can stand on a home screen", async (t) => {
  const porthole = await serve(t);
  const { page } = await open(t, porthole.url);
  const field = page.getByLabel("Or paste the link here");
  await field.fill(porthole.url);
  await field.press("Enter");
  await page.getByRole("alert").getByText("That link has no token").waitFor();
  assert.deepEqual(await violations(page), []);
  await field.fill(` ${porthole.link()} `);
  await field.press("Enter");
  for (const command of ["porthole run -- cargo build", "porthole setup"]) await page.getByText(command).waitFor();
  assert.deepEqual(await violations(page), []);

  const { errors, data, url } = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
  const { display, icons } = JSON.parse(data);
  assert.deepEqual([errors, display, icons.length], [[], "standalone", 3]);
  for (const { src, type } of icons) assert.equal((await fetch(new URL(src, url))).headers.get("content-type"), type);
});

for (const [locale, colorScheme, width] of [["en-US", "light", 1280], ["zh-CN", "dark", 1280], ["en-US", "dark", 390], ["zh-CN", "light", 390]]) {
  test(`axe-core finds nothing in any view: ${locale}, ${colorScheme}, ${width} pixels`, async (t) => {
    const porthole = await serve(t);
    await afterLunch(porthole);
    await job(porthole, "old", { status: "failed", sessionId: "nightly" });
    const [make, train] = [await porthole.row("make"), await porthole.row("train")];
    const { page } = await open(t, porthole.link(), { locale, colorScheme, viewport: { width, height: 800 } });
    const check = async (selector) => {
      await page.locator(selector).first().waitFor();
      assert.deepEqual(await violations(page), [], `${page.url()} ${selector}`);
    };
    await page.locator(".item-dismiss").first().click();
    await check(".shelf.old");
    for (const [key, selector] of [["g", "[role=option]"], ["?", ".help"]]) {
      await page.keyboard.press(key);
      await check(selector);
      await page.keyboard.press("Escape");
      await page.locator(selector).first().waitFor({ state: "detached" });
    }
    const views = {
      "view=past": ".item",
      "session=nightly": ".roster-row",
      "session=docs&events=open": ".event",
      [`open=${make.key}&open=${train.key}`]: ".term-row",
      [`open=${make.key}`]: ".term-row",
    };
    for (const [query, selector] of Object.entries(views)) {
      await page.goto(`${porthole.url}/?${query}`);
      await check(selector);
    }
    assert.equal(await page.locator(".term-detail").textContent(), locale === "en-US" ? "exit code: 1" : "退出码：1");
  });
}
