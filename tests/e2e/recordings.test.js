// Codex, Gemini CLI and OpenCode, from recordings. Each recording is a golden.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { until, untilEqual } from "../support/porthole.js";
import { outline, User } from "../support/recordings.js";
import { shown } from "../support/session.js";

const open = useBrowser();

async function matchesGolden(porthole, session, name) {
  const file = join(import.meta.dirname, `../goldens/${name}.json`);
  if (process.env.UPDATE_GOLDENS && !matchesGolden[name]) {
    await until("the end", async () => (await porthole.api("GET", "activities")).every((row) => row.finishedAt) && (await shown(porthole, session)).length);
    await new Promise((resolve) => setTimeout(resolve, 3000));
    writeFileSync(file, (matchesGolden[name] = `${JSON.stringify(await outline(porthole, session), null, 1)}\n`));
  }
  await untilEqual(name, async () => [await outline(porthole, session), JSON.parse(readFileSync(file, "utf8"))]);
}

for (const [agent, name] of [["codex", "Codex"], ["gemini", "Gemini CLI"], ["opencode", "OpenCode"]]) {
  for (const scene of ["cart", "edges"]) {
    for (const state of agent === "opencode" ? ["growing"] : ["growing", "whole"]) {
      test(`${name}: the recording “${scene}”, with its record ${state}`, async (t) => {
        const porthole = await serve(t);
        const session = new User(porthole, agent).play(scene, state);
        await matchesGolden(porthole, session, `${agent}-${scene}`);
        await untilEqual("the board", async () => [(await porthole.api("GET", "sessions")).map((it) => [it.agent, it.state]), [[name, "ended"]]]);
      });
    }
  }

  test(`${name}: with --no-detail there are events and output, and no turn is kept`, async (t) => {
    const porthole = await serve(t);
    const session = new User(porthole, agent, ["--no-detail"]).play("cart");
    await porthole.row("echo boom >&2; exit 3", (row) => row.detail === "exit code: 3");
    assert.deepEqual((await porthole.api("GET", `sessions/${session}/turns`)).map((turn) => [turn.prompt, turn.key]), [["Fix the cart", undefined]]);
  });
}

for (const [agent, state] of [["codex", "missing"], ["codex", "garbled"], ["gemini", "missing"], ["gemini", "garbled"]]) {
  test(`${agent}: with its record ${state}, the hooks still give the turn, and no exit code is made up`, async (t) => {
    const porthole = await serve(t);
    const session = new User(porthole, agent).play("cart", state);
    const endings = agent === "codex" ? Array(2).fill("[killed: ended; no exit code was reported]") : ["[completed: exit code: 0]", "[failed: exit code: 3]"];
    await untilEqual("the turn", async () => {
      const [turn] = await outline(porthole, session);
      const got = [turn?.answer, turn?.steps.flatMap((step) => step.output ?? []), turn?.steps.find((step) => step.class === "edit")?.added];
      return [got, ["Fixed the cart total.\nIt now adds.", [`tick 1\ntick 2\ntick 3\n${endings[0]}`, `boom\n${endings[1]}`], 1]];
    });
  });
}

for (const agent of ["codex", "gemini"]) {
  test(`${agent}: the recording of a headless run, which has no record beside it`, async (t) => {
    const porthole = await serve(t);
    const user = new User(porthole, agent);
    const calls = user.recorded("cart-headless-hooks");
    for (const { payload } of calls) user.hook(payload);
    await matchesGolden(porthole, calls[0].payload.session_id, `${agent}-headless`);
  });
}

test("a wait says what it wants, and a step says that its output comes at its end", async (t) => {
  const porthole = await serve(t);
  const user = new User(porthole, "codex");
  const [, prompt, call, request] = user.recorded("edges-hooks").map((it) => it.payload);
  for (const payload of [prompt, call]) user.hook(payload);
  const { page } = await open(t, porthole.link(`?session=${call.session_id}`));
  await page.getByText("Its output comes when it ends").waitFor();
  user.hook(request);
  await page.getByRole("link", { name: "Now" }).click();
  await page.getByRole("link", { name: /Codex.* Wants to run touch \.\.\/outside/ }).waitFor();
  user.hook({ ...prompt, hook_event_name: "Interrupt" });
  const [{ status, steps }] = await shown(porthole, call.session_id, (turns) => turns[0]?.finishedAt);
  assert.deepEqual([status, steps.map((step) => step.status)], ["interrupted", ["denied"]]);
});

test("secrets are masked, a file of secrets keeps only its counts, and a cut is a gap", async (t) => {
  const porthole = await serve(t);
  const user = new User(porthole, "codex");
  user.env.SHOP_TOKEN = "correct-horse-battery";
  const send = (hook_event_name, fields) => user.hook({ session_id: "s", cwd: "/src/shop", turn_id: "t", hook_event_name, ...fields });
  const call = (tool_use_id, tool_name, command, tool_response) =>
    ["PreToolUse", "PostToolUse"].forEach((event) => send(event, { tool_use_id, tool_name, tool_input: { command }, tool_response }));
  send("UserPromptSubmit", { prompt: "Use correct-horse-battery" });
  call("1", "apply_patch", "*** Begin Patch\n*** Add File: .env\n+COLOUR=mauve\n*** Update File: a.js\n@@\n-a\n+b\n*** End Patch\n", "Exit code: 0\n");
  call("2", "Bash", "echo correct-horse-battery", "Warning: truncated output (9)\n\ncorrect-horse-battery\ncorrect-ho…9 tokens truncated…tery\nlast\n");
  send("Stop", { last_assistant_message: "It is correct-horse-battery" });
  const [turn] = await until("the output", async () => (await outline(porthole, "s")).filter((it) => it.steps[2]?.output?.includes("killed")).at(0) && outline(porthole, "s"));
  assert.doesNotMatch(JSON.stringify(turn), /correct|tery|mauve/);
  assert.deepEqual(turn.steps.slice(0, 2).map(({ path, added, diff }) => [path, added, diff]), [[".env", 1, undefined], ["a.js", 1, "@@\n-a\n+b\n"]]);
  assert.match(turn.steps[2].output, /\n\[gap\]last\n/);
});

test("what is not known is passed over, and status counts it", async (t) => {
  const porthole = await serve(t);
  const codex = new User(porthole, "codex");
  const prompt = { session_id: "s", cwd: "/src/shop", hook_event_name: "UserPromptSubmit", prompt: "Go", mood: "new" };
  for (const payload of ["", "[", { ...prompt, hook_event_name: "Dream" }, prompt, { ...prompt, hook_event_name: "PreToolUse", tool_input: 7, tool_name: null }]) {
    assert.equal(codex.hook(payload), "");
  }
  const event = (type, properties) => ({ hook: "event", payload: { type, properties: { sessionID: "o", ...properties } } });
  const odd = [{ hook: "event", payload: null }, event("session.created", { info: { version: "9.0" } }), event("session.dreamt"), event("message.part.updated", { part: 7 })];
  assert.equal(new User(porthole, "opencode").plugin(odd), "");
  await until("OpenCode's count", () => codex.porthole("status").includes("OpenCode: passed over what it does not know: the event session.dreamt (1), the untested version 9.0 (1)"));
  assert.match(codex.porthole("status"), /Codex: passed over what it does not know: input that is no event \(2\), the event Dream \(1\), the field mood \(2\)/);
});
