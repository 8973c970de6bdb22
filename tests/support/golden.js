// Compares what a screen reader would meet with a file in tests/goldens/.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { untilEqual } from "./porthole.js";

/** Elapsed times, in either language, and keys: all that differs from run to run. */
const DURATION = /\b\d+(\.\d)?(ms|s|m \d\ds|m)\b|\d+(\.\d)?(毫秒|秒|分\d\d秒|分钟)/g;
const KEY = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
/** A silence is named only once it has lasted, which on a slow machine it may have. */
const SILENCE = / (silent|no output for) <time>(, and idle)?| 已静默 <time>| <time>无输出(，且空闲)?/g;

/**
 * Waits until the ARIA tree under `locator` is the golden one. `UPDATE_GOLDENS=1` writes it instead.
 * @param {import("playwright-core").Locator} locator
 * @param {string} name
 * @returns {Promise<void>}
 */
export async function matchesGolden(locator, name) {
  const file = join(import.meta.dirname, "../goldens", `${name}.yml`);
  const snapshot = async () =>
    `${await locator.ariaSnapshot()}\n`.replace(KEY, "<key>").replace(DURATION, "<time>").replace(SILENCE, "");
  if (process.env.UPDATE_GOLDENS) writeFileSync(file, await snapshot());
  const golden = readFileSync(file, "utf8");
  await untilEqual(name, async () => [await snapshot(), golden]);
}
