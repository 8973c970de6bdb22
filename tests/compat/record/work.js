// The work that the fixtures hold: one of each thing that a release stores.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { end, until } from "../../support/porthole.js";
import { command, hook, startWaiting, withEnv } from "../support/commands.js";
import { REMOTE } from "../support/stored.js";
import { startTap } from "./tap.js";

const COLOURS = String.raw`printf '\033[1;32mok\033[0m 构建 é 🚀\n10%%\r100%%\n'`;
const WORKFLOW = [
  { type: "phase", title: "Review" },
  { type: "log", message: "3 files changed" },
  { type: "agent", seq: 1, label: "linter" },
  { type: "agent", seq: 1, outcome: "completed" },
  { type: "end", outcome: "completed" },
];

const settled = (porthole, label) => porthole.row(label, ({ status }) => status !== "running");

/** Jobs of each ending, through a tap that writes down their frames. */
export async function runJobs(porthole, transcript) {
  const tap = await startTap(porthole, transcript);
  const client = withEnv(porthole, tap.env);
  async function job(label, [verb, ...args], input) {
    tap.peer = `porthole ${verb}`;
    // Some are meant to fail.
    await command(client, [verb, "--label", label, ...args], input).catch(() => {});
    await settled(porthole, label);
  }
  await job("colours", ["run", "--session", "build", "--call-id", "c1", "--job-id", "j1", "--pty", "-c", COLOURS]);
  await job("failed", ["run", "--session", "build", "-c", "echo compiling; echo 'error: 未找到' >&2; exit 3"]);
  await job("killed", ["run", "-c", "echo started; kill -TERM $$"]);
  await job("Release", ["workflow", "--session", "release"], WORKFLOW.map((line) => `${JSON.stringify(line)}\n`).join(""));

  tap.peer = "porthole pipe";
  const pipe = spawn(client.binary, ["pipe", "--label", "resumed"], { env: client.env, stdio: ["pipe", "ignore", "ignore"] });
  pipe.stdin.write("before\n");
  await until("the first line", () => transcript.hasAcknowledged(7));
  tap.cut();
  await until("a second connection", () => !transcript.hasAcknowledged(7));
  pipe.stdin.write("after\n");
  await until("the second line", () => transcript.hasAcknowledged(13));
  pipe.stdin.end();
  await settled(porthole, "resumed");
  tap.stop();
}

async function writeLongLog(porthole, label, lines) {
  const { key } = await porthole.api("POST", "activities", { kind: "long", label, sessionId: "build", cols: 60, rows: 3 });
  const text = Array.from({ length: lines }, (_, n) => `\x1b[3${n % 8}mline ${n}\x1b[0m 行 of a log that is long\n`).join("");
  await porthole.api("POST", `activities/${key}/output`, { text });
  await porthole.api("POST", `activities/${key}/end`, { status: "completed" });
  return key;
}

/** A small log is cut only under a small cap, and gets a checkpoint only under a larger one. */
export async function writeLongLogs(porthole) {
  const flags = porthole.flags;
  const startWithCap = (cap) => Object.assign(porthole, { flags: [...flags, "--history-activity-bytes", cap] }).start();
  await startWithCap("20KiB");
  await writeLongLog(porthole, "cut", 600);
  await until("the cut", async () => (await porthole.metric('lost_bytes_total{cause="expired"}')) > 0);
  await end(porthole.process, "SIGTERM");
  await startWithCap("256KiB");
  const indexed = await writeLongLog(porthole, "indexed", 450);
  await until("a checkpoint", async () => (await porthole.api("GET", `activities/${indexed}/checkpoint`)).at > 0);
}

/** A log with gaps, a titled session, a disposed one, and a job that still runs. */
export async function fillHistory(porthole) {
  const { key } = await porthole.api("POST", "activities", { kind: "upload", label: "gaps", cols: 80, rows: 24 });
  for (const write of [{ text: "one\n" }, { text: "two\n", gapBefore: true }, { text: "three\n", at: 100, channel: "stderr" }]) {
    await porthole.api("POST", `activities/${key}/output`, write);
  }
  await porthole.api("POST", `activities/${key}/end`, { status: "failed", detail: "cut off", total: 200 });

  await porthole.api("PATCH", "sessions/build", { title: "Nightly 构建" });
  const disposed = await porthole.api("POST", "activities", { kind: "upload", label: "disposed", sessionId: "gone" });
  await porthole.api("DELETE", "sessions/gone");

  porthole.run("--label", "running", "--session", "build", "--", "cat").stdin.write("so far\n");
  await porthole.row("running", ({ outputTotal }) => outputTotal > 0);
  return disposed;
}

/** Two tasks from files, of which the second stays open; posted rows; and two agents' sessions. */
export async function narrate(porthole) {
  for (const folder of ["tasks", "results"]) mkdirSync(join(porthole.workspace, folder));
  for (const [id, session] of [["task-1", "first"], ["task-2", "second"]]) {
    const file = `id: ${id}\nchannel_id: ops\nuser_id: noor\nsender_name: Noor\nsource_message_id: m-${id}\ntask: Why is 夜间 red?\n`;
    writeFileSync(join(porthole.workspace, `tasks/${id}.txt`), file);
    await hook(porthole, [], session, "PreToolUse", { tool_name: "Read", tool_input: { file_path: `tasks/${id}.txt` } });
    await hook(porthole, [], session, "PreToolUse", { tool_name: "Bash", tool_input: { command: "make", description: "Run the build" }, tool_use_id: "c1" });
  }
  writeFileSync(join(porthole.workspace, "results/task-1.txt"), "A test is flaky.\n");
  await hook(porthole, [], "first", "PostToolUse", { tool_name: "Write", tool_input: { file_path: "results/task-1.txt" } });
  await command(porthole, ["event", "append", "A row with no room"]);
  await porthole.api("POST", "events", { line: "CI is green", room: "ops", key: "build-4711" });

  const agent = withEnv(porthole, { CLAUDE_PID: `${process.pid}` });
  await hook(agent, ["--prompts"], "idle", "UserPromptSubmit", { prompt: "Say hello" });
  await hook(agent, ["--prompts"], "idle", "Stop", { last_assistant_message: "Hello." });
  await startWaiting(agent, "waiting");
}

/** Enough rows to move the first of the others to an archive. */
export async function rotate(porthole) {
  await porthole.api("POST", "events", Array.from({ length: 395 }, (_, n) => ({ line: `${n}` })));
}

/** Two rows for a server that refuses the token, so that the forwarder gives up and they wait. */
export async function fillOutbox(porthole) {
  const remote = createServer((_, response) => response.writeHead(401).end());
  await once(remote.listen(new URL(REMOTE).port, "127.0.0.1"), "listening");
  const client = withEnv(porthole, { PORTHOLE_URL: REMOTE, PORTHOLE_TOKEN: "refused" });
  for (const line of ["first in the outbox", "second in the outbox"]) {
    const asked = once(remote, "request");
    await command(client, ["event", "append", line, "--room", "far"]);
    await asked;
    const lock = readdirSync(join(porthole.workspace, "state")).find((name) => /^outbox-.*\.lock$/.test(name));
    await command({ ...porthole, binary: "flock" }, [join(porthole.workspace, "state", lock), "true"]);
  }
  remote.close().closeAllConnections();
}
