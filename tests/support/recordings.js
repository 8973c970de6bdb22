// Plays what Codex, Gemini CLI and OpenCode were recorded to send, through what the installer has registered.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BINARY } from "./porthole.js";

/** @typedef {import("./porthole.js").Porthole} Porthole */
/** @typedef {"growing" | "whole" | "missing" | "garbled"} RecordState */

const FIXTURES = join(import.meta.dirname, "../fixtures/agents");
const HOOK_FILES = { codex: ".codex/hooks.json", gemini: ".gemini/extensions/porthole/hooks/hooks.json" };

/** A user with a scratch home, who has installed Porthole for one agent. */
export class User {
  /**
   * @param {Porthole} porthole
   * @param {string} agent
   * @param {string[]} [flags]
   */
  constructor(porthole, agent, flags = []) {
    this.agent = agent;
    this.home = join(porthole.workspace, "home");
    /** @type {Record<string, string>} */
    this.env = { PATH: "/usr/bin:/bin", HOME: this.home, PORTHOLE_WORKSPACE: porthole.workspace };
    mkdirSync(this.home, { recursive: true });
    this.porthole("hooks", "install", "--agent", agent, ...flags);
  }

  /** @type {(...args: string[]) => string} */
  porthole = (...args) => execFileSync(BINARY, args, { env: this.env, encoding: "utf8" });

  /**
   * Runs the hook as the agent would, and gives what it has printed.
   * @param {object | string} payload
   * @returns {string}
   */
  hook(payload) {
    const { hooks } = JSON.parse(readFileSync(join(this.home, HOOK_FILES[/** @type {"codex"} */ (this.agent)]), "utf8"));
    const input = typeof payload === "string" ? payload : JSON.stringify(payload);
    return execFileSync("sh", ["-c", hooks.SessionEnd[0].hooks[0].command], { env: this.env, input, encoding: "utf8" });
  }

  /**
   * Has a program of its own load the plugin, and give it these calls.
   * @param {{hook: string, payload: any}[]} calls
   * @returns {string}
   */
  plugin(calls) {
    const source = readFileSync(join(this.home, ".config/opencode/plugins/porthole.js"), "utf8");
    const script = `${source}
      const hooks = await Porthole({ directory: "/home/dev/shop" });
      for (const { hook, payload } of JSON.parse(await new Response(process.stdin).text())) {
        await hooks[hook]?.({ event: payload });
        await new Promise(setImmediate);
      }`;
    return execFileSync(process.execPath, ["--input-type=module", "-e", script], { env: this.env, input: JSON.stringify(calls), encoding: "utf8" });
  }

  /**
   * @param {string} name Such as `cart-hooks`.
   * @returns {any[]}
   */
  recorded(name) {
    const text = readFileSync(join(FIXTURES, this.agent, `${name}.jsonl`), "utf8").replaceAll("/home/dev/.", `${this.home}/.`);
    return text.trimEnd().split("\n").map((line) => JSON.parse(line));
  }

  /**
   * Plays one recording, and gives its session's id.
   * @param {string} scene
   * @param {RecordState} [state] How the agent's own record stands meanwhile.
   * @returns {string}
   */
  play(scene, state = "growing") {
    if (this.agent === "opencode") {
      const calls = this.recorded(`${scene}-plugin`);
      this.plugin(calls);
      return calls.find((call) => call.payload.type === "session.created").payload.properties.sessionID;
    }
    const calls = this.recorded(`${scene}-hooks`);
    const entries = state === "missing" ? [] : this.#record(scene, calls.map((call) => call.payload.transcript_path));
    for (const { t, payload } of calls) {
      for (const entry of entries.filter((it) => !it.isWritten && (state === "whole" || it.at <= t))) {
        mkdirSync(dirname(entry.path), { recursive: true });
        appendFileSync(entry.path, `${state === "garbled" ? entry.line.slice(0, -9) : entry.line}\n`);
        entry.isWritten = true;
      }
      this.hook(payload);
    }
    return calls[0].payload.session_id;
  }

  /**
   * The lines of the agent's record, each with its file and the time by which it was written.
   * @param {string} scene
   * @param {string[]} paths
   */
  #record(scene, paths) {
    let [path, at] = [paths[0], 0];
    return this.recorded(`${scene}-${this.agent === "codex" ? "rollout" : "transcript"}`).map((entry) => {
      if (entry.type === "session_meta") [path, at] = [paths.find((it) => it.includes(entry.payload.id)) ?? path, 0];
      at = Math.max(at, ...[entry, ...(entry.toolCalls ?? [])].map((it) => Date.parse(it.timestamp) || 0));
      return { path, at, line: JSON.stringify(entry), isWritten: false };
    });
  }

  /** @type {(name: string, text: string) => string} Gives the file's path. */
  write = (name, text) => {
    mkdirSync(dirname(join(this.home, name)), { recursive: true });
    writeFileSync(join(this.home, name), text);
    return join(this.home, name);
  };
}

/**
 * A session's turns with their steps' output, and without what differs from run to run.
 * @param {Porthole} porthole
 * @param {string} session
 * @returns {Promise<any[]>}
 */
export async function outline(porthole, session) {
  const output = async (/** @type {string} */ key) => {
    const [row, read] = await Promise.all(["", "/output?from=0"].map((route) => porthole.api("GET", `activities/${key}${route}`).catch(() => undefined)));
    const text = read?.chunks.map((/** @type {any} */ chunk) => (chunk.gapBefore ? "[gap]" : "") + chunk.text).join("");
    return row && `${text}[${row.status}: ${row.detail}]`;
  };
  const turns = JSON.parse(porthole.exec("show", session, "--json"));
  for (const turn of turns) {
    const titles = new Map(turn.steps.map((/** @type {any} */ step) => [step.id, step.title]));
    for (const step of turn.steps) Object.assign(step, { output: step.activity && (await output(step.activity)), parent: titles.get(step.parent) });
  }
  const passing = ["id", "activity", "startedAt", "finishedAt", "durationMs", "time", "host"];
  return JSON.parse(JSON.stringify(turns, (name, value) => (passing.includes(name) ? undefined : value)));
}
