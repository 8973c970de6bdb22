// `connect()`: the data with no interface.
/* global client, leave */
import assert from "node:assert/strict";
import { test } from "node:test";
import { useBrowser } from "../support/app.js";
import { startHost, watchStreams } from "../support/host.js";
import { until } from "../support/porthole.js";
import { longSession, shown, signaller } from "../support/session.js";

const open = useBrowser();

/** A page with `client`, and `snapshot` to wait for a store's value. Its subscriptions are in `leave`. */
async function connected(t, flags) {
  const { porthole, pageWith, stop } = await startHost(flags);
  t.after(stop);
  const { page } = await open(t, pageWith("", "connect.js"));
  const streams = watchStreams(page);
  await page.evaluate(async ({ url, token }) => {
    Object.assign(window, { client: (await import(`${url}/connect.js`)).connect({ url, token }), leave: [] });
  }, { url: porthole.url, token: porthole.token });
  const snapshot = (store, wanted) =>
    page.evaluate(`new Promise((resolve) => {
      const look = () => (${wanted})(client.${store}.getSnapshot()) && resolve(JSON.parse(JSON.stringify(client.${store}.getSnapshot())));
      leave.push(client.${store}.subscribe(look));
      look();
    })`);
  return { porthole, page, streams, snapshot };
}

test("observers share one stream, the last closes it, and Leptos is never loaded", async (t) => {
  const { porthole, page, streams, snapshot } = await connected(t);
  const job = porthole.run("--label", "job", "--session", "s", "--", "cat");
  const { key } = await porthole.row("job");
  assert.equal(streams.sockets(), 0, "nothing connects until something subscribes");
  job.stdin.write("好\n");
  const output = await snapshot(`observe("${key}")`, ({ text }) => text);
  const chunks = [{ at: 0, end: 4, text: "好\n", channel: "stdout" }];
  assert.deepEqual(output, { chunks, text: "好\n", status: "running", done: false });
  await snapshot(`observe("${key}")`, () => true);
  assert.ok(await page.evaluate((key) => client.observe(key).getSnapshot() === client.observe(key).getSnapshot(), key));
  const roster = await snapshot("roster", ({ sessions, ready }) => ready && sessions.length > 0);
  assert.deepEqual([roster.activities.map((row) => row.key), roster.sessions], [[key], [{ id: "s", state: "working" }]]);

  await page.evaluate(() => leave.shift()());
  job.stdin.write("two\n");
  await page.waitForFunction((key) => client.observe(key).getSnapshot().text === "好\ntwo\n", key);
  await page.evaluate(() => leave.shift()());
  await until("no stream", () => streams.open() === 0);
  assert.deepEqual([streams.requests.length, streams.sockets()], [1, 1]);
  await page.evaluate(() => leave.shift()());
  await until("no socket", () => streams.sockets() === 0);
  const loaded = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  assert.deepEqual(loaded.filter((name) => name.endsWith(".wasm")).map((name) => name.split("/").at(-1)), ["connect_bg.wasm"]);
});

test("a long output keeps its end, and says how much is missing before it", async (t) => {
  const { porthole, snapshot } = await connected(t);
  const written = `${Array.from({ length: 400_000 }, (_, n) => n + 1).join("\n")}\n`;
  porthole.run("--label", "long", "-c", "seq 400000; exit 2");
  const { id, outputTotal } = await porthole.row("long", (row) => row.status === "failed");
  const { chunks, text, status, detail } = await snapshot(`observe("${id}")`, ({ done }) => done);
  assert.deepEqual([status, detail, chunks.at(-1).end], ["failed", "exit code: 2", outputTotal]);
  assert.ok(chunks.every((chunk, at) => chunk.at === (chunks[at - 1]?.end ?? 0)));
  assert.ok(text === `[porthole: ${chunks[0].lost} bytes lost]\n${written.slice(chunks[0].lost)}`);
});

test("an unknown activity is an error until it is opened, and a listener that throws stops nothing", async (t) => {
  const { porthole, page, snapshot } = await connected(t);
  await page.evaluate(() => {
    window.reportError = () => (window.reported = true);
    client.observe("task-1").subscribe(() => JSON.parse("{"));
  });
  assert.match((await snapshot(`observe("task-1")`, ({ error }) => error)).error, /task-1/);
  await porthole.api("POST", "activities", { kind: "task", label: "late" });
  await porthole.api("POST", "activities/task-1/output", { text: "here" });
  assert.equal((await snapshot(`observe("task-1")`, ({ text }) => text)).error, undefined);
  assert.ok(await page.evaluate("reported"));
});

test("a room's rows are live until their task is done", async (t) => {
  const { porthole, snapshot } = await connected(t);
  const task = { id: "task-1", event: "m1" };
  await porthole.api("POST", "events", [{ line: "elsewhere", room: "other" }, { kind: "working", line: "Build", room: "r", task }]);
  const live = await snapshot(`events("r")`, ({ rows }) => rows.length > 0);
  assert.deepEqual(live.rows.map(({ kind, line, task }) => ({ kind, line, task })), [{ kind: "working", line: "Build", task }]);
  await porthole.api("POST", "events", { kind: "done", line: "Built", task });
  const done = await snapshot(`events("r")`, ({ rows }) => rows.length === 0);
  assert.deepEqual(done.tasks.map(({ outcome }) => outcome.line), ["Built"]);
  await porthole.kill();
  assert.match((await snapshot("connection", ({ state }) => state === "lost")).message, /^Cannot reach Porthole/);
});

test("the store of a session's turns follows them, and ends with what `show` prints", async (t) => {
  const { porthole, snapshot } = await connected(t);
  const send = signaller(porthole, "s");
  send(longSession(20, 3), { type: "prompt", text: "Last" }, { type: "say", text: "Thinking." });
  await snapshot('turns("s")', ({ ready, turns }) => ready && turns[20]?.steps.length === 1);
  send({ type: "answer", text: "Done." });
  const { turns } = await snapshot('turns("s")', ({ turns }) => turns[20].answer);
  assert.deepEqual(turns, await shown(porthole, "s"));
});

test("the code for turns is fetched only when some are asked for, also after a failure", async (t) => {
  const { porthole, page, snapshot } = await connected(t);
  signaller(porthole, "s")({ type: "prompt", text: "Hello" });
  await snapshot("roster", ({ ready }) => ready);
  assert.equal(await page.evaluate(() => performance.getEntriesByType("resource").some(({ name }) => name.includes("split_"))), false);
  await page.route("**/split_turns.wasm", (route) => route.abort());
  assert.match((await snapshot('turns("s")', ({ error }) => error)).error, /cannot load/);
  await page.unrouteAll();
  const { turns, error } = await snapshot('turns("s")', ({ ready, turns }) => ready && turns.length > 0);
  assert.deepEqual([turns[0].prompt, error], ["Hello", undefined]);
});

test("an observer's detail follows while the activity runs", async (t) => {
  const { porthole, snapshot } = await connected(t);
  const { key } = await porthole.api("POST", "activities", { kind: "train", label: "job", detail: "epoch 1" });
  await snapshot(`observe("${key}")`, ({ detail }) => detail === "epoch 1");
  await porthole.api("PATCH", `activities/${key}`, { detail: "epoch 2" });
  assert.equal((await snapshot(`observe("${key}")`, ({ detail }) => detail === "epoch 2")).done, false);
});
