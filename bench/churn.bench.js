// 100,000 activities opened, written and settled, with history on and a viewer of the roster.
import { once } from "node:events";
import { connect, openStream } from "../tests/support/wire.js";
import { withServer } from "./support/load.js";
import { quantile, report } from "./support/report.js";
import { memory } from "./support/usage.js";

const THOUSANDS = 100;
const SESSIONS = 10;
const TEXT = "a line of output\n".repeat(10);

await withServer([], async (porthole) => {
  const [producer, viewer] = [connect(porthole, "produce"), connect(porthole, "watch")];
  await Promise.all([once(producer, "open"), once(viewer, "open")]);
  openStream(viewer, "activity/control");
  let ended = 0;
  producer.on("message", (data) => {
    const { type, error } = JSON.parse(`${data}`);
    if (error) throw new Error(error.message);
    if (type === "ended") ended++;
  });
  /** @type {number[][]} */
  const [times, sizes] = [[], []];
  for (let opened = 0; times.length < THOUSANDS; ) {
    const start = performance.now();
    do {
      const streamId = `${++opened}`;
      const activity = { kind: "bash", label: `job ${opened}`, sessionId: `s${opened % SESSIONS}` };
      producer.send(JSON.stringify({ type: "open", streamId, activity }));
      producer.send(JSON.stringify({ type: "output", streamId, chunks: [{ at: 0, text: TEXT }], next: TEXT.length }));
      producer.send(JSON.stringify({ type: "end", streamId, status: "completed" }));
    } while (opened % 1000);
    while (ended < opened) await once(producer, "message");
    times.push(performance.now() - start);
    sizes.push(memory(porthole.process) / 1e6);
  }
  if ((await porthole.api("GET", "activities/bash-1")).outputTotal !== TEXT.length) throw new Error("not kept");
  [producer, viewer].forEach((socket) => socket.close());

  const median = (/** @type {number} */ from) => quantile(times.slice(from, from + 10), 0.5);
  report("At the start", [
    { what: "The last thousand, and the first", ours: times[THOUSANDS - 1], peer: times[0], unit: "ms", atMost: 1.5 },
    { what: "Median of the last ten, and the first ten", ours: median(THOUSANDS - 10), peer: median(0), unit: "ms", atMost: 1.5 },
    { what: "Memory at 100,000, and at 20,000", ours: sizes[THOUSANDS - 1], peer: sizes[19], unit: "MB", atMost: 1.1 },
  ]);
});
