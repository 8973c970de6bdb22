// A value that is kept up to date while someone listens, in the shape of React's external stores.

/**
 * @template T
 * @param {T} initial
 * @param {(publish: (read: () => T) => void) => () => void} start Runs for the first listener, and
 *   what it returns after the last has left. A published value is read only when it is asked for.
 * @returns {import("../types/connect.js").Store<T>}
 */
export function createStore(initial, start) {
  /** @type {Set<{listener: () => void}>} */
  const subscriptions = new Set();
  let snapshot = initial;
  /** @type {(() => T) | undefined} */
  let fresh;
  /** @type {(() => void) | undefined} */
  let stop;

  /** @param {() => T} read */
  function publish(read) {
    fresh = read;
    for (const subscription of [...subscriptions]) {
      try {
        if (subscriptions.has(subscription)) subscription.listener();
      } catch (error) {
        reportError(error);
      }
    }
  }

  function stopIfUnheard() {
    if (subscriptions.size > 0) return;
    stop?.();
    [stop, fresh, snapshot] = [undefined, undefined, initial];
  }

  return {
    subscribe(listener) {
      const subscription = { listener };
      subscriptions.add(subscription);
      stop ??= start(publish);
      return () => {
        subscriptions.delete(subscription);
        // React unsubscribes and subscribes again in one go, which must not restart a stream.
        queueMicrotask(stopIfUnheard);
      };
    },
    getSnapshot() {
      if (fresh) [snapshot, fresh] = [fresh(), undefined];
      return snapshot;
    },
    getServerSnapshot: () => initial,
  };
}
