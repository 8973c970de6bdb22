// Writes a file to standard output at a steady rate, once standard input has said something.
// Usage: node pace.js FILE BYTES_PER_SECOND
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

const WRITE_BYTES = 64 << 10;
const [bytes, rate] = [readFileSync(process.argv[2]), Number(process.argv[3])];

console.log("ready");
await once(process.stdin, "data");
const start = performance.now();
for (let at = 0; at < bytes.length; at += WRITE_BYTES) {
  const early = start + (1000 * at) / rate - performance.now();
  if (early >= 1) await pause(early);
  if (!process.stdout.write(bytes.subarray(at, at + WRITE_BYTES))) await once(process.stdout, "drain");
}
process.stdin.destroy();
