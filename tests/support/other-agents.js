// The real Codex, Gemini CLI and OpenCode, each with a scratch home, an emptied environment and a scripted model.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { BINARY, end } from "./porthole.js";

/** Where `scripts/tools.sh` has installed them. */
export const PACKAGES = join(import.meta.dirname, "../../.cache/agents/node_modules");
export const CART = ["export const total = (a, b) => a - b;", "export const total = (a, b) => a + b;"];

/**
 * For each: its headless command, and the files and variables that point it at a model.
 * @type {Record<string, (url: string, project: string) => {command: string[], files: Record<string, string | object>, env?: object}>}
 */
const SET_UPS = {
  codex: (url, project) => ({
    command: [join(PACKAGES, ".bin/codex"), "exec", "--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"],
    files: {
      ".codex/config.toml": `model = "gpt-6.3-astra"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false
        model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses" }
        analytics.enabled = false\ntools.update_plan.enabled = true\nprojects."${project}".trust_level = "trusted"\n`,
    },
  }),
  gemini: (url, project) => ({
    command: [join(PACKAGES, ".bin/gemini"), "--yolo", "-p"],
    env: { GEMINI_API_KEY: "made-up", GOOGLE_GEMINI_BASE_URL: url },
    files: {
      ".gemini/trustedFolders.json": { [project]: "TRUST_FOLDER" },
      ".gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        model: { name: "gemini-2.5-pro" },
        general: { enableAutoUpdate: false },
        privacy: { usageStatisticsEnabled: false },
      },
    },
  }),
  opencode: (url) => ({
    command: [join(PACKAGES, `opencode-linux-${process.arch}/bin/opencode`), "run"],
    env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_LSP_DOWNLOAD: "1" },
    files: {
      ".config/opencode/opencode.json": {
        model: "scripted/m",
        enabled_providers: ["scripted"],
        provider: { scripted: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1` }, models: { m: {} } } },
      },
      // So that it takes its own npm install for done.
      ".config/opencode/node_modules/.keep": "",
      ".config/opencode/package-lock.json": { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } },
    },
  }),
};

/** A home and a checkout of `shop`, in which one of them can be started. */
export class OtherAgent {
  // Codex keeps no home in the temporary folder.
  root = mkdtempSync(join(import.meta.dirname, "../../target/agent-"));
  project = join(this.root, "shop");
  home = join(this.root, "home");
  /** @type {import("node:child_process").ChildProcess | undefined} */
  process;

  /**
   * @param {string} id
   * @param {string} workspace
   */
  constructor(id, workspace) {
    this.id = id;
    const PATH = `/usr/bin:/bin:${dirname(process.execPath)}`;
    this.env = { PATH, HOME: this.home, TMPDIR: join(this.root, "tmp"), SHELL: "/bin/bash", LANG: "C.UTF-8", PORTHOLE_WORKSPACE: workspace };
    this.reset();
  }

  /** Makes the folders as new, at the same paths. @returns {void} */
  reset() {
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
    for (const folder of [this.home, this.env.TMPDIR, this.project]) mkdirSync(folder, { recursive: true });
    execFileSync("git", ["init", "--quiet", "--initial-branch", "main"], { cwd: this.project, env: this.env });
    this.write("shop/cart.js", `${CART[0]}\n`);
  }

  /** @type {(name: string, content?: string | object) => void} */
  write = (name, content = "") => {
    mkdirSync(dirname(join(this.root, name)), { recursive: true });
    writeFileSync(join(this.root, name), typeof content === "string" ? content : JSON.stringify(content));
  };

  /** @type {(binary?: string) => string} */
  install = (binary = BINARY) => execFileSync(binary, ["hooks", "install", "--agent", this.id], { env: this.env, encoding: "utf8" });

  /**
   * Runs one prompt to the agent's end, and gives what it printed on stdout, and its exit code.
   * @param {{url: string}} model
   * @param {string} prompt
   * @returns {Promise<[string, number]>}
   */
  async ask(model, prompt) {
    if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("an agent may run only where there is no network");
    const { command: [program, ...args], files, env } = SET_UPS[this.id](model.url, this.project);
    if (!existsSync(program)) throw new Error(`${program} is missing: \`./x test e2e\` installs it`);
    for (const [name, content] of Object.entries(files)) this.write(`home/${name}`, content);
    const agent = spawn(program, [...args, prompt], { cwd: this.project, env: { ...this.env, ...env, PWD: this.project }, stdio: ["ignore", "pipe", "ignore"] });
    this.process = agent;
    const [said, [code]] = await Promise.all([text(agent.stdout), once(agent, "exit")]);
    return [said, code];
  }

  /** @returns {Promise<void>} */
  async stop() {
    this.write("go");
    if (this.process) await end(this.process, "SIGTERM");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
