// Frames as the release reads them. This is what its peers understand, so it does not follow today's code.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";

const CHANNELS = [{}, { channel: "stdout" }, { channel: "stderr" }];
const [GAP_BEFORE, SIZED] = [4, 8];
/** Stands for the token in a recorded `auth` message. */
export const TOKEN = "TOKEN";

/** A binary frame, as the JSON message that means the same. */
function decode(frame) {
  assert.ok(frame[0] === 1 && frame[1] <= 1, "the release refuses this header");
  const header = 3 + frame[2];
  const chunks = [];
  for (let place = header + 8; place < frame.length; ) {
    const flags = frame[place + 8];
    const channel = CHANNELS[flags & ~(GAP_BEFORE | SIZED)];
    assert.ok(channel, "the release refuses these flags");
    const size = flags & SIZED ? { cols: frame.readUInt16LE(place + 9), rows: frame.readUInt16LE(place + 11) } : undefined;
    const start = place + (size ? 17 : 13);
    const end = start + frame.readUInt32LE(start - 4);
    chunks.push({ at: Number(frame.readBigUInt64LE(place)), text: frame.toString("utf8", start, end), ...channel, gapBefore: !!(flags & GAP_BEFORE), size });
    place = end;
  }
  const value = { type: "output", chunks, next: Number(frame.readBigUInt64LE(header)) };
  return { type: "item", streamId: frame.toString("utf8", 3, header), value };
}

/** Chunks joined wherever nothing parts them, since where a server cuts its text is its own affair. */
export function joined(chunks) {
  const runs = [];
  for (const { at, text, channel = "", gapBefore = false, size } of chunks) {
    const run = { at, end: at + Buffer.byteLength(text), channel, gapBefore, size: size ? `${size.cols}x${size.rows}` : "", text };
    const last = runs.at(-1);
    const goesOn = last?.end === at && !gapBefore && last.channel === channel && last.size === run.size;
    if (goesOn) Object.assign(last, { end: run.end, text: last.text + text });
    else runs.push(run);
  }
  return runs;
}

/** For `JSON.parse`. A running row's `lastOutputAt` is a file's time, which git does not keep, and a cursor is opaque. */
export function lasting(_, value) {
  if (value?.status === "running") delete value.lastOutputAt;
  if (value?.type === "events" && value.cursor) value.cursor = "a cursor";
  return value;
}

/** What a server's messages tell each stream, however it has cut the output and its acknowledgements. */
export function told(messages) {
  const streams = {};
  for (const data of messages) {
    const message = typeof data === "string" ? JSON.parse(data, lasting) : decode(data);
    if (message.type === "beat") continue;
    const stream = (streams[message.streamId] ??= []);
    if (message.type === "ack" && stream.at(-1)?.type === "ack") stream.pop();
    if (message.value?.type !== "output") {
      stream.push(message);
      continue;
    }
    const earlier = stream.at(-1)?.chunks ? stream.pop().chunks : [];
    stream.push({ isBinary: typeof data !== "string", chunks: [...earlier, ...message.value.chunks], next: message.value.next });
  }
  for (const entry of Object.values(streams).flat()) entry.chunks &&= joined(entry.chunks);
  return streams;
}

/** The recorded sockets, each with the messages that its peer `sent` and those that the server `answered`. */
export function readSockets(folder) {
  const bytes = readFileSync(join(folder, "frames.bin"));
  return JSON.parse(readFileSync(join(folder, "frames.json"), "utf8")).map(({ messages, ...socket }) => {
    const from = (side) => messages.filter((it) => it.from === side).map(({ text, binary }) => text ?? bytes.subarray(...binary));
    return { ...socket, sent: from("peer"), answered: from("server") };
  });
}

/** Sends a recorded socket's messages to a server. `answers` fills with what comes back. */
export async function replay({ url, token }, { route, protocol, hasHeader, sent }) {
  const headers = hasHeader ? { authorization: `Bearer ${token}` } : {};
  const socket = new WebSocket(url + route, protocol ? [protocol] : [], { headers });
  const answers = [];
  socket.on("message", (data, isBinary) => answers.push(isBinary ? data : `${data}`));
  await once(socket, "open");
  for (const data of sent) socket.send(typeof data === "string" ? data.replace(`"token":"${TOKEN}"`, `"token":"${token}"`) : data);
  return { answers, close: () => socket.terminate() };
}
