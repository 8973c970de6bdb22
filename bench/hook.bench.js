// What an agent waits for each narrated tool call: a hook call that writes a row on a full log,
// against starting Python and doing nothing, with no archives and with a year of them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { report } from "./support/report.js";
import { medians, PYTHON } from "./support/timer.js";

const BIN = process.env.PORTHOLE_BIN ?? assert.fail("PORTHOLE_BIN must name the release binary");
const RUNS = 200;
const DAY_MS = 86_400_000;

/** @param {string} tool @param {object} input */
function toolCall(tool, input) {
  const call = { hook_event_name: "PreToolUse", session_id: "s1", tool_use_id: "toolu_1" };
  return JSON.stringify({ ...call, tool_name: tool, tool_input: input });
}

/** Lines of one finished task, as long as real ones. @param {number} count @param {number} ms */
function rows(count, ms) {
  const task = { id: "task-0", from: "@noor:kiln.example", text: "Why is the nightly build red?", event: "$0" };
  const row = { line: "Compare the last two deploys", kind: "working", room: "!api:kiln.example", task };
  return Array.from({ length: count }, (_, n) => `${JSON.stringify({ ts: ms / 1000 + n / 1e6, ...row })}\n`).join("");
}

/**
 * A workspace with a full log, and a task that session `s1` has picked up.
 * @param {string} root
 * @param {number} days Of archives, with 2,000 rows each; today's has 200,000.
 */
function makeWorkspace(root, days) {
  for (const folder of ["state", "tasks"]) mkdirSync(join(root, folder), { recursive: true });
  for (let day = 0; day < days; day++) {
    const date = new Date(Date.now() - day * DAY_MS);
    const name = `agent-activity.archive.${date.toISOString().slice(0, 10)}.jsonl`;
    writeFileSync(join(root, "state", name), rows(day ? 2_000 : 200_000, +date));
  }
  writeFileSync(join(root, "state/agent-activity.jsonl"), rows(400, Date.now()));
  const headers = "channel_id: !api:kiln.example\nuser_id: @noor:kiln.example\nsource_message_id: $1";
  writeFileSync(join(root, "tasks/task-1.txt"), `${headers}\ntask: Search got slow. Find out why.\n`);
  const input = toolCall("Read", { file_path: "tasks/task-1.txt" });
  execFileSync(BIN, ["hook", "--workspace", root], { input });
  return root;
}

const scratch = mkdtempSync(join(tmpdir(), "porthole-hook-"));
try {
  const workspaces = [0, 365].map((days) => makeWorkspace(join(scratch, `${days}`), days));
  const payload = join(scratch, "payload.json");
  writeFileSync(payload, toolCall("Bash", { command: "cargo test", description: "Run the tests" }));
  execFileSync("sync");

  const hooks = workspaces.map((root) => [BIN, "hook", "--workspace", root]);
  const round = [[PYTHON, "-c", "pass"], ...hooks].map((argv) => ({ argv, stdin: payload }));
  const [python, bare, archived] = medians(Array(RUNS).fill(round));

  for (const root of workspaces) {
    const log = readFileSync(join(root, "state/agent-activity.jsonl"), "utf8").trimEnd().split("\n");
    assert.equal(log.length, 400);
    assert.equal(log.filter((line) => line.includes("Run the tests")).length, RUNS);
  }
  report("python3 -c pass", [
    { what: "Hook, no archives", ours: bare, peer: python, unit: "ms", atMost: 0.5 },
    { what: "Hook, a year of archives", ours: archived, peer: python, unit: "ms", atMost: 0.5 },
  ]);
  report("No archives", [{ what: "Hook, a year of archives", ours: archived, peer: bare, unit: "ms", atMost: 1.15 }]);
} finally {
  rmSync(scratch, { recursive: true });
}
