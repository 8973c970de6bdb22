// Real NATS servers on loopback: one, or a cluster.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Ports that are free now. The nodes of a cluster must know each other's before they start.
 * @param {number} count
 * @returns {Promise<number[]>}
 */
async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => /** @type {import("node:net").AddressInfo} */ (server.address()).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export class Nats {
  /** @type {import("node:child_process").ChildProcess | undefined} */
  process;
  port = 0;
  monitor = 0;
  folder = mkdtempSync(join(tmpdir(), "nats-"));

  /** @param {string[]} [flags] */
  constructor(flags = ["-js"]) {
    this.flags = flags;
  }

  /**
   * Three nodes with JetStream.
   * @returns {Promise<Nats[]>}
   */
  static async cluster() {
    const ports = await freePorts(9);
    const routes = ports.slice(6).map((port) => `nats://127.0.0.1:${port}`);
    const nodes = routes.map((route, n) => {
      const peers = ["--cluster_name", "test", "--cluster", route, "--routes", routes.filter((it) => it !== route).join()];
      return Object.assign(new Nats(["-js", "--name", `n${n}`, ...peers]), { port: ports[n], monitor: ports[n + 3] });
    });
    return Promise.all(nodes.map((node) => node.start()));
  }

  /** @returns {string} */
  get url() {
    return `nats://127.0.0.1:${this.port}`;
  }

  /**
   * Starts it; after `kill`, with the ports and the data that it had.
   * @returns {Promise<this>}
   */
  async start() {
    if (!this.port) [this.port, this.monitor] = await freePorts(2);
    const place = ["--addr", "127.0.0.1", "--port", `${this.port}`, "--http_port", `${this.monitor}`];
    const server = spawn("nats-server", [...place, "--store_dir", this.folder, ...this.flags], {
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.process = server;
    let log = "";
    await new Promise((ready, failed) => {
      server.stderr.on("data", (text) => (log += text).includes("Server is ready") && ready(undefined));
      server.on("error", failed).on("exit", () => failed(new Error(`nats-server ended: ${log}`)));
    });
    return this;
  }

  /** @returns {Promise<void>} */
  async kill() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  /** @returns {Promise<void>} */
  async stop() {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /**
   * One of its monitoring pages.
   * @param {string} page Such as `varz`.
   * @returns {Promise<any>}
   */
  async inspect(page) {
    return (await fetch(`http://127.0.0.1:${this.monitor}/${page}`, { headers: { connection: "close" } })).json();
  }

  /**
   * How one of Porthole's streams stands on this node.
   * @param {string} name Such as `OUTPUT`.
   * @returns {Promise<any>}
   */
  async stream(name) {
    /** @type {{name: string}[]} */
    const streams = (await this.inspect("jsz?streams=true")).account_details?.[0]?.stream_detail ?? [];
    return streams.find((stream) => stream.name === `PORTHOLE_${name}`);
  }
}
