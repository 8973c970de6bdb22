// A loopback proxy that can be slow, and can cut its connections in the middle of a frame.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as pause } from "node:timers/promises";

/** @typedef {import("node:net").Socket} Socket */

export class Proxy {
  url = "";
  /** How many connections have been cut with part of a write delivered. */
  cuts = 0;
  /** How long bytes take to cross, in each direction. */
  delayMs = 0;
  /** @type {Set<{sockets: Socket[], share?: number}>} */
  #links = new Set();
  #server = createServer({ noDelay: true });

  /**
   * @param {string} target The URL of a server on loopback.
   * @returns {Promise<this>}
   */
  async start(target) {
    const port = Number(new URL(target).port);
    this.#server.on("connection", (near) => this.#join(near, connect({ host: "127.0.0.1", port, noDelay: true })));
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (this.#server.address()).port}`;
    return this;
  }

  /**
   * Each open connection ends inside the next thing that crosses it, in either direction.
   * @param {() => number} random From 0 to 1.
   * @returns {void}
   */
  cut(random) {
    for (const link of this.#links) link.share = random();
  }

  /** @returns {void} */
  stop() {
    this.#server.close();
    for (const link of this.#links) link.sockets.forEach((socket) => socket.destroy());
  }

  /** @param {...Socket} sockets */
  #join(...sockets) {
    /** @type {{sockets: Socket[], share?: number}} */
    const link = { sockets };
    this.#links.add(link);
    for (const [from, to] of [sockets, sockets.toReversed()]) {
      from.on("error", () => {});
      let crossed = Promise.resolve();
      const cross = (/** @type {() => void} */ arrive) => {
        const delay = this.delayMs ? pause(this.delayMs) : undefined;
        crossed = crossed.then(() => delay).then(arrive);
      };
      from.on("close", () => (this.#links.delete(link), cross(() => to.destroySoon())));
      from.on("data", (bytes) => {
        if (link.share === undefined) return cross(() => to.write(bytes));
        const part = bytes.subarray(0, 1 + Math.floor(link.share * (bytes.length - 1)));
        cross(() => to.write(part));
        this.cuts++;
        to.pause();
        from.destroy();
      });
    }
  }
}
