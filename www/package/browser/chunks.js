// An activity's output as JavaScript values. The ring in the wasm module decides how much is kept.

/** @import { Chunk } from "../types/connect.js" */

/**
 * The chunks that the ring still holds, after a mark for all that came before them.
 * @param {readonly Chunk[]} chunks
 * @param {number} earliest
 * @returns {Chunk[]}
 */
export function from(chunks, earliest) {
  const held = chunks.filter((chunk) => chunk.at >= earliest);
  return earliest > 0 ? [{ at: 0, end: earliest, lost: earliest }, ...held] : held;
}

/** @param {readonly Chunk[]} chunks */
export function textOf(chunks) {
  const notice = (/** @type {Chunk} */ { at, lost }) =>
    `${at > 0 ? "\n" : ""}[porthole: ${lost ? `${lost} byte${lost > 1 ? "s" : ""}` : "output"} lost]\n`;
  return chunks.map((chunk) => chunk.text ?? notice(chunk)).join("");
}
