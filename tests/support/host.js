// A host page on an origin of its own, under a strict content policy, with a server beside it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { Porthole } from "./porthole.js";

/** @type {Record<string, string>} */
const TYPES = { ".css": "text/css", ".js": "text/javascript", ".html": "text/html; charset=utf-8" };

/**
 * `pageWith` gives the address of a page with this markup, which loads `/porthole.js` by one script
 * tag. The plain example is under `/plain/`.
 * @param {string[]} [flags]
 */
export async function startHost(flags = []) {
  /** @type {Map<string, string>} */
  const pages = new Map();
  const host = createServer((request, response) => {
    const path = new URL(request.url ?? "", origin).pathname;
    const server = `${porthole.url} ${porthole.url.replace("http", "ws")}`;
    const policy = `default-src 'self'; script-src 'self' ${porthole.url} 'wasm-unsafe-eval'; img-src data:; connect-src 'self' ws://${new URL(origin).host} ${server}`;
    const example = () => (path.startsWith("/plain/") ? readFileSync(join(import.meta.dirname, "../../examples", path)) : undefined);
    const body = pages.get(path) ?? example();
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "text/plain", "content-security-policy": policy });
    response.end(body);
  });
  await once(host.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (host.address()).port}`;
  const porthole = await new Porthole(["--allow-origin", origin, ...flags]).start();

  /** @param {string} markup */
  function pageWith(markup, script = "porthole.js") {
    const head = `<!doctype html><html lang="en"><title>Host</title><link rel="icon" href="data:,">`;
    const path = `/${pages.size}.html`;
    pages.set(path, `${head}<script type="module" src="${porthole.url}/${script}"></script><main><h1>Host</h1>${markup}</main>`);
    return origin + path;
  }
  /** @param {string} markup */
  const provided = (markup, token = porthole.token) =>
    pageWith(`<porthole-provider url="${porthole.url}" token="${token}">${markup}</porthole-provider>`);
  const stop = () => (host.close().closeAllConnections(), porthole.stop());
  return { porthole, origin, pageWith, provided, stop };
}

/**
 * Follows a page's sockets from now on.
 * @param {import("playwright-core").Page} page
 */
export function watchStreams(page) {
  /** @type {Map<object, Set<string>>} */
  const sockets = new Map();
  /** Each request to observe. @type {{activityId: string, from: number}[]} */
  const requests = [];
  page.on("websocket", (socket) => {
    const streams = new Set();
    sockets.set(socket, streams);
    socket.on("close", () => sockets.delete(socket));
    socket.on("framereceived", ({ payload }) => {
      const message = typeof payload === "string" ? JSON.parse(payload) : {};
      if (["end", "error"].includes(message.type)) streams.delete(message.streamId);
    });
    socket.on("framesent", ({ payload }) => {
      const message = JSON.parse(`${payload}`);
      if (message.type === "cancel") streams.delete(message.streamId);
      if (message.endpoint !== "activity/observe") return;
      streams.add(message.streamId);
      requests.push(message.payload.args.request);
    });
  });
  return { requests, sockets: () => sockets.size, open: () => [...sockets.values()].reduce((sum, { size }) => sum + size, 0) };
}
