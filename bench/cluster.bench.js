// Output across two servers, beside a plain JetStream publisher and consumer on the same NATS.
import { EventEmitter, once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { servers } from "../tests/support/cluster.js";
import { Nats } from "../tests/support/nats.js";
import { Porthole } from "../tests/support/porthole.js";
import { connect, observe, Writer } from "../tests/support/wire.js";
import { plainPipe } from "./cluster/jetstream.js";
import { buildLog, many } from "./support/load.js";
import { compare, quantile, report } from "./support/report.js";
import { cpuTime } from "./support/usage.js";

/** @typedef {(onData: (bytes: number) => void) => ReturnType<typeof plainPipe>} Pipe */

const FRAME = buildLog(128 << 10);
const LINE = buildLog(200);
const BULK_FRAMES = 1000;
/** Longer than the flush interval, so that every line meets an idle stream. */
const LINE_PERIOD_MS = 20;

const nats = await new Nats().start();
const [single, a, b] = await Promise.all([new Porthole(), ...servers([nats.url, nats.url])].map((it) => it.start()));

/** @type {Pipe} */
const plain = (onData) => plainPipe(nats.port, onData);

/**
 * @param {Porthole} from
 * @param {Porthole} to
 * @param {number} [viewers]
 * @returns {Pipe} It tells of the first viewer's text, so a gap would keep it from ever finishing.
 */
const through = (from, to, viewers = 1) => async (onData) => {
  const writer = await Writer.open(from, "bench");
  let made = 0;
  const sockets = await many(viewers, async () => {
    const [socket, isFirst] = [connect(to, "watch"), made++ === 0];
    await once(socket, "open");
    observe(socket, { activityId: writer.key, from: 0 }, (chunks) => isFirst && chunks.forEach(({ text }) => onData(text.length)));
    await once(socket, "message");
    return socket;
  });
  return {
    write: (text) => writer.write(text),
    close: () => writer.end().then(() => sockets.forEach((socket) => socket.terminate())),
  };
};

/**
 * Sends `payload` so many times, in each of some bursts, and gives each burst's time to arrive.
 * @param {Pipe} pipe
 * @param {Buffer} payload
 * @param {{times?: number, bursts?: number}} plan
 * @returns {Promise<number[]>} In milliseconds.
 */
async function send(pipe, payload, { times = 1, bursts = 1 }) {
  const arrivals = new EventEmitter();
  /** @type {number[]} */
  const durations = [];
  let awaited = 0;
  const { write, close } = await pipe((bytes) => (awaited -= bytes) || arrivals.emit("all", performance.now()));
  while (durations.length < bursts) {
    await pause(LINE_PERIOD_MS);
    awaited = times * payload.length;
    const [arrived, began] = [once(arrivals, "all", { signal: AbortSignal.timeout(60_000) }), performance.now()];
    for (let n = 0; n < times; n++) await write(payload);
    durations.push((await arrived)[0] - began);
  }
  await close();
  return durations;
}

/** @param {Pipe} pipe */
const rate = (pipe) => async () => (BULK_FRAMES * FRAME.length) / 1e3 / (await send(pipe, FRAME, { times: BULK_FRAMES }))[0];

/**
 * What NATS carries, in and out, for each byte of output.
 * @param {number} viewers
 */
async function traffic(viewers) {
  const carried = async () => nats.inspect("varz").then((it) => it.in_bytes + it.out_bytes);
  const [before, bursts] = [await carried(), 100];
  await send(through(a, b, viewers), FRAME.subarray(0, FRAME.indexOf("\n", 16_000)), { bursts });
  return ((await carried()) - before) / bursts / 16_000;
}

try {
  /** @type {number[][]} */
  const samples = [[], [], []];
  for (let round = 0; round < 4; round++) {
    for (const [n, pipe] of [through(a, b), through(single, single), plain].entries()) {
      samples[n].push(...(await send(pipe, LINE, { bursts: 120 })).slice(20));
    }
  }
  const [across, alone, own] = samples.map((each) => quantile(each, 0.5));
  console.log(`Median write to frame: one server ${alone.toFixed(3)} ms, JetStream alone ${own.toFixed(3)} ms\n`);
  const allowance = alone + 1.5 * own;
  report("One server + 1.5x JetStream", [{ what: "Write to frame", ours: across, peer: allowance, unit: "ms", atMost: 1 }]);

  const [rounds, parts] = [3, [a, b]];
  const spent = () => parts.map(({ process }) => cpuTime(process) * 1e9);
  const before = spent();
  const rates = await compare(rounds, rate(through(a, b)), rate(plain));
  const [taking, giving] = spent().map((now, n) => (now - before[n]) / (rounds * BULK_FRAMES * FRAME.length));
  report("JetStream", [{ what: "Lossless throughput", ...rates, unit: "MB/s", atLeast: 0.5 }]);
  console.log(`CPU for a byte: ${taking.toFixed(2)} ns on the producer's server, ${giving.toFixed(2)} ns on the viewer's\n`);

  const what = "Bytes through NATS for a byte of output, with 200 viewers";
  report("With 1 viewer", [{ what, ours: await traffic(200), peer: await traffic(1), unit: "B", atMost: 1.05 }]);
} finally {
  await Promise.all([single, a, b, nats].map((part) => part.stop()));
}
