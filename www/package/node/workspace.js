// Finds the server and its secret where the `porthole` command does.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/**
 * The text of a file in a workspace's `state/`, if there is one.
 * @param {string | undefined} workspace
 * @param {string} name
 */
export function readState(workspace, name) {
  const { PORTHOLE_WORKSPACE, XDG_STATE_HOME } = process.env;
  const underHome = process.platform === "darwin" ? "Library/Application Support" : ".local/state";
  const folder = workspace || PORTHOLE_WORKSPACE || join(XDG_STATE_HOME || join(homedir(), underHome), "porthole");
  try {
    return readFileSync(join(folder, "state", name), "utf8").trim();
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return undefined;
    throw error;
  }
}

/**
 * Asked at each attempt, so that a server which starts later is found.
 * @param {import("../types/node.js").ProducerOptions} options
 * @returns {Promise<{url: string, token: string}>}
 */
export async function findServer(options) {
  const { PORTHOLE_URL, PORTHOLE_TOKEN } = process.env;
  const url = (options.url || PORTHOLE_URL)?.trim().replace(/\/+$/, "");
  const token = (typeof options.token === "function" ? await options.token() : options.token || PORTHOLE_TOKEN)?.trim();
  if (url && token) return { url, token };
  /** @type {{url: string, token: string}[]} */
  const saved = ["connection.json", "porthole.json"].flatMap((name) => JSON.parse(readState(options.workspace, name) ?? "[]"));
  // A saved token goes to the server that it was saved with, and nowhere else.
  const found = saved.find((it) => !url || it.url === url);
  if (!found) throw new Error(url ? `there is no token for ${url}: pass one, or set PORTHOLE_TOKEN` : "no server is running; start one with `porthole serve`");
  return { url: found.url, token: token || found.token };
}
