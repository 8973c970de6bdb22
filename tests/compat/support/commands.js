// Runs one binary's commands, whichever binary the server is.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs a command to its end. It rejects unless the command exits 0. */
export function command({ binary, env }, args, input = "") {
  const running = promisify(execFile)(binary, args, { env, maxBuffer: 64 << 20, timeout: 60_000 });
  // A command that reads nothing may be gone before this is written.
  running.child.stdin.on("error", () => {}).end(input);
  return running;
}

/** One call of the hook, as Claude Code makes it. */
export function hook(client, flags, session, event, fields = {}) {
  const call = { session_id: session, cwd: "/src/shop", hook_event_name: event, ...fields };
  return command(client, ["hook", ...flags], JSON.stringify(call));
}

export const withEnv = ({ binary, env }, more) => ({ binary, env: { ...env, ...more } });

export const DEPLOY = { tool_name: "Bash", tool_input: { command: "make deploy", description: "Deploy to staging" }, tool_use_id: "deploy" };

/** Leaves an agent's session in mid-turn, waiting for permission to deploy. */
export async function startWaiting(client, session) {
  await hook(client, ["--prompts"], session, "UserPromptSubmit", { prompt: "Ship the cart fix 购物车" });
  await hook(client, ["--prompts"], session, "PreToolUse", DEPLOY);
  await hook(client, ["--prompts"], session, "PermissionRequest", { ...DEPLOY, tool_use_id: undefined });
}

/** Lets that turn finish. */
export async function finishWaiting(client, session) {
  await hook(client, ["--prompts"], session, "PostToolUse", { ...DEPLOY, tool_response: { stdout: "", stderr: "" } });
  await hook(client, ["--prompts"], session, "Stop", { last_assistant_message: "It is on staging." });
}
