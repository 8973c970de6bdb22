// The main job, from end to end: a real command, the real binary, a real browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { matchesGolden } from "../support/golden.js";
import { serveBehindNginx } from "../support/nginx.js";
import { until, untilEqual } from "../support/porthole.js";

const open = useBrowser();

const row = (scope, label) => scope.getByRole("button", { name: `output of ${label},` });
const panel = (scope, label) => scope.getByRole("group", { name: label, exact: true });
const observed = (sent) => sent.filter((message) => message.endpoint === "activity/observe");
const cancelled = (sent) => sent.filter((message) => message.type === "cancel");

const shows = (block, lines) =>
  untilEqual("the lines", async () => [await block.locator(".term-row, .term-notice").allTextContents(), lines]);

async function watchOneCommand(t, porthole) {
  const { page } = await open(t, porthole.link());
  await page.getByText("porthole run -- cargo build").waitFor();
  const job = porthole.run("--label", "build", "-c", String.raw`printf '\033[32mfirst\033[0m\n'; read _; echo broken; exit 3`);
  await row(page, "build").click();
  await shows(panel(page, "build"), ["first"]);
  assert.equal(job.exitCode, null);
  await matchesGolden(panel(page, "build"), "panel-running");
  await page.getByRole("button", { name: "1 running" }).click();
  await matchesGolden(page.locator(".roster"), "roster-running");

  job.stdin.end();
  assert.deepEqual(await once(job, "exit"), [3, null]);
  await shows(panel(page, "build"), ["first", "broken"]);
  await panel(page, "build").getByText("exit code: 3").waitFor();
  await page.getByRole("button", { name: "1 activity" }).waitFor();
  await matchesGolden(panel(page, "build"), "panel-settled");
  await matchesGolden(page.locator(".roster"), "roster-settled");
}

test("a command appears at once, shows its first line while it runs, and fails in plain sight", async (t) =>
  watchOneCommand(t, await serve(t)));

test("it does the same through nginx, under a path prefix", async (t) => watchOneCommand(t, await serveBehindNginx(t)));

test("two panels make one stream, and closing both ends it", async (t) => {
  const porthole = await serve(t);
  const job = porthole.run("--label", "shared", "--", "cat");
  job.stdin.write("one\n");
  await porthole.row("shared", ({ outputTotal }) => outputTotal > 0);
  const { page, sent } = await open(t, porthole.link());
  await row(page, "shared").waitFor();
  assert.deepEqual(observed(sent), [], "a collapsed row costs no stream");

  await row(page, "shared").click();
  await page.getByRole("button", { name: "1 running" }).click();
  const popover = page.locator(".roster-popover");
  await row(popover, "shared").click();
  job.stdin.write("two\n");
  await shows(panel(page, "shared").nth(0), ["one", "two"]);
  await shows(panel(page, "shared").nth(1), ["one", "two"]);

  await page.keyboard.press("Escape");
  await popover.waitFor({ state: "detached" });
  job.stdin.write("three\n");
  await shows(panel(page, "shared"), ["one", "two", "three"]);
  assert.deepEqual(cancelled(sent), []);
  await page.getByRole("button", { name: "Back" }).click();
  await until("the cancel", () => cancelled(sent).length);
  assert.equal(observed(sent).length, 1);
  assert.deepEqual(cancelled(sent), [{ type: "cancel", streamId: observed(sent)[0].streamId }]);
  assert.equal(sent.filter((message) => message.type === "auth").length, 1, "one socket");
});

test("after the server is killed and restarted, no line is lost or repeated", async (t) => {
  const porthole = await serve(t);
  const job = porthole.run("--label", "long", "--", "cat");
  const { key } = await porthole.row("long");
  const { page } = await open(t, porthole.link(`?open=${key}`));
  const lines = [];
  const write = (when) => {
    lines.push(`${when} 好`);
    job.stdin.write(`${when} 好\n`);
  };

  for (const round of [1, 2]) {
    write(`before ${round}`);
    await shows(panel(page, "long"), lines);
    write(`in flight ${round}`);
    await porthole.kill();
    await page.getByText("The server is out of reach").waitFor();
    write(`meanwhile ${round}`);
    await porthole.start();
    write(`after ${round}`);
    await shows(panel(page, "long"), lines);
  }
  job.stdin.end();
  await panel(page, "long").getByText("exit code: 0").waitFor();
  await shows(panel(page, "long"), lines);
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a token for one session can neither list nor read another's", async (t) => {
  const porthole = await serve(t);
  porthole.exec("run", "--session", "alice", "--label", "hers", "--", "echo", "for alice");
  porthole.exec("run", "--session", "bob", "--label", "his", "--", "echo", "for bob");
  const [hers, his] = [await porthole.row("hers"), await porthole.row("his")];
  const token = porthole.exec("token", "--session", "alice");
  const { page } = await open(t, porthole.link(`?open=${hers.key}&open=${his.key}`, token));
  await shows(panel(page, "hers"), ["for alice"]);
  await page.getByText("This activity is not on the server").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /bob|\bhis\b/);

  const answers = await page.evaluate(async ([token, key]) => {
    const socket = new WebSocket(`ws://${location.host}/api/watch`);
    await new Promise((opened) => (socket.onopen = opened));
    const payload = { args: { request: { activityId: key } } };
    socket.send(JSON.stringify({ type: "auth", token }));
    socket.send(JSON.stringify({ type: "open", streamId: "s", endpoint: "activity/observe", payload }));
    const { data } = await new Promise((answered) => (socket.onmessage = answered));
    const read = await fetch(`api/activities/${key}/output`, { headers: { authorization: `Bearer ${token}` } });
    return [JSON.parse(data).error.code, read.status];
  }, [token, his.key]);
  assert.deepEqual(answers, ["unknown_activity", 404]);
});

test("the token leaves the address bar, and a reload brings the same panels back", async (t) => {
  const porthole = await serve(t);
  porthole.exec("run", "--session", "s", "--label", "kept", "--", "echo", "still here");
  const { page } = await open(t, porthole.link("?session=s"));
  await row(page, "kept").click();
  assert.equal(page.url(), `${porthole.url}/?session=s&open=${(await porthole.row("kept")).key}`);
  await page.reload();
  await shows(panel(page, "kept"), ["still here"]);
});

test("with no token, or a wrong one, the page says how to get in", async (t) => {
  const porthole = await serve(t);
  const { page } = await open(t, porthole.url);
  await page.getByRole("heading", { name: "Open Porthole from its link" }).waitFor();
  await page.goto(porthole.link("", "wrong"));
  await page.getByRole("heading", { name: "This link no longer works" }).waitFor();
  await page.goto(porthole.link());
  await page.getByRole("heading", { name: "Nothing is running yet" }).waitFor();
});

test("markup is text, bad bytes are U+FFFD, and a split character arrives whole", async (t) => {
  const porthole = await serve(t);
  const markup = "<img src=x onerror=alert(1)><b>&amp;";
  const job = porthole.run("--session", markup, "--label", markup, "--", "cat");
  const { page } = await open(t, porthole.link(`?open=${(await porthole.row(markup)).key}`));
  job.stdin.write(Buffer.concat([Buffer.from(`${markup}\na`), Buffer.from([0xff, 0x0a, 0xe5, 0xa5])]));
  await shows(panel(page, markup), [markup, "a\ufffd"]);
  job.stdin.end(Buffer.from([0xbd]));
  await shows(panel(page, markup), [markup, "a\ufffd", "好"]);
  assert.equal(await page.locator("img[src=x], b").count(), 0);
});

test("a gap shows in its place with its size, in Chinese too, on a narrow screen", async (t) => {
  const porthole = await serve(t);
  const { id } = await porthole.api("POST", "activities", { kind: "bash", label: "holes" });
  await porthole.api("POST", `activities/${id}/output`, { at: 5, text: "one\n" });
  await porthole.api("POST", `activities/${id}/output`, { at: 2009, text: "two\n" });
  const phone = { locale: "zh-CN", viewport: { width: 360, height: 700 } };
  const { page } = await open(t, porthole.link(`?open=${id}`), phone);
  await shows(panel(page, "holes"), ["此处丢失 5 字节输出", "one", "此处丢失 2,000 字节输出", "two"]);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.keyboard.press("g");
  await page.getByRole("button", { name: "English" }).click();
  await page.keyboard.press("Escape");
  await shows(panel(page, "holes"), ["5 bytes of output lost", "one", "2,000 bytes of output lost", "two"]);
});

test("a press holds a following log still for a selection, and a plain click does not end the following", async (t) => {
  const porthole = await serve(t);
  porthole.run("--label", "chatty", "-c", "seq 100; while :; do echo line $((n += 1)) of many; sleep 0.02; done");
  const { key } = await porthole.row("chatty");
  const { page } = await open(t, porthole.link(`?open=${key}`));
  const newest = async () => Number(await page.locator("[data-line]").last().getAttribute("data-line"));
  await until("a full window", async () => (await newest()) > 150);
  await page.mouse.click(420, 400);
  const clicked = await newest();
  await until("more lines", async () => (await newest()) > clicked + 60);

  await page.mouse.down();
  await page.getByRole("button", { name: /^\d\d+ new lines/ }).waitFor();
  await page.mouse.move(440, 440, { steps: 4 });
  await page.mouse.up();
  assert.match(await page.evaluate(() => `${getSelection()}`), /many\s+line \d+ of many/);
});
