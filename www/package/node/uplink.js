// The socket to the server. A write only ever touches the ring, so no server can hold the job.
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";

/** How long connecting may take. */
const CONNECT_MS = 5000;
/** A flush gives up when the server has taken nothing for this long, */
const STALL_MS = 1000;
/** or when it has waited this long in all. */
const LONGEST_WAIT_MS = 3000;
const CLOSE_GOING_AWAY = 1001;
const SUBPROTOCOLS = ["porthole.v2", "porthole.v1"];

/** Neither its socket nor its timers keep the process alive, except during a flush. */
export class Uplink {
  #outbox;
  #locate;
  #report;
  #courier;
  /** @type {WebSocket | undefined} */
  #socket;
  #running = false;
  #woken = false;
  /** @type {NodeJS.Timeout | undefined} */
  #due;
  /** Cuts the wait between attempts short. */
  #hurry = new AbortController();
  /** @type {{done: Promise<boolean>, stall: NodeJS.Timeout, finish: (delivered: boolean) => void} | undefined} */
  #flush;

  /**
   * @param {import("../wasm/producer.js").Outbox} outbox
   * @param {() => Promise<{url: string, token: string}>} locate
   * @param {(error: unknown) => void} report
   * @param {() => Promise<import("node:net").Socket>} [courier] Starts one to send through, in the server's place.
   */
  constructor(outbox, locate, report, courier) {
    this.#courier = courier;
    this.#outbox = outbox;
    this.#locate = locate;
    this.#report = report;
  }

  /** Says that there may be something to send. It goes after the host's own work of this turn. */
  wake() {
    if (this.#woken) return;
    this.#woken = true;
    setImmediate(() => {
      this.#woken = false;
      if (this.#running) this.#send();
      else this.#run();
    });
  }

  /** @returns {Promise<boolean>} whether the server has every activity that has ended */
  flush() {
    if (!this.#outbox.owesEnding()) return Promise.resolve(true);
    if (this.#flush) return this.#flush.done;
    /** @type {(delivered: boolean) => void} */
    let resolve;
    const done = new Promise((settle) => (resolve = settle));
    const finish = (/** @type {boolean} */ delivered) => {
      [stall, longest].forEach(clearTimeout);
      this.#flush = undefined;
      // A write that a frozen server never takes would keep the process alive for ever.
      if (!delivered && this.#socket?.bufferedAmount) this.#socket.terminate();
      resolve(delivered);
    };
    const [stall, longest] = [STALL_MS, LONGEST_WAIT_MS].map((ms) => setTimeout(finish, ms, false));
    this.#flush = { done, stall, finish };
    this.#hurry.abort();
    return done;
  }

  async #run() {
    this.#running = true;
    while (!this.#outbox.isEmpty()) {
      this.#hurry = new AbortController();
      await this.#converse().catch(this.#report);
      this.#socket = undefined;
      const { signal } = this.#hurry;
      // A flush that began during this attempt gets one of its own.
      if (!signal.aborted) this.#flush?.finish(false);
      await sleep(this.#outbox.retryMs(), undefined, { ref: false, signal }).catch(() => {});
    }
    this.#running = false;
  }

  /**
   * Uses one connection until it ends.
   * @param {string[]} [offer]
   * @returns {Promise<void>}
   */
  async #converse(offer = SUBPROTOCOLS) {
    const courier = await this.#courier?.().catch(this.#report);
    const { url, token } = courier ? { url: "http://courier", token: "" } : await this.#locate();
    if (courier) offer = [];
    const socket = new WebSocket(`${url}/api/produce`, offer, {
      ...(courier && { createConnection: () => courier }),
      handshakeTimeout: CONNECT_MS,
      perMessageDeflate: false,
      finishRequest: (request) => request.on("socket", (tcp) => tcp.unref().setKeepAlive(true, 30_000)).end(),
    });
    socket.on("open", () => {
      // In a message, because a refusal then comes with its reason.
      socket.send(JSON.stringify({ type: "auth", token }));
      this.#socket = socket;
      this.#outbox.restart();
      this.#send();
    });
    socket.on("message", (message) => this.#receive(String(message)));
    let isOfferLost = false;
    socket.on("upgrade", ({ headers }) => (isOfferLost = offer.length > 0 && !headers["sec-websocket-protocol"]));
    await new Promise((closed, failed) => {
      socket.on("error", (error) => (isOfferLost ? closed(undefined) : failed(new Error(`cannot reach the server at ${url}: ${error.message}`))));
      socket.on("close", (code, reason) => {
        if (reason.length > 0 && code !== CLOSE_GOING_AWAY) failed(new Error(`the server refused: ${reason}`));
        else closed(undefined);
      });
    });
    // Some proxies drop the header.
    if (isOfferLost) await this.#converse([]);
  }

  #send() {
    if (!this.#socket || this.#socket.bufferedAmount > 0) return;
    const now = performance.now();
    const messages = this.#outbox.messages(now);
    for (const message of messages) this.#socket.send(message, () => this.wake());
    clearTimeout(this.#due);
    const due = this.#outbox.due();
    if (due !== undefined) this.#due = setTimeout(() => this.#send(), due - now).unref();
  }

  /** @param {string} message */
  #receive(message) {
    try {
      this.#outbox.receive(message);
      this.#flush?.stall.refresh();
      if (!this.#outbox.owesEnding()) this.#flush?.finish(true);
    } catch (refusal) {
      this.#report(refusal);
      this.#flush?.finish(false);
    }
    this.wake();
  }
}
