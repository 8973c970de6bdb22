// Feeds one contender and times it. The Node side calls these through `window.bench`.
import { CONTENDERS } from "./contenders.js";

const WRITE_BYTES = 16 << 10;
const FEED_MS = 12;
/** Written last, so that the clock stops only once the end is on the screen. */
const LAST_LINE = "the-last-line";

/** @type {import("./contenders.js").Contender} */
let contender;

const nextTask = () =>
  new Promise((done) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = done;
    port2.postMessage(null);
  });

/** A task queued from a frame's callback runs once that frame has been laid out and painted. */
const painted = () => new Promise(requestAnimationFrame).then(nextTask);

/**
 * Writes of whole characters, as Porthole's frames are. xterm.js can lose one that is split.
 * @param {string} cycle
 * @param {number} cycles
 */
function writes(cycle, cycles) {
  const bytes = new TextEncoder().encode(cycle.repeat(cycles) + LAST_LINE);
  const pieces = [];
  for (let start = 0, end; start < bytes.length; start = end) {
    for (end = start + WRITE_BYTES; (bytes[end] & 0xc0) === 0x80; ) end--;
    pieces.push(bytes.subarray(start, end));
  }
  return pieces;
}

export const bench = {
  /**
   * @param {string} name
   * @param {number} scrollback
   */
  async open(name, scrollback) {
    contender = await CONTENDERS[name](/** @type {HTMLElement} */ (document.querySelector("main")), scrollback);
    await painted();
  },

  /**
   * @param {string} cycle
   * @param {number} cycles
   */
  async feed(cycle, cycles) {
    const pieces = writes(cycle, cycles);
    await painted();
    const longTasks = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
    /** @type {PerformanceEntry[]} */
    const tasks = [];
    longTasks.observe({ type: "longtask" });

    const start = performance.now();
    let turn = start;
    for (const piece of pieces) {
      contender.write(piece);
      if (performance.now() - turn >= FEED_MS) {
        await nextTask();
        turn = performance.now();
      }
    }
    await contender.parsed();
    do await painted();
    while (!contender.screen().includes(LAST_LINE));
    const ms = performance.now() - start;

    await painted();
    const longest = Math.max(0, ...[...tasks, ...longTasks.takeRecords()].map((task) => task.duration));
    return { ms, longest, screen: contender.screen().replace(LAST_LINE, "") };
  },

  /** Scrolls up by a fast wheel's step on each frame, and returns the time of each frame. */
  async scroll() {
    const log = /** @type {Element} */ (document.querySelector("[role=log]"));
    log.scrollTop = log.scrollHeight / 2;
    const times = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 180; ) {
      log.scrollBy(0, -200);
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times;
  },

  text: () => contender.text?.().replace(LAST_LINE, "") ?? "",
  wasmBytes: () => contender.wasmBytes?.() ?? 0,
};

Object.assign(window, { bench });
