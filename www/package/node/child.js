// Watches a child process without taking anything from whoever else reads it.
import { errorMonitor } from "node:events";

/** @import { ActivityHandle, Channel } from "../types/node.js" */

/** A pipe that nobody reads yet is buffered this far, so that it shows without being consumed. */
const UNREAD_BYTES = 16 << 20;

/**
 * @param {import("node:child_process").ChildProcess} child
 * @param {ActivityHandle} activity
 * @returns {ActivityHandle}
 */
export function mirrorChild(child, activity) {
  if (child.stdout) tap(child.stdout, "stdout", activity);
  if (child.stderr) tap(child.stderr, "stderr", activity);
  // A listener for "error" itself would stop an unhandled one from being thrown.
  /** @type {import("node:events").EventEmitter} */ (child).on(errorMonitor, (error) => {
    if (child.pid === undefined) activity.end("failed", `cannot start: ${error.message}`);
  });
  const settle = () => {
    if (child.signalCode) activity.end("killed", `signal: ${child.signalCode}`);
    else activity.end(child.exitCode === 0 ? "completed" : "failed", `exit code: ${child.exitCode}`);
  };
  const exited = child.exitCode !== null || child.signalCode !== null;
  if (exited && child.stdio.slice(1).every((pipe) => !pipe || pipe.closed)) settle();
  else child.once("close", settle);
  return activity;
}

/**
 * Sees each read as it enters the stream's buffer. A "data" listener would set the stream flowing,
 * and so take output from a reader who comes later.
 * @param {import("node:stream").Readable} stream
 * @param {Channel} channel
 * @param {ActivityHandle} activity
 */
function tap(stream, channel, activity) {
  if (stream.readableDidRead || stream.readableLength > 0) activity.lost();
  const push = stream.push;
  stream.push = (chunk, encoding) => {
    if (chunk) activity.write(chunk, channel);
    const wantsMore = push.call(stream, chunk, encoding);
    return wantsMore || (chunk !== null && stream.readableFlowing === null && stream.readableLength < UNREAD_BYTES);
  };
}
