// Feeds one contender and times it. The Node side calls these through `window.bench`.
import { CONTENDERS, nextTask } from "./contenders.js";

const WRITE_BYTES = 16 << 10;
const FEED_MS = 8;
/** The feeder waits while more than this is unparsed, as a server does. xterm.js refuses a long backlog. */
const WINDOW_BYTES = 1 << 20;
/** Written last, so that the clock stops only once the end is on the screen. */
const LAST_LINE = "the-last-line";

/** @type {import("./contenders.js").Contender} */
let contender;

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

/** Returns a function that gives the longest task since now, in milliseconds; zero if none took 50. */
function watchTasks() {
  /** @type {PerformanceEntry[]} */
  const tasks = [];
  const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
  observer.observe({ type: "longtask" });
  return () => Math.max(0, ...[...tasks, ...observer.takeRecords()].map((task) => task.duration));
}

/** Returns a function that stops, and gives the number of frames since now that showed something new. */
function countRedraws() {
  let [count, last, request] = [0, contender.picture(), 0];
  (function look() {
    const picture = contender.picture();
    [count, last, request] = [count + Number(picture !== last), picture, requestAnimationFrame(look)];
  })();
  return () => (cancelAnimationFrame(request), count);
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
    const [longest, redraws] = [watchTasks(), countRedraws()];
    const start = performance.now();
    let turn = start;
    for (const piece of pieces) {
      contender.write(piece);
      const wait = contender.room(WINDOW_BYTES) ?? (performance.now() - turn >= FEED_MS ? nextTask() : undefined);
      if (wait) {
        await wait;
        turn = performance.now();
      }
    }
    await contender.room(0);
    do await painted();
    while (!contender.screen().includes(LAST_LINE));
    const [ms, drawn] = [performance.now() - start, redraws()];

    await painted();
    return { ms, drawn, longest: longest(), screen: contender.screen().replace(LAST_LINE, "") };
  },

  /**
   * Searches Porthole's block for a regular expression for ten seconds, and gives the longest task.
   * @param {string} pattern
   */
  async search(pattern) {
    const find = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
    find("[role=log]").dispatchEvent(new KeyboardEvent("keydown", { key: "/", bubbles: true }));
    await painted();
    find("[aria-label='Regular expression']").click();
    const [longest, start] = [watchTasks(), performance.now()];
    Object.assign(find(".term-search input"), { value: pattern }).dispatchEvent(new Event("input", { bubbles: true }));
    while (performance.now() - start < 10_000) await painted();
    return { longest: longest(), count: find(".term-count").textContent };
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
