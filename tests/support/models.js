// Scripted models for Codex, Gemini CLI and OpenCode, on loopback. All three are given the same script.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * One answer of the model: a command, an edit of `cart.js` or a plan, perhaps with words before it; or an error.
 * @typedef {{say?: string, run?: string, background?: boolean, edit?: [string, string], plan?: [string, string][], error?: string}} Move
 */
/** @typedef {{isTurn: (body: any, url: string) => boolean, movesMade: (body: any) => number, reply: (move: Move, id: string) => unknown[]}} Dialect */

export const ANSWER = "The total adds now.";
const [INPUT_TOKENS, OUTPUT_TOKENS] = [50, 7];

/** @type {Record<string, Dialect>} */
const DIALECTS = {
  codex: {
    isTurn: (body) => !body.text?.format,
    movesMade: (body) => body.input.filter((/** @type {any} */ item) => item.type?.endsWith("_call")).length,
    reply({ say, run, background, edit, plan }, id) {
      const patch = edit && `*** Begin Patch\n*** Update File: cart.js\n@@\n-${edit[0]}\n+${edit[1]}\n*** End Patch\n`;
      const [tool, input] = run
        ? ["exec_command", { cmd: run, yield_time_ms: background ? 250 : 30_000 }]
        : plan
          ? ["update_plan", { plan: plan.map(([step, status]) => ({ step, status })) }]
          : ["apply_patch", patch];
      const items = [
        say && { type: "message", role: "assistant", id: `message-${id}`, content: [{ type: "output_text", text: say }] },
        input && { type: "custom_tool_call", call_id: `call-${id}`, name: "exec", input: `text(await tools.${tool}(${JSON.stringify(input)}))` },
      ];
      const usage = { input_tokens: INPUT_TOKENS, output_tokens: OUTPUT_TOKENS, total_tokens: INPUT_TOKENS + OUTPUT_TOKENS };
      return [
        { type: "response.created", response: { id } },
        ...items.filter(Boolean).map((item) => ({ type: "response.output_item.done", item })),
        { type: "response.completed", response: { id, usage } },
      ];
    },
  },
  gemini: {
    isTurn: (_, url) => url.includes("streamGenerateContent"),
    movesMade: (body) => body.contents.filter((/** @type {any} */ content) => content.role === "model").length,
    reply({ say, run, background, edit, plan }) {
      const parts = [
        say && { text: say },
        run && { functionCall: { name: "run_shell_command", args: { command: run, is_background: background } } },
        edit && { functionCall: { name: "replace", args: { file_path: "cart.js", instruction: "Add", old_string: edit[0], new_string: edit[1] } } },
        plan && { functionCall: { name: "write_todos", args: { todos: plan.map(([description, status]) => ({ description, status })) } } },
      ];
      const usageMetadata = { promptTokenCount: INPUT_TOKENS, candidatesTokenCount: OUTPUT_TOKENS, totalTokenCount: INPUT_TOKENS + OUTPUT_TOKENS };
      return [{ candidates: [{ content: { role: "model", parts: parts.filter(Boolean) }, finishReason: "STOP" }], usageMetadata }];
    },
  },
  opencode: {
    isTurn: (body) => Boolean(body.tools),
    movesMade: (body) => body.messages.filter((/** @type {any} */ message) => message.role === "assistant").length,
    reply({ say, run, edit, plan }, id) {
      const [name, input] = run
        ? ["bash", { command: run }]
        : plan
          ? ["todowrite", { todos: plan.map(([content, status]) => ({ content, status, priority: "high" })) }]
          : ["edit", edit && { filePath: "cart.js", oldString: edit[0], newString: edit[1] }];
      const call = input && { index: 0, id: `call-${id}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
      const usage = { prompt_tokens: INPUT_TOKENS, completion_tokens: OUTPUT_TOKENS, total_tokens: INPUT_TOKENS + OUTPUT_TOKENS };
      return [
        { choices: [{ index: 0, delta: { role: "assistant", content: say } }] },
        { choices: [{ index: 0, delta: { tool_calls: call && [call] } }] },
        { choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }], usage },
        "[DONE]",
      ];
    },
  },
};

/**
 * Makes these moves in turn, and then answers. `requests` has what it was sent for the turn.
 * @param {string} agent
 * @param {Move[]} moves
 */
export async function startScriptedModel(agent, moves) {
  const dialect = DIALECTS[agent];
  /** @type {{headers: object, body: any}[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return void response.writeHead(404).end();
    const isTurn = dialect.isTurn(body, request.url ?? "");
    const made = isTurn ? dialect.movesMade(body) : moves.length;
    const move = moves[made] ?? { say: isTurn ? ANSWER : "{}" };
    if (isTurn) requests.push({ headers: { agent: request.headers["user-agent"], originator: request.headers.originator }, body });
    const events = dialect.reply(move, `${made}`);
    if (move.error || (agent === "gemini" && !isTurn)) {
      response.writeHead(move.error ? 400 : 200, { "content-type": "application/json" });
      return void response.end(JSON.stringify(move.error ? { error: { code: 400, message: move.error } } : events[0]));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join(""));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  return { url, requests, stop: () => void (server.closeAllConnections(), server.close()) };
}
