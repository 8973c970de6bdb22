// How every benchmark sums up and prints what it measured.

/**
 * @typedef {object} Result
 * @property {string} what
 * @property {number} ours
 * @property {number} peer The same measure of the peer, from the same run.
 * @property {string} unit
 * @property {number} [atMost] The target for `ours / peer`.
 * @property {number} [atLeast]
 */

/**
 * @param {number[]} samples
 * @param {number} share From 0 to 1: 0.5 is the median.
 * @returns {number}
 */
export function quantile(samples, share) {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)];
}

/**
 * Medians of rounds that take turns, so that both sides meet the same noise.
 * @param {number} count
 * @param {() => number | Promise<number>} ours
 * @param {() => number | Promise<number>} peer
 * @returns {Promise<{ours: number, peer: number}>}
 */
export async function compare(count, ours, peer) {
  /** @type {number[][]} */
  const rounds = [];
  while (rounds.length < count) rounds.push([await ours(), await peer()]);
  const median = (/** @type {number} */ side) => quantile(rounds.map((round) => round[side]), 0.5);
  return { ours: median(0), peer: median(1) };
}

/**
 * @param {number} value
 * @returns {string}
 */
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/**
 * Prints a Markdown table. A miss is reported, and is no failure: benchmarks are not tests.
 * @param {string} peerName
 * @param {Result[]} results
 * @returns {void}
 */
export function report(peerName, results) {
  const rows = results.map(({ what, ours, peer, unit, atMost, atLeast }) => {
    const ratio = ours / peer;
    const met = ratio <= (atMost ?? Infinity) && ratio >= (atLeast ?? 0);
    const target = atMost ? `at most ${atMost}x` : atLeast ? `at least ${atLeast}x` : "";
    const verdict = target && `${target}: ${met ? "met" : "MISSED"}`;
    return [what, `${figure(ours)} ${unit}`, `${figure(peer)} ${unit}`, `${figure(ratio)}x`, verdict];
  });
  const header = ["", "Porthole", peerName, "Ratio", "Target"];
  const widths = header.map((_, column) => Math.max(...[header, ...rows].map((row) => row[column].length)));
  for (const row of [header, widths.map((width) => "-".repeat(width)), ...rows]) {
    console.log(`| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`);
  }
  console.log();
}
