// One side's commands against the other side's server.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { end } from "../support/porthole.js";
import { command, finishWaiting, startWaiting, withEnv } from "./support/commands.js";
import { assertHolds, untilHolds } from "./support/holds.js";
import { PAIRS, numbers, serverOf, settled } from "./support/sides.js";
import { ask } from "./support/stored.js";

for (const [near, far] of PAIRS) {
  async function pair(t) {
    const porthole = await serverOf(t, far).start();
    const textOf = async ({ id }) => (await ask(porthole, `/api/activities/${id}/output?from=0`)).chunks.map(({ text }) => text).join("");
    return { porthole, client: { binary: near.binary, env: porthole.env }, textOf };
  }

  describe(`${near.name} commands, with ${far.name} server`, () => {
    test("run mirrors each ending, with its channels and its terminal", async (t) => {
      const { porthole, client } = await pair(t);
      const names = ["--session", "s", "--call-id", "c", "--job-id", "j", "--kind", "make"];
      await command(client, ["run", "--label", "good", ...names, "--pty", "-c", String.raw`printf '\033[32m好\033[0m'`]);
      await assert.rejects(command(client, ["run", "--label", "bad", "-c", "echo no >&2; exit 3"]), { code: 3, stderr: "no\n" });
      await assert.rejects(command(client, ["run", "--label", "killed", "-c", "kill -TERM $$"]), { signal: "SIGTERM" });
      assertHolds(await Promise.all(["good", "bad", "killed"].map((label) => settled(porthole, label))), [
        { id: "make-1", sessionId: "s", correlation: { callId: "c", jobId: "j" }, status: "completed", detail: "exit code: 0" },
        { id: "bash-1", status: "failed", detail: "exit code: 3" },
        { status: "killed", detail: "signal: SIGTERM" },
      ]);
      assertHolds(await ask(porthole, "/api/activities/make-1/output?from=0"), { chunks: [{ text: "\x1b[32m好\x1b[0m", size: "120x30" }] });
      assertHolds(await ask(porthole, "/api/activities/bash-1/output?from=0"), { chunks: [{ text: "no\n", channel: "stderr" }] });
    });

    test("pipe, follow and workflow mirror their input", async (t) => {
      const { porthole, client, textOf } = await pair(t);
      await command(client, ["pipe", "--label", "pipe"], "piped\n");
      assert.equal(await textOf(await settled(porthole, "pipe")), "piped\n");

      const [log, writer] = [join(porthole.workspace, "job.log"), spawn("true")];
      writeFileSync(log, "followed\n");
      await once(writer, "exit");
      await command(client, ["follow", log, "--label", "follow", "--pid", `${writer.pid}`]);
      assert.equal(await textOf(await settled(porthole, "follow")), "followed\n");

      await command(client, ["workflow", "--label", "flow"], '{"type":"log","message":"3 files"}\n{"type":"end","outcome":"failed"}\n');
      const flow = await settled(porthole, "flow");
      assertHolds(flow, { status: "failed", detail: "error" });
      assert.match(await textOf(flow), /3 files/);
    });

    test("a job resumes after a restart, and tail reads more than a window of it", async (t) => {
      const { porthole, client } = await pair(t);
      const job = spawn(client.binary, ["run", "--label", "long", "--", "cat"], { env: client.env, stdio: ["pipe", "ignore", "inherit"] });
      t.after(() => end(job, "SIGTERM"));
      const text = numbers(500_000);
      job.stdin.write(text.slice(0, 100));
      const { id } = await porthole.row("long", ({ outputTotal }) => outputTotal === 100);
      await porthole.kill();
      job.stdin.write(text.slice(100));
      await porthole.start();
      await porthole.row("long", ({ outputTotal }) => outputTotal === text.length);
      job.stdin.end();
      const { stdout, stderr } = await command(client, ["tail", id]);
      assert.ok(stdout === text && stderr === "", stderr);
    });

    test("ls, status, token and stop", async (t) => {
      const { porthole, client } = await pair(t);
      for (const session of ["mine", "other"]) await command(porthole, ["run", "--session", session, "--label", session, "--", "echo", "hi"]);
      const rows = [await settled(porthole, "mine"), await settled(porthole, "other")];
      const listed = JSON.parse((await command(client, ["ls", "--json"])).stdout);
      assertHolds(listed, rows.map(({ id, key, label, status, startedAt }) => ({ id, key, label, status, startedAt, outputTotal: 3 })));
      assert.match((await command(client, ["ls"])).stdout, /run-1.*mine/);
      assert.match((await command(client, ["status"])).stdout, /0 running, 2 settled/);
      const token = (await command(client, ["token", "--session", "mine"])).stdout.trim();
      assertHolds(await ask({ url: porthole.url, token }, "/api/activities"), [{ label: "mine" }]);
      await Promise.all([command(client, ["stop"]), once(porthole.process, "exit")]);
    });

    for (const place of ["in the server's workspace", "on another machine"]) {
      test(`the hook and event narrate ${place}`, async (t) => {
        const { porthole, client: beside } = await pair(t);
        const away = { PORTHOLE_WORKSPACE: join(porthole.workspace, "away"), PORTHOLE_URL: porthole.url, PORTHOLE_TOKEN: porthole.token };
        const client = place === "on another machine" ? withEnv(beside, away) : beside;
        await startWaiting(client, "s");
        await untilHolds(() => ask(porthole, "/api/sessions"), [{ id: "s", state: "waiting", prompt: "Ship the cart fix 购物车" }]);
        await finishWaiting(client, "s");
        await untilHolds(() => ask(porthole, "/api/events/tasks?room=s"), [{ done: true, outcome: { line: "It is on staging." } }]);
        await command(client, ["event", "append", "Deploying", "--kind", "processing", "--room", "ops", "--task-id", "d1"]);
        await command(client, ["event", "done", "deployed", "--task-id", "d1"]);
        await untilHolds(() => ask(porthole, "/api/events?room=ops"), { rows: [{ line: "Deploying" }, { line: "deployed", done: true }] });
      });
    }
  });
}
