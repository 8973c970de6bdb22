// What each release stored opens whole, and its peers' frames get the answers that they got then.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { listenForAlerts } from "../compat/support/alerts.js";
import { command, finishWaiting, hook, startWaiting, withEnv } from "../compat/support/commands.js";
import { readSockets, replay, told } from "../compat/support/frames.js";
import { assertHolds, untilHolds } from "../compat/support/holds.js";
import { REMOTE, ask, copyOf, readJson } from "../compat/support/stored.js";
import { serve } from "../support/app.js";
import { Porthole, until } from "../support/porthole.js";

const RELEASES = join(import.meta.dirname, "../fixtures/released");

async function copy(t, folder, flags) {
  const porthole = await copyOf(folder, flags);
  t.after(() => porthole.stop());
  return porthole;
}

const open = async (t, folder) => (await copy(t, folder)).start();
const lines = async (porthole, query) => (await ask(porthole, `/api/events?${query}`)).rows.map(({ line }) => line);

async function servesAll(t, porthole, served) {
  // A cluster learns only after a moment that the running job's server has gone.
  await porthole.row("running", ({ disconnected }) => disconnected);
  for (const [route, answer] of Object.entries(served)) assertHolds({ [route]: await ask(porthole, route) }, { [route]: answer });
  t.diagnostic(`${Object.keys(served).length} answers`);
}

async function answersAlike(porthole, socket) {
  const { answers, close } = await replay(porthole, socket);
  await untilHolds(() => ({ [socket.peer]: told(answers) }), { [socket.peer]: told(socket.answered) }).finally(close);
}

function testStore(folder) {
  const [served, { tokens, disposed }] = ["served.json", "stored.json"].map((name) => readJson(folder, name));
  const rows = served["/api/activities"];

  test("its output is found by a search", async (t) => {
    const porthole = await open(t, folder);
    const { key } = rows.filter(({ finishedAt, correlation }) => finishedAt && !correlation).toSorted((a, b) => b.outputTotal - a.outputTotal)[0];
    const last = porthole.exec("tail", key, "--plain", "-n", "1");
    const found = porthole.exec("search", "--json", "--limit", "100000", "--", last).split("\n").map((line) => JSON.parse(line));
    assert.ok(found.some((it) => it.activity === key && it.in === "output" && it.text.trim() === last));
  });

  test("every row, log, checkpoint, session and event is served as it was, after a restart too", async (t) => {
    const porthole = await open(t, folder);
    await servesAll(t, porthole, served);
    await porthole.kill();
    await servesAll(t, await porthole.start(), served);
  });

  test("its checkpoints are made again under today's terminal rules", async (t) => {
    const porthole = await open(t, folder);
    const stored = Object.entries(served).filter(([route, { state }]) => route.endsWith("/checkpoint") && state);
    assert.ok(stored.length > 0);
    for (const [route, { at }] of stored) assertHolds(await ask(porthole, route), { at, state: { rules: 2 } });
  });

  test("its tokens reach what they reached, and no more", async (t) => {
    const { url } = await open(t, folder);
    const labels = async (parts) => (await ask({ url, token: parts.join(".") }, "/api/activities")).map(({ label }) => label);
    assert.deepEqual(await labels(tokens.all), rows.map(({ label }) => label));
    assert.deepEqual(await labels(tokens.scoped), rows.filter(({ sessionId = "release" }) => sessionId === "release").map(({ label }) => label));
  });

  test("the job that was running goes on from its offset", async (t) => {
    const porthole = await open(t, folder);
    const { id, key, kind, label, sessionId, outputTotal: total } = rows.find((row) => row.status === "running");
    const sent = [
      { type: "open", activity: { kind, label, key, sessionId } },
      { type: "output", chunks: [{ at: total, text: "and on\n" }], next: total + 7 },
      { type: "end", status: "completed", total: total + 7 },
    ];
    const answered = [{ type: "opened", id, key, total }, { type: "ack", next: total + 7 }, { type: "ended" }];
    const frames = (messages) => messages.map((it) => JSON.stringify({ ...it, streamId: "s" }));
    await answersAlike(porthole, { peer: "producer", route: "/api/produce", hasHeader: true, sent: frames(sent), answered: frames(answered) });
    assert.deepEqual(await ask(porthole, `/api/activities/${id}/log`), { text: "so far\nand on\n" });
  });

  test("no id is used again, a disposed key stays disposed, and a retried row is not doubled", async (t) => {
    const porthole = await open(t, folder);
    const { kind, label, sessionId, key, id } = disposed;
    await assert.rejects(porthole.api("POST", "activities", { kind, label, sessionId, key }), /key_disposed/);
    assert.equal((await porthole.api("POST", "activities", { kind, label })).id, id.replace(/\d+$/, (number) => +number + 1));
    await porthole.api("POST", "events", { line: "CI is green", room: "ops", key: "build-4711" });
    assert.deepEqual(await lines(porthole, "search=green"), ["CI is green"]);
  });

  test("the hook carries on an agent's turn, and a task that is bound to a session", async (t) => {
    const porthole = await open(t, folder);
    await finishWaiting(porthole, "waiting");
    await hook(porthole, [], "second", "PreToolUse", { tool_name: "Bash", tool_input: { command: "make", description: "Try again" } });
    await command(porthole, ["event", "done", "mended", "--task-id", "task-2"]);
    const before = served["/api/events/tasks"].filter(({ done }) => !done);
    const outcomes = { waiting: "It is on staging.", ops: "mended" };
    assert.deepEqual(before.map(({ room }) => room).sort(), Object.keys(outcomes).sort());
    for (const { task, room, started, rows } of before) {
      const now = async () => (await ask(porthole, "/api/events/tasks")).find((it) => it.task.id === task.id);
      await untilHolds(now, { task, room, started, rows: rows + 2, done: true, outcome: { line: outcomes[room] } });
    }
    assert.equal((await ask(porthole, "/api/sessions")).find(({ id }) => id === "waiting").state, "idle");
  });

  test("alerts carry on, so a need that arose while the server was down is told", async (t) => {
    const alerts = await listenForAlerts();
    t.after(alerts.stop);
    const porthole = await copy(t, folder, alerts.flags);
    await startWaiting(porthole, "meanwhile");
    await porthole.start();
    await untilHolds(() => alerts.sessions, ["meanwhile"]);
  });
}

function testFiles(folder) {
  test("with its database lost, history is rebuilt from the rows' copies", async (t) => {
    const porthole = await copy(t, folder);
    rmSync(join(porthole.workspace, "state/history/rows.sqlite"));
    const logs = Object.entries(readJson(folder, "served.json")).filter(([route]) => /\/(log|output)\b/.test(route));
    await servesAll(t, await porthole.start(), Object.fromEntries(logs));
  });

  test("the rows in its outbox are delivered, once and in order", async (t) => {
    const remote = Object.assign(new Porthole(), { url: REMOTE });
    t.after(() => remote.stop());
    await until("the outbox's port to be free", () => remote.start().catch(() => false));
    const client = withEnv(await copy(t, folder), { PORTHOLE_URL: REMOTE, PORTHOLE_TOKEN: remote.token });
    await command(client, ["event", "append", "today's", "--room", "far"]);
    await untilHolds(() => lines(remote, "room=far"), ["first in the outbox", "second in the outbox", "today's"]);
  });
}

function testFrames(release) {
  const folder = join(release, "history");
  const [producers, viewers] = ["/api/produce", "/api/watch"].map((route) => readSockets(release).filter((it) => it.route === route));

  test("its producers get the same receipts, and leave the same output", async (t) => {
    const [porthole, served] = [await serve(t), readJson(folder, "served.json")];
    for (const socket of producers) await answersAlike(porthole, socket);
    const rows = await porthole.api("GET", "activities");
    assert.deepEqual(rows.map(({ label }) => label), ["colours", "failed", "killed", "Release", "resumed"]);
    for (const row of rows) {
      const route = `/api/activities/${row.id}`;
      assertHolds(row, { ...served[route], finishedAt: row.finishedAt, lastOutputAt: row.lastOutputAt });
      assertHolds(await ask(porthole, `${route}/output?from=0`), served[`${route}/output?from=0`]);
    }
  });

  test("its viewers get the same frames", async (t) => {
    const porthole = await open(t, folder);
    assert.deepEqual([...new Set(viewers.map(({ peer }) => peer))], ["page", "porthole tail", "a program"]);
    for (const socket of viewers) await answersAlike(porthole, socket);
  });

  test("a cursor that it gave out resumes the events with no baseline", async (t) => {
    const porthole = await open(t, folder);
    const frames = viewers.flatMap(({ answered }) => answered).filter((it) => typeof it === "string");
    const after = frames.map((it) => JSON.parse(it).value?.cursor).findLast(Boolean);
    await command(porthole, ["event", "append", "since then", "--room", "ops"]);
    const sent = [JSON.stringify({ type: "open", streamId: "e", endpoint: "activity/events", payload: { args: { request: { after } } } })];
    const { answers, close } = await replay(porthole, { route: "/api/watch", hasHeader: true, sent });
    t.after(close);
    const { baseline, rows } = JSON.parse(await until("a frame", () => answers[0])).value;
    assert.deepEqual([baseline, rows.map(({ line }) => line)], [undefined, ["since then"]]);
  });
}

for (const { name } of readdirSync(RELEASES, { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
  describe(`the workspace that ${name} stored`, () => {
    testStore(join(RELEASES, name, "history"));
    testFiles(join(RELEASES, name, "history"));
  });
  describe(`the cluster's streams that ${name} stored`, () => testStore(join(RELEASES, name, "cluster")));
  describe(`the frames of ${name}`, () => testFrames(join(RELEASES, name)));
}
