// What looking costs: vitals for a large tree on a crowded machine, and times beside a build's log.
import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { until } from "../tests/support/porthole.js";
import { withServer } from "./support/load.js";
import { report } from "./support/report.js";
import { cpuTime } from "./support/usage.js";

const [TREE, MACHINE, SECONDS] = [50, 1000, 20];
const SOURCES = 200;
/** One in three has a warning. */
const source = (/** @type {number} */ n) => `#include <stdio.h>\nint part${n}(void) { ${n % 3 ? "" : "int rate;"} return puts("${n}"); }\n`;

/**
 * What the marks take in history's records, whose form docs/history.md has.
 * @param {Buffer} records
 * @returns {number}
 */
function bytesOfTimes(records) {
  let sum = 0;
  for (let start = 0; start < records.length; start += 24 + records.readUInt32LE(start + 4)) {
    if (records.readUInt32LE(start + 4) === 0) continue;
    // Past the header, the type, the codec, the empty stream id and the flag.
    let at = start + 28;
    const number = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        value += (records.readUInt8(at) % 128) * scale;
        if (records[at++] < 128) return value;
      }
    };
    number();
    const from = at;
    for (let left = 2 * number(); left > 0; left--) number();
    sum += at - from;
  }
  return sum;
}

/** Processes that wait until their stdin, which is a pipe of ours, closes. */
const crowd = (/** @type {number} */ count) => `exec 3<&0; for ((i = 1; i < ${count}; i++)); do cat <&3 & done; echo ready; wait`;

await withServer([], async (porthole) => {
  const others = spawn("bash", ["-c", crowd(MACHINE - TREE)], { stdio: ["pipe", "ignore", "inherit"] });
  // Something starts all the time, as on a machine at work, so the list of processes is read at each look.
  const churn = spawn("bash", ["-c", "while read -t 0.3; (($? > 128)); do /bin/true; done"], { stdio: ["pipe", "ignore", "inherit"] });
  const job = porthole.run("--label", "tree", "-c", crowd(TREE));
  await until("the crowd", () => readdirSync("/proc").filter(Number).length > MACHINE);
  await porthole.row("tree", (/** @type {any} */ row) => row.glance?.vitals?.process === "cat");
  await pause(2000);
  const before = cpuTime(job);
  await pause(SECONDS * 1000);
  const share = ((cpuTime(job) - before) / SECONDS) * 100;
  for (const process of [others, churn, job]) process.stdin?.end();
  report("One core", [{ what: `Vitals of ${TREE} processes among ${MACHINE}`, ours: share, peer: 100, unit: "%", atMost: 0.005 }]);

  mkdirSync(join(porthole.workspace, "build"));
  for (let n = 0; n < SOURCES; n++) writeFileSync(join(porthole.workspace, `build/part${n}.c`), source(n));
  const targets = Array.from({ length: SOURCES }, (_, n) => `part${n}.o`);
  // It stays running while its log is read, since history compresses what has settled.
  porthole.run("--label", "build", "-c", `make -j2 -C '${porthole.workspace}/build' 'CFLAGS=-O2 -Wall' ${targets.join(" ")} && echo built && read _`);
  const { key } = await porthole.row("build", (/** @type {any} */ row) => row.glance?.line === "built");
  const folder = join(porthole.workspace, "state/history/output", key);
  const stored = Buffer.concat(readdirSync(folder).filter((name) => name.endsWith(".log")).map((name) => readFileSync(join(folder, name))));
  const sizes = { ours: stored.length, peer: stored.length - bytesOfTimes(stored) };
  report("Without times", [{ what: "A C build's stored log", ...sizes, unit: "B", atMost: 1.02 }]);
});
