// The custom elements, from one script tag, on another origin and under a strict content policy.
/* global axe, heard */
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import axeCore from "axe-core";
import { useBrowser } from "../support/app.js";
import { startHost, watchStreams } from "../support/host.js";
import { until } from "../support/porthole.js";
import { longSession, shown, signaller } from "../support/session.js";

const openPage = useBrowser();

async function host(t, flags) {
  const started = await startHost(flags);
  t.after(started.stop);
  return started;
}

/** The test fails on a breach of the content policy. `heard` has the page's Porthole events. */
async function open(t, link, options) {
  const { page } = await openPage(t, "about:blank", options);
  await page.addInitScript(() => {
    window.heard = [];
    addEventListener("securitypolicyviolation", (event) => reportError(new Error(event.violatedDirective)));
    for (const type of ["connection", "expand", "settle"]) {
      addEventListener(`porthole-${type}`, (event) => heard.push({ type, on: event.target.localName, ...event.detail }));
    }
  });
  const streams = watchStreams(page);
  await page.goto(link);
  return { page, streams };
}

/** A running `cat` that has written one line. */
async function cat(porthole, label, ...flags) {
  const job = porthole.run("--label", label, ...flags, "--", "cat");
  job.stdin.write(`${label} 1\n`);
  return { job, ...(await porthole.row(label, (row) => row.outputTotal > 0)) };
}

const shows = (page, text) => page.getByRole("log").getByText(text, { exact: true }).waitFor();
const terminal = (page, change) => page.locator("porthole-terminal").evaluate(change);
const events = (page, type) => page.evaluate((type) => heard.filter((event) => event.type === type), type);

test("a terminal shows its children until its call appears, then the output, then that it settled", async (t) => {
  const { porthole, provided } = await host(t);
  await cat(porthole, "foreign", "--session", "other", "--call-id", "c1");
  const { page } = await open(t, provided(`<porthole-terminal session="s" call-id="c1">Starting</porthole-terminal>`));
  await page.waitForFunction(() => document.querySelector("porthole-provider").connection?.state === "open");
  assert.ok(await page.getByText("Starting").isVisible());
  const { job, key, id } = await cat(porthole, "mine", "--session", "s", "--call-id", "c1");
  await shows(page, "mine 1");
  assert.equal(await page.locator("porthole-terminal slot").isVisible(), false);
  job.stdin.end();
  await page.waitForFunction(() => heard.length === 2);
  assert.deepEqual(await page.evaluate(() => heard), [
    { type: "connection", on: "porthole-provider", state: "open" },
    { type: "settle", on: "porthole-terminal", key, id, status: "completed", detail: "exit code: 0" },
  ]);
});

test("a terminal finds an activity that has left the roster, by its call or by its key", async (t) => {
  const { porthole, provided } = await host(t);
  const finish = async (spec, text) => {
    const { key } = await porthole.api("POST", "activities", { kind: "bash", label: "step", sessionId: "s", ...spec });
    await porthole.api("POST", `activities/${key}/output`, { text });
    await porthole.api("POST", `activities/${key}/end`, { status: "completed" });
    return key;
  };
  const old = [await finish({ correlation: { callId: "c" } }, "by call"), await finish({}, "by key")];
  await until("them to leave the roster", async () => {
    await Promise.all(Array.from({ length: 20 }, () => finish({}, "newer")));
    return !(await porthole.api("GET", "activities")).some(({ key }) => old.includes(key));
  });
  const markup = `<porthole-terminal session="s" call-id="c"></porthole-terminal><porthole-terminal activity="${old[1]}"></porthole-terminal>`;
  const { page } = await open(t, provided(markup));
  await shows(page, "by call");
  await shows(page, "by key");
});

test("attributes, properties and the page's language are reactive", async (t) => {
  const { porthole, provided } = await host(t);
  const [first, second] = [await cat(porthole, "first"), await cat(porthole, "second", "--job-id", "j")];
  const { page, streams } = await open(t, provided(`<porthole-terminal activity="${first.id}"></porthole-terminal>`));
  await shows(page, "first 1");
  await terminal(page, (element) => Object.assign(element, { activity: undefined, jobId: "j", maxLines: 3 }));
  second.job.stdin.write("2\n3\n4\n5\n");
  await shows(page, "5");
  assert.equal((await page.getByRole("log").boundingBox()).height, 3 * 19);
  await page.evaluate(() => (document.documentElement.lang = "zh-CN"));
  await page.getByRole("button", { name: "搜索" }).waitFor();

  await terminal(page, (element) => element.toggleAttribute("collapsed"));
  await until("no stream", () => streams.open() === 0);
  await page.getByRole("button", { name: "显示输出：second" }).click();
  await shows(page, "5");
  assert.deepEqual(await events(page, "expand"), [{ type: "expand", on: "porthole-terminal", key: second.key, expanded: true }]);
});

test("moving keeps the stream, leaving the screen pauses it, and removing releases it", async (t) => {
  const { porthole, provided } = await host(t);
  const { job, key } = await cat(porthole, "job");
  const { page, streams } = await open(t, provided(`<div></div><porthole-terminal activity="${key}"></porthole-terminal><p></p>`));
  await shows(page, "job 1");
  await terminal(page, (element) => document.querySelector("p").append(element));
  await page.evaluate(() => document.body.append(document.querySelector("main")));
  job.stdin.write("job 2\n");
  await shows(page, "job 2");
  assert.equal(streams.requests.length, 1);

  await page.evaluate(() => (document.querySelector("div").style.height = "5000px"));
  await until("no stream", () => streams.open() === 0);
  job.stdin.write("job 3\n");
  await page.locator("porthole-terminal").scrollIntoViewIfNeeded();
  await shows(page, "job 3");
  assert.deepEqual(await page.locator(".term-row, .term-notice").allTextContents(), ["job 1", "job 2", "job 3"]);
  assert.deepEqual(streams.requests.map(({ from }) => from), [0, 12]);

  await terminal(page, (element) => element.remove());
  await until("no stream", () => streams.open() === 0);
  await page.locator("porthole-provider").evaluate((provider) => provider.remove());
  await until("no socket", () => streams.sockets() === 0);
});

test("a terminal that starts off screen opens no stream, and a maximised one keeps its own", async (t) => {
  const { porthole, provided } = await host(t);
  const { job, key } = await cat(porthole, "job");
  const { page, streams } = await open(t, provided(`${"<br>".repeat(300)}<porthole-terminal activity="${key}"></porthole-terminal>`));
  await page.getByRole("log").waitFor();
  await page.evaluate(async () => (await new Promise(requestAnimationFrame), new Promise(requestAnimationFrame)));
  assert.deepEqual(streams.requests, []);
  await page.getByRole("button", { name: "Maximise" }).click();
  await page.evaluate(() => (scrollTo(0, 0), new Promise(requestAnimationFrame)));
  job.stdin.write("job 2\n");
  await shows(page, "job 2");
  assert.equal(streams.open(), 1);
});

for (const colorScheme of ["light", "dark"]) {
  test(`all six work together in the ${colorScheme} theme, and axe-core finds nothing`, async (t) => {
    const { porthole, provided } = await host(t);
    const { job, key } = await cat(porthole, "tests", "--session", "s", "--call-id", "c");
    const task = { id: "task-1", event: "m1", text: "Please test" };
    await porthole.api("POST", "events", { kind: "working", line: "Run the tests", room: "r", task, call: "c", session: "s" });
    const markup = `<meta name="color-scheme" content="${colorScheme}">
      <porthole-roster session="s"></porthole-roster><porthole-terminal call-id="c"></porthole-terminal>
      <porthole-card event="m1"></porthole-card><porthole-drawer room="r"></porthole-drawer><porthole-events></porthole-events>`;
    const { page, streams } = await open(t, provided(markup, porthole.exec("token", "--session", "s", "--room", "r")), { reducedMotion: "reduce" });
    for (const tag of ["card", "drawer", "events"]) await page.locator(`porthole-${tag}`).getByText("Run the tests").waitFor();
    await page.evaluate(axeCore.source);
    assert.deepEqual((await page.evaluate(() => axe.run({ preload: false }))).violations, []);

    await page.locator(".drawer-head").click();
    await page.getByRole("button", { name: "1 running" }).click();
    await page.getByRole("button", { name: "Show output of tests" }).click();
    await page.locator("porthole-roster").getByText("tests 1").waitFor();
    assert.deepEqual([streams.sockets(), streams.open()], [1, 1]);
    assert.deepEqual(await events(page, "expand"), [
      { type: "expand", on: "porthole-drawer", expanded: true },
      { type: "expand", on: "porthole-roster", key, expanded: true },
    ]);
    job.stdin.end();
    await until("both to settle", async () => (await events(page, "settle")).length === 2);
  });
}

test("the plain example shows a command, in the host's own accent colour", async (t) => {
  const { porthole, origin } = await host(t);
  const { page } = await open(t, `${origin}/plain/index.html#url=${porthole.url}&token=${porthole.token}`);
  await page.getByText("and it shows here").waitFor();
  await cat(porthole, "make", "--session", "demo", "--call-id", "build");
  await shows(page, "make 1");
  assert.equal(await page.locator(".term-state").evaluate((state) => getComputedStyle(state).color), "rgb(107, 63, 212)");
});

test("a token made by hand from the documented claims reaches its session and no other", async (t) => {
  const { porthole, provided } = await host(t, ["--require-session"]);
  await cat(porthole, "mine", "--session", "s");
  const foreign = await cat(porthole, "foreign", "--session", "other");
  const claims = { sub: "alice", iat: Math.floor(Date.now() / 1000), exp: Math.ceil(Date.now() / 1000) + 600, sessions: ["s"] };
  const signed = [{ alg: "HS256" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const secret = readFileSync(`${porthole.workspace}/state/secret`, "utf8").trim();
  const token = `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
  const { page } = await open(t, provided(`<porthole-roster></porthole-roster><porthole-terminal activity="${foreign.id}"></porthole-terminal>`, token));
  await page.getByRole("button", { name: "1 running" }).waitFor();
  await page.getByText(`There is no activity ${foreign.id}, or this token does not reach it.`).waitFor();
});

test("each mistake is named in the element, and mending it is enough", async (t) => {
  const { porthole, origin, provided, pageWith } = await host(t);
  const { key } = await cat(porthole, "job");
  const element = `<porthole-terminal activity="${key}"></porthole-terminal>`;
  const { page } = await open(t, provided(element));
  const says = (text) => page.locator("porthole-terminal").getByRole("status").getByText(text).waitFor();
  const set = (settings) => page.locator("porthole-provider").evaluate((provider, settings) => void Object.assign(provider, settings), settings);
  for (const [mistake, message] of [
    [{ url: "localhost:7420" }, `The url "localhost:7420" is not an http(s) address.`],
    [{ url: origin }, `${origin} is not a Porthole server.`],
    [{ token: "wrong" }, "the token is not valid"],
    [{ token: "" }, "a token is needed"],
  ]) {
    await set(mistake);
    await says(message);
    await set({ url: `${porthole.url}/`, token: ` ${porthole.token}\n` });
    await shows(page, "job 1");
  }
  await page.locator("porthole-provider").evaluate((provider) => void (provider.token = () => Promise.reject(new Error("signed out"))));
  await says("the token function failed: signed out");

  await page.goto(provided(element).replace("127.0.0.1", "localhost"));
  await says(/the origin "http:..localhost:\d+" is not allowed; see --allow-origin/);
  await page.goto(pageWith(element));
  await says("needs a <porthole-provider>");

  await page.goto(provided(element));
  await shows(page, "job 1");
  await porthole.kill();
  await says(`Cannot reach Porthole at ${porthole.url}`);
  await porthole.start();
  await page.locator(".message").waitFor({ state: "hidden" });

  await page.addInitScript(() => {
    window.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url, "porthole.v0");
      }
    };
  });
  await page.reload();
  await says("this server speaks porthole.v1 and porthole.v2: use a client of its version");
});

test("the module is compressed, and all but its entry point is cached by hash", async (t) => {
  const { porthole, provided } = await host(t);
  const { page } = await open(t, "about:blank");
  const responses = [];
  page.on("response", (response) => response.url().startsWith(porthole.url) && responses.push(response));
  await page.goto(provided(""));
  await page.waitForFunction(() => heard.length > 0);
  assert.ok(responses.some((response) => response.url().endsWith("elements_bg.wasm")));
  for (const response of responses) {
    const headers = await response.allHeaders();
    const cache = response.url() === `${porthole.url}/porthole.js` ? "no-cache" : "max-age=31536000, immutable";
    assert.deepEqual([headers["content-encoding"], headers["cache-control"]], ["br", cache], response.url());
  }
  const { length } = await (await fetch(`${porthole.url}/porthole.js`)).text();
  for (const [accepted, used] of [["gzip, deflate", "gzip"], ["GZIP, br;q=0", "gzip"], ["gzip;q=0.5, br", "br"], ["identity", null]]) {
    const answer = await fetch(`${porthole.url}/porthole.js`, { headers: { "accept-encoding": accepted } });
    assert.deepEqual([answer.headers.get("content-encoding"), (await answer.text()).length], [used, length], accepted);
  }
  const wasm = await responses.find((response) => response.url().endsWith("elements_bg.wasm")).body();
  for (const path of [process.env.CARGO_HOME ?? "/.cargo/", process.cwd()]) assert.ok(!wasm.includes(path), `the module names ${path}`);
});

test("a session element shows its turns, goes to a step, and shows a room's token nothing", async (t) => {
  const { porthole, provided } = await host(t);
  signaller(porthole, "s")(longSession(2, 3));
  const [{ id }] = await shown(porthole, "s", (turns) => turns[1]?.finishedAt);
  const markup = `<porthole-session session="s"></porthole-session>`;
  const { page } = await open(t, provided(markup, porthole.exec("token", "--session", "s")));
  await page.locator(".turn-answer", { hasText: "Answer 1 of 2." }).waitFor();
  await page.locator("porthole-session").evaluate((element, turn) => Object.assign(element, { turn, step: "s0-0" }), id);
  await page.locator(".step.named pre", { hasText: "make part-0" }).waitFor();
  await page.evaluate(axeCore.source);
  assert.deepEqual((await page.evaluate(() => axe.run({ preload: false }))).violations, []);

  const fenced = await open(t, provided(markup, porthole.exec("token", "--room", "s")));
  await fenced.page.getByText("This session has no turns yet.").waitFor();
});

test("`collapsed` follows the reader, and a collapsed terminal settles and forgets when its session is deleted", async (t) => {
  const { porthole, provided } = await host(t);
  await cat(porthole, "private", "--session", "s", "--call-id", "c");
  const { page } = await open(t, provided(`<porthole-terminal call-id="c" collapsed></porthole-terminal>`));
  for (const collapsed of [false, true]) {
    await page.locator(".roster-row").click();
    assert.equal(await terminal(page, (it) => it.collapsed), collapsed);
  }
  await porthole.api("DELETE", "sessions/s");
  await page.locator(".roster-row", { hasText: "Deleted" }).waitFor();
  assert.deepEqual((await events(page, "settle")).map(({ status }) => status), ["killed"]);
});

test("after the wasm or a request for history has failed once, a terminal says so and tries again", async (t) => {
  const { porthole, provided } = await host(t);
  const { page } = await open(t, "about:blank");
  for (const address of ["**/elements_bg.wasm", "**/api/activities/bash-9"]) await page.route(address, (route) => route.abort(), { times: 1 });
  await page.goto(provided(`<porthole-terminal activity="bash-9"></porthole-terminal>`));
  for (const message of ["Porthole cannot load", "The output is not loaded", "There is no activity bash-9"]) await page.getByText(message).waitFor();
  assert.equal(await porthole.metric("viewers"), 1);
});

test("the views of events and of sessions load only where they are shown, also after a failure", async (t) => {
  const { porthole, provided } = await host(t);
  const { key } = await cat(porthole, "job");
  await porthole.api("POST", "events", { kind: "done", line: "It broke", failed: true, room: "r", task: { id: "t", event: "m" } });
  const { page } = await open(t, provided(`<porthole-roster></porthole-roster><porthole-terminal activity="${key}"></porthole-terminal>`));
  await shows(page, "job 1");
  const parts = () => page.evaluate(() => [...new Set(performance.getEntriesByType("resource").flatMap(({ name }) => /split_(\w+)/.exec(name)?.[1] ?? []))]);
  assert.deepEqual(await parts(), []);

  await page.route("**/split_events.wasm", (route) => route.abort(), { times: 1 });
  await page.locator("porthole-provider").evaluate((provider) => provider.insertAdjacentHTML("beforeend", `<porthole-card event="m"></porthole-card>`));
  await page.getByText("Porthole cannot load this view").waitFor();
  await page.locator(".card[data-status=failed]").getByText("It broke").waitFor();
  assert.deepEqual(await parts(), ["events"]);
});

test("a loaded terminal that is moved out of sight comes back with its last lines", async (t) => {
  const { porthole, provided } = await host(t);
  porthole.exec("run", "--call-id", "c", "--", "seq", "500");
  const { page } = await open(t, provided(`<div></div><porthole-terminal call-id="c"></porthole-terminal><p></p>`));
  await shows(page, "500");
  const frames = () => page.evaluate(async () => { for (let n = 0; n < 4; n++) await new Promise(requestAnimationFrame); });
  await page.evaluate(() => (document.querySelector("div").style.height = "5000px"));
  await frames();
  await terminal(page, (element) => document.querySelector("p").append(element));
  await frames();
  await page.locator("porthole-terminal").scrollIntoViewIfNeeded();
  await until("its end", () => page.getByRole("log").evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 2));
});

test("terminals have their height before they are seen, and an outage is told once, on screen", async (t) => {
  const { porthole, provided } = await host(t);
  const lengths = Array.from({ length: 30 }, (_, at) => 1 + 2 * at);
  for (const lines of lengths) porthole.exec("run", "--call-id", `c${lines}`, "--", "seq", `${lines}`);
  for (const lines of lengths) await porthole.row(`seq ${lines}`, (row) => row.glance?.lines === lines);
  const { page } = await open(t, provided(lengths.map((lines) => `<porthole-terminal call-id="c${lines}"></porthole-terminal>`).join("")));
  await until("all of them", async () => (await page.getByRole("log").count()) === lengths.length);
  await shows(page.locator("porthole-terminal").first(), "1");
  const height = await page.evaluate(() => (scrollTo(0, document.documentElement.scrollHeight), document.documentElement.scrollHeight));
  await shows(page.locator("porthole-terminal").last(), "59");
  assert.deepEqual(await page.evaluate(() => [document.documentElement.scrollHeight, Math.ceil(scrollY + innerHeight)]), [height, height]);

  await porthole.kill();
  const notices = page.getByText("Cannot reach Porthole");
  const places = () => notices.evaluateAll((all) => all.map((it) => it.getRootNode().host.getBoundingClientRect()).map(({ top, bottom }) => bottom > 0 && top < innerHeight));
  await until("one notice", async () => `${await places()}` === "true");
  await page.evaluate(() => scrollTo(0, 0));
  await until("it to follow", async () => `${await places()}` === "true");
});

test("a roster at the window's left edge opens inside the window", async (t) => {
  const { porthole, provided } = await host(t);
  await cat(porthole, "job");
  const { page } = await open(t, provided("<porthole-roster></porthole-roster>"));
  await page.getByRole("button", { name: "1 running" }).click();
  await until("it to be inside", async () => (await page.locator(".roster-popover").boundingBox()).x >= 0);
});
