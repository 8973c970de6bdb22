// 1,000 viewers of one activity at 100 kB/s, beside nats-server fanning out the same messages.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { createInterface } from "node:readline";
import { end, until } from "../tests/support/porthole.js";
import { connect, observe, Writer } from "../tests/support/wire.js";
import { buildLog, many, paced, withServer } from "./support/load.js";
import { compare, report } from "./support/report.js";
import { cpuTime } from "./support/usage.js";

const VIEWERS = 1000;
const ROUNDS = 3;
/** Slower than Porthole's flush interval, so that it gains nothing by joining messages. */
const PERIOD_MS = 20;
const MESSAGE = buildLog(2000);
const MESSAGES = 300;

/**
 * @param {import("./support/usage.js").Process} server
 * @param {() => unknown} publish
 * @param {{bytes: number}[]} viewers
 * @param {number} bytesEach What a viewer gets of one message.
 * @returns {Promise<number>} Nanoseconds of the server's CPU for each byte delivered.
 */
async function measure(server, publish, viewers, bytesEach) {
  const before = cpuTime(server);
  await paced(MESSAGES, PERIOD_MS, publish);
  await until("every byte at every viewer", () => viewers.every(({ bytes }) => bytes === MESSAGES * bytesEach));
  return ((cpuTime(server) - before) * 1e9) / (VIEWERS * MESSAGES * MESSAGE.length);
}

/** @returns {Promise<number>} */
function ours() {
  return withServer([], async (porthole) => {
    const writer = await Writer.open(porthole, "fan-out");
    const viewers = await many(VIEWERS, async () => {
      const viewer = { bytes: 0, socket: connect(porthole, "watch").on("error", () => {}) };
      await once(viewer.socket, "open");
      observe(viewer.socket, { activityId: writer.key }, (chunks) => {
        for (const { at, text } of chunks) {
          if (at !== viewer.bytes) throw new Error(`a gap at ${viewer.bytes}`);
          viewer.bytes += text.length;
        }
      });
      await once(viewer.socket, "message");
      return viewer;
    });
    const cost = await measure(porthole.process, () => writer.write(MESSAGE), viewers, MESSAGE.length);
    await writer.end();
    return cost;
  });
}

/** @returns {Promise<number>} */
async function peer() {
  const server = spawn("nats-server", ["--addr", "127.0.0.1", "--port", "-1"], { stdio: ["ignore", "ignore", "pipe"] });
  try {
    let port = 0;
    createInterface(server.stderr).on("line", (line) => (port ||= Number(line.match(/connections on .*:(\d+)/)?.[1])));
    await until("nats-server", () => port);
    const join = async (/** @type {string} */ commands) => {
      const client = { bytes: 0, socket: connectTcp({ host: "127.0.0.1", port, noDelay: true }).on("error", () => {}) };
      await once(client.socket, "data");
      client.socket.write(`CONNECT {"verbose":false}\r\n${commands}PING\r\n`);
      await once(client.socket, "data");
      client.socket.on("data", (data) => {
        const isPing = data.includes("PING\r\n");
        if (isPing) client.socket.write("PONG\r\n");
        client.bytes += data.length - (isPing ? 6 : 0);
      });
      return client;
    };
    const [viewers, { socket }] = [await many(VIEWERS, () => join("SUB s 1\r\n")), await join("")];
    const framed = (/** @type {string} */ head) => Buffer.from(`${head} ${MESSAGE.length}\r\n${MESSAGE}\r\n`);
    return await measure(server, () => socket.write(framed("PUB s")), viewers, framed("MSG s 1").length);
  } finally {
    await end(server, "SIGKILL");
  }
}

const what = "Server CPU for each byte delivered, with no gap";
report("nats-server", [{ what, ...(await compare(ROUNDS, ours, peer)), unit: "ns", atMost: 1 }]);
