// The handle that a host writes to: bytes go in, and text goes to the ring.
import { StringDecoder } from "node:string_decoder";

/** @import { ActivityHandle } from "../types/node.js" */

/** In the order that the wasm module knows them by. */
const CHANNELS = [undefined, "stdout", "stderr"];
/** A stream that has been silent for this long has paused. */
const PAUSE_MS = 30;
/** Bulk output crosses into wasm in steps, because its memory never shrinks. */
const STEP_BYTES = 64 * 1024;

/**
 * Stands in for an activity that could not be opened.
 * @type {ActivityHandle}
 */
export const UNMIRRORED = { key: undefined, write() {}, lost() {}, setDetail() {}, end() {} };

/**
 * @param {import("../wasm/producer.js").Writer} writer
 * @param {import("./uplink.js").Uplink} uplink
 * @returns {ActivityHandle}
 */
export function openActivity(writer, uplink) {
  const decoders = CHANNELS.map(() => new StringDecoder());
  let ended = false;
  /** @param {() => void} write */
  const change = (write) => {
    if (ended) return;
    write();
    uplink.wake();
  };
  const pause = setTimeout(() => change(() => writer.pause()), PAUSE_MS).unref();
  uplink.wake();

  return {
    key: writer.key(),
    write: (output, channel) =>
      change(() => {
        const at = Math.max(CHANNELS.indexOf(channel), 0);
        const bytes = output instanceof Uint8Array ? output : Buffer.from(String(output ?? ""));
        for (let from = 0; from < bytes.length; from += STEP_BYTES) {
          writer.write(at, decoders[at].write(bytes.subarray(from, from + STEP_BYTES)));
        }
        pause.refresh();
      }),
    lost: () => change(() => writer.lost()),
    setDetail: (detail) => change(() => writer.setDetail(String(detail ?? ""))),
    end: (status = "completed", detail) =>
      change(() => {
        ended = true;
        clearTimeout(pause);
        decoders.forEach((decoder, at) => writer.write(at, decoder.end()));
        writer.end(String(status ?? "completed"), detail?.toString());
        // Keeps a process that is about to exit alive for the delivery.
        uplink.flush();
      }),
  };
}
