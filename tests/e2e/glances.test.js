// Slow or stuck, how far, and why it failed: on real processes, in the API and in the page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { BINARY, Porthole, until } from "../support/porthole.js";
import { signaller } from "../support/session.js";

const open = useBrowser();
const glanceOf = async (porthole, label, wanted) => (await porthole.row(label, (row) => row.glance && wanted(row.glance, row))).glance;
const FAILS = `seq 40; echo "a.c:1:1: warning: w"; echo "a.c:9:2: error: first" >&2; seq 300; echo "b.c:1:1: error: second" >&2; seq 50; exit 2`;

test("a busy job, one that asks and one that hangs are told apart", async (t) => {
  const porthole = await serve(t);
  const start = (label, script, ...flags) => porthole.run("--label", label, "--session", label, ...flags, "-c", script);
  start("busy", "echo linking; sha256sum /dev/zero & trap 'kill $!' TERM; wait");
  const asks = start("asks", "printf 'Overwrite? [y/N] '; read answer; echo $answer; cat");
  start("node asks", `node -e 'require("readline").createInterface(process.stdin, process.stdout).question("Name: ", () => {})'`);
  start("hangs", "echo 'Still there?'; cat < <(while kill -0 $$; do sleep 1; done)");
  start("shell", "printf 'kiln$ '; read line");
  start("editor", "printf '\\033[?1049hSave? '; read line");
  const vitals = async (label, state) => (await glanceOf(porthole, label, (it) => it.line && it.vitals?.state === state)).vitals;

  const busy = await vitals("busy", "busy");
  assert.ok(busy.process === "sha256sum" && busy.cpu > 0 && busy.rssBytes > 1e6, JSON.stringify(busy));
  assert.equal((await vitals("asks", "input")).process, "bash");
  await vitals("node asks", "input");
  for (const label of ["hangs", "shell", "editor"]) await vitals(label, "idle");
  const waiting = (await porthole.api("GET", "sessions")).filter((it) => it.state === "waiting");
  assert.deepEqual(waiting.map((it) => it.id), ["asks", "node asks"]);

  const { page, sent } = await open(t, porthole.link());
  await page.getByText(/^Quiet for \d+s, but busy: sha256sum, \d+% CPU$/).waitFor();
  await page.getByText("Overwrite? [y/N]").waitFor();
  await page.getByText(/^no output for \d+s, and idle$/).first().waitFor();
  assert.ok(sent.every((it) => it.endpoint !== "activity/observe"));
  asks.stdin.write("y\n");
  await vitals("asks", "idle");
  asks.stdin.end();
  assert.deepEqual((await porthole.row("asks", (row) => row.finishedAt)).glance, { line: "Overwrite? [y/N] y", lines: 1 });
});

test("any producer's row has its last line and progress, at most once a second", async (t) => {
  const porthole = await serve(t);
  const { key } = await porthole.api("POST", "activities", { kind: "http", label: "steps" });
  const [changes, began] = [new Set(), performance.now()];
  let step = 0;
  const { endsAt } = await until("a time left", async () => {
    step = Math.floor((performance.now() - began) / 50);
    await porthole.api("POST", `activities/${key}/output`, { text: `\r\x1b[K[${step}/2000] Building` });
    const { glance } = await porthole.api("GET", `activities/${key}`);
    changes.add(glance?.line);
    return glance?.endsAt && glance;
  });
  assert.ok(changes.size <= 2 + (performance.now() - began) / 1000, [...changes].join());
  assert.ok(Math.abs(endsAt - (Date.now() + (2000 - step) * 50)) < 30_000);
  await porthole.api("POST", `activities/${key}/output`, { text: "\r\x1b[K[1000/2000] Half" });
  assert.equal((await glanceOf(porthole, "steps", (it) => it.line === "[1000/2000] Half")).progress, 0.5);
});

test("a job has its place, and its usual length from successes of the same command there", async (t) => {
  const porthole = await serve(t);
  const [shop, other] = ["shop", "other"].map((name) => join(porthole.workspace, name));
  for (const folder of [join(shop, ".git"), other]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(shop, ".git/HEAD"), "ref: refs/heads/main\n");
  execFileSync(BINARY, ["run", "--label", "build", "--session", "s", "--", "sleep", "0.3"], { cwd: shop, env: porthole.env });
  const { place, startedAt, finishedAt } = await porthole.row("build");
  assert.deepEqual(place, { host: hostname().split(".")[0], folder: shop, repository: "shop", branch: "main" });

  const run = async (label, folder, end) => {
    const { key } = await porthole.api("POST", "activities", { kind: "run", label, place: { ...place, folder } });
    await porthole.api("POST", `activities/${key}/${end ? "end" : "output"}`, end ?? { text: "going" });
    return end ?? (await until("a glance", async () => (await porthole.api("GET", `activities/${key}`)).glance)).usualMs;
  };
  await run("build", shop, { status: "failed" });
  await run("build all", shop, { status: "completed" });
  assert.deepEqual(await Promise.all([run("build", shop), run("build", other)]), [finishedAt - startedAt, undefined]);
  const { page } = await open(t, porthole.link("?open=run-1"));
  await page.locator(".term-head").getByText(`shop · main · ${place.host}`).waitFor();
});

test("a failure has its cause at once and for good, and its log opens there", async (t) => {
  const porthole = await serve(t);
  await once(porthole.run("--label", "make", "-c", `exec 2>&1; ${FAILS}`), "exit");
  const [{ key, glance }] = JSON.parse(porthole.exec("ls", "--json"));
  assert.deepEqual(glance, { line: "50", lines: 393, cause: { line: 42, text: "a.c:9:2: error: first" }, laterErrors: [343] });
  await porthole.kill();
  await porthole.start();
  assert.deepEqual((await porthole.api("GET", "history"))[0].glance, glance);

  const { page } = await open(t, porthole.link(`?open=${key}`));
  const current = page.locator('.term-row[data-error="current"]');
  await current.getByText("error: first").waitFor();
  await page.getByText("Error 1 of 2").waitFor();
  assert.equal(await page.locator(".term-marks i").count(), 2);
  await page.getByRole("button", { name: "Next error" }).click();
  await current.getByText("error: second").waitFor();
  await page.getByRole("log").press("E");
  await current.getByText("error: first").waitFor();
});

test("in a flood the last line is the tail's, and the cause comes once the pass has caught up", async (t) => {
  const porthole = await serve(t);
  const job = porthole.run("--label", "flood", "-c", "exec 2>&1; echo 'error: early'; seq 1500000; echo the end; read line; echo 'error: late'; exit 1");
  await glanceOf(porthole, "flood", (it) => it.line === "the end");
  job.stdin.end();
  const glance = await glanceOf(porthole, "flood", (it) => it.cause);
  assert.deepEqual(glance, { line: "error: late", lines: 1_500_003, cause: { line: 1, text: "error: early" }, laterErrors: [1_500_003] });
  await until("it to be stored", async () => (await porthole.api("GET", "history"))[0].glance?.cause);
});

test("a step quotes its cause, and its lines keep their times through the spool", async (t) => {
  const [porthole, at] = [new Porthole(), Date.now() - 3_600_000];
  t.after(() => porthole.stop());
  const output = (text, after) => ({ type: "output", id: "m", text, at: at + after });
  signaller(porthole, "s")(
    { type: "prompt", text: "Build", at },
    { type: "step", id: "m", class: "command", title: "Build it", command: "make", at },
    output("::group::Tables\npython3 tables.py\n", 0),
    output("::endgroup::\n10%\rcart.c:44:9: error: undeclared\n", 134_000),
    { type: "stepEnd", id: "m", status: "failed", exitCode: 2, at: at + 135_000 },
    { type: "answer", text: "It fails.", at: at + 136_000 },
  );
  await porthole.start();
  const { id } = await porthole.row("Build it", (row) => row.finishedAt);
  const [early, late] = [at, at + 134_000].map((it) => new Date(it).toISOString());
  const lines = [`${early} ::group::Tables`, `${early} python3 tables.py`, `${late} ::endgroup::`, `${late} cart.c:44:9: error: undeclared`];
  assert.equal(porthole.exec("tail", id, "--times"), lines.join("\n"));

  const { page } = await open(t, porthole.link("?session=s"), { timezoneId: "UTC" });
  await page.locator(".step-cause", { hasText: "cart.c:44:9: error: undeclared" }).waitFor();
  await page.getByRole("button", { name: /Build it/ }).click();
  await page.locator('.term-group[data-took="2m 14s"]').waitFor();
  await page.getByText("2m 14s with no output").waitFor();
  await page.locator(".term").hover();
  await page.getByRole("button", { name: "Times: off" }).click();
  await page.locator('[data-line="4"][data-time="2:14"]').waitFor();
  await page.getByRole("button", { name: "Times: elapsed" }).click();
  await page.locator(`[data-line="4"][data-time="${late.slice(11, 19)}"]`).waitFor();
});
