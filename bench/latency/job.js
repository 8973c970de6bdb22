// The job: once the file that it is given exists, it writes lines that say when they were written.
import { existsSync, writeSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { preciseClock } from "./clock.js";

const [startFile, count] = process.argv.slice(2);
const now = preciseClock();
writeSync(1, "ready\n");
while (!existsSync(startFile)) await pause(20);
for (let line = 0; line < Number(count); line++) {
  // Uneven, so that writes fall on every phase of the browser's frames.
  await pause(30 + Math.random() * 34);
  writeSync(1, `sent=${now().toFixed(2)};\n`);
}
await pause(60_000);
