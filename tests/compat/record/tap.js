// Stands between the release's peers and its server, and writes down their frames.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { WebSocket, WebSocketServer } from "ws";
import { TOKEN } from "../support/frames.js";

export class Transcript {
  #sockets = [];
  #binary = Buffer.alloc(0);

  /** Starts a socket's record, and gives the function that adds a message to it. */
  add(socket) {
    const messages = [];
    this.#sockets.push({ ...socket, messages });
    return (from, data) => {
      if (typeof data === "string") return messages.push({ from, text: data.replace(/"token":"[^"]*"/, `"token":"${TOKEN}"`) });
      messages.push({ from, binary: [this.#binary.length, this.#binary.length + data.length] });
      this.#binary = Buffer.concat([this.#binary, data]);
    };
  }

  /** Whether the server's latest message acknowledges the output up to `next`. */
  hasAcknowledged(next) {
    const { type, next: reached } = JSON.parse(this.#sockets.at(-1)?.messages.at(-1)?.text ?? "{}");
    return type === "ack" && reached === next;
  }

  save(folder) {
    writeFileSync(join(folder, "frames.json"), `${JSON.stringify(this.#sockets, null, 1)}\n`);
    writeFileSync(join(folder, "frames.bin"), this.#binary);
  }
}

/** `env` sends a command through the tap, and `cut` breaks its connection. Set `peer` to name the next sockets. */
export async function startTap(porthole, transcript) {
  const listener = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(listener, "listening");
  const cut = () => listener.clients.forEach((socket) => socket.terminate());
  const env = { PORTHOLE_URL: `http://127.0.0.1:${listener.address().port}`, PORTHOLE_TOKEN: porthole.token };
  const tap = { env, peer: "", cut, stop: () => (cut(), listener.close()) };
  listener.on("connection", (near, { url: route, headers: { authorization } }) => {
    const note = transcript.add({ peer: tap.peer, route, protocol: near.protocol, hasHeader: !!authorization });
    const far = new WebSocket(porthole.url + route, near.protocol ? [near.protocol] : [], { headers: authorization ? { authorization } : {} });
    near.pause();
    far.on("open", () => near.resume());
    for (const [side, from, to] of [["peer", near, far], ["server", far, near]]) {
      from.on("error", () => {}).on("close", () => to.close());
      from.on("message", (data, binary) => {
        note(side, binary ? data : `${data}`);
        to.send(data, { binary });
      });
    }
  });
  return tap;
}
