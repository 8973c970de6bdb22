// Turns, from hooks and signals to `porthole show` and the API.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../support/app.js";
import { BINARY, Porthole, until } from "../support/porthole.js";
import { hooker, longSession, replay, shown, signaller } from "../support/session.js";

const GOLDEN = join(import.meta.dirname, "../fixtures/agents/shop-turns.json");
const CHANGING = new Set(["startedAt", "finishedAt", "durationMs", "time", "host", "pane"]);
const TOKEN = `ghp_${"a1B2".repeat(9)}`;

/** Without what differs between two runs. */
const steady = (turns) =>
  JSON.parse(JSON.stringify(turns, (key, value) => (CHANGING.has(key) || (key === "id" && !value.startsWith("toolu")) ? undefined : value)));
const brief = (steps) => steps.map((step) => `${step.class} ${step.status} ${step.title}`);
const board = async (porthole, id) => (await porthole.api("GET", "sessions")).find((it) => it.id === id);
const get = (porthole, token, path) => fetch(`${porthole.url}/api/${path}`, { headers: { authorization: `Bearer ${token}` } });

/** The text of the workspace's files whose paths match. */
function stored(porthole, pattern) {
  const files = readdirSync(porthole.workspace, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const paths = files.map((it) => join(it.parentPath ?? it.path, it.name)).filter((path) => pattern.test(path));
  return spawnSync("cat", paths, { encoding: "latin1", maxBuffer: 1 << 28 }).stdout;
}

for (const transcript of ["growing", "whole"]) {
  test(`the recorded session gives its golden, with its transcript ${transcript}`, async (t) => {
    const porthole = await serve(t);
    replay(porthole, transcript);
    const turns = steady(await shown(porthole, "shop"));
    if (process.env.UPDATE_GOLDENS && transcript === "growing") writeFileSync(GOLDEN, `${JSON.stringify(turns, null, 1)}\n`);
    assert.deepEqual(turns, JSON.parse(readFileSync(GOLDEN, "utf8")));
    assert.match(porthole.exec("show", "shop"), /^> Commit that$/m);
    assert.deepEqual(await porthole.api("GET", "activities"), [], "a turn is in no roster");
    assert.deepEqual(await porthole.api("GET", "history"), []);
  });
}

for (const transcript of ["missing", "garbled"]) {
  test(`the hooks alone give the turns, with the transcript ${transcript}`, async (t) => {
    const porthole = await serve(t);
    replay(porthole, transcript);
    const gist = ({ prompt, answer, plan, steps }) => [prompt, answer, plan, steps.filter((it) => it.class !== "say" && !it.error)];
    assert.deepEqual(steady(await shown(porthole, "shop")).map(gist), JSON.parse(readFileSync(GOLDEN, "utf8")).map(gist));
  });
}

for (const flags of [["--prompts"], ["--agent", "claude", "--no-detail"]]) {
  test(`hook ${flags.join(" ")} keeps no detail, and its session shows what the journal has`, async (t) => {
    const porthole = await serve(t);
    replay(porthole, "whole", flags);
    const turns = await shown(porthole, "shop", (turns) => turns.length === 3 && turns[2].finishedAt);
    assert.deepEqual([turns[1].prompt, turns[1].answer, turns[1].steps.length], ["Commit that", "Committed.", 2]);
    assert.doesNotMatch(stored(porthole, /\/state\//), /has no upstream|Math\.max/);
  });
}

test("any agent's signals make a turn, with no server up at the time", async (t) => {
  const porthole = new Porthole();
  t.after(() => porthole.stop());
  const at = Date.now() - 3_600_000;
  signaller(porthole, "s1")(
    { type: "prompt", text: "Fix it.\nDo NOT push.", agent: "Mine", at },
    { type: "say", text: "Looking.", key: "once", at },
    { type: "say", text: "Looking.", key: "once", at },
    { type: "plan", items: [{ text: "Test", status: "running" }], at },
    { type: "step", id: "a", class: "agent", title: "Audit", at },
    { type: "step", id: "b", class: "command", title: "Test", command: "make test", parent: "a", at: at + 1000 },
    { type: "output", id: "b", text: "one\n", at: at + 1000 },
    { type: "output", id: "b", text: "one\n", at: at + 2000 },
    { type: "stepEnd", id: "b", status: "failed", exitCode: 2, at: at + 3000 },
    { type: "stepEnd", id: "a", status: "completed", at: at + 3000 },
    { type: "usage", inputTokens: 5, outputTokens: 1, at: at + 3000 },
    { type: "usage", inputTokens: 9, outputTokens: 2, costUsd: 0.5, at: at + 3000 },
    { type: "answer", text: "It **fails**.", at: at + 4000 },
  );
  await porthole.start();
  await until("the turn", async () => (await porthole.api("GET", "sessions/s1/turns"))[0]?.key);
  const [turn] = await shown(porthole, "s1");
  assert.deepEqual([turn.prompt, turn.answer, turn.startedAt, turn.finishedAt], ["Fix it.\nDo NOT push.", "It **fails**.", at, at + 4000]);
  assert.deepEqual(brief(turn.steps), ["say completed Looking.", "agent completed Audit", "command failed Test"]);
  assert.deepEqual([turn.plan, turn.usage], [[{ text: "Test", status: "running" }], { inputTokens: 9, outputTokens: 2, costUsd: 0.5 }]);
  const { parent, exitCode, durationMs, activity } = turn.steps[2];
  assert.deepEqual([parent, exitCode, durationMs], ["a", 2, 2000]);
  await porthole.row("Test", (row) => row.status === "failed");
  assert.equal(spawnSync(BINARY, ["tail", activity], { env: porthole.env, encoding: "utf8" }).stdout, "one\none\n");

  await porthole.kill();
  await porthole.start();
  assert.deepEqual(await shown(porthole, "s1"), [turn], "and it outlives the server");
});

test("a turn goes on across a restart, and reaches a server on another machine", async (t) => {
  const [server, machine] = [await serve(t), new Porthole()];
  t.after(() => machine.stop());
  const send = signaller(machine, "far", { PORTHOLE_URL: server.url, PORTHOLE_TOKEN: server.token });
  await server.api("PATCH", "sessions/far", { title: "far" });
  send({ type: "prompt", text: "Go" }, { type: "say", text: "Before." });
  await until("the turn", async () => (await server.api("GET", "sessions/far/turns"))[0]?.key);
  await server.kill();
  send({ type: "say", text: "Meanwhile." });
  await server.start();
  send({ type: "answer", text: "After." });
  const [turn] = await shown(server, "far");
  assert.deepEqual([turn.steps.map((it) => it.text), turn.answer, turn.incomplete], [["Before.", "Meanwhile."], "After.", undefined]);
});

test("turns that begin at the same time keep their order", async (t) => {
  const [porthole, at] = [await serve(t), Date.now()];
  signaller(porthole, "s")(longSession(20, 0).map((signal) => ({ ...signal, at })));
  const turns = await shown(porthole, "s", (turns) => turns.length === 20);
  assert.deepEqual(turns.map((turn) => turn.prompt), Array.from({ length: 20 }, (_, n) => `Prompt ${n}`));
});

test("a malformed signal is reported with its line, and the next is read", async (t) => {
  const porthole = await serve(t);
  const lines = [
    '\ufeff{"session": "s", "type": "prompt", "text": "Go"}',
    "",
    "{nope",
    '{"session": "s", "type": "dance"}',
    '{"session": "s", "type": "stepEnd", "id": "x", "status": "completed"}',
    '  {"session": "s", "type": "answer", "text": "Gone."}',
  ];
  const { status, stdout, stderr } = spawnSync(BINARY, ["signal"], { env: porthole.env, input: lines.join("\r\n"), encoding: "utf8" });
  assert.deepEqual([status, stdout, stderr.match(/line \d+/g)], [1, "", ["line 3", "line 4", "line 5"]]);
  assert.equal((await shown(porthole, "s"))[0].answer, "Gone.");
});

test("a prompt, a diff and an answer of 5 MB are cut, with a mark", async (t) => {
  const [porthole, long] = [await serve(t), "+é and more\n".repeat(400_000)];
  signaller(porthole, "s")(
    { type: "prompt", text: long },
    { type: "step", id: "e", class: "edit", title: "Edit", path: "a.txt" },
    { type: "stepEnd", id: "e", status: "completed", diff: long },
    { type: "answer", text: long },
  );
  const [{ prompt, steps, answer }] = await shown(porthole, "s");
  for (const text of [prompt, steps[0].diff, answer]) {
    const [, kept, gone] = text.match(/^([^]*)\n\[porthole: (\d+) more bytes not kept\]$/);
    assert.ok(long.startsWith(kept) && Buffer.byteLength(kept) > 200_000 && Buffer.byteLength(kept) <= 256 * 1024);
    assert.ok(Buffer.byteLength(long) - Buffer.byteLength(kept) - Number(gone) <= 1);
  }
  assert.equal(steps[0].added, 400_000);
});

test("a turn is masked, fenced by session, and no part of the journal", async (t) => {
  const porthole = await serve(t);
  const hook = hooker(porthole, "s");
  const call = (id, tool_name, tool_input, tool_response) => {
    for (const event of ["PreToolUse", "PostToolUse"]) hook(event, { tool_use_id: id, tool_name, tool_input, tool_response });
  };
  hook("UserPromptSubmit", { prompt: `${"Fix the build. ".repeat(20)}whole-prompt ${TOKEN}` });
  call("r", "Read", { file_path: "/src/shop/a.js" }, { file: { content: "returned-text" } });
  call("m", "mcp__desk__find", { query: "stock", token: TOKEN }, [{ type: "text", text: "returned-text" }]);
  const patch = (...lines) => ({ structuredPatch: [{ oldStart: 1, oldLines: 1, newStart: 1, newLines: 1, lines }] });
  call("e", "Edit", { file_path: "/src/shop/.env", old_string: "A=hush-1", new_string: "A=hush-2" }, patch("-A=hush-1", "+A=hush-2"));
  call("f", "Edit", { file_path: "/src/shop/a.js", old_string: "x", new_string: `whole-diff ${TOKEN}` }, patch("-x", `+whole-diff ${TOKEN}`));
  const asked = { tool_name: "Bash", tool_input: { command: "rm -rf whole-command", description: "Tidy up" } };
  hook("PreToolUse", { tool_use_id: "b", ...asked });
  hook("PermissionRequest", asked);

  const [turn] = await shown(porthole, "s", ([turn]) => turn.status === "waiting");
  const secrets = turn.steps[2];
  assert.deepEqual([secrets.path, secrets.diff, secrets.added, secrets.removed], [".env", undefined, 1, 1]);
  assert.match(JSON.stringify(turn), /whole-prompt.*whole-diff.*whole-command/);
  assert.doesNotMatch(JSON.stringify(turn) + stored(porthole, /./), /a1B2a1B2|returned-text|hush-/);
  assert.doesNotMatch(stored(porthole, /agent-activity/), /whole-/);
  await until("the board", async () => (await board(porthole, "s"))?.asks);
  assert.deepEqual((({ agent, asks }) => [agent, asks])(await board(porthole, "s")), ["Claude Code", "rm -rf whole-command"]);

  const [{ key }] = await porthole.api("GET", "sessions/s/turns");
  const paths = ["sessions", "sessions/s/turns", `sessions/s/turn?id=${turn.id}`, `activities/${key}`, `activities/${key}/log`, "events", "history"];
  const seenBy = async (...scope) => {
    const token = porthole.exec("token", ...scope);
    return (await Promise.all(paths.map(async (path) => (await get(porthole, token, path)).text()))).join("\n");
  };
  assert.match(await seenBy("--session", "s"), /whole-command/);
  assert.doesNotMatch(await seenBy("--room", "s"), /whole-/);
  assert.doesNotMatch(await seenBy("--session", "other"), /whole-|Fix the build/);
});

test("a subagent in the background keeps its turn open until the real answer", async (t) => {
  const porthole = await serve(t);
  const hook = hooker(porthole, "s");
  const launch = { tool_use_id: "a", tool_name: "Agent", tool_input: { description: "Audit", prompt: "Look", subagent_type: "Explore" } };
  const own = { agent_id: "sub1", agent_type: "Explore" };
  const grep = { tool_use_id: "g", tool_name: "Bash", tool_input: { command: "grep x a" }, ...own };
  hook("UserPromptSubmit", { prompt: "Audit it" });
  hook("PreToolUse", launch);
  hook("PostToolUse", { ...launch, tool_response: { isAsync: true, agentId: "sub1" } });
  hook("Stop", { last_assistant_message: "I have started it." });
  hook("PreToolUse", grep);
  hook("PostToolUse", { ...grep, tool_response: { returnCodeInterpretation: "No matches found" } });
  assert.equal((await shown(porthole, "s", ([turn]) => turn.steps.length === 3))[0].status, "running");
  hook("SubagentStop", { ...own, last_assistant_message: "Nothing." });
  hook("UserPromptSubmit", { prompt: "<task-notification><task-id>sub1</task-id><tool-use-id>a</tool-use-id><status>completed</status></task-notification>" });
  hook("Stop", { last_assistant_message: "It is clean." });
  const turns = await shown(porthole, "s");
  assert.deepEqual(turns.map((turn) => [turn.prompt, turn.answer]), [["Audit it", "It is clean."]]);
  const told = turns[0].steps.map((step) => `${step.class} ${step.status} ${step.parent ?? "-"}`);
  assert.deepEqual(told, ["agent completed -", "say completed -", "command completed a", "say completed a"]);
});

test("the task tools make a plan, and a question shows its options", async (t) => {
  const porthole = await serve(t);
  const hook = hooker(porthole, "s");
  const done = (id, tool_name, tool_input, tool_response) => hook("PostToolUse", { tool_use_id: id, tool_name, tool_input, tool_response });
  hook("UserPromptSubmit", { prompt: "Plan it" });
  for (const id of ["1", "2", "3"]) done(`c${id}`, "TaskCreate", { subject: `Task ${id}` }, { task: { id } });
  done("u1", "TaskUpdate", { taskId: "1", status: "in_progress" });
  done("u2", "TaskUpdate", { taskId: "2", status: "deleted" });
  const questions = [{ question: "Which remote?", options: [{ label: "origin" }, { label: "fork" }] }];
  hook("PreToolUse", { tool_use_id: "q", tool_name: "AskUserQuestion", tool_input: { questions } });
  const [{ plan, steps }] = await shown(porthole, "s", ([turn]) => turn.status === "waiting");
  assert.deepEqual(plan, [{ text: "Task 1", status: "running" }, { text: "Task 3", status: "pending" }]);
  assert.deepEqual(steps.map((it) => [it.class, it.text, it.options]), [["ask", "Which remote?", ["origin", "fork"]]]);
});

test("the board says what a session is doing between its steps", async (t) => {
  const porthole = await serve(t);
  const hook = hooker(porthole, "s");
  const stands = (state, reason) =>
    until(`${state}: ${reason}`, async () => ((it) => it?.state === state && reason.test(it.reason))(await board(porthole, "s")));
  const slow = { tool_name: "mcp__desk__export", tool_input: {} };
  hook("UserPromptSubmit", { prompt: "Go" });
  hook("PreToolUse", { tool_use_id: "t", tool_name: "Bash", tool_input: { command: "x", description: "Run e.g. the v1.2 tests" } });
  await stands("working", /^Run e\.g\. the v1\.2 tests$/);
  hook("PreToolUse", { tool_use_id: "m", ...slow });
  hook("PermissionRequest", slow);
  await stands("waiting", /may be running by now/);
  hook("Stop", { last_assistant_message: "Done." });
  hook("PreCompact", { trigger: "manual" });
  await stands("working", /^Compacting/);
  hook("SessionStart", { source: "compact" });
  await stands("idle", /compacted/);
  hook("SessionEnd", { reason: "logout" });
  await stands("ended", /ended/);
  hook("SessionStart", { source: "resume" });
  await stands("idle", /resumed/);
});
