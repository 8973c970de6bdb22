// Stands where a real host has its model: picks a tool for a message, runs it and narrates it.
import { spawn } from "node:child_process";
import { event, mirror } from "porthole/node";

/** A message only ever chooses among these, and is never run itself. */
const TOOLS = [
  { asked: /type|check/i, step: "Check the types", command: "npx tsc --extendedDiagnostics" },
  { asked: /fail|break/i, step: "Read a file that is missing", command: "cat missing.txt" },
  { asked: /file|list/i, step: "List the files", command: "ls -l . src" },
];
const COUNT = {
  step: "Count",
  command: `for n in $(seq $LIMIT); do printf '\\033[32mstep\\033[m %s\\n' $n; sleep 0.05; done`,
};

/**
 * @param {string} chat The session and the room.
 * @param {string} text
 * @returns {import("./src/api.js").Turn}
 */
export function answer(chat, text) {
  const { step, command } = TOOLS.find(({ asked }) => asked.test(text)) ?? COUNT;
  const [id, callId] = [crypto.randomUUID(), crypto.randomUUID()];
  const about = { room: chat, task: { id: `task-${id}`, event: id, text } };
  event({ ...about, kind: "processing", line: "Reading the message" });
  event({ ...about, kind: "working", line: step, call: callId, session: chat });

  const env = { ...process.env, LIMIT: /\d{1,5}/.exec(text)?.[0] ?? "100" };
  const child = spawn("sh", ["-c", command], { cwd: import.meta.dirname, env, stdio: ["ignore", "pipe", "pipe"] });
  mirror(child, { session: chat, callId, label: command === COUNT.command ? `count to ${env.LIMIT}` : command });
  // A real host reads these for its model. Porthole takes nothing from them.
  child.stdout.resume();
  child.stderr.resume();
  child.on("close", (code) => event({ ...about, kind: "done", failed: code !== 0, line: code === 0 ? "Finished" : "The command failed" }));
  return { id, text, step, callId };
}
