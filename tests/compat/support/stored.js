// Opens a copy of what a release stored, and asks a server about it.
import { createHash } from "node:crypto";
import { chmodSync, cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Nats } from "../../support/nats.js";
import { Porthole } from "../../support/porthole.js";
import { joined, lasting } from "./frames.js";
import { restoreStreams } from "./streams.js";

/** The fixtures are years old, and get older. */
export const FOREVER = ["--history-age", "36500d", "--producer-grace", "36500d"];
/** The server that the stored outbox waits for. The outbox is named after it, so the port is fixed. */
export const REMOTE = "http://127.0.0.1:27420";
const LONGEST_TEXT = 2_000;

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/**
 * A server, yet to be started, on a copy of one store. Its `stop` also ends its NATS.
 * @param {string} folder A release's `history` or `cluster` folder.
 */
export async function copyOf(folder, flags = []) {
  const { modes, hasStreams } = readJson(folder, "stored.json");
  const nats = hasStreams ? await new Nats().start() : undefined;
  const porthole = new Porthole([...FOREVER, ...(nats ? ["--nats", nats.url] : []), ...flags]);
  const stop = porthole.stop.bind(porthole);
  porthole.stop = () => stop().finally(() => nats?.stop());
  try {
    if (nats) await restoreStreams(nats, readJson(folder, "streams.json"));
    cpSync(join(folder, "workspace"), porthole.workspace, { recursive: true });
    // Git keeps neither modes nor empty folders.
    for (const [path, mode] of Object.entries(modes)) {
      if (path.endsWith("/")) mkdirSync(join(porthole.workspace, path), { recursive: true });
      chmodSync(join(porthole.workspace, path), mode);
    }
  } catch (error) {
    await porthole.stop();
    throw error;
  }
  return porthole;
}

/** The whole answer to a GET, with its pages put together. A long download is given by its hash. */
export async function ask({ url, token }, route) {
  const get = async (more = "") => {
    const response = await fetch(url + route + more, { headers: { authorization: `Bearer ${token}`, connection: "close" } });
    return { status: response.status, text: await response.text() };
  };
  const { status, text } = await get();
  if (status !== 200) return { status, code: JSON.parse(text).error.code };
  if (/\/log\b|^\/media\//.test(route)) {
    return text.length > LONGEST_TEXT ? { sha256: createHash("sha256").update(text).digest("hex") } : { text };
  }
  const answer = JSON.parse(text, lasting);
  if (answer.chunks) return { ...answer, chunks: joined(answer.chunks) };
  while (answer.earlier) {
    const page = JSON.parse((await get(`${route.includes("?") ? "&" : "?"}before=${encodeURIComponent(answer.earlier)}`)).text);
    answer.rows.unshift(...page.rows);
    if (!(answer.earlier = page.earlier)) delete answer.earlier;
  }
  return answer;
}
