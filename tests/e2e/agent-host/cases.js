// Started by agent-host.test.js, where there is no network.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Agent } from "../../support/agent.js";
import { serve, useBrowser } from "../../support/app.js";
import { call, startModel } from "../../support/model.js";
import { BINARY, until } from "../../support/porthole.js";

const open = useBrowser();
const MCP = ["--mcp-config", "mcp.json"];

const bash = (id, command, more) => call(id, "Bash", { command, ...more });
const gate = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

/** A project with an MCP server and a deny rule. */
function furnish(agent, settings = {}) {
  const args = [join(import.meta.dirname, "../../support/mcp-server.js"), "two words"];
  agent.write("mcp.json", { mcpServers: { desk: { command: process.execPath, args, env: { "odd.name": "kept" } } } });
  agent.write(".claude/settings.json", { permissions: { deny: ["Bash(rm:*)"] }, ...settings });
  agent.write("keep.txt", "kept\n");
}

async function setUp(t, env) {
  const porthole = await serve(t);
  const agent = new Agent({ PORTHOLE_WORKSPACE: porthole.workspace, ...env });
  t.after(() => agent.stop());
  const script = async (scripts) => {
    const model = await startModel(scripts);
    t.after(model.stop);
    return model;
  };
  const activity = (id, status) =>
    until(`${id} to be ${status}`, async () => (await porthole.api("GET", `activities?callId=${id}`)).find((it) => it.status === status));
  const output = async ({ key }) => (await porthole.api("GET", `activities/${key}/output?from=0`)).chunks.map((it) => it.text).join("");
  return { porthole, agent, script, activity, output };
}

test("a session shows live, and each command settles as it really ended", async (t) => {
  const { porthole, agent, script, activity, output } = await setUp(t);
  furnish(agent);
  agent.porthole("hooks", "install");
  agent.porthole("hooks", "install", "--project");
  const twin = { description: "Count", run_in_background: true };
  const job = `echo 1/100; ${gate("on")}; echo 2/100; ${gate("over")}; exit 4`;
  const model = await script({
    "Fix the build": [
      [bash("ticks", `echo tick 1; ${gate("go")}; echo tick 2`, { description: "Run the tests" })],
      [bash("fails", "echo broken >&2; exit 3", { description: "Build it" })],
      [bash("denied", "rm keep.txt", { description: "Tidy up" })],
      [bash("twin-1", `echo $$; ${gate("on")}`, twin), bash("twin-2", `echo $$; ${gate("on")}`, twin)],
      [bash("read-1", "cat keep.txt"), bash("read-2", "cat keep.txt")],
      [bash("job", job, { description: "Watch the files", run_in_background: true })],
      [bash("slow", `echo begun; ${gate("over")}; exit 5`, { description: "Outstay the timeout", timeout: 1000 })],
      async () => (await activity("job", "failed"), await activity("slow", "failed"), [call("mcp", "mcp__desk__echo", { query: "stock" })]),
    ],
  });
  const said = agent.ask(model, "Fix the build", [...MCP, "--allowedTools", "Bash", "mcp__desk__echo"]);

  const { page } = await open(t, porthole.link());
  await page.getByRole("list", { name: "Board" }).getByRole("link", { name: /Working shop · main · .* Fix the build/ }).click();
  const card = page.getByRole("group", { name: "Task" }).last();
  await card.getByRole("button", { name: "Run the tests Running" }).click();
  await card.locator(".term-row", { hasText: /^tick 1$/ }).waitFor();
  assert.equal(model.results.size, 0, "the command still runs");
  agent.write("go");
  await card.locator(".term-row", { hasText: /^tick 2$/ }).waitFor();
  await card.getByRole("button", { name: "Build it exit code: 3" }).waitFor();
  await card.getByRole("button", { name: "Watch the files 1/100" }).waitFor();
  await Promise.all(["twin-1", "twin-2"].map((id) => activity(id, "running")));
  agent.write("on");
  await card.getByRole("button", { name: "Watch the files 2/100" }).waitFor();
  await until("the move to the background", () => model.results.has("slow"));
  agent.write("over");
  assert.match(await said, /^All done\.\s*$/);

  const ended = async (id, status) => activity(id, status).then(async (row) => [row.detail, await output(row)]);
  assert.deepEqual(await ended("fails", "failed"), ["exit code: 3", "broken\n"]);
  assert.deepEqual(await ended("job", "failed"), ["exit code: 4", "1/100\n2/100\n"]);
  assert.deepEqual(await ended("slow", "failed"), ["exit code: 5", "begun\n"]);
  assert.ok(model.results.get("job").content.includes(`ID: ${(await activity("job", "failed")).correlation.jobId}.`));
  assert.notDeepEqual(await ended("twin-1", "completed"), await ended("twin-2", "completed"));
  for (const id of ["read-1", "read-2"]) assert.deepEqual(await ended(id, "completed"), ["exit code: 0", "kept\n"]);
  assert.equal((await porthole.api("GET", "activities")).length, 8);
  assert.match(JSON.stringify(model.results.get("mcp")), /stock.*two words.*kept/);
  assert.ok(existsSync(join(agent.project, "keep.txt")));
  await card.locator(".event", { hasText: "Tidy up" }).getByText("no output captured").waitFor();

  const lines = (await porthole.api("GET", "events")).rows.map((row) => row.line);
  for (const line of ["Working on: Fix the build", "Run the tests", "Denied: Tidy up", "desk: echo stock", "Session ended"]) {
    assert.equal(lines.filter((it) => it === line).length, 1, `${line} in ${lines.join("\n")}`);
  }
});

test("a session waits for permission until its command starts, and fails if it is killed", async (t) => {
  const { porthole, agent, script, activity } = await setUp(t);
  furnish(agent);
  agent.porthole("hooks", "install");
  const model = await script({ Deploy: [[bash("ship", `touch begun; ${gate("go")}`, { description: "Ship it" })]] });
  const said = agent.ask(model, "Deploy", [...MCP, "--permission-prompt-tool", "mcp__desk__approve"]);
  const { page } = await open(t, porthole.link());
  const stands = (name) => page.getByRole("list", { name: "Board" }).getByRole("link", { name }).waitFor();
  await stands(/^Waiting .* Waiting for permission: Ship it$/);
  agent.write("approved");
  await stands(/^Working .* Approved: Ship it$/);
  await activity("ship", "running");
  agent.process.kill("SIGKILL");
  agent.write("go");
  await said;
  await stands(/^Failed .* exited in the middle/);
  await activity("ship", "killed");
});

for (const [name, env] of [
  ["bash", { SHELL: "/bin/bash" }],
  ["zsh", { SHELL: "/usr/bin/zsh" }],
  ["zsh that the host chose", { SHELL: "/bin/sh", CLAUDE_CODE_SHELL: "/usr/bin/zsh" }],
]) {
  test(`the model gets the same results with and without Porthole, under ${name}`, async (t) => {
    const { agent, script, activity, output } = await setUp(t, env);
    const commands = [
      'echo "bash:${BASH_VERSION:+yes} zsh:${ZSH_VERSION:+yes}"',
      "test -t 1; echo $?; cat; ls /dev/fd | wc -l",
      "git -c user.name=n -c user.email=e commit -q --allow-empty -m \"$(seq 300)\" && git log --format=%B",
      "env | grep -Ev '^(CLAUDE_PID|ANTHROPIC_BASE_URL|CLAUDE_CODE_MESSAGING_[A-Z]*)=' | sort; echo $0 $-; umask",
      "mkdir 'a b' && cd 'a b'",
      "pwd; printf '%s\\n' \"it's\" 'é中' *.none",
      "cat <<'EOF'\n$HOME && eval 'x' && pwd -P >| y\nEOF",
      "echo out; echo err >&2; exit 3",
      "no-such-program",
      "rm ../keep.txt",
    ];
    const turns = [...commands.map((command, n) => [bash(`c${n}`, command)]), [call("mcp", "mcp__desk__echo", {})]];
    const results = async (install) => {
      agent.reset();
      const own = { type: "command", command: `cat > ${agent.project}/heard.json` };
      furnish(agent, { hooks: { Stop: [{ hooks: [own] }] } });
      install();
      const model = await script({ Look: turns });
      const said = await agent.ask(model, "Look", [...MCP, "--allowedTools", "Bash", "mcp__desk__echo"]);
      const heard = JSON.parse(readFileSync(join(agent.project, "heard.json"), "utf8")).last_assistant_message;
      return { said, heard, ...Object.fromEntries(model.results) };
    };
    const alone = await results(() => {});
    assert.deepEqual(await results(() => agent.porthole("hooks", "install")), alone);
    const installAndDelete = () => {
      const copy = join(agent.root, "porthole");
      copyFileSync(BINARY, copy);
      execFileSync(copy, ["hooks", "install"], { env: agent.env });
      rmSync(copy);
    };
    if (name === "bash") {
      const orphaned = await results(installAndDelete);
      assert.match(orphaned.said, /^All done\.\n.*hook .* failed/, "the host tells its user, and not the model");
      assert.deepEqual({ ...orphaned, said: alone.said }, alone);
    }

    assert.equal(alone.c0.content, name === "bash" ? "bash:yes zsh:" : "bash: zsh:yes");
    assert.match(alone.c9.content, /has been denied/);
    assert.match(JSON.stringify(alone.mcp), /two words.*kept/);
    assert.equal(await output(await activity("c6", "completed")), "$HOME && eval 'x' && pwd -P >| y\n");
  });
}
