// Opens a wasm module's connection, and says in plain words why when it fails.
import { Viewer } from "./viewer.js";

/** @import { ConnectionState, Token } from "../types/data.js" */
/** @typedef {{state: ConnectionState["state"], why?: [english: string, chinese: string]}} Standing */
/** @typedef {{standing(): [ConnectionState["state"], string], reconnect(): void, free(): void}} Socket */

const PROBE_MS = 3000;
const RELOAD_MS = 3000;

/** @type {Standing} */
export const CONNECTING = { state: "connecting" };

/**
 * @param {Standing} standing
 * @returns {ConnectionState}
 */
export function inWords({ state, why }, chinese = false) {
  return /** @type {ConnectionState} */ (why ? { state, message: why[Number(chinese)] } : { state });
}

/**
 * Loads a wasm module once. After a failure, the next call tries again.
 * @template {{default: () => Promise<unknown>}} Module
 * @param {() => Promise<Module>} load
 * @returns {() => Promise<Module>}
 */
export function loader(load) {
  /** @type {Promise<Module> | undefined} */
  let loading;
  async function start() {
    const module = await load();
    await module.default();
    return module;
  }
  return () => (loading ??= start().catch((error) => ((loading = undefined), Promise.reject(error))));
}

/**
 * When the token turns out to be another viewer's, `open` is called again. What used the socket
 * before must let go of it then, with all that it gave.
 * @template Module
 * @template {Socket} Opened
 * @param {object} options
 * @param {string | null | undefined} options.url
 * @param {Token | null | undefined} options.token
 * @param {() => Promise<Module>} options.load
 * @param {(module: Module, url: string, token: Token, changed: () => void) => Opened} options.open
 * @param {(standing: Standing) => void} options.report
 * @returns {{close(): void, setToken(token: Token | null | undefined): void}}
 */
export function openLink({ url, token, load, open, report }) {
  /** @type {Opened | undefined} */
  let socket;
  /** @type {Viewer | undefined} */
  let viewer;
  let [closed, changes] = [false, 0];
  /** @param {Standing} standing */
  const tell = (standing) => closed || report(standing);
  // A reader who comes back should not sit out the back-off.
  const retry = () => socket?.reconnect();

  /** @type {(module: Module, server: string, viewer: Viewer) => void} */
  function connect(module, server, viewer) {
    if (closed) return;
    const before = socket;
    socket = open(module, server, viewer.supply(), async () => {
      const [change, [state, reason]] = [++changes, /** @type {Opened} */ (socket).standing()];
      if (state === "refused") {
        viewer.refused();
        return tell(refused(`Porthole cannot connect: ${reason}`, `Porthole 无法连接：${reason}`));
      }
      const why = state === "lost" ? await whyLost(server) : undefined;
      if (change === changes) tell({ state, why });
    });
    if (!before) return;
    before.free();
    changes++;
    tell(CONNECTING);
  }

  async function start() {
    const server = serverAddress(url);
    if (!server) {
      const given = JSON.stringify(url ?? "");
      return tell(refused(`The url ${given} is not an http(s) address.`, `url ${given} 不是 http(s) 地址。`));
    }
    const module = await load();
    if (closed) return;
    viewer = new Viewer(server, token, (viewer) => connect(module, server, viewer));
    connect(module, server, viewer);
    for (const type of ["focus", "online"]) addEventListener(type, retry);
  }
  /** @param {Error} error */
  function startAgain({ message }) {
    tell(refused(`Porthole cannot load: ${message}. Trying again…`, `Porthole 无法加载：${message}。正在重试…`));
    setTimeout(() => closed || start().catch(startAgain), RELOAD_MS);
  }
  Promise.resolve().then(start).catch(startAgain);

  return {
    setToken(next) {
      if (next === token) return;
      token = next;
      viewer?.replace(next).then((isNew) => isNew && retry());
    },
    close() {
      closed = true;
      if (!socket) return;
      for (const type of ["focus", "online"]) removeEventListener(type, retry);
      socket.free();
      socket = undefined;
    },
  };
}

/**
 * @param {[english: string, chinese: string]} why
 * @returns {Standing}
 */
export const refused = (...why) => ({ state: "refused", why });

/**
 * The server's address with no slash at its end. A path alone is on the page's own origin.
 * @param {string | null | undefined} url
 */
function serverAddress(url) {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  const given = String(url ?? "").trim().replace(/^ws/i, "http");
  if (!/^(https?:|[./])/i.test(given) || !URL.canParse(given, base)) return undefined;
  const { origin, pathname } = new URL(given, base);
  return origin + pathname.replace(/\/+$/, "");
}

/**
 * A browser tells a page nothing about a socket that was refused, so this asks over HTTP.
 * @param {string} server
 * @returns {Promise<[string, string]>}
 */
async function whyLost(server) {
  try {
    const response = await fetch(`${server}/healthz`, { cache: "no-store", signal: AbortSignal.timeout(PROBE_MS) });
    const text = await response.text();
    if (text.trim() === "ok") {
      return [`The WebSocket to ${server} is down. Trying again…`, `与 ${server} 的 WebSocket 已断开，正在重试…`];
    }
    if (response.status === 403) {
      const { message } = JSON.parse(text).error;
      return [`Porthole cannot connect: ${message}`, `Porthole 无法连接：${message}`];
    }
    if (response.status < 500) return [`${server} is not a Porthole server.`, `${server} 不是 Porthole 服务器。`];
  } catch {
    // Nothing answered, or nothing that this page may read.
  }
  return [`Cannot reach Porthole at ${server}. Trying again…`, `无法连接 ${server} 上的 Porthole，正在重试…`];
}
