// The real Claude Code program, with a scratch home, an emptied environment and a scripted model.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { BINARY, end } from "./porthole.js";

/** The version that most tests use. `scripts/tools.sh` installs it, and the older ones. */
export const NEWEST = "2.1.358";
/** Where a version's npm package has the program: in the older ones, as a script. */
const PROGRAMS = [`claude-code-linux-${process.arch}/claude`, "claude-code/cli.js"];
const PATH = `/usr/bin:/bin:${dirname(process.execPath)}`;

/** Runs the rest of its arguments in a network namespace that has only loopback. */
export const ISOLATE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"];

/** @returns {string | undefined} Why this machine cannot isolate a program, if it cannot. */
export function cannotIsolate() {
  const { status, error, stderr } = spawnSync(ISOLATE[0], [...ISOLATE.slice(1), "true"], { encoding: "utf8" });
  return status === 0 ? undefined : (error?.message ?? stderr.trim());
}

/** A home and a checkout of `shop`, in which Claude Code can be started. */
export class Agent {
  root = realpathSync(mkdtempSync(join(tmpdir(), "porthole-agent-")));
  project = join(this.root, "shop");
  session = crypto.randomUUID();
  /** @type {import("node:child_process").ChildProcess | undefined} */
  process;

  /**
   * @param {Record<string, string>} [env] Beside the few variables that the host needs.
   * @param {string} [version]
   */
  constructor(env = {}, version = NEWEST) {
    this.version = version;
    const home = join(this.root, "home");
    this.env = {
      PATH: `${this.root}/bin:${PATH}`,
      HOME: home,
      CLAUDE_CONFIG_DIR: join(home, ".claude"),
      TMPDIR: join(this.root, "tmp"),
      SHELL: "/bin/bash",
      ANTHROPIC_API_KEY: "made-up-for-the-scripted-model",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      ...env,
    };
    this.reset();
  }

  /** Makes the folders as new, at the same paths. @returns {void} */
  reset() {
    rmSync(this.root, { recursive: true, force: true });
    for (const folder of [this.env.CLAUDE_CONFIG_DIR, this.env.TMPDIR, this.project]) mkdirSync(folder, { recursive: true });
    execFileSync("git", ["init", "--quiet", "--initial-branch", "main"], { cwd: this.project, env: this.env });
    mkdirSync(join(this.root, "bin"));
    this.use(this.version);
  }

  /**
   * Makes this version the `claude` on the PATH.
   * @param {string} version
   */
  use(version) {
    const packages = join(import.meta.dirname, `../../.cache/claude-code/${version}/node_modules/@anthropic-ai`);
    const program = PROGRAMS.map((name) => join(packages, name)).find((path) => existsSync(path));
    if (!program) throw new Error(`Claude Code ${version} is missing: \`./x test e2e\` installs it`);
    rmSync(join(this.root, "bin/claude"), { force: true });
    symlinkSync(program, join(this.root, "bin/claude"));
  }

  /**
   * @param {string} name Within the project.
   * @param {string | object} [content]
   * @returns {string} Its path.
   */
  write(name, content = "") {
    const path = join(this.project, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o755 });
    return path;
  }

  /**
   * Runs `porthole` as this user, in the project.
   * @param {...string} args
   * @returns {string}
   */
  porthole(...args) {
    return execFileSync(BINARY, args, { cwd: this.project, env: this.env, encoding: "utf8" });
  }

  /**
   * Runs one prompt to the host's end, and gives what the host printed.
   * @param {{url: string}} model
   * @param {string} prompt
   * @param {string[]} [flags]
   * @returns {Promise<string>}
   */
  async ask(model, prompt, flags = ["--allowedTools", "Bash"]) {
    if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("the host may run only where there is no network");
    const host = spawn("claude", ["-p", prompt, "--session-id", this.session, ...flags], {
      cwd: this.project,
      env: { ...this.env, ANTHROPIC_BASE_URL: model.url },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.process = host;
    const [said, complaints, [code]] = await Promise.all([text(host.stdout), text(host.stderr), once(host, "exit")]);
    return code === 0 ? said + complaints : `${said}${complaints}exit code: ${code}`;
  }

  /** @returns {Promise<void>} */
  async stop() {
    if (this.process) await end(this.process, "SIGTERM");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
