// Producers write numbered lines while the server is killed, frozen and cut off, round after round.
// `./x faults` runs 200 rounds of it. FAULT_SEED chooses another order of faults.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { serve, useBrowser } from "../support/app.js";
import { BINARY, Porthole, onDisk, until, untilEqual } from "../support/porthole.js";
import { Proxy } from "../support/proxy.js";
import { seeded } from "../support/seeded.js";
import { connect, observe } from "../support/wire.js";

const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 9);
/** What `porthole run` keeps for a server that is away, and what it trims at a time. */
const RING_BYTES = 16 << 20;
const PIECE_BYTES = 2048;

const open = useBrowser();

/** Numbered lines for one producer, with characters that a cut can split. */
class Script {
  #parts = [];
  #lines = 0;
  total = 0;

  more(lines) {
    const line = () => `\x1b[3${this.#lines % 8}mline ${++this.#lines}\x1b[m 漢字 🚀\n`;
    this.#parts.push(Buffer.from(Array.from({ length: lines }, line).join("")));
    this.total += this.#parts.at(-1).length;
    return this.#parts.at(-1);
  }

  get bytes() {
    return Buffer.concat(this.#parts);
  }

  get plain() {
    return Array.from({ length: this.#lines }, (_, n) => `line ${n + 1} 漢字 🚀\n`).join("");
  }
}

/** A viewer that resumes from its offset for as long as it takes, and keeps all that it is sent. */
class Viewer {
  chunks = [];
  next = 0;
  ending;

  constructor(t, address, key, binary) {
    const attempt = () => {
      const socket = connect(address, "watch", binary);
      const take = (chunks, next) => (this.chunks.push(...chunks), (this.next = next));
      const note = ({ value, error }) => (this.ending ??= error?.message ?? (value?.finishedAt && value.status));
      socket.on("open", () => observe(socket, { activityId: key, from: this.next, resume: true }, take, note));
      socket.on("error", () => {});
      socket.on("close", () => t.signal.aborted || this.ending || setTimeout(attempt, 20));
    };
    attempt();
  }

  /** Checks that it has each byte once and in its place, and gives the gaps. */
  gapsIn(script) {
    const [expected, gaps] = [script.bytes, []];
    let reached = 0;
    for (const { at, text } of [...this.chunks, { at: expected.length, text: Buffer.alloc(0) }]) {
      assert.ok(at >= reached, `offset ${at} came twice`);
      assert.ok(text.equals(expected.subarray(at, at + text.length)), `the text at ${at} is wrong`);
      if (at > reached) gaps.push({ at: reached, bytes: at - reached });
      reached = at + text.length;
    }
    assert.deepEqual([this.next, this.ending], [expected.length, "completed"]);
    return gaps;
  }
}

function start(t, porthole, address, args) {
  const env = { ...porthole.env, PORTHOLE_URL: address.url, PORTHOLE_TOKEN: address.token };
  const child = spawn(BINARY, args, { env });
  t.after(() => child.kill("SIGKILL"));
  const [stdout, stderr] = [[], []];
  child.stdout.on("data", (bytes) => stdout.push(bytes));
  child.stderr.on("data", (bytes) => stderr.push(bytes));
  const done = once(child, "close").then(([code]) => ({ code, stdout: Buffer.concat(stdout), stderr: stderr.join("") }));
  return { stdin: child.stdin, printed: () => stdout.reduce((sum, bytes) => sum + bytes.length, 0), done };
}

/** A producer on plain HTTP. It gives how many bytes were acknowledged and then forgotten. */
async function produceOverHttp(t, { url, token }, key, script, isOver) {
  const post = async (path, body) => {
    const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
    return fetch(`${url}/api/activities${path}`, request).then((it) => (it.ok ? it.json() : null)).catch(() => null);
  };
  let [acknowledged, forgotten] = [0, 0];
  for (; !t.signal.aborted; await pause(10)) {
    const at = (await post("", { kind: "http", label: "http", key }))?.outputTotal;
    if (at === undefined) continue;
    forgotten += Math.max(0, acknowledged - at);
    acknowledged = at;
    if (isOver() && at === script.total && (await post(`/${key}/end`, { status: "completed" }))) return forgotten;
    acknowledged = (await post(`/${key}/output`, { at, text: `${script.bytes.subarray(at)}` }))?.outputTotal ?? at;
  }
}

async function faultRun(t, flags) {
  const random = seeded(Number(process.env.FAULT_SEED ?? 20_240_607));
  const porthole = await serve(t, flags);
  const proxy = await new Proxy().start(porthole.url);
  t.after(() => proxy.stop());
  const address = { url: proxy.url, token: porthole.token };
  const scripts = { run: new Script(), pipe: new Script(), http: new Script() };
  const jobs = {
    run: start(t, porthole, address, ["run", "--label", "run", "--", "cat"]),
    pipe: start(t, porthole, address, ["pipe", "--label", "pipe"]),
  };
  const keys = { run: (await porthole.row("run")).key, pipe: (await porthole.row("pipe")).key, http: randomUUID() };
  let over = false;
  const forgotten = produceOverHttp(t, address, keys.http, scripts.http, () => over);
  const viewers = Object.keys(keys).flatMap((name) =>
    [true, false].map((binary) => ({ name, viewer: new Viewer(t, address, keys[name], binary) })),
  );
  const tail = start(t, porthole, address, ["tail", keys.pipe]);
  const permissions = ["clipboard-read", "clipboard-write"];
  const { page } = await open(t, `${proxy.url}/?open=${keys.run}#token=${porthole.token}`, { permissions });
  await page.getByRole("group", { name: "run", exact: true }).waitFor();

  const writing = setInterval(() => {
    for (const [name, script] of Object.entries(scripts)) {
      const bytes = script.more(1 + Math.floor(random() * 3));
      jobs[name]?.stdin.write(bytes);
    }
  }, 10);
  t.after(() => clearInterval(writing));
  const caughtUp = async () => {
    const goal = Object.fromEntries(Object.entries(scripts).map(([name, { total }]) => [name, total + 1]));
    const behind = () => viewers.filter(({ name, viewer }) => viewer.next < goal[name]);
    await untilEqual("every viewer", async () => [behind().map(({ name, viewer: { next, ending } }) => ({ name, next, ending, goal: goal[name] })), []]);
    await until("porthole tail", () => tail.printed() >= goal.pipe);
  };
  const whileJobsWrite = (bytes) => {
    const goal = scripts.run.total + bytes;
    return until("the job, which never waits", () => jobs.run.printed() >= goal);
  };
  const faults = [
    async function kill() {
      await porthole.kill();
      await whileJobsWrite(random() * 1000);
      await porthole.start();
    },
    async function freeze() {
      porthole.process.kill("SIGSTOP");
      await whileJobsWrite(random() * 2000);
      porthole.process.kill("SIGCONT");
    },
    async function cut() {
      const before = proxy.cuts;
      await until("a cut", () => (proxy.cut(random), proxy.cuts > before));
    },
  ];
  await caughtUp();
  for (let round = 0; round < ROUNDS; round++) {
    // Each kind in the first three. After that, half of the faults land on the recovery from the last.
    await faults[round < 3 ? round : Math.floor(random() * 3)]();
    await (round % 3 === 2 || random() < 0.25 ? caughtUp() : whileJobsWrite(random() * 1000));
  }
  await caughtUp();
  clearInterval(writing);
  over = true;

  for (const [name, job] of Object.entries(jobs)) {
    job.stdin.end();
    assert.deepEqual(await job.done, { code: 0, stdout: scripts[name].bytes, stderr: "" });
  }
  await until("every ending", () => viewers.every(({ viewer }) => viewer.ending));
  viewers.push(...Object.keys(keys).map((name) => ({ name, viewer: new Viewer(t, address, keys[name], true) })));
  await until("the late viewers", () => viewers.every(({ viewer }) => viewer.ending));
  for (const { name, viewer } of viewers) assert.deepEqual(viewer.gapsIn(scripts[name]), [], name);
  assert.deepEqual(await tail.done, { code: 0, stdout: scripts.pipe.bytes, stderr: "" });

  const panel = page.getByRole("group", { name: "run", exact: true });
  await panel.getByText(scripts.run.plain.trimEnd().split("\n").at(-1)).waitFor();
  await panel.getByRole("button", { name: "Copy output" }).click();
  await panel.getByRole("button", { name: "Copied" }).waitFor();
  assert.ok((await page.evaluate(() => navigator.clipboard.readText())) === scripts.run.plain, "the page's text");
  t.diagnostic(`${ROUNDS} rounds, ${proxy.cuts} connections cut, ${scripts.run.total} bytes from run`);
  return forgotten;
}

test("with history, every viewer ends with the exact text, and nothing acknowledged is forgotten", async (t) => {
  assert.equal(await faultRun(t, []), 0);
});

test("without history, producers send it again, and every viewer ends with the exact text", async (t) => {
  assert.ok((await faultRun(t, ["--no-history", "--retain-bytes", "16MiB"])) > 0);
});

/** A job outruns its ring while the server is dead. Gives the gaps, on which all viewers agree. */
async function outrun(t, porthole) {
  const [script, job] = [new Script(), start(t, porthole, porthole, ["run", "--label", "burst", "--", "cat"])];
  const { key } = await porthole.row("burst");
  const viewers = [true, false].map((binary) => new Viewer(t, porthole, key, binary));
  const allHaveAll = () => until("every viewer", () => viewers.every(({ next }) => next === script.total));
  job.stdin.write(script.more(100));
  await allHaveAll();
  const delivered = script.total;
  await porthole.kill();
  job.stdin.write(script.more(600_000));
  await until("the job", () => job.printed() === script.total);
  await porthole.start();
  await allHaveAll();
  job.stdin.end();
  viewers.push(new Viewer(t, porthole, key, true));
  await until("every ending", () => viewers.every(({ ending }) => ending));

  const [gaps, ...others] = viewers.map((viewer) => viewer.gapsIn(script));
  assert.deepEqual(others, [gaps, gaps]);
  return { gaps, delivered, total: script.total };
}

test("a job that outruns its ring while the server is dead loses nothing", async (t) => {
  const porthole = new Porthole([], onDisk());
  t.after(() => porthole.stop());
  assert.deepEqual((await outrun(t, await porthole.start())).gaps, []);
});

test("with no spool, it leaves one gap, of the right size", async (t) => {
  const porthole = await serve(t);
  porthole.env.PORTHOLE_SPOOL = "0";
  const { gaps, delivered, total } = await outrun(t, porthole);
  assert.deepEqual(gaps.map(({ at }) => at), [delivered]);
  const kept = total - delivered - gaps[0].bytes;
  assert.ok(kept <= RING_BYTES && kept > RING_BYTES - PIECE_BYTES, `${kept} bytes were kept`);
});
