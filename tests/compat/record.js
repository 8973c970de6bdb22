// Records a release's fixtures: what its binary stores, what it serves of that, and its frames.
// `./x compat record` runs this, under a host name and a network of its own.
//
//   node record.js BINARY FOLDER
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { Nats } from "../support/nats.js";
import { Porthole, end, until } from "../support/porthole.js";
import { Transcript } from "./record/tap.js";
import { watch } from "./record/viewers.js";
import { fillHistory, fillOutbox, narrate, rotate, runJobs, writeLongLogs } from "./record/work.js";
import { listenForAlerts } from "./support/alerts.js";
import { FOREVER, ask, copyOf } from "./support/stored.js";
import { dumpStreams } from "./support/streams.js";

const [binary, out] = process.argv.slice(2);
/** The work is done in the past, so what is served of it is already what it will be on any later day. */
const THEN = Date.parse("2024-03-02T12:00:00Z");
const PAST = {
  LD_PRELOAD: execFileSync("faketime", ["-m", "-f", "+0", "printenv", "LD_PRELOAD"], { encoding: "utf8" }).trim(),
  FAKETIME: `${Math.round((THEN - Date.now()) / 1000)}`,
  FAKETIME_DONT_FAKE_MONOTONIC: "1",
  NO_FAKE_STAT: "1",
};

const writeJson = (path, value) => writeFileSync(path, `${JSON.stringify(value, null, 1)}\n`);
/** One entry to a line, which keeps a long answer small. */
const writeLines = (path, entries) =>
  writeFileSync(path, `{\n${Object.entries(entries).map((it) => it.map((part) => JSON.stringify(part)).join(": ")).join(",\n")}\n}\n`);

function keepWorkspace(workspace, folder) {
  const modes = {};
  for (const path of readdirSync(workspace, { recursive: true }).sort()) {
    const stat = statSync(join(workspace, path));
    modes[stat.isDirectory() ? `${path}/` : path] = (stat.mode & 0o777).toString(8);
  }
  cpSync(workspace, join(folder, "workspace"), { recursive: true });
  return modes;
}

async function store(folder, nats, transcript) {
  const alerts = await listenForAlerts();
  const porthole = new Porthole([...FOREVER, ...alerts.flags, ...(nats ? ["--nats", nats.url] : [])]);
  // A first shell whose input is a socket would read the user's start-up files.
  const env = { PATH: "/usr/bin:/bin", HOME: "/nonexistent", SHLVL: "1", PORTHOLE_WORKSPACE: porthole.workspace, ...PAST };
  Object.assign(porthole, { binary, env });
  try {
    mkdirSync(join(porthole.workspace, "state"), { mode: 0o700 });
    writeFileSync(join(porthole.workspace, "state/secret"), "made up for these fixtures\n", { mode: 0o600 });
    await writeLongLogs(porthole);
    await runJobs(porthole, transcript);
    const disposed = await fillHistory(porthole);
    await narrate(porthole);
    await until("the alert", () => alerts.sessions.includes("waiting"));
    if (!nats) await rotate(porthole).then(() => fillOutbox(porthole));
    // In parts, so that no scanner takes them for real ones.
    const tokens = { all: porthole.token.split("."), scoped: porthole.exec("token", "--session", "release", "--room", "far", "--ttl", "36500d").split(".") };
    await end(porthole.process, "SIGTERM");
    writeJson(join(folder, "stored.json"), { hasStreams: !!nats, disposed, tokens, modes: keepWorkspace(porthole.workspace, folder) });
    if (nats) writeJson(join(folder, "streams.json"), await dumpStreams(nats));
  } finally {
    alerts.stop();
    await porthole.stop();
  }
}

function routesOf(rows, files) {
  const parts = ["", "/output?from=0", "/log", "/log?format=text", "/checkpoint", "/checkpoint?before=100"];
  return [
    ...["activities", "activities?callId=c1", "history", "history?status=failed", "history?label=COL", "sessions"].map((it) => `/api/${it}`),
    ...["", "?room=ops", "?task=task-2", "?search=staging", "/tasks", "/tasks?event=m-task-1"].map((it) => `/api/events${it}`),
    ...rows.flatMap(({ id }) => parts.map((part) => `/api/activities/${id}${part}`)),
    ...files.filter((name) => /^agent-activity.*\.jsonl$/.test(name)).map((name) => `/media/state/${name}`),
  ];
}

/** The release opens the fixture as the tests will, by the real clock. */
async function serve(folder, transcript) {
  const porthole = Object.assign(await copyOf(folder), { binary });
  try {
    await porthole.start();
    await porthole.row("running", ({ disconnected }) => disconnected);
    const served = {};
    const routes = routesOf(await porthole.api("GET", "activities"), readdirSync(join(folder, "workspace/state")));
    for (const route of routes) served[route] = await ask(porthole, route);
    writeLines(join(folder, "served.json"), served);
    if (transcript) await watch(porthole, transcript);
  } finally {
    await porthole.stop();
  }
}

rmSync(out, { recursive: true, force: true });
const [history, cluster] = ["history", "cluster"].map((name) => join(out, name));
for (const folder of [history, cluster]) mkdirSync(folder, { recursive: true });

const transcript = new Transcript();
await store(history, undefined, transcript);
await serve(history, transcript);
transcript.save(out);

const nats = await new Nats().start();
await store(cluster, nats, new Transcript()).finally(() => nats.stop());
await serve(cluster);

for (const file of readdirSync(out, { recursive: true }).map((it) => join(out, it)).filter((it) => statSync(it).isFile())) {
  const found = [homedir(), tmpdir(), process.cwd()].find((folder) => readFileSync(file).includes(`${folder}/`));
  assert.equal(found, undefined, `${file} holds a path of this machine`);
}
