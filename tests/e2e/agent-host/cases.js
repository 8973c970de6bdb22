// Started by agent-host.test.js, where there is no network.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Agent, NEWEST } from "../../support/agent.js";
import { serve, useBrowser } from "../../support/app.js";
import { call, startModel } from "../../support/model.js";
import { PACKAGES } from "../../support/other-agents.js";
import { BINARY, until } from "../../support/porthole.js";

const open = useBrowser();
const MCP = ["--mcp-config", "mcp.json"];
/** Left to choose, 2.1.288 has a model judge each command, which the scripted one cannot. */
const ASK_NO_MODEL = ["--permission-mode", "default", "--allowedTools", "Bash"];

const bash = (id, command, more) => call(id, "Bash", { command, ...more });
const gate = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

/** A project with an MCP server and a deny rule. */
function furnish(agent, settings = {}) {
  const args = [join(import.meta.dirname, "../../support/mcp-server.js"), "two words"];
  agent.write("mcp.json", { mcpServers: { desk: { command: process.execPath, args, env: { "odd.name": "kept" } } } });
  agent.write(".claude/settings.json", { permissions: { deny: ["Bash(rm:*)"] }, ...settings });
  agent.write("keep.txt", "kept\n");
}

async function setUp(t, env, version) {
  const porthole = await serve(t);
  const agent = new Agent({ PORTHOLE_WORKSPACE: porthole.workspace, ...env }, version);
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

  // High enough for every step, since output streams only while it is on the screen.
  const { page } = await open(t, porthole.link(), { viewport: { width: 1280, height: 2000 } });
  await page.getByRole("region", { name: "Running" }).getByRole("link", { name: /^shop · main · .* Fix the build/ }).click();
  const prints = (title, line) => page.locator(".step", { hasText: title }).locator(".term-row", { hasText: new RegExp(`^${line}$`) }).waitFor();
  await prints("Run the tests", "tick 1");
  assert.equal(model.results.size, 0, "the command still runs");
  agent.write("go");
  await page.getByRole("button", { name: /^Failed Build it.* exit 3/ }).waitFor();
  await page.getByRole("button", { name: /^Completed Run the tests/ }).click();
  await prints("Run the tests", "tick 2");
  await prints("Watch the files", "1/100");
  await Promise.all(["twin-1", "twin-2"].map((id) => activity(id, "running")));
  agent.write("on");
  await prints("Watch the files", "2/100");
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
  await page.getByRole("button", { name: /^Denied Tidy up/ }).waitFor();

  const lines = (await porthole.api("GET", "events")).rows.map((row) => row.line);
  for (const line of ["Working on: Fix the build", "Run the tests", "Denied: Tidy up", "desk: echo stock", "Session ended"]) {
    assert.equal(lines.filter((it) => it === line).length, 1, `${line} in ${lines.join("\n")}`);
  }
});

test("narration, a diff and a wait show before the turn ends, and the answer's table is a table", async (t) => {
  const { porthole, agent, script } = await setUp(t);
  furnish(agent);
  const file_path = agent.write("cart.js", "const tax = 1;\nconst off = 2;\n");
  agent.porthole("hooks", "install");
  const say = (text) => ({ type: "text", text });
  const model = await script({
    "Fix the cart": [
      [say("I'll read **the cart** first."), call("read", "Read", { file_path })],
      [call("miss", "Edit", { file_path, old_string: "absent", new_string: "x" })],
      [call("edit", "Edit", { file_path, old_string: "off = 2", new_string: "off = 3" })],
      [bash("ship", "touch shipped", { description: "Ship it" })],
      [say("Fixed.\n\n| Case | Off |\n|---|---|\n| coupon | 3 |")],
    ],
  });
  const said = agent.ask(model, "Fix the cart.\nDo NOT push.", [...MCP, "--allowedTools", "Edit", "--permission-prompt-tool", "mcp__desk__approve"]);
  const { page } = await open(t, porthole.link(`?session=${agent.session}`));
  await page.locator(".turn-prompt", { hasText: "Do NOT push." }).waitFor();
  await page.locator(".prose strong", { hasText: "the cart" }).waitFor();
  await page.locator(".step[data-state=failed]", { hasText: "String to replace not found" }).waitFor();
  await page.locator(".diff-line.added", { hasText: "const off = 3;" }).waitFor();
  await page.locator(".step[data-state=waiting] pre", { hasText: "touch shipped" }).waitFor();
  assert.ok(!model.results.has("ship"), "it still waits");
  agent.write("approved");
  await said;
  await page.getByRole("table").getByRole("cell", { name: "coupon" }).waitFor();
  await page.getByText("5 tokens read · 5 written").waitFor();
  const [{ steps }] = JSON.parse(agent.porthole("show", agent.session, "--json"));
  assert.deepEqual(steps.map((it) => `${it.class} ${it.status}`), ["say completed", "read completed", "edit failed", "edit completed", "command completed"]);
});

test("a session waits for permission until its command starts, and fails if it is killed", async (t) => {
  const { porthole, agent, script, activity } = await setUp(t);
  furnish(agent);
  agent.porthole("hooks", "install");
  const model = await script({ Deploy: [[bash("ship", `touch begun; ${gate("go")}`, { description: "Ship it" })]] });
  const said = agent.ask(model, "Deploy", [...MCP, "--permission-prompt-tool", "mcp__desk__approve"]);
  const { page } = await open(t, porthole.link());
  const stands = (shelf, name) => page.getByRole("region", { name: shelf }).getByRole("link", { name }).waitFor();
  await stands("Needs you", / waiting .* Wants to run touch begun/);
  agent.write("approved");
  await stands("Running", / Approved: Ship it$/);
  await activity("ship", "running");
  agent.process.kill("SIGKILL");
  agent.write("go");
  await said;
  await stands("Needs you", / failed .* exited in the middle/);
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

const SANDBOX = { enabled: true, failIfUnavailable: true };

for (const { name, version = NEWEST, installedUnder = version, env = {}, settings = {}, live = false } of [
  { name: "version 2.1.100", version: "2.1.100" },
  { name: "version 2.1.100, when 2.1.358 was there at the install", version: "2.1.100", installedUnder: NEWEST },
  { name: "version 2.1.288", version: "2.1.288", live: true },
  { name: "the sandbox", settings: { sandbox: SANDBOX } },
  { name: "a sandbox that hides the home folder", settings: { sandbox: { ...SANDBOX, filesystem: { denyRead: ["~/"] } } } },
  { name: "a scrubbed environment", env: { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: "1" } },
]) {
  test(`the model is told the same, and a deny rule holds, with ${name}`, async (t) => {
    const { porthole, agent, script, activity, output } = await setUp(t, env, version);
    const commands = ["echo hello", "echo broken >&2; exit 3", "seq 20000", "rm keep.txt"];
    const results = async (install) => {
      agent.reset();
      agent.write("keep.txt", "kept\n");
      // In the file that the install edits, since that is the one that an older version would ignore.
      agent.write("../home/.claude/settings.json", { permissions: { deny: ["Bash(rm:*)"] }, ...settings });
      agent.use(installedUnder);
      install();
      agent.use(version);
      // A real model takes long enough for the host to write its transcript.
      const written = () => spawnSync("grep", ["-rq", "has been denied", join(agent.env.CLAUDE_CONFIG_DIR, "projects")]).status === 0;
      const lastWords = () => until("the transcript", written).then(() => undefined);
      const model = await script({ Look: [...commands.map((command, n) => [bash(`c${n}`, command)]), lastWords] });
      const said = (await agent.ask(model, "Look", ASK_NO_MODEL)).replaceAll(new URL(model.url).host, "the model");
      // The host names at random the file in which it keeps long output.
      const told = JSON.stringify(Object.fromEntries(model.results)).replaceAll(/tool-results\/\w+/g, "tool-results/");
      return { said, kept: existsSync(join(agent.project, "keep.txt")), ...JSON.parse(told) };
    };
    const alone = await results(() => {});
    let installed = "";
    assert.deepEqual(await results(() => (installed = agent.porthole("hooks", "install"))), alone);
    assert.deepEqual([alone.c0.content, alone.kept], ["hello", true]);
    assert.match(alone.c3.content, /has been denied/);
    if (installedUnder !== version) return assert.match(agent.porthole("status"), /needs renewing/);

    assert.match(installed, live || env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB ? /live output\./ : /output at its end/);
    assert.equal(await output(await activity("c0", "completed")), "hello\n");
    const failed = await activity("c1", "failed");
    assert.deepEqual([failed.detail, await output(failed)], ["exit code: 3", "broken\n"]);
    assert.equal(await output(await activity("c2", "completed")), execFileSync("seq", ["20000"], { encoding: "utf8" }));
    await until("the denial", async () => (await porthole.api("GET", "events")).rows.some((row) => row.line === "Denied: Run rm keep.txt"));
  });
}

test("an API error fails the session", async (t) => {
  const { porthole, agent, script } = await setUp(t);
  agent.porthole("hooks", "install");
  await agent.ask(await script({ Look: ["no such model"] }), "Look");
  const failed = await until("the failure", async () => (await porthole.api("GET", "sessions")).find((it) => it.state === "failed"));
  assert.equal(failed.reason, "Stopped by an error: API Error: 400 no such model");
});

test("an app on the Claude Agent SDK is watched if it loads the user's settings, as it does unless told otherwise", async (t) => {
  const { porthole, agent, script, activity, output } = await setUp(t);
  agent.porthole("hooks", "install");
  const { query } = await import(join(PACKAGES, "@anthropic-ai/claude-agent-sdk/sdk.mjs"));
  const model = await script({ Unseen: [[bash("unseen", "echo unseen")]], Seen: [[bash("seen", "echo seen")]] });
  for (const [prompt, settingSources] of [["Unseen", ["project"]], ["Seen", undefined]]) {
    const options = { cwd: agent.project, env: { ...agent.env, ANTHROPIC_BASE_URL: model.url }, allowedTools: ["Bash"], permissionMode: "default", settingSources };
    for await (const message of query({ prompt, options })) assert.ok(!message.is_error);
  }
  assert.equal(await output(await activity("seen", "completed")), "seen\n");
  assert.deepEqual((await porthole.api("GET", "sessions")).map((it) => it.prompt), ["Seen"]);
});
