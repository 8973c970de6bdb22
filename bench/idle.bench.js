// What 10,000 idle viewers cost the server. Each has the streams of a page with one panel open.
import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { until } from "../tests/support/porthole.js";
import { connect, openStream, Writer } from "../tests/support/wire.js";
import { many, withServer } from "./support/load.js";
import { report } from "./support/report.js";
import { cpuTime, memory } from "./support/usage.js";

const VIEWERS = 10_000;
const QUIET_MS = 8000;
const ENDPOINTS = ["activity/control", "session/control", "activity/events", "activity/observe"];

await withServer([], async (porthole) => {
  const writer = await Writer.open(porthole, "idle");
  let pings = 0;
  const view = async () => {
    const socket = connect(porthole, "watch").on("error", () => {});
    socket.on("ping", () => pings++);
    const waiting = new Set(ENDPOINTS);
    socket.on("message", (data) => {
      const { error, streamId } = JSON.parse(`${data}`);
      if (error) throw new Error(error.message);
      waiting.delete(streamId);
    });
    await once(socket, "open");
    for (const it of ENDPOINTS) openStream(socket, it, it.endsWith("observe") ? { activityId: writer.key } : {});
    while (waiting.size > 0) await once(socket, "message");
  };
  /** Milliseconds of CPU in each second with no ping. */
  const quietCpu = async () => {
    await pause(1000);
    const before = cpuTime(porthole.process);
    await pause(QUIET_MS);
    if (pings > 1) throw new Error("connecting took so long that the pings have begun");
    return ((cpuTime(porthole.process) - before) * 1e6) / QUIET_MS;
  };

  await view();
  const [withOne, memoryBefore] = [await quietCpu(), memory(porthole.process)];
  await many(VIEWERS, view);
  const withAll = await quietCpu();
  await until("the first ping", () => pings > 1);
  const beforePings = cpuTime(porthole.process);
  await until("a ping for every viewer", () => pings > VIEWERS);
  const eachPing = ((cpuTime(porthole.process) - beforePings) * 1e6) / VIEWERS;
  const each = (memory(porthole.process) - memoryBefore) / VIEWERS / 1000;
  if ((await porthole.metric("viewers")) !== VIEWERS + 1) throw new Error("a viewer has left");
  await writer.end();

  report("One viewer", [{ what: "CPU between pings", ours: withAll, peer: withOne, unit: "ms/s" }]);
  console.log(`CPU for a ping: ${eachPing.toFixed(0)} µs`);
  console.log(`Memory for a viewer: ${each.toFixed(1)} kB (at most 32 kB: ${each <= 32 ? "met" : "MISSED"})`);
});
