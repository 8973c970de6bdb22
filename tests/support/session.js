// Agents' sessions: signals for `porthole signal`, and a recording of Claude Code.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, until } from "./porthole.js";

/** @typedef {import("./porthole.js").Porthole} Porthole */

const FIXTURES = join(import.meta.dirname, "../fixtures/agents");
const linesOf = (/** @type {string} */ name) => readFileSync(join(FIXTURES, name), "utf8").trimEnd().split("\n");

/** @type {(porthole: Porthole, session: string, env?: object) => (...signals: (object | object[])[]) => void} */
export const signaller = (porthole, session, env) => (...signals) => {
  const input = signals.flat().map((signal) => `${JSON.stringify({ session, ...signal })}\n`).join("");
  execFileSync(BINARY, ["signal"], { env: { ...porthole.env, ...env }, input });
};

/** @type {(porthole: Porthole, session: string, flags?: string[]) => (event: string, fields?: object) => void} */
export const hooker = (porthole, session, flags = ["--agent", "claude"]) => (event, fields) => {
  const input = JSON.stringify({ cwd: "/src/shop", ...fields, hook_event_name: event, session_id: session });
  execFileSync(BINARY, ["hook", ...flags], { env: porthole.env, input });
};

/**
 * What `porthole show` prints, once `wanted` holds of it.
 * @param {Porthole} porthole
 * @param {string} session
 * @param {(turns: any[]) => unknown} wanted
 * @returns {Promise<any[]>}
 */
export function shown(porthole, session, wanted = (turns) => turns.every((turn) => turn.finishedAt)) {
  return until(`the turns of ${session}`, () => {
    const turns = JSON.parse(execFileSync(BINARY, ["show", session, "--json"], { env: porthole.env, encoding: "utf8", maxBuffer: 1 << 28 }));
    return wanted(turns) && turns;
  });
}

/**
 * Plays the recorded session of three prompts, as the session `shop`.
 * @param {Porthole} porthole
 * @param {"growing" | "whole" | "missing" | "garbled"} transcript
 * @param {string[]} [flags]
 * @returns {void}
 */
export function replay(porthole, transcript, flags) {
  const [hook, lines] = [hooker(porthole, "shop", flags), linesOf("shop-transcript.jsonl")];
  const [path, subagents] = [join(porthole.workspace, "host/shop.jsonl"), join(porthole.workspace, "host/shop/subagents")];
  mkdirSync(subagents, { recursive: true });
  let written = 0;
  const writeUpTo = (/** @type {number} */ end) => {
    const text = lines.slice(written, end).map((line) => `${transcript === "garbled" ? line.replaceAll('"message"', '"body"').slice(0, 900) : line}\n`);
    if (transcript !== "missing") writeFileSync(path, text.join(""), { flag: "a" });
    written = Math.max(written, end);
  };
  if (transcript === "whole") writeUpTo(lines.length);
  for (const payload of linesOf("shop-hooks.jsonl").map((line) => JSON.parse(line))) {
    const { hook_event_name: event, agent_id: subagent, tool_use_id: call, prompt_id: prompt } = payload;
    if (event === "SubagentStart" && ["growing", "whole"].includes(transcript)) {
      writeFileSync(join(subagents, `agent-${subagent}.jsonl`), `${linesOf("shop-subagent-transcript.jsonl").join("\n")}\n`);
    }
    // The host writes its transcript a little behind its hooks.
    if (event === "PreToolUse") writeUpTo(Math.max(0, lines.findIndex((line) => line.includes(call))));
    hook(event, { ...payload, transcript_path: path });
    if (event === "Stop") {
      const last = lines.findLastIndex((line) => line.includes(`"promptId":"${prompt}"`) || line.includes(`"promptId": "${prompt}"`));
      writeUpTo(last + 1 + lines.slice(last).findIndex((line) => JSON.parse(line).type === "system"));
    }
  }
}

/**
 * A session of finished turns, each with commands, edits and reads.
 * @param {number} turns
 * @param {number} steps In each turn.
 * @returns {object[]}
 */
export function longSession(turns, steps) {
  const step = (/** @type {number} */ turn, /** @type {number} */ n) => {
    const [id, kind] = [`s${turn}-${n}`, ["command", "edit", "read"][n % 3]];
    const about = kind === "command" ? { command: `make part-${n}` } : { path: `src/part-${n % 12}.js` };
    const diff = kind === "edit" ? `@@ -1 +1 @@\n-old ${n}\n+new ${n}\n` : undefined;
    return [{ type: "step", id, class: kind, title: `Step ${turn}.${n}`, ...about }, { type: "stepEnd", id, status: "completed", diff }];
  };
  return Array.from({ length: turns }, (_, turn) => [
    { type: "prompt", text: `Prompt ${turn}` },
    ...Array.from({ length: steps }, (_, n) => step(turn, n)).flat(),
    { type: "answer", text: `Answer ${turn} of ${turns}.` },
  ]).flat();
}
