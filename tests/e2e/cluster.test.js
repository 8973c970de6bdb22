// What servers on one NATS agree on, and what they ask of it.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { servers } from "../support/cluster.js";
import { Nats } from "../support/nats.js";
import { BINARY, Porthole, until, untilEqual } from "../support/porthole.js";
import { connect, observe, openStream, Writer } from "../support/wire.js";

function natsFor(t, flags) {
  const nats = new Nats(flags);
  t.after(() => nats.stop());
  return nats;
}

async function pair(t, flags) {
  const nats = await new Nats().start();
  const both = servers([nats.url, nats.url], flags);
  t.after(() => Promise.all([...both, nats].map((part) => part.stop())));
  const [a, b] = await Promise.all(both.map((server) => server.start()));
  return { nats, a, b };
}

const textOf = async (server, key) => (await server.api("GET", `activities/${key}/output`)).chunks.map((it) => it.text).join("");
const range = (count) => Array.from({ length: count }, (_, n) => n);

/** A list comes from each server's own copy, which may be a moment behind. */
const agree = (path, ...both) => untilEqual(`the same ${path}`, () => Promise.all(both.map((server) => server.api("GET", path))));

async function socketTo(t, server) {
  const socket = connect(server, "watch");
  t.after(() => socket.terminate());
  await once(socket.on("error", () => {}), "open");
  return socket;
}

async function viewer(t, server, activityId) {
  const seen = { socket: await socketTo(t, server), bytes: 0, frames: [] };
  const count = (chunks) => chunks.forEach(({ text }) => (seen.bytes += text.length));
  observe(seen.socket, { activityId, from: 0 }, count, ({ value }) => value && seen.frames.push(value));
  await until("the stream", () => seen.frames.length);
  return seen;
}

test("servers that open, write and end at once agree on ids, text and the ending", async (t) => {
  const { a, b } = await pair(t);
  const either = (n) => [a, b][n % 2];
  const rows = await Promise.all(range(20).map((n) => either(n).api("POST", "activities", { kind: "bash", label: `${n}` })));
  assert.deepEqual(rows.map(({ id }) => id).sort(), range(20).map((n) => `bash-${n + 1}`).sort());
  const spec = { kind: "once", label: "once", key: crypto.randomUUID() };
  const [first, second] = await Promise.all([a, b].map((server) => server.api("POST", "activities", spec)));
  assert.equal(first.id, second.id);

  await Promise.all(range(40).map((n) => either(n).api("POST", `activities/${spec.key}/output`, { text: `${n}\n` })));
  const text = await textOf(a, spec.key);
  assert.deepEqual(text.trim().split("\n").map(Number).sort((x, y) => x - y), range(40));
  assert.equal(await textOf(b, spec.key), text);

  const ends = ["completed", "failed"].map((status, n) => either(n).api("POST", `activities/${spec.key}/end`, { status }));
  const [one, other] = await Promise.all(ends);
  assert.deepEqual(one, other);
  assert.equal(one.outputTotal, text.length);
  await agree("activities", a, b);
});

test("of two endings at once, the one that stands has a cause if it is a failure, and else none", async (t) => {
  const { a, b } = await pair(t);
  for (const round of range(120)) {
    const { key } = await a.api("POST", "activities", { kind: "race", label: `${round}` });
    await a.api("POST", `activities/${key}/output`, { text: "error: no such file\n" });
    const statuses = round % 2 ? ["completed", "failed"] : ["failed", "completed"];
    const asked = round % 3 ? [a, b] : [a, a];
    await Promise.all(asked.map((server, n) => server.api("POST", `activities/${key}/end`, { status: statuses[n] })));
    const { status, glance } = await a.api("POST", `activities/${key}/end`, { status: "killed" });
    await until(`the cause of round ${round}`, async () => {
      const { glance } = await a.api("GET", `activities/${key}`);
      return glance.cause?.text === (status === "failed" ? "error: no such file" : undefined);
    });
    assert.equal(glance.line, "error: no such file");
  }
});

test("names that look like subjects are only names, and the fence and disposal cross servers", async (t) => {
  const { nats, a, b } = await pair(t);
  const names = [">", "*", "a.b", "a b\r\nPUB x 0", "$JS.API.>", "好"];
  for (const name of names) {
    const { key } = await a.api("POST", "activities", { kind: name, label: name, sessionId: name });
    await a.api("POST", `activities/${key}/output`, { text: `of ${name}` });
    await a.api("PATCH", `sessions/${encodeURIComponent(name)}`, { title: `t${name}` });
  }
  for (const name of names) assert.equal(await textOf(b, encodeURIComponent(`${name}-1`)), `of ${name}`);
  const scoped = Object.assign(Object.create(b), { token: a.exec("token", "--session", ">") });
  assert.deepEqual((await scoped.api("GET", "activities")).map(({ label }) => label), [">"]);
  await assert.rejects(scoped.api("GET", "activities/*-1/output"), /unknown_activity/);

  const watching = await viewer(t, a, ">-1");
  await b.api("DELETE", "sessions/%3E");
  await until("the ending", () => watching.frames.at(-1).status === "killed");
  await until("the rest to stay", async () => (await a.api("GET", "sessions")).length === names.length - 1);
  await agree("sessions", a, b);
  await until("its output to go", async () => (await nats.stream("OUTPUT")).state.messages === names.length - 1);
});

test("output is taken from NATS once for all viewers, and only while there is one", async (t) => {
  const { nats, a, b } = await pair(t);
  const consumers = async () => (await nats.stream("OUTPUT")).state.consumer_count;
  const delivered = async () => (await nats.inspect("varz")).out_bytes;
  const writer = await Writer.open(a, "shared");
  const megabytes = async (count) => {
    for (let n = 0; n < count * 16; n++) await writer.write(Buffer.alloc(65_536, "x"));
    await b.row("shared", ({ outputTotal }) => outputTotal === writer.total);
  };
  const before = await delivered();
  await megabytes(6);
  assert.equal(await consumers(), 0);
  assert.ok((await delivered()) - before < 500_000);

  const viewers = await Promise.all(range(20).map(() => viewer(t, b, writer.key)));
  await megabytes(2);
  await until("all of it", () => viewers.every(({ bytes }) => bytes === writer.total));
  assert.ok((await delivered()) - before < writer.total * 1.25);
  viewers.forEach(({ socket }) => socket.close());
  await until("no consumer", async () => (await consumers()) === 0);
  await writer.end();
});

test("a producer whose server has died is marked, and then settled as lost", async (t) => {
  const { a, b } = await pair(t, ["--producer-grace", "2s"]);
  const writer = await Writer.open(a, "orphan");
  writer.socket.on("error", () => {});
  await writer.write(Buffer.from("last words"));
  await b.row("orphan", ({ outputTotal }) => outputTotal > 0);
  await a.kill();
  await b.row("orphan", ({ disconnected }) => disconnected);
  const { status, detail } = await b.row("orphan", ({ status }) => status !== "running");
  assert.deepEqual([status, detail, await textOf(b, writer.key)], ["killed", "producer lost", "last words"]);
});

test("rows reach every server once, an alert is sent once, and a server's disk holds nothing that matters", async (t) => {
  const inbox = join(natsFor(t).folder, "alerts");
  writeFileSync(inbox, "");
  const { a, b } = await pair(t, ["--notify", `cat >> ${inbox}`]);
  const [socket, lines] = [await socketTo(t, b), []];
  socket.on("message", (data) => lines.push(...(JSON.parse(data).value?.rows ?? []).map(({ line }) => line)));
  openStream(socket, "activity/events");
  const waits = (room) => {
    const ts = Date.now() / 1000;
    return { ts, line: room, room, task: { id: room }, agent: { title: room, state: "waiting", reason: "May I?", since: ts } };
  };
  const posted = waits("first");
  await Promise.all([a.api("POST", "events", posted), b.api("POST", "events", posted)]);
  const input = JSON.stringify({ hook_event_name: "UserPromptSubmit", session_id: "local", cwd: a.workspace, prompt: "hello" });
  execFileSync(BINARY, ["hook", "--prompts"], { env: a.env, input });
  await until("the local row", () => lines.length >= 2);
  // Whole lines only: the file may be read while a target is writing it.
  const alerts = () => readFileSync(inbox, "utf8").split("\n").slice(0, -1).map((it) => JSON.parse(it).session);
  await until("an alert", () => alerts().length);

  await a.kill();
  rmSync(join(a.workspace, "state/cluster"), { recursive: true });
  await a.start();
  await b.api("POST", "events", waits("second"));
  await until("the next alert", () => alerts().includes("second") && lines.includes("second"));
  assert.deepEqual([alerts(), lines.length], [["first", "second"], 3]);
  await agree("events", a, b);
  await agree("sessions", a, b);
});

/** The line with which a server refuses to start. */
async function refusal(...flags) {
  const server = new Porthole();
  const { status, stderr } = spawnSync(BINARY, ["serve", "--listen", "127.0.0.1:0", ...flags], { env: server.env, encoding: "utf8", timeout: 60_000 });
  await server.stop();
  assert.equal(status, 1);
  assert.equal(stderr.trim().split("\n").length, 1, stderr);
  return stderr;
}

async function joins(flags, env = {}) {
  const server = new Porthole(flags);
  Object.assign(server.env, env);
  await (await server.start()).api("POST", "activities", { kind: "bash", label: "x" }).finally(() => server.stop());
}

test("a wrong URL, refused credentials and no JetStream each stop start-up with their own line", async (t) => {
  const plain = await natsFor(t, []).start();
  assert.match(await refusal("--nats", plain.url), /has no JetStream/);
  await plain.kill();
  assert.match(await refusal("--nats", plain.url), /cannot reach NATS at 127.0.0.1:\d+/);
  assert.match(await refusal("--nats", `http://127.0.0.1:${plain.port}`), /the NATS URL is wrong/);

  const guarded = await natsFor(t, ["-js", "--user", "ann", "--pass", "p@ss"]).start();
  const as = (user) => guarded.url.replace("//", `//${user}@`);
  const refused = await refusal("--nats", as("ann:hunter2"));
  assert.match(refused, /refused the credentials/);
  assert.doesNotMatch(refused, /hunter2/);
  assert.match(await refusal("--nats", guarded.url, "--nats-creds", "missing.creds"), /credentials in missing.creds/);
  await joins(["--nats", as("ann:p%40ss")]);
  await joins(["--nats", guarded.url], { NATS_USER: "ann", NATS_PASSWORD: "p@ss" });
});

test("a limit of NATS is borne, or stops start-up with a line that names the fix", async (t) => {
  const configured = (text) => {
    const nats = natsFor(t);
    writeFileSync(join(nats.folder, "nats.conf"), text);
    nats.flags.push("--config", join(nats.folder, "nats.conf"));
    return nats.start();
  };
  const account = (limits) => configured(`accounts { A { jetstream { ${limits} }, users: [{ user: a, password: a }] } }\nno_auth_user: a\n`);
  assert.match(await refusal("--nats", (await configured("max_payload: 128KB")).url), /set its `max_payload` to 1MB/);
  const small = await account("max_file: 200MB");
  assert.match(await refusal("--nats", small.url), /no room for the stream PORTHOLE_OUTPUT.*lower --history-bytes/);
  await joins(["--nats", small.url, "--history-bytes", "32MiB"]);
  const strict = await account("max_bytes_required: true");
  await joins(["--nats", strict.url]);
  await joins(["--nats", strict.url]);
});

test("TLS, with a certificate on both sides", async (t) => {
  const nats = natsFor(t);
  const [certificate, key, config] = ["cert.pem", "key.pem", "openssl.cnf"].map((name) => join(nats.folder, name));
  writeFileSync(config, "[req]\ndistinguished_name=name\n[name]\n");
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-config", config];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, "-out", certificate, "-keyout", key], { stdio: "ignore" });
  nats.flags.push("--tlsverify", "--tlscert", certificate, "--tlskey", key, "--tlscacert", certificate);
  await nats.start();
  assert.match(await refusal("--nats", nats.url), /certificate/);
  await joins(["--nats", nats.url, "--nats-ca", certificate, "--nats-cert", certificate, "--nats-key", key]);
});

test("an invite made on one server works on another, until either revokes it", async (t) => {
  const { a, b } = await pair(t);
  const { token } = await a.api("POST", "invites/kiln");
  await agree("invites", a, b);
  const writer = await Writer.open({ url: b.url, token }, "bake");
  assert.equal((await a.api("GET", `activities/${writer.key}`)).machine, "kiln");
  await a.api("DELETE", "invites/kiln");
  await agree("invites", a, b);
  await writer.write(Buffer.from("late"));
  assert.equal((await once(writer.socket, "close"))[0], 4401);
});

test("what one server deletes, another no longer finds or has in its files", async (t) => {
  const { a, b } = await pair(t);
  a.exec("run", "--session", "s", "--", "echo", "hunter2");
  await a.api("POST", "events", { line: "hunter2", room: "s" });
  await until("the match", () => spawnSync(BINARY, ["search", "hunter2"], { env: b.env }).status === 0);
  b.exec("rm", "--session", "s");
  for (const { env, workspace } of [a, b]) {
    await until("no match", () => spawnSync(BINARY, ["search", "hunter2"], { env }).status === 1);
    await until("no file", () => spawnSync("grep", ["-r", "hunter2", workspace]).status === 1);
  }
});
