// What Claude Code waits for with whole turns kept: each hook call, and the prefix in front of each
// command, against starting Python and doing nothing, whatever state the server is in.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, Porthole, until } from "../tests/support/porthole.js";
import { report } from "./support/report.js";
import { medians, PYTHON } from "./support/timer.js";

const RUNS = 100;
/** Lets the process before, and the follower that it started, get going first. */
const REST_MS = 10;
const TRANSCRIPT = readFileSync(join(import.meta.dirname, "../tests/fixtures/agents/shop-transcript.jsonl"), "utf8");

/**
 * @param {Porthole} agent Stands for the agent's workspace.
 * @param {number} transcriptBytes At least.
 * @param {Record<string, string>} [more] Further variables of the agent's.
 * @returns {number[]} The medians of Python, PreToolUse, the prefix and PostToolUse.
 */
function measure({ workspace }, transcriptBytes, more = {}) {
  const env = {
    HOME: workspace,
    PORTHOLE_WORKSPACE: workspace,
    SHELL: "/bin/bash",
    CLAUDE_CODE_SESSION_ID: "s1",
    ANTHROPIC_API_KEY: "a-made-up-secret-to-mask",
    ...more,
  };
  execFileSync(BINARY, ["hooks", "install"], { env });
  mkdirSync(join(workspace, ".git"));
  writeFileSync(join(workspace, ".git/HEAD"), "ref: refs/heads/main\n");
  const transcript_path = join(workspace, "transcript.jsonl");
  writeFileSync(transcript_path, TRANSCRIPT.repeat(Math.ceil(transcriptBytes / TRANSCRIPT.length)));
  const argv = [BINARY, "hook", "--agent", "claude"];
  /** @param {string} event @param {string} id */
  const hook = (event, id) => {
    const stdin = join(workspace, `${event}-${id}.json`);
    const call = { tool_name: "Bash", tool_use_id: id, tool_input: { command: `echo ${id}`, description: "Run the tests" } };
    writeFileSync(stdin, JSON.stringify({ hook_event_name: event, session_id: "s1", transcript_path, cwd: workspace, prompt: "Fix it", ...call }));
    return { argv, stdin };
  };
  const filling = Array.from({ length: 400 }, (_, n) => [hook("PreToolUse", `old${n}`), hook("PostToolUse", `old${n}`)]);
  medians([[hook("UserPromptSubmit", "first"), ...filling.flat()]], env);

  const prefix = join(workspace, ".claude/porthole-prefix/settings.sh");
  /** @param {string} id */
  const round = (id) => [
    { argv: [PYTHON, "-c", "pass"] },
    hook("PreToolUse", id),
    { argv: [prefix, `eval 'echo ${id}' < /dev/null && pwd -P >| /dev/null`], stdout: join(workspace, `${id}.output`) },
    hook("PostToolUse", id),
  ];
  const times = medians(Array.from({ length: RUNS }, (_, n) => round(`call${n}`)), env, REST_MS);
  const log = readFileSync(join(workspace, "state/agent-activity.jsonl"), "utf8").trimEnd().split("\n");
  assert.deepEqual([log.length, log.filter((line) => line.includes('"call":"call')).length], [400, RUNS]);
  return times;
}

/** @type {import("./support/report.js").Result[]} */
const results = [];
for (const state of ["healthy", "healthy, 50 MB transcript", "absent", "frozen", "remote and frozen"]) {
  const [server, elsewhere] = [new Porthole(), new Porthole()];
  try {
    if (state !== "absent") await server.start();
    if (state.endsWith("frozen")) server.process?.kill("SIGSTOP");
    const [peer, before, prefix, after] = state.startsWith("remote")
      ? measure(elsewhere, 1, { PORTHOLE_URL: server.url, PORTHOLE_TOKEN: server.token })
      : measure(server, state.endsWith("transcript") ? 50e6 : 1);
    if (state.startsWith("healthy")) {
      const captured = async () => (await server.api("GET", "activities")).filter((/** @type {any} */ row) => row.outputTotal > 0);
      await until("every command's output", async () => (await captured()).length === RUNS);
    }
    for (const [what, ours] of Object.entries({ PreToolUse: before, Prefix: prefix, PostToolUse: after })) {
      results.push({ what: `${what}, server ${state}`, ours, peer, unit: "ms", atMost: 0.5 });
    }
  } finally {
    await Promise.all([server.stop(), elsewhere.stop()]);
  }
}
report("python3 -c pass", results);
