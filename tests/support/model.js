// A scripted model on loopback: the Messages API, as far as Claude Code needs it.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * @param {import("node:http").ServerResponse} response
 * @param {any[]} blocks
 */
function stream(response, blocks) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  /** @param {string} type @param {object} [fields] */
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const id = `msg_${crypto.randomUUID()}`;
  send("message_start", { message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage } });
  blocks.forEach((block, index) => {
    const isCall = block.type === "tool_use";
    send("content_block_start", { index, content_block: { ...block, ...(isCall ? { input: {} } : { text: "" }) } });
    const delta = isCall
      ? { type: "input_json_delta", partial_json: JSON.stringify(block.input) }
      : { type: "text_delta", text: block.text };
    send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  });
  const calls = blocks.some((block) => block.type === "tool_use");
  send("message_delta", { delta: { stop_reason: calls ? "tool_use" : "end_turn" }, usage });
  send("message_stop");
  response.end();
}

/**
 * A tool call for a script.
 * @param {string} id
 * @param {string} name
 * @param {object} input
 */
export const call = (id, name, input) => ({ type: "tool_use", id, name, input });

/**
 * Starts the model. A conversation that opens with one of the prompts gets that prompt's turns in
 * order, and then the words "All done."; a turn is a list of blocks, a function that gives one,
 * or the message of an API error.
 * @param {Record<string, (any[] | string | (() => Promise<any[]>))[]>} scripts
 */
export async function startModel(scripts) {
  /** What the host has answered to each call. @type {Map<string, {content: any, is_error?: boolean}>} */
  const results = new Map();
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (!/^\/v1\/messages(\?|$)/.test(request.url ?? "")) return void response.writeHead(404).end();
    /** @type {{messages: {role: string, content: any}[], tools?: any[]}} */
    const { messages, tools } = JSON.parse(body);
    for (const block of messages.flatMap((message) => message.content)) {
      if (block.type === "tool_result") results.set(block.tool_use_id, { content: block.content, is_error: block.is_error });
    }
    const opening = JSON.stringify(messages[0].content);
    const prompt = tools?.length ? Object.keys(scripts).find((it) => opening.includes(it)) : undefined;
    const turn = scripts[prompt ?? ""]?.[messages.filter((message) => message.role === "assistant").length];
    if (typeof turn === "string") return void response.writeHead(400).end(JSON.stringify({ type: "error", error: { message: turn } }));
    stream(response, (typeof turn === "function" ? await turn() : turn) ?? [{ type: "text", text: "All done." }]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const stop = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${port}`, results, stop };
}
