// The Node producer, installed from the packed tarball, against the real server.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { serve } from "../support/app.js";
import { installPackage, scratchFolder } from "../support/package.js";
import { BINARY, Porthole, onDisk, until } from "../support/porthole.js";

const folder = scratchFolder();
installPackage(folder);
const { createProducer, mintToken } = await import(createRequire(`${folder}/`).resolve("porthole/node"));

const sh = (script, options) => spawn("sh", ["-c", script], options);
const settled = (porthole, label) => porthole.row(label, (row) => row.status !== "running");
const script = (code, env) => promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], { cwd: folder, env });

async function stored(porthole, { key }, channel) {
  const { chunks } = await porthole.api("GET", `activities/${key}/output?from=0`);
  return chunks.filter((chunk) => !channel || chunk.channel === channel).map((chunk) => chunk.text).join("");
}

test("a child's output is mirrored live and masked, and a late reader still gets all of it", async (t) => {
  const porthole = await serve(t);
  const env = { PATH: process.env.PATH, DB_PASSWORD: "hunter2-hunter2" };
  const child = sh(String.raw`printf 'a\342\200'; echo warning >&2; read _; printf '\246 hunter2-'; read _; echo hunter2; seq 50000; exit 3`, { env });
  const activity = createProducer({ workspace: porthole.workspace, env }).mirror(child, { session: "s", callId: "c", label: "job" });
  await porthole.row("job", (row) => row.outputTotal === 9);
  child.stdin.write("\n");
  await until("the split character", async () => (await stored(porthole, activity, "stdout")) === "a… ");
  const numbers = Array.from({ length: 50_000 }, (_, n) => `${n + 1}\n`).join("");
  child.stdin.end("\n");
  assert.ok((await text(child.stdout)) === `a… hunter2-hunter2\n${numbers}`);
  const { status, detail, sessionId, correlation } = await settled(porthole, "job");
  assert.deepEqual([status, detail, sessionId, correlation], ["failed", "exit code: 3", "s", { callId: "c" }]);
  assert.ok((await stored(porthole, activity, "stdout")) === `a… [masked]\n${numbers}`);
  assert.equal(await stored(porthole, activity, "stderr"), "warning\n");
});

test("a signal, a command that cannot start and an unread child each settle truly", async (t) => {
  const porthole = await serve(t);
  const { mirror } = createProducer({ workspace: porthole.workspace });
  const missing = spawn("no-such-program");
  mirror(missing);
  await once(missing, "error");
  mirror(sh("kill -TERM $$"), { label: "killed" });
  mirror(sh("seq 200000"), { label: "unread" });
  const endings = await Promise.all(["no-such-program", "killed", "unread"].map((label) => settled(porthole, label)));
  assert.deepEqual(endings.map(({ status, detail, outputTotal }) => [status, detail, outputTotal]), [
    ["failed", "cannot start: spawn no-such-program ENOENT", 0],
    ["killed", "signal: SIGTERM", 0],
    ["completed", "exit code: 0", 1_288_895],
  ]);
});

test("after the server is killed and restarted, output and events arrive whole and once", async (t) => {
  const porthole = await serve(t);
  const producer = createProducer({ workspace: porthole.workspace });
  const activity = producer.open({ label: "long" });
  activity.write("before\n");
  await porthole.row("long", (row) => row.outputTotal > 0);
  await porthole.kill();
  activity.write(Buffer.from("meanwhile\n"));
  producer.event({ line: "first", room: "r" });
  producer.event({ line: `second ghp_${"a".repeat(36)} \ud83d`, room: "r" });
  assert.equal(await producer.flush(), false);
  await porthole.start();
  activity.end("completed", "3 files");
  activity.write("too late");
  await until("the delivery", producer.flush);
  assert.equal((await settled(porthole, "long")).detail, "3 files");
  assert.equal(await stored(porthole, activity), "before\nmeanwhile\n");
  assert.deepEqual((await porthole.api("GET", "events")).rows.map(({ line }) => line), ["first", "second ghp_[masked] \ufffd"]);
});

test("a short-lived host delivers and exits, and no state of the server changes or holds its job", async (t) => {
  const porthole = await serve(t);
  const host = `import { spawn } from "node:child_process"; import { event, mirror } from "porthole/node";
    const child = spawn("sh", ["-c", "head -c 30000000 /dev/zero; exit 4"]);
    mirror(child, { label: "job" });
    event({ line: "started" });
    let bytes = 0;
    child.stdout.on("data", (chunk) => (bytes += chunk.length));
    child.on("close", (code) => console.log(bytes, code));`;
  const same = async (env) => assert.deepEqual({ ...(await script(host, env)) }, { stdout: "30000000 4\n", stderr: "" });
  await script(host.replace("30000000", "3000"), porthole.env);
  assert.equal((await settled(porthole, "job")).outputTotal, 3000);
  await same({ ...porthole.env, PORTHOLE_TOKEN: "wrong" });
  porthole.process.kill("SIGSTOP");
  await same(porthole.env);
  await porthole.kill();
  await same(porthole.env);
});

test("a minted token is fenced and renewed, and each refusal is told to the host", async (t) => {
  const porthole = await serve(t);
  const { url, workspace } = porthole;
  const errors = [];
  let minted = 0;
  const token = () => (minted++, mintToken({ sessions: ["s"], produce: true, ttl: 1, workspace }));
  const producer = createProducer({ url, token, onError: ({ message }) => errors.push(message) });
  const activity = producer.open({ label: "mine", session: "s" });
  producer.open({ label: "foreign", session: "other" }).end();
  assert.equal(producer.open({ label: "" }).key, undefined);
  await until("a second token", () => minted > 1);
  activity.write("after");
  activity.end();
  assert.equal(await stored(porthole, await settled(porthole, "mine")), "after");
  assert.match(errors.join("\n"), /label[^]*only to its own sessions/);
  assert.throws(() => mintToken({ workspace: folder }), /there is no secret/);
  assert.throws(() => mintToken({ workspace, sessions: "s" }), /arrays of strings/);
});

test("server-side rendering can import every entry point, and call connect", async () => {
  const { stdout } = await script(`import "porthole/react"; import "porthole/connect"; import { connect } from "porthole";
    console.log(JSON.stringify(connect({ url: "/porthole" }).roster.getServerSnapshot()))`);
  assert.deepEqual(JSON.parse(stdout), { ready: false, activities: [], sessions: [] });
});

test("a program that asks for the spool loses nothing with no server, and is not kept alive", async (t) => {
  const porthole = new Porthole([], onDisk());
  t.after(() => porthole.stop());
  const program = `import { createProducer } from "porthole/node";
    const producer = createProducer({ spool: ${JSON.stringify(BINARY)} });
    const activity = producer.open({ label: "early" });
    activity.write("漢字 hunter2-hunter2\\n".repeat(50_000));
    activity.end("failed", "exit code: 2");
    console.log(await producer.flush());`;
  assert.equal((await script(program, { ...porthole.env, DB_PASSWORD: "hunter2-hunter2" })).stdout, "true\n");
  await porthole.start();
  const row = await settled(porthole, "early");
  assert.deepEqual([row.status, row.detail], ["failed", "exit code: 2"]);
  assert.ok((await stored(porthole, row)) === "漢字 [masked]\n".repeat(50_000));
});

test("without the program for the spool, it says so and sends directly", async (t) => {
  const [porthole, errors] = [await serve(t), []];
  const producer = createProducer({ workspace: porthole.workspace, spool: "no-such-porthole", onError: (error) => errors.push(error.message) });
  producer.open({ label: "direct" }).end();
  await settled(porthole, "direct");
  assert.match(errors.join(), /nothing is spooled, since no-such-porthole cannot be run/);
});

test("a call with something missing or of another type is reported or understood, and never throws", async (t) => {
  const [porthole, faults] = [await serve(t), []];
  const producer = createProducer({ workspace: porthole.workspace, onError: ({ message }) => faults.push(message) });
  producer.open().end();
  producer.open({ label: "numbers", session: 7, callId: 8 }).end("completed", null);
  producer.event({ room: "r" });
  producer.event({ line: "Hello", room: 7, task: { id: 1 } });
  assert.ok(await producer.flush());
  const { sessionId, correlation, detail } = await settled(porthole, "numbers");
  assert.deepEqual([sessionId, correlation, detail, (await settled(porthole, "task")).status], ["7", { callId: "8" }, undefined, "completed"]);
  assert.deepEqual((await porthole.api("GET", "events")).rows.map(({ line, room }) => [line, room]), [["Hello", "7"]]);
  assert.deepEqual(faults, ["an event needs a `line`"]);
});
