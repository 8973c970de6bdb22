// What Codex and Gemini CLI wait for in each hook, with the shell that they start it in, and what
// OpenCode's plugin takes for an event; against starting Python and doing nothing.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../tests/support/porthole.js";
import { User } from "../tests/support/recordings.js";
import { withServer } from "./support/load.js";
import { report } from "./support/report.js";
import { medians, PYTHON } from "./support/timer.js";

const [RUNS, REST_MS] = [100, 10];
const AGENTS = {
  codex: { file: ".codex/hooks.json", tool: "Bash", events: ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] },
  gemini: { file: ".gemini/extensions/porthole/hooks/hooks.json", tool: "run_shell_command", events: ["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"] },
};
const python = { argv: [PYTHON, "-c", "pass"] };

/** @type {import("./support/report.js").Result[]} */
const results = [];
for (const [agent, { file, tool, events }] of Object.entries(AGENTS)) {
  await withServer([], async (porthole) => {
    const user = new User(porthole, agent);
    const { command } = JSON.parse(readFileSync(join(user.home, file), "utf8")).hooks.SessionEnd[0].hooks[0];
    const record = user.recorded(agent === "codex" ? "edges-rollout" : "edges-transcript").map((entry) => `${JSON.stringify(entry)}\n`).join("");
    // As in a resumed session, whose record has its earlier turns and then the start of the first new one.
    const start = agent === "codex" ? `${JSON.stringify({ type: "event_msg", payload: { type: "task_started", turn_id: "0" } })}\n` : "";
    const transcript_path = user.write("record.jsonl", record.repeat(Math.ceil(50e6 / record.length)) + start);
    const hook = (/** @type {string} */ hook_event_name, /** @type {number} */ n) => {
      const tool_response = agent === "codex" ? "212 passed\n" : { llmContent: "Output: 212 passed\nProcess Group PGID: 1" };
      const call = { tool_name: tool, tool_use_id: `call${n}`, tool_input: { command: `pytest ${n}` }, tool_response };
      const payload = { hook_event_name, session_id: "s1", turn_id: `${n}`, cwd: user.home, transcript_path, prompt: "Fix it", prompt_response: "Done", last_assistant_message: "Done", ...call };
      return { argv: ["/bin/sh", "-c", command], stdin: user.write(`${hook_event_name}-${n}.json`, JSON.stringify(payload)) };
    };
    const rounds = Array.from({ length: RUNS }, (_, n) => [python, ...events.map((event) => hook(event, n))]);
    const [peer, ...times] = medians(rounds, user.env, REST_MS);
    results.push(...events.map((event, place) => ({ what: `${agent}: ${event}`, ours: times[place], peer, unit: "ms", atMost: 0.5 })));
    const outputs = async () => (await porthole.api("GET", "activities")).filter((/** @type {any} */ row) => row.outputTotal > 0);
    await until("every command's output", async () => (await outputs()).length === RUNS);
  });
}
await withServer([], async (porthole) => {
  const user = new User(porthole, "opencode");
  const source = readFileSync(join(user.home, ".config/opencode/plugins/porthole.js"), "utf8");
  const script = `${source}
    const [{ event }, times] = [await Porthole({}), []];
    for (const payload of JSON.parse(await new Response(process.stdin).text())) {
      const start = performance.now();
      await event({ event: payload });
      times.push(performance.now() - start);
    }
    console.log(Math.max(...times), times.sort((a, b) => a - b)[times.length >> 1]);`;
  const input = JSON.stringify(user.recorded("edges-plugin").filter((call) => call.payload.properties?.sessionID).map((call) => call.payload));
  const [longest, median] = execFileSync(process.execPath, ["--input-type=module", "-e", script], { env: user.env, input, encoding: "utf8" }).split(" ").map(parseFloat);
  const [peer] = medians(Array(RUNS).fill([python]), {}, REST_MS);
  results.push({ what: "opencode: an event", ours: median, peer, unit: "ms", atMost: 0.5 });
  results.push({ what: "opencode: the first, which starts the listener", ours: longest, peer, unit: "ms", atMost: 0.5 });
});
report("python3 -c pass", results);
