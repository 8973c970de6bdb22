// Runs ttyd, the peer for everything between a process and a page.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { end } from "../../tests/support/porthole.js";

/**
 * Starts ttyd on a free loopback port. It runs `command` on a PTY when a page connects. The page
 * has xterm.js's terminal as `window.term`.
 * @param {string[]} command
 * @param {Record<string, string>} [options] For the page's terminal, such as `rendererType`.
 * @returns {Promise<{url: string, stop: () => Promise<void>}>}
 */
export async function startTtyd(command, options = {}) {
  const settings = Object.entries({ disableReconnect: "true", ...options });
  const flags = settings.flatMap(([name, value]) => ["-t", `${name}=${value}`]);
  const ttyd = spawn("ttyd", ["-i", "127.0.0.1", "-p", "0", ...flags, ...command], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const port = await new Promise((resolve, reject) => {
    ttyd.on("error", reject).on("exit", () => reject(new Error("ttyd did not start")));
    createInterface(ttyd.stderr).on("line", (line) => {
      const found = /Listening on port: (\d+)/.exec(line);
      if (found) resolve(found[1]);
    });
  });
  return { url: `http://127.0.0.1:${port}/`, stop: () => end(ttyd, "SIGTERM") };
}
