// The host's back end: serves the page, mints viewer tokens and answers messages.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { mintToken } from "porthole/node";
import { answer } from "./agent.js";

const { PORT = "5173", PORTHOLE_URL = "http://127.0.0.1:7420", TOKEN_SECONDS = "600" } = process.env;
/** A real host has many chats, and checks that the signed-in user may see the one asked for. */
const CHAT = "example-chat";

const connectTo = `${PORTHOLE_URL} ${PORTHOLE_URL.replace("http", "ws")}`;
const POLICY = `default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src data:; connect-src 'self' ${connectTo}`;
/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".wasm": "application/wasm" };

/** @type {import("./src/api.js").Turn[]} */
const turns = [];

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<[type: string, body: string | Buffer]>}
 */
async function route(request) {
  const { host = "", origin = `http://${host}` } = request.headers;
  if (!/^(127\.0\.0\.1|localhost):/.test(host) || origin !== `http://${host}`) throw new Error("not this page's own request");
  const { pathname } = new URL(request.url ?? "/", origin);
  switch (`${request.method} ${pathname}`) {
    case "GET /api/chat":
      return ["application/json", JSON.stringify({ id: CHAT, portholeUrl: PORTHOLE_URL, turns })];
    case "GET /api/token":
      return ["text/plain", mintToken({ sessions: [CHAT], rooms: [CHAT], ttl: Number(TOKEN_SECONDS) })];
    case "POST /api/messages":
      turns.push(answer(CHAT, await text(request)));
      return ["application/json", JSON.stringify(turns.at(-1))];
  }
  const file = join(import.meta.dirname, "dist", pathname === "/" ? "index.html" : pathname);
  return [TYPES[extname(file)] ?? "application/octet-stream", await readFile(file)];
}

const server = createServer((request, response) =>
  route(request).then(
    ([type, body]) => response.writeHead(200, { "content-type": type, "content-security-policy": POLICY }).end(body),
    (error) => response.writeHead(error.code === "ENOENT" ? 404 : 500).end(error.message),
  ),
);
server.listen(Number(PORT), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}`);
});
