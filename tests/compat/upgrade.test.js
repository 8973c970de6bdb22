// Today's binary takes over from the release in the middle of its work. The fixtures are too old for this.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Nats } from "../support/nats.js";
import { end } from "../support/porthole.js";
import { listenForAlerts } from "./support/alerts.js";
import { command, hook, startWaiting } from "./support/commands.js";
import { assertHolds, untilHolds } from "./support/holds.js";
import { RELEASED, TODAY, serverOf, settled } from "./support/sides.js";
import { ask, readJson } from "./support/stored.js";

async function startAlerts(t) {
  const alerts = await listenForAlerts();
  t.after(alerts.stop);
  return alerts;
}

test("a job outlives the upgrade, and an alert is not told again", async (t) => {
  const alerts = await startAlerts(t);
  const porthole = await serverOf(t, RELEASED, alerts.flags).start();
  const job = porthole.run("--label", "job", "--", "cat");
  job.stdin.write("before\n");
  await porthole.row("job", ({ outputTotal }) => outputTotal > 0);
  await startWaiting(porthole, "earlier");
  await untilHolds(() => alerts.sessions, ["earlier"]);

  // Killed, it leaves the database's write-ahead log behind.
  await porthole.kill();
  await Object.assign(porthole, { binary: TODAY.binary }).start();
  job.stdin.write("after\n");
  await untilHolds(() => ask(porthole, "/api/activities/run-1/log"), { text: "before\nafter\n" });
  await startWaiting(porthole, "later");
  await untilHolds(() => alerts.sessions, ["earlier", "later"]);
});

test("in a cluster, an alert that the release has claimed is not told again", async (t) => {
  const [alerts, nats] = [await startAlerts(t), await new Nats().start()];
  const [old, next] = [RELEASED, TODAY].map((side) => serverOf(t, side, ["--nats", nats.url, ...alerts.flags]));
  t.after(() => nats.stop());
  await old.start();
  // With this, the next server counts the session as news, and only the claim holds it back.
  cpSync(join(old.workspace, "state/alerts.json"), join(next.workspace, "state/alerts.json"));
  await startWaiting(old, "earlier");
  await untilHolds(() => alerts.sessions, ["earlier"]);
  await end(old.process, "SIGTERM");

  await next.start();
  await startWaiting(next, "later");
  await untilHolds(() => alerts.sessions, ["earlier", "later"]);
});

test("the hook and the prefix that the release installed work with today's binary, which can remove them", async (t) => {
  const porthole = await serverOf(t, TODAY).start();
  const inScratch = (name) => join(porthole.workspace, name);
  const [client, settings] = [{ binary: inScratch("porthole"), env: porthole.env }, inScratch("settings.json")];
  copyFileSync(RELEASED.binary, client.binary);
  await command(client, ["hooks", "install", "--settings", settings]);
  rmSync(client.binary);
  copyFileSync(TODAY.binary, client.binary);

  const { hooks, env } = readJson(settings);
  const [{ args: [, ...flags] }] = hooks.PreToolUse[0].hooks;
  const call = { tool_name: "Bash", tool_input: { command: "echo built", description: "Build" }, tool_use_id: "c1" };
  await hook(client, flags, "s", "UserPromptSubmit", { prompt: "Build it" });
  await hook(client, flags, "s", "PreToolUse", call);
  const script = `eval 'echo built' < /dev/null && pwd -P >| ${inScratch("claude-0-cwd")}`;
  const shell = { binary: "sh", env: { ...porthole.env, CLAUDE_CODE_SESSION_ID: "s" } };
  await command(shell, ["-c", '"$0" "$1" >"$2" 2>&1', env.CLAUDE_CODE_SHELL_PREFIX, script, inScratch("c1.output")]);
  await untilHolds(() => ask(porthole, "/api/activities"), [{ sessionId: "s", correlation: { callId: "c1" }, outputTotal: 6 }]);
  await hook(client, flags, "s", "PostToolUse", { ...call, tool_response: { stdout: "built", stderr: "" } });
  const [{ label }] = await ask(porthole, "/api/activities");
  assertHolds(await settled(porthole, label), { status: "completed" });

  await command(client, ["hooks", "uninstall", "--settings", settings]);
  assert.doesNotMatch(readFileSync(settings, "utf8"), /porthole/);
});
