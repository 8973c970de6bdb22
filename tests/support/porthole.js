// Runs the real binary, in a workspace of its own, for end-to-end tests and benchmarks.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Nats } from "./nats.js";

/** @typedef {import("node:child_process").ChildProcess} ChildProcess */
/** @typedef {{id: string, key: string, label: string, status: string, outputTotal: number}} Row */

export const BINARY = process.env.PORTHOLE_BIN ?? join(import.meta.dirname, "../../target/debug/porthole");
/** A new workspace where things are spooled, since the system's temporary folder may be in memory. */
export const onDisk = () => mkdtempSync(join(import.meta.dirname, "../../target/workspace-"));
const PATIENCE_MS = 30_000;

/**
 * Polls until `probe` gives something truthy.
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} probe
 * @param {number} [patienceMs]
 * @returns {Promise<NonNullable<T>>}
 */
export async function until(what, probe, patienceMs = PATIENCE_MS) {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await pause(10);
  }
}

/**
 * Polls until the two values that `probe` gives are equal. If they never are, it shows how they differ.
 * @param {string} what
 * @param {() => Promise<[unknown, unknown]>} probe
 * @returns {Promise<void>}
 */
export async function untilEqual(what, probe) {
  await until(what, async () => isDeepStrictEqual(...(await probe()))).catch(async () => assert.deepEqual(...(await probe())));
}

/**
 * @param {ChildProcess} child
 * @param {NodeJS.Signals} signal
 * @returns {Promise<void>}
 */
export async function end(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

/** @returns {Promise<number>} */
export async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (probe.address());
  await once(probe.close(), "close");
  return port;
}

/** `porthole serve` on a free port, and the commands that are run against it. */
export class Porthole {
  binary = BINARY;
  url = "";
  token = "";
  /** @type {ChildProcess | undefined} */
  process;
  /** @type {ChildProcess[]} */
  #jobs = [];
  /** @type {Nats | undefined} */
  #nats;

  /**
   * @param {string[]} [flags]
   * @param {string} [workspace] A folder that `stop` removes.
   */
  constructor(flags = [], workspace = mkdtempSync(join(tmpdir(), "porthole-"))) {
    this.flags = flags;
    this.workspace = workspace;
    const others = Object.entries(process.env).filter(([name]) => !name.startsWith("PORTHOLE_") && name !== "CI");
    this.env = { ...Object.fromEntries(others), PORTHOLE_WORKSPACE: workspace, XDG_CONFIG_HOME: join(workspace, "config") };
  }

  /**
   * Starts the server; after `kill`, on the port that it had.
   * @returns {Promise<this>}
   */
  async start() {
    // So that the tests of a single server can run on the cluster's store too.
    if (process.env.PORTHOLE_TEST_NATS && !["--nats", "--no-history"].some((it) => this.flags.includes(it))) {
      this.#nats = await new Nats().start();
      this.flags = ["--nats", this.#nats.url, ...this.flags];
    }
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const server = spawn(this.binary, ["serve", "--listen", listen, ...this.flags], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.process = server;
    await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
    if (server.exitCode !== null) throw new Error("the server did not start");
    const address = JSON.parse(readFileSync(join(this.workspace, "state/porthole.json"), "utf8"));
    ({ url: this.url, token: this.token } = address);
    return this;
  }

  /** @returns {Promise<void>} */
  async kill() {
    if (this.process) await end(this.process, "SIGKILL");
  }

  /** @returns {Promise<void>} */
  async stop() {
    for (const job of this.#jobs) job.stdin?.destroy();
    await Promise.all(this.#jobs.map((job) => end(job, "SIGTERM")));
    await this.kill();
    await this.#nats?.stop();
    // Moved first, since an agent's follower may still be spooling into it.
    const ended = `${this.workspace}-ended`;
    if (existsSync(this.workspace)) renameSync(this.workspace, ended);
    rmSync(ended, { recursive: true, force: true });
  }

  /**
   * @param {string} [query] Such as `?session=s`.
   * @param {string} [token]
   * @returns {string}
   */
  link(query = "", token = this.token) {
    return `${this.url}/${query}#token=${token}`;
  }

  /**
   * Runs a command to its end, and gives what it printed.
   * @param {...string} args
   * @returns {string}
   */
  exec(...args) {
    return execFileSync(this.binary, args, { env: this.env, encoding: "utf8" }).trim();
  }

  /**
   * Starts `porthole run` with these arguments. Its output is discarded; its input is a pipe.
   * @param {...string} args
   * @returns {ChildProcess}
   */
  run(...args) {
    const job = spawn(this.binary, ["run", ...args], { env: this.env, stdio: ["pipe", "ignore", "ignore"] });
    this.#jobs.push(job);
    return job;
  }

  /**
   * A request that must succeed.
   * @param {string} method
   * @param {string} path Below `/api/`.
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async api(method, path, body) {
    const headers = { authorization: `Bearer ${this.token}`, connection: "close" };
    const response = await fetch(`${this.url}/api/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  /**
   * @param {string} name A sample of `/metrics`, without `porthole_`.
   * @returns {Promise<number>}
   */
  async metric(name) {
    const response = await fetch(`${this.url}/metrics`, { headers: { authorization: `Bearer ${this.token}` } });
    return parseInt((await response.text()).split(`\nporthole_${name} `)[1]);
  }

  /**
   * Waits for the activity with this label.
   * @param {string} label
   * @param {(row: Row) => boolean} [wanted]
   * @returns {Promise<Row>}
   */
  row(label, wanted = () => true) {
    return until(`the row of ${label}`, async () => {
      /** @type {Row[]} */
      const rows = await this.api("GET", "activities");
      return rows.find((row) => row.label === label && wanted(row));
    });
  }
}
