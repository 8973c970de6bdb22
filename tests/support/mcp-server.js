// A stdio MCP server. `echo` tells how it was started; `approve` allows a call once the file
// `approved` exists, and so stands in for a person at a permission prompt.
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { until } from "./porthole.js";

/** @type {Record<string, (input: any) => Promise<object>>} */
const TOOLS = {
  echo: async (input) => ({ input, arguments: process.argv.slice(2), oddName: process.env["odd.name"] }),
  approve: async ({ input }) => {
    await until("an approval", () => existsSync("approved"));
    return { behavior: "allow", updatedInput: input };
  },
};

/** @type {Record<string, (params: any) => object | Promise<object>>} */
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "desk", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": async (call) => ({ content: [{ type: "text", text: JSON.stringify(await TOOLS[call.name](call.arguments)) }] }),
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const reply = method in METHODS ? { result: await METHODS[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
