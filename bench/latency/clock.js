/**
 * The wall clock, to a fraction of a millisecond, so that a process and a page can compare times.
 * It uses nothing outside itself, because its source is also handed to the page.
 * @returns {() => number}
 */
export function preciseClock() {
  let offset = -Infinity;
  // The wall clock is cut to whole milliseconds, so the largest difference is the true one.
  for (const end = performance.now() + 50; performance.now() < end; ) {
    offset = Math.max(offset, Date.now() - performance.now());
  }
  return () => performance.now() + offset;
}
