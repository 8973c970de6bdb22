// The real Claude Code program under Porthole's hooks. The cases run in a network namespace that
// has only loopback, with their server, their browser and the scripted model inside it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { cannotIsolate, ISOLATE } from "../support/agent.js";

const obstacle = cannotIsolate();
const skip = obstacle && `THE REAL CLAUDE CODE WAS NOT TESTED: no network namespace here (${obstacle})`;
if (skip) console.error(`\n${"!".repeat(80)}\n${skip}\nOnly its recorded payloads were, in the native tests.\n${"!".repeat(80)}\n`);

test("the real Claude Code is watched, and behaves as it does alone", { skip }, () => {
  const cases = [process.execPath, "--test-reporter=spec", join(import.meta.dirname, "agent-host/cases.js")];
  // Without this variable, the cases report in text and by their exit code.
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const { status } = spawnSync(ISOLATE[0], [...ISOLATE.slice(1), ...cases], { env, stdio: "inherit" });
  assert.equal(status, 0, "a case has failed: see above");
});
