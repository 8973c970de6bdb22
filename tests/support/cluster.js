// Servers that act as one, and a load balancer to put in front of them.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Porthole } from "./porthole.js";

/** @typedef {import("node:net").Socket} Socket */

/**
 * A server for each URL, all under one secret.
 * @param {string[]} natsUrls
 * @param {string[]} [flags]
 * @returns {Porthole[]} They have yet to be started.
 */
export function servers(natsUrls, flags = []) {
  return natsUrls.map((url) => {
    const server = new Porthole(["--nats", url, ...flags]);
    Object.assign(server.env, { PORTHOLE_SECRET: "one secret for every server of this cluster" });
    return server;
  });
}

/** Gives each connection to the first of its servers that takes it. */
export class Balancer {
  url = "";
  /** @type {Set<Socket>} */
  #sockets = new Set();
  #listener = createServer({ noDelay: true, pauseOnConnect: true });

  /**
   * @param {Porthole[]} targets
   * @returns {Promise<this>}
   */
  async start(targets) {
    this.#listener.on("connection", (near) => {
      this.#sockets.add(near.on("error", () => {}));
      this.#join(near, targets);
    });
    await once(this.#listener.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (this.#listener.address()).port}`;
    return this;
  }

  /**
   * @param {Socket} near
   * @param {Porthole[]} targets
   */
  #join(near, [target, ...others]) {
    if (!target) return void near.destroy();
    const far = connect({ host: "127.0.0.1", port: Number(new URL(target.url).port), noDelay: true });
    const tryNext = () => this.#join(near, others);
    far.on("error", tryNext).on("connect", () => {
      far.off("error", tryNext).on("error", () => {});
      near.on("close", () => far.destroy()).pipe(far.on("close", () => near.destroySoon())).pipe(near);
    });
  }

  /** @returns {void} */
  stop() {
    this.#listener.close();
    this.#sockets.forEach((socket) => socket.destroy());
  }
}
