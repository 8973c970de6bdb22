// A plain JetStream publisher and consumer, on bare sockets, so that no client library slows them.
import { once } from "node:events";
import { connect } from "node:net";

/** @typedef {(payload: Buffer, reply: string | undefined, isControl: boolean) => void} Listener */

/** As far as a Porthole producer runs ahead of its acknowledgements. */
const WINDOW_BYTES = 2 << 20;

class Connection {
  /** @type {Listener} */
  listener = () => {};
  /** @type {Buffer[]} */
  #parts = [];
  #held = 0;
  #wanted = 1;

  /**
   * @param {number} port
   * @param {string} inbox The one subject that it hears.
   */
  constructor(port, inbox) {
    this.inbox = inbox;
    this.socket = connect({ host: "127.0.0.1", port, noDelay: true }).on("data", (bytes) => this.#take(bytes));
    this.socket.write(`CONNECT {"verbose":false,"headers":true}\r\nSUB ${inbox} 1\r\n`);
  }

  /** @param {Buffer} bytes */
  #take(bytes) {
    this.#parts.push(bytes);
    if ((this.#held += bytes.length) < this.#wanted) return;
    let rest = this.#parts.length > 1 ? Buffer.concat(this.#parts) : bytes;
    this.#wanted = 1;
    for (let lineEnd; (lineEnd = rest.indexOf("\r\n")) >= 0; ) {
      const words = rest.toString("latin1", 0, lineEnd).split(/ +/);
      const isMessage = words[0].endsWith("MSG");
      const end = lineEnd + 2 + (isMessage ? Number(words.at(-1)) + 2 : 0);
      if (end > rest.length) {
        this.#wanted = end;
        break;
      }
      const isControl = words[0] === "HMSG";
      const reply = words.length > (isControl ? 5 : 4) ? words[3] : undefined;
      if (isMessage) this.listener(rest.subarray(lineEnd + 2, end - 2), reply, isControl);
      if (words[0] === "PING") this.socket.write("PONG\r\n");
      rest = rest.subarray(end);
    }
    [this.#parts, this.#held] = [[rest], rest.length];
  }

  /**
   * @param {string} subject
   * @param {Buffer} payload
   * @param {string} [reply]
   */
  publish(subject, payload, reply = this.inbox) {
    this.socket.cork();
    for (const part of [`PUB ${subject} ${reply} ${payload.length}\r\n`, payload, "\r\n"]) this.socket.write(part);
    this.socket.uncork();
  }

  /**
   * @param {string} subject Below `$JS.API.`.
   * @param {object} body
   * @returns {Promise<void>}
   */
  async ask(subject, body) {
    this.publish(`$JS.API.${subject}`, Buffer.from(JSON.stringify(body)));
    const { error } = JSON.parse(`${await new Promise((answered) => (this.listener = answered))}`);
    if (error) throw new Error(error.description);
  }
}

/**
 * A new stream on file, with a consumer that hands each message to `onData`.
 * @param {number} port
 * @param {(bytes: number) => void} onData
 * @returns {Promise<{write: (payload: Buffer) => Promise<void>, close: () => Promise<void>}>}
 */
export async function plainPipe(port, onData) {
  const [publisher, consumer] = [new Connection(port, "acks"), new Connection(port, "deliveries")];
  consumer.listener = (payload, reply, isControl) => {
    if (!isControl) onData(payload.length);
    else if (reply) consumer.publish(reply, Buffer.alloc(0), "");
  };
  await publisher.ask("STREAM.CREATE.PLAIN", { name: "PLAIN", subjects: ["plain"], storage: "file" });
  const config = { deliver_subject: "deliveries", ack_policy: "none", flow_control: true, idle_heartbeat: 5e9, mem_storage: true };
  await publisher.ask("CONSUMER.CREATE.PLAIN", { stream_name: "PLAIN", config });
  let unacknowledged = 0;
  publisher.listener = () => void unacknowledged--;
  /** @param {number} most */
  const settle = async (most) => {
    while (unacknowledged > most) await once(publisher.socket, "data");
  };
  return {
    async write(payload) {
      publisher.publish("plain", payload);
      unacknowledged++;
      await settle(WINDOW_BYTES / payload.length - 1);
    },
    async close() {
      await settle(0);
      await publisher.ask("STREAM.DELETE.PLAIN", {});
      for (const { socket } of [publisher, consumer]) socket.destroy();
    },
  };
}
