// Random numbers that are the same in every run.

/**
 * @param {number} state
 * @returns {() => number} From 0 to 1.
 */
export function seeded(state) {
  return () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
}
