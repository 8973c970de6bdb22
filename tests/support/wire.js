// The server's sockets as a program of someone else's would use them: by docs/protocol.md alone.
import { once } from "node:events";
import { WebSocket } from "ws";

/** @typedef {{url: string, token: string}} Address */
/** @typedef {{at: number, text: Buffer}} Chunk */

const SUBPROTOCOL = "porthole.v1";
/** A viewer acknowledges, and a producer runs ahead, as Porthole's own do. */
const ACK_BYTES = 128 << 10;
const WINDOW_BYTES = 2 << 20;

/**
 * @param {Address} server
 * @param {"watch" | "produce"} route
 * @param {boolean} [binary] Whether to ask for the subprotocol.
 * @returns {WebSocket}
 */
export function connect({ url, token }, route, binary = true) {
  return new WebSocket(`${url}/api/${route}`, binary ? [SUBPROTOCOL] : [], {
    headers: { authorization: `Bearer ${token}` },
    perMessageDeflate: false,
    // A mask of zeros costs this side nothing, and the server as much as any other.
    generateMask: (mask) => void mask.fill(0),
  });
}

/**
 * @param {WebSocket} socket
 * @param {string} endpoint It is the stream's id too.
 * @param {object} [request]
 * @returns {void}
 */
export function openStream(socket, endpoint, request = {}) {
  socket.send(JSON.stringify({ type: "open", streamId: endpoint, endpoint, payload: { args: { request } } }));
}

/**
 * @param {Buffer} frame
 * @returns {{chunks: Chunk[], next: number}}
 */
function decode(frame) {
  const chunks = [];
  const header = 3 + frame[2];
  for (let place = header + 8; place < frame.length; ) {
    const start = place + (frame[place + 8] & 8 ? 17 : 13);
    const end = start + frame.readUInt32LE(start - 4);
    chunks.push({ at: Number(frame.readBigUInt64LE(place)), text: frame.subarray(start, end) });
    place = end;
  }
  return { chunks, next: Number(frame.readBigUInt64LE(header)) };
}

/**
 * Observes an activity on an open socket.
 * @param {WebSocket} socket
 * @param {{activityId: string, from?: number, resume?: boolean}} request
 * @param {(chunks: Chunk[], next: number) => void} onOutput
 * @param {(message: any) => void} [onOther] Takes every message that is no output.
 * @returns {void}
 */
export function observe(socket, request, onOutput, onOther = () => {}) {
  const streamId = "activity/observe";
  let acked = request.from ?? 0;
  socket.on("message", (/** @type {Buffer} */ data, isBinary) => {
    if (isBinary) {
      const { chunks, next } = decode(data);
      onOutput(chunks, next);
      if (next - acked >= ACK_BYTES) socket.send(JSON.stringify({ type: "ack", streamId, next: (acked = next) }));
      return;
    }
    const message = JSON.parse(`${data}`);
    if (message.value?.type !== "output") return onOther(message);
    /** @type {{chunks: {at: number, text: string}[], next: number}} */
    const { chunks, next } = message.value;
    onOutput(chunks.map(({ at, text }) => ({ at, text: Buffer.from(text) })), next);
  });
  openStream(socket, streamId, request);
}

/** One activity, written in binary frames on a socket of its own. */
export class Writer {
  key = "";
  total = 0;
  #acked = 0;
  #ended = false;

  /** @param {WebSocket} socket */
  constructor(socket) {
    this.socket = socket;
    socket.on("message", (data) => {
      const receipt = JSON.parse(`${data}`);
      if (receipt.error) throw new Error(receipt.error.message);
      this.key ||= receipt.key;
      this.#acked = receipt.next ?? this.#acked;
      this.#ended = receipt.type === "ended";
    });
  }

  /**
   * @param {Address} server
   * @param {string} label
   * @returns {Promise<Writer>}
   */
  static async open(server, label) {
    const writer = new Writer(connect(server, "produce"));
    await once(writer.socket, "open");
    writer.socket.send(JSON.stringify({ type: "open", streamId: "s", activity: { kind: "wire", label } }));
    await once(writer.socket, "message");
    return writer;
  }

  /**
   * Sends one frame, and waits if the server is a whole window behind.
   * @param {Buffer} text
   * @returns {Promise<void>}
   */
  async write(text) {
    const header = Buffer.alloc(25);
    header.write("\x01\x00\x01s");
    header.writeBigUInt64LE(BigInt(this.total + text.length), 4);
    header.writeBigUInt64LE(BigInt(this.total), 12);
    header.writeUInt32LE(text.length, 21);
    this.total += text.length;
    this.socket.send(Buffer.concat([header, text]));
    while (this.total - this.#acked >= WINDOW_BYTES) await once(this.socket, "message");
  }

  /** @returns {Promise<void>} */
  async end() {
    this.socket.send(JSON.stringify({ type: "end", streamId: "s", status: "completed" }));
    while (!this.#ended) await once(this.socket, "message");
    this.socket.close();
  }
}
