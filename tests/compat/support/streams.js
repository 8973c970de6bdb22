// A cluster's streams as JSON, and back. NATS's own files would expire, and belong to one version of it.
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { connect } from "node:net";

const NO_SUCH_MESSAGE = 10037;

/** Gives `work` a function that makes one request of NATS and gives its JSON answer. */
async function withNats({ port }, work) {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  let heard = "";
  socket.setEncoding("latin1").on("data", (text) => (heard += text));
  socket.write('CONNECT {"verbose":false}\r\nSUB answer 1\r\n');
  async function request(subject, body = "") {
    heard = "";
    const payload = Buffer.from(Buffer.isBuffer(body) || !body ? body : JSON.stringify(body));
    socket.write(Buffer.concat([Buffer.from(`PUB ${subject} answer ${payload.length}\r\n`), payload, Buffer.from("\r\n")]));
    let match;
    while (!(match = /^MSG answer .*\r\n(.*)\r\n/m.exec(heard))) await once(socket, "data", { signal: AbortSignal.timeout(30_000) });
    const answer = JSON.parse(Buffer.from(match[1], "latin1").toString());
    if (answer.error && answer.error.err_code !== NO_SUCH_MESSAGE) throw new Error(`${subject}: ${answer.error.description}`);
    return answer;
  }
  return work(request).finally(() => socket.destroy());
}

export function dumpStreams(nats) {
  return withNats(nats, async (request) => {
    const streams = [];
    for (const { config, state } of (await request("$JS.API.STREAM.LIST")).streams) {
      const messages = [];
      for (let seq = 1; seq <= state.last_seq; seq++) {
        const { message } = await request(`$JS.API.STREAM.MSG.GET.${config.name}`, { seq });
        if (!message) continue;
        const bytes = Buffer.from(message.data ?? "", "base64");
        const body = isUtf8(bytes) && !bytes.includes(0) ? { text: `${bytes}` } : { base64: message.data };
        messages.push({ seq, subject: message.subject, ...body });
      }
      streams.push({ config, last: state.last_seq, messages });
    }
    return streams;
  });
}

/** Each message gets its old number, so a deleted one leaves the same hole. */
export function restoreStreams(nats, streams) {
  return withNats(nats, async (request) => {
    for (const { config, last, messages } of streams) {
      await request(`$JS.API.STREAM.CREATE.${config.name}`, config);
      const hole = config.subjects[0].replace(">", "hole");
      for (let seq = 1; seq <= last; seq++) {
        const { subject = hole, text = "", base64 } = messages.find((it) => it.seq === seq) ?? {};
        await request(subject, base64 ? Buffer.from(base64, "base64") : Buffer.from(text));
      }
      await request(`$JS.API.STREAM.PURGE.${config.name}`, { filter: hole });
    }
  });
}
