// A server's start with a million events in its journal, beside one with ten thousand.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Porthole } from "../tests/support/porthole.js";
import { connect, openStream } from "../tests/support/wire.js";
import { quantile, report } from "./support/report.js";
import { memory } from "./support/usage.js";

const [ROUNDS, EVENTS_A_DAY, EVENTS_A_SESSION, EVENTS_A_TASK] = [7, 1000, 333, 10];

/**
 * Every tenth task is left open.
 * @param {number} count
 * @returns {Porthole}
 */
function withEvents(count) {
  const [porthole, days] = [new Porthole(), count / EVENTS_A_DAY];
  mkdirSync(join(porthole.workspace, "state"), { mode: 0o700 });
  for (let day = 0; day < days; day++) {
    const midnight = (Math.floor(Date.now() / 86_400_000) - days + day) * 86_400;
    const event = (/** @type {unknown} */ _, /** @type {number} */ nth) => {
      const n = day * EVENTS_A_DAY + nth;
      const [task, seq] = [Math.floor(n / EVENTS_A_TASK), (n % EVENTS_A_TASK) + 1];
      const kind = seq === EVENTS_A_TASK && task % 10 ? { kind: "done", done: true } : { kind: seq === 1 ? "processing" : "working" };
      const room = `session-${Math.floor((task * EVENTS_A_TASK) / EVENTS_A_SESSION)}`;
      return `${JSON.stringify({ ts: midnight + nth * 60, line: `Edit src/file-${n}.js`, ...kind, room, task: { id: `task-${task}` }, seq })}\n`;
    };
    const name = `state/agent-activity.archive.${new Date(midnight * 1000).toISOString().slice(0, 10)}.jsonl`;
    writeFileSync(join(porthole.workspace, name), Array.from({ length: EVENTS_A_DAY }, event).join(""));
  }
  return porthole;
}

/**
 * @param {Porthole} porthole
 * @returns {Promise<number[]>}
 */
async function start(porthole) {
  const began = performance.now();
  await (await porthole.start()).api("GET", "sessions");
  const [time, socket] = [performance.now() - began, connect(porthole, "watch")];
  await once(socket, "open");
  let bytes = 0;
  for (const endpoint of ["session/control", "activity/events"]) {
    openStream(socket, endpoint);
    bytes += (await once(socket, "message"))[0].length;
  }
  const resident = memory(porthole.process);
  socket.terminate();
  await porthole.kill();
  return [time, bytes / 1e3, resident / 1e6];
}

const servers = [withEvents(1_000_000), withEvents(10_000)];
try {
  /** @type {number[][][]} */
  const [old, young] = [[], []];
  while (old.length < ROUNDS) {
    old.push(await start(servers[0]));
    young.push(await start(servers[1]));
  }
  const measures = [["Start to the first answer", "ms"], ["The first frames", "kB"], ["Memory", "MB"]];
  report("10,000 events", measures.map(([what, unit], nth) => {
    const [ours, peer] = [old, young].map((rounds) => quantile(rounds.map((round) => round[nth]), 0.5));
    return { what, unit, ours, peer, atMost: 1.5 };
  }));
} finally {
  for (const server of servers) await server.stop();
}
