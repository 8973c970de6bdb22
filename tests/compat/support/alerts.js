// A target for `--notify`.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** `sessions` fills with the session of each alert. */
export async function listenForAlerts() {
  const sessions = [];
  const server = createServer(async (request, response) => {
    sessions.push((await json(request)).session);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const flags = ["--notify", `http://127.0.0.1:${server.address().port}/`];
  return { sessions, flags, stop: () => server.close().closeAllConnections() };
}
