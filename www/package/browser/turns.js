// A session's turns as one value, from the list of them and a reader for each.

/** @import { Turns } from "../types/connect.js" */
/** @import { Turn } from "../types/data.js" */
/** @import { Feed, Head, TurnStream } from "../wasm/connect.js" */

/** How many turns are on their way at once, the newest first. */
const AT_ONCE = 16;

/** @type {(session: string, feed: Feed, publish: (read: () => Turns) => void) => () => void} */
export function followTurns(session, feed, publish) {
  /** @type {Map<string, {version: string, stream: TurnStream, turn?: Turn, error?: string}>} */
  const known = new Map();
  /** @type {Head[] | undefined} */
  let heads;
  let ready = false;

  /** @param {string} id */
  function read(id) {
    const entry = known.get(id);
    const found = entry?.stream.turn();
    if (entry && found) Object.assign(entry, typeof found === "string" ? { error: found } : { turn: found });
  }

  function update() {
    const isHere = (/** @type {Head} */ { id }) => Boolean(known.get(id)?.turn ?? known.get(id)?.error);
    let room = AT_ONCE;
    for (const head of heads?.toReversed() ?? []) {
      const [version, old] = [head.key ?? JSON.stringify(head), known.get(head.id)];
      if (!isHere(head) && room-- <= 0) break;
      if (old?.version === version) continue;
      old?.stream.free();
      known.set(head.id, { version, turn: old?.turn, stream: list.read(head, () => (read(head.id), update())) });
    }
    ready ||= heads?.every(isHere) ?? false;
    const entries = (heads ?? []).flatMap(({ id }) => known.get(id) ?? []);
    const value = { ready, turns: entries.flatMap(({ turn }) => turn ?? []), error: list.error() ?? entries.find(({ error }) => error)?.error };
    publish(() => value);
  }

  const list = feed.turns(session, () => {
    heads = list.heads();
    for (const [id, { stream }] of known) {
      if (!heads?.some((head) => head.id === id) && known.delete(id)) stream.free();
    }
    update();
  });
  // A command in the background may end after its turn, and only its row tells.
  const roster = feed.onRoster(() => {
    const waiting = [...known].filter(([, { turn }]) => turn?.steps.some((step) => step.background && step.status === "running"));
    for (const [id] of waiting) read(id);
    if (waiting.length > 0) update();
  });
  return () => (roster.free(), list.free(), known.forEach(({ stream }) => stream.free()));
}
