// The latency of a healthy viewer beside 100 that have stopped reading, and alone.
import { once } from "node:events";
import { until } from "../tests/support/porthole.js";
import { connect, observe, Writer } from "../tests/support/wire.js";
import { buildLog, many, paced, withServer } from "./support/load.js";
import { quantile, report } from "./support/report.js";

const STALLED = 100;
const ROUNDS = 3;
const MESSAGE = buildLog(2000);
const MESSAGES = 200;
/** Slower than the flush interval, which would otherwise be all that is measured. */
const PERIOD_MS = 20;
/** Enough to fill every buffer on the way to a viewer that does not read. */
const BURST = buildLog(1e6);
const BURSTS = 8;

/**
 * @param {number} stalled
 * @returns {Promise<number[]>} Milliseconds from each write to its arrival.
 */
function latencies(stalled) {
  return withServer([], async (porthole) => {
    const writer = await Writer.open(porthole, "stalled");
    const view = async (/** @type {boolean} */ binary, /** @type {Parameters<observe>[2]} */ onOutput) => {
      const socket = connect(porthole, "watch", binary).on("error", () => {});
      await once(socket, "open");
      observe(socket, { activityId: writer.key }, onOutput);
      await once(socket, "message");
      return socket;
    };
    // Half stall on the window of acknowledgements, and half on a full socket.
    let count = 0;
    const others = await many(stalled, () => view(count++ % 2 === 0, () => {}));
    others.forEach((socket) => socket.pause());
    /** @type {{end: number, time: number}[]} */
    const sent = [];
    /** @type {number[]} */
    const taken = [];
    let reached = 0;
    await view(true, (_, next) => {
      reached = next;
      while (sent[taken.length]?.end <= next) taken.push(performance.now() - sent[taken.length].time);
    });
    for (let n = 0; n < BURSTS; n++) await writer.write(BURST);
    await until("the burst", () => reached === writer.total);
    await paced(MESSAGES, PERIOD_MS, () => {
      sent.push({ end: writer.total + MESSAGE.length, time: performance.now() });
      return writer.write(MESSAGE);
    });
    await until("every message", () => taken.length === MESSAGES);
    if ((await porthole.metric("viewers")) !== stalled + 1) throw new Error("a stalled viewer has left");
    others.forEach((socket) => socket.terminate());
    await writer.end();
    return taken;
  });
}

/** @type {number[][]} */
const [beside, alone] = [[], []];
for (let round = 0; round < ROUNDS; round++) {
  beside.push(...(await latencies(STALLED)));
  alone.push(...(await latencies(0)));
}
const results = [0.5, 0.95].map((share) => {
  const [ours, peer] = [beside, alone].map((samples) => quantile(samples, share));
  return { what: `Latency beside ${STALLED} stalled, p${share * 100}`, ours, peer, unit: "ms", atMost: 1.5 };
});
report("Alone", results);
