// Jobs that end in the middle of a fault, round after round. Each must show with its exact text and
// status, or with an exact mark. `./x faults` runs 200 rounds of it.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Nats } from "../support/nats.js";
import { BINARY, Porthole, onDisk, until } from "../support/porthole.js";
import { Proxy } from "../support/proxy.js";
import { seeded } from "../support/seeded.js";

const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 10);
const PATIENCE_MS = 90_000;
const UNKNOWN = "[porthole: ending unknown; more output may be missing]\n";

/** The couriers of a workspace, which only this test's jobs can have started. */
function couriers(workspace) {
  const lines = execFileSync("ps", ["-axww", "-o", "pid=,args="], { encoding: "utf8" }).split("\n");
  return lines.filter((line) => line.endsWith(` courier --workspace ${workspace}`)).map((line) => parseInt(line));
}

function killCouriers(workspace) {
  for (const pid of couriers(workspace)) {
    try {
      process.kill(pid, "SIGKILL");
    } catch (error) {
      assert.equal(error.code, "ESRCH");
    }
  }
}

/** A server, and another machine's workspace whose jobs reach it through a proxy. */
async function twoMachines(t, flags) {
  const porthole = await new Porthole(flags, onDisk()).start();
  const [proxy, workspace] = [await new Proxy().start(porthole.url), onDisk()];
  t.after(async () => {
    killCouriers(workspace);
    proxy.stop();
    await porthole.stop();
    rmSync(workspace, { recursive: true, force: true });
  });
  const far = { ...porthole.env, PORTHOLE_WORKSPACE: workspace, PORTHOLE_URL: proxy.url, PORTHOLE_TOKEN: porthole.token };
  return { porthole, proxy, workspace, far };
}

/** Starts a job that has printed its first line, and gives the function that lets it end. */
async function begin(porthole, env, label, random) {
  const [lines, code] = [Math.floor(random() ** 4 * 100_000), Math.floor(random() * 3)];
  const job = spawn(BINARY, ["run", "--label", label, "-c", `echo ${label}; read _; seq ${lines}; exit ${code}`], { env, stdio: ["pipe", "ignore", "inherit"] });
  const { key } = await porthole.row(label, (row) => row.outputTotal > 0);
  const text = `${label}\n${Array.from({ length: lines }, (_, n) => `${n + 1}\n`).join("")}`;
  const end = async () => (job.stdin.end(), assert.deepEqual(await once(job, "close"), [code, null]));
  return { key, text, code, end };
}

async function outcome(porthole, key) {
  const find = () => porthole.api("GET", `activities/${key}`).then((row) => row.status !== "running" && row, () => false);
  const { detail } = await until("the job's ending", find, PATIENCE_MS);
  const { stdout, stderr } = await promisify(execFile)(BINARY, ["tail", key], { env: porthole.env });
  return { detail, stdout, stderr };
}

async function assertWhole(porthole, { key, text, code }, what) {
  const { detail, stdout, stderr } = await outcome(porthole, key);
  assert.deepEqual([detail, stdout === text, stderr], [`exit code: ${code}`, true, ""], what);
}

test("a job that ends while the server is dead, frozen, cut off or far away is whole", async (t) => {
  const random = seeded(Number(process.env.FAULT_SEED ?? 20_240_607));
  const { porthole, proxy, workspace, far } = await twoMachines(t, []);
  const faults = [
    async function dead(end) {
      await porthole.kill();
      await end();
      await porthole.start();
    },
    async function frozen(end) {
      porthole.process.kill("SIGSTOP");
      await end();
      porthole.process.kill("SIGCONT");
    },
    async function cut(end) {
      proxy.cut(random);
      await end();
    },
    async function slow(end) {
      proxy.delayMs = 50 + random() * 150;
      await end();
    },
    async function courierKilled(end) {
      porthole.process.kill("SIGSTOP");
      await end();
      killCouriers(workspace);
      await until("the courier's end", () => couriers(workspace).length === 0);
      porthole.process.kill("SIGCONT");
      // The next job on that machine starts another.
      await promisify(execFile)(BINARY, ["run", "--", "true"], { env: far });
    },
  ];
  for (let round = 0; round < ROUNDS; round++) {
    const fault = faults[round < faults.length ? round : Math.floor(random() * faults.length)];
    const jobs = await Promise.all([porthole.env, far].map((env, n) => begin(porthole, env, `job-${round}-${n}`, random)));
    await fault(() => Promise.all(jobs.map((job) => job.end())));
    for (const job of jobs) await assertWhole(porthole, job, `round ${round}, ${fault.name}`);
    proxy.delayMs = 0;
  }
  await until("every courier to leave", () => couriers(workspace).length === 0);
});

test("a job that ends while NATS is away is whole", async (t) => {
  const [random, nats] = [seeded(7), await new Nats().start()];
  t.after(() => nats.stop());
  const { porthole, far } = await twoMachines(t, ["--nats", nats.url]);
  for (let round = 0; round < Math.ceil(ROUNDS / 100); round++) {
    const jobs = await Promise.all([porthole.env, far].map((env, n) => begin(porthole, env, `job-${round}-${n}`, random)));
    await nats.kill();
    await Promise.all(jobs.map((job) => job.end()));
    await nats.start();
    for (const job of jobs) await assertWhole(porthole, job, `round ${round}`);
  }
});

test("with no room for the spool, the job is unharmed and its ending is called unknown", async (t) => {
  const { porthole, workspace, far } = await twoMachines(t, ["--producer-grace", "100ms"]);
  // Every write to the spool fails, as on a full disk.
  mkdirSync(join(workspace, "state"));
  writeFileSync(join(workspace, "state/spool"), "");
  const job = await begin(porthole, far, "full", () => 0.5);
  await porthole.kill();
  await job.end();
  await porthole.start();
  assert.deepEqual(await outcome(porthole, job.key), { detail: "producer lost", stdout: "full\n", stderr: UNKNOWN });
  assert.deepEqual([readdirSync(join(workspace, "state")), readFileSync(join(workspace, "state/spool"), "utf8")], [["spool"], ""]);
});
