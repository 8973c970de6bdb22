// The producer for Node: mirrors child processes and posts events, and never disturbs either.
import { readFileSync } from "node:fs";
import { openActivity, UNMIRRORED } from "./node/activity.js";
import { mirrorChild } from "./node/child.js";
import { startCourier } from "./node/courier.js";
import { EventQueue } from "./node/events.js";
import { Uplink } from "./node/uplink.js";
import { findServer } from "./node/workspace.js";
import { initSync, Outbox } from "./wasm/producer.js";

export { mintToken } from "./node/token.js";

/** @import { Producer, ProducerOptions } from "./types/node.js" */

/**
 * @param {ProducerOptions} [options]
 * @returns {Producer}
 */
export function createProducer(options = {}) {
  const report = reporter(options.onError);
  initSync({ module: readFileSync(new URL("./wasm/producer_bg.wasm", import.meta.url)) });
  const environment = Object.entries({ ...process.env, ...options.env });
  const [names, values] = [environment.map(([name]) => name), environment.map(([, value]) => String(value ?? ""))];
  const outbox = new Outbox(names, values, options.redact ?? []);
  const locate = () => findServer(options);
  const uplink = new Uplink(outbox, locate, report, options.spool ? () => startCourier(options) : undefined);
  const events = new EventQueue(locate, report);

  /** @type {Producer["open"]} */
  function open(options) {
    try {
      const { kind = "task", label = kind, session = process.env.PORTHOLE_SESSION, callId, jobId, detail, size } = options ?? {};
      const ids = { callId: named(callId), jobId: named(jobId) };
      const correlation = ids.callId || ids.jobId ? ids : undefined;
      const spec = { kind, label, sessionId: named(session), correlation, detail, size };
      return openActivity(outbox.open(toJson(spec)), uplink);
    } catch (error) {
      report(error);
      return UNMIRRORED;
    }
  }

  return {
    open,
    mirror(child, { kind = "bash", label = child.spawnargs.join(" "), ...rest } = {}) {
      return mirrorChild(child, open({ kind, label, ...rest }));
    },
    event(draft) {
      try {
        const { line, task, room, call, session, ...rest } = draft;
        if (line === undefined || line === null) throw new Error("an event needs a `line`");
        const text = task?.text && outbox.mask(String(task.text));
        const ids = { room: named(room), call: named(call), session: named(session), task: task && { ...task, id: named(task.id), text } };
        const row = { ...rest, ...ids, line: outbox.mask(String(line)) };
        events.add(toJson({ ts: Date.now() / 1000, key: crypto.randomUUID(), ...row }));
      } catch (error) {
        report(error);
      }
    },
    flush: async () => (await Promise.all([uplink.flush(), events.flush()])).every(Boolean),
  };
}

/**
 * A host's id may be a number.
 * @param {unknown} id
 */
const named = (id) => String(id ?? "") || undefined;

/**
 * Half a surrogate pair, as `slice` can leave, is no text: it becomes U+FFFD.
 * @param {object} value
 */
const toJson = (value) => JSON.stringify(value, (_, it) => (typeof it === "string" ? Buffer.from(it).toString() : it));

/**
 * Tells the host of a fault once, however often it recurs, and outside Porthole's own calls.
 * @param {ProducerOptions["onError"]} onError
 * @returns {(error: unknown) => void}
 */
function reporter(onError) {
  let last = "";
  return (cause) => {
    const error = cause instanceof Error ? cause : new Error(String(cause));
    if (onError && error.message !== last) queueMicrotask(() => onError(error));
    last = error.message;
  };
}

/** @type {Producer | undefined} */
let shared;
const usual = () => (shared ??= createProducer());

/** @type {Producer["mirror"]} */
export const mirror = (child, options) => usual().mirror(child, options);
/** @type {Producer["open"]} */
export const open = (options) => usual().open(options);
/** @type {Producer["event"]} */
export const event = (row) => usual().event(row);
/** @type {Producer["flush"]} */
export const flush = () => usual().flush();
