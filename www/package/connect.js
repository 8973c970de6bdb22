// Porthole's data with no interface: stores that are live while something is subscribed to them.
import { CONNECTING, inWords, loader, openLink } from "./browser/link.js";
import { createStore } from "./browser/store.js";
import { followTurns } from "./browser/turns.js";
import { from, textOf } from "./browser/chunks.js";

/** @import { Chunk, Events, Output, Roster, Store, Turns } from "./types/connect.js" */
/** @import { Feed } from "./wasm/connect.js" */

const load = loader(() => import("./wasm/connect.js"));

/** A timer is no good for longer: it stands still while the machine sleeps. */
const LONGEST_WAIT_MS = 30_000;

/** @type {typeof import("./types/connect.js").connect} */
export function connect({ url, token }) {
  /** @type {Feed | undefined} */
  let feed;
  /** What starts anew on each feed: the first, and each other viewer's. @type {Set<(feed: Feed) => void>} */
  const followers = new Set();

  const connection = createStore(inWords(CONNECTING), (publish) => {
    const link = openLink({
      url,
      token,
      load,
      open({ Feed }, ...server) {
        feed = new Feed(...server);
        for (const begin of [...followers]) begin(feed);
        return feed;
      },
      report: (standing) => publish(() => inWords(standing)),
    });
    return () => ((feed = undefined), link.close());
  });

  /**
   * A store that holds the connection open.
   * @template T
   * @param {T} initial
   * @param {(feed: Feed, publish: (read: () => T) => void) => () => void} start
   * @param {() => void} [stopped]
   */
  function onFeed(initial, start, stopped) {
    return createStore(initial, (publish) => {
      /** @type {(() => void) | undefined} */
      let stop;
      const begin = (/** @type {Feed} */ feed) => void (stop?.(), (stop = start(feed, publish)));
      const leave = connection.subscribe(() => {});
      followers.add(begin);
      if (feed) begin(feed);
      return () => (followers.delete(begin), stop?.(), leave(), stopped?.());
    });
  }

  /**
   * Gives the same store for a name for as long as it is in use, as React needs.
   * @template T
   * @param {T} initial
   * @param {(name: string, feed: Feed, publish: (read: () => T) => void) => () => void} start
   * @returns {(name: string) => Store<T>}
   */
  function byName(initial, start) {
    /** @type {Map<string, Store<T>>} */
    const stores = new Map();
    return (name) => {
      const forget = () => stores.get(name) === store && stores.delete(name);
      /** @type {Store<T>} */
      const store = stores.get(name) ?? onFeed(initial, (feed, publish) => start(String(name), feed, publish), forget);
      stores.set(name, store);
      return store;
    };
  }

  return {
    connection,
    roster: onFeed(/** @type {Roster} */ ({ ready: false, activities: [], sessions: [] }), followRoster),
    events: byName(/** @type {Events} */ ({ rows: [], tasks: [] }), followEvents),
    turns: byName(/** @type {Turns} */ ({ ready: false, turns: [] }), followTurns),
    observe: byName(/** @type {Output} */ ({ chunks: [], text: "", status: "running", done: false }), followOutput),
  };
}

/** @type {(feed: Feed, publish: (read: () => Roster) => void) => () => void} */
function followRoster(feed, publish) {
  const changed = () => publish(() => feed.roster());
  const subscription = feed.onRoster(changed);
  changed();
  return () => subscription.free();
}

/** @type {(room: string, feed: Feed, publish: (read: () => Events) => void) => () => void} */
function followEvents(room, feed, publish) {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let expiry;
  function changed() {
    clearTimeout(expiry);
    const next = feed.nextExpiry();
    if (next !== undefined) expiry = setTimeout(changed, Math.min(next * 1000 - Date.now(), LONGEST_WAIT_MS));
    publish(() => feed.events(room));
  }
  const subscription = feed.onEvents(changed);
  changed();
  return () => (clearTimeout(expiry), subscription.free());
}

/** @type {(activity: string, feed: Feed, publish: (read: () => Output) => void) => () => void} */
function followOutput(activity, feed, publish) {
  /** @type {Chunk[]} */
  let held = [];
  function read() {
    const chunks = held;
    /** @type {string | undefined} */
    let text;
    return {
      ...stream.state(),
      chunks,
      get text() {
        return (text ??= textOf(chunks));
      },
    };
  }
  /** @type {string | undefined} */
  let detail;
  function changed() {
    held = from([...held, ...stream.take()], stream.earliest());
    ({ detail } = stream.state());
    publish(read);
  }
  const stream = feed.observe(activity, changed);
  const roster = feed.onRoster(() => {
    // An activity that was unknown may have been opened since.
    stream.retry();
    if (stream.state().detail !== detail) changed();
  });
  changed();
  return () => (roster.free(), stream.free());
}
