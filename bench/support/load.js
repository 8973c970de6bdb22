// What the server's benchmarks share.
import { setTimeout as pause } from "node:timers/promises";
import { Porthole } from "../../tests/support/porthole.js";

/**
 * @template T
 * @param {string[]} flags
 * @param {(porthole: Porthole) => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withServer(flags, work) {
  const porthole = new Porthole(flags);
  try {
    return await work(await porthole.start());
  } finally {
    await porthole.stop();
  }
}

/**
 * Calls `act` on a fixed schedule, which a late call does not shift.
 * @param {number} times
 * @param {number} periodMs
 * @param {() => unknown} act
 * @returns {Promise<void>}
 */
export async function paced(times, periodMs, act) {
  const start = performance.now();
  for (let n = 0; n < times; n++) {
    await pause(Math.max(0, start + n * periodMs - performance.now()));
    await act();
  }
}

/**
 * Makes things a hundred at a time, which a listener's backlog has room for.
 * @template T
 * @param {number} count
 * @param {() => Promise<T>} make
 * @returns {Promise<T[]>}
 */
export async function many(count, make) {
  const made = [];
  while (made.length < count) {
    made.push(...(await Promise.all(Array.from({ length: Math.min(100, count - made.length) }, make))));
  }
  return made;
}

/**
 * Whole lines such as a build prints, in colour.
 * @param {number} bytes
 * @returns {Buffer}
 */
export function buildLog(bytes) {
  const line = (/** @type {number} */ n) =>
    `\x1b[1;32m   Compiling\x1b[0m task-runner-${n % 977} v0.${n % 31}.${n % 7} (/home/dev/src/module_${n}) ✓\n`;
  const text = Buffer.from(Array.from({ length: bytes / 50 }, (_, n) => line(n)).join("")).subarray(0, bytes);
  return text.fill("\n", text.lastIndexOf("\n"));
}
