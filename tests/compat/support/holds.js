// What "the same as the release" means: every key and value that it gave is there, and more keys may be.
import assert from "node:assert/strict";
import { until } from "../../support/porthole.js";

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** `today` without the keys that `released` lacks. */
function narrowed(today, released) {
  if (Array.isArray(today) && Array.isArray(released)) return today.map((item, at) => narrowed(item, released[at]));
  if (!isObject(today) || !isObject(released)) return today;
  return Object.fromEntries(Object.keys(released).filter((key) => key in today).map((key) => [key, narrowed(today[key], released[key])]));
}

export function assertHolds(today, released) {
  assert.deepEqual(narrowed(today, released), released);
}

/** Polls until what `probe` gives holds all of `released`. If it never does, this shows how they differ. */
export async function untilHolds(probe, released) {
  const check = async () => assertHolds(await probe(), released);
  await until("the release's answer", () => check().then(() => true, () => false)).catch(check);
}
