// The real agents under Porthole's hooks. The cases run in a network namespace that
// has only loopback, with their server, their browser and the scripted model inside it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { cannotIsolate, ISOLATE } from "../support/agent.js";

const obstacle = cannotIsolate();
const skip = obstacle && `THE REAL AGENTS WERE NOT TESTED: no network namespace here (${obstacle})`;
if (skip) console.error(`\n${"!".repeat(80)}\n${skip}\nOnly their recorded payloads were.\n${"!".repeat(80)}\n`);

for (const [name, file] of [["Claude Code is", "cases.js"], ["Codex, Gemini CLI and OpenCode are", "others.js"]]) {
  test(`the real ${name} watched, and nothing changes for that`, { skip }, () => {
    const cases = [process.execPath, "--test-reporter=spec", join(import.meta.dirname, "agent-host", file)];
    // Without this variable, the cases report in text and by their exit code.
    const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
    const { status } = spawnSync(ISOLATE[0], [...ISOLATE.slice(1), ...cases], { env, stdio: "inherit" });
    assert.equal(status, 0, "a case has failed: see above");
  });
}
