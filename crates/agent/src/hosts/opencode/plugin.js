// Porthole's plugin for OpenCode. `porthole hooks uninstall --agent opencode` removes it.
// It copies events to one detached process. It changes nothing, waits for nothing and throws nothing.
import { spawn } from "node:child_process";

/** @type {string[]} */
const COMMAND = [/* the command */];
/** Past this many unwritten bytes, no snapshot of output is sent. Past twice that, nothing is. */
const BACKLOG_BYTES = 32 << 20;

/** @param {{directory?: string}} [context] */
export const Porthole = async (context) => {
  /** @type {import("node:stream").Writable | undefined} */
  let pipe;
  let hasStarted = false;

  const start = () => {
    hasStarted = true;
    const listener = spawn(COMMAND[0], COMMAND.slice(1), { cwd: "/", detached: true, stdio: ["pipe", "ignore", "ignore"] });
    const forget = () => (pipe = undefined);
    listener.on("error", forget).on("exit", forget).unref();
    pipe = listener.stdin.on("error", forget);
    /** @type {{unref?: () => void}} */ (pipe).unref?.();
  };

  /** @param {any} event */
  const send = (event) => {
    try {
      // A listener that has gone is started again for the next prompt.
      const isPrompt = event.properties?.info?.role === "user";
      if (!pipe && event.properties?.sessionID && (!hasStarted || isPrompt)) start();
      const isSnapshot = event.properties?.part?.state?.status === "running";
      if (!pipe || event.type === "message.part.delta" || pipe.writableLength > BACKLOG_BYTES * (isSnapshot ? 1 : 2)) return;
      pipe.write(`${JSON.stringify({ at: Date.now(), directory: context?.directory, event })}\n`);
    } catch {
      // There is nobody to tell but the agent.
    }
  };

  return {
    event: async (/** @type {any} */ call) => send(call?.event),
    dispose: async () => {
      send({ type: "dispose" });
      try {
        pipe?.end();
      } catch {
        // As above.
      }
    },
  };
};
