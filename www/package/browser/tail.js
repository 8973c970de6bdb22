// The end of one activity's output, with what is missing from it marked.

/** @import { Chunk } from "../types/connect.js" */

const KEPT_BYTES = 1 << 20;
/** What a chunk counts as beside its text, so that output in slivers is bounded too. */
const CHUNK_BYTES = 64;

const cost = (/** @type {Chunk} */ { at, end, text }) => CHUNK_BYTES + (text === undefined ? 0 : end - at);

export class Tail {
  /** @type {Chunk[]} */
  #chunks = [];
  #cost = 0;

  /** @param {Chunk[]} chunks */
  add(chunks) {
    for (const chunk of chunks) {
      this.#chunks.push(chunk);
      this.#cost += cost(chunk);
    }
    let dropped = 0;
    while (this.#cost > KEPT_BYTES && dropped < this.#chunks.length - 1) this.#cost -= cost(this.#chunks[dropped++]);
    this.#chunks.splice(0, dropped);
  }

  /** @returns {Chunk[]} */
  chunks() {
    const start = this.#chunks[0]?.at;
    return start ? [{ at: 0, end: start, lost: start }, ...this.#chunks] : [...this.#chunks];
  }
}

/** @param {readonly Chunk[]} chunks */
export function textOf(chunks) {
  const notice = (/** @type {Chunk} */ { at, lost }) =>
    `${at > 0 ? "\n" : ""}[porthole: ${lost ? `${lost} byte${lost > 1 ? "s" : ""}` : "output"} lost]\n`;
  return chunks.map((chunk) => chunk.text ?? notice(chunk)).join("");
}
