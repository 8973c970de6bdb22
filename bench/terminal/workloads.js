// The benchmark's inputs, each a cycle of recordings.
import { readFileSync } from "node:fs";
import { ROOT } from "../../tests/support/harness.js";

/** @param {string[]} names */
function workload(names) {
  const read = (/** @type {string} */ ending) =>
    names.map((name) => readFileSync(`${ROOT}/tests/fixtures/corpus/${name}.${ending}`, "utf8")).join("");
  // Not every peer takes a bare line feed for a new line.
  const cycle = read("ansi").replace(/(?<!\r)\n/g, "\r\n");
  return { cycle, bytes: Buffer.byteLength(cycle), text: read("txt") };
}

export const WORKLOADS = {
  plain: workload(["pipe-cargo-test", "pipe-make"]),
  colour: workload(["cargo-errors", "git-log-graph", "pytest", "colours-256-true"]),
  progress: workload(["cargo-build", "tqdm-nested", "rich-progress", "listr2", "curl-progress"]),
};

/**
 * Viewers differ in where they break rows and how they pad them.
 * @param {string} text
 */
export const ink = (text) => text.replace(/\s/g, "");
