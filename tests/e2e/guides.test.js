// The guides' commands, run as they stand in a new home. Only ports and outside addresses are replaced.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { useBrowser } from "../support/app.js";
import { BINARY, end, freePort, until } from "../support/porthole.js";

const open = useBrowser();
const CONFIG = ".config/porthole/config.toml";
const which = (program) => execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();

/** A home whose PATH has porthole, a few tools, a stand-in for make, and no agent or service manager. */
function newHome(t) {
  const folder = mkdtempSync(join(tmpdir(), "porthole-home-"));
  const env = { HOME: folder, PATH: join(folder, "bin"), BROWSER: "true" };
  for (const name of ["bin", ".claude", ".config/porthole"]) mkdirSync(join(folder, name), { recursive: true });
  for (const tool of ["bash", "sh", "cat", "chmod", "mkdir", "touch"]) symlinkSync(which(tool), join(env.PATH, tool));
  symlinkSync(BINARY, join(env.PATH, "porthole"));
  const program = (name, script) => writeFileSync(join(env.PATH, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  program("make", "echo 'cart.c:4: warning: unused variable'");
  program("true", "");
  async function shell(script, input = "y\n") {
    const running = promisify(execFile)(which("bash"), ["--norc", "-eo", "pipefail", "-c", script], { env, cwd: folder });
    running.child.stdin.on("error", () => {}).end(input);
    return (await running).stdout;
  }
  t.after(async () => {
    await shell("porthole stop || true");
    rmSync(folder, { recursive: true, maxRetries: 5 });
  });
  return { folder, env, program, shell, read: (name) => readFileSync(join(folder, name), "utf8") };
}

/** Follows a guide from the top, and gives all that it printed. `before` is called with each block of commands. */
async function follow(name, home, { port, swaps = {}, kiln, before } = {}) {
  port ??= await freePort();
  let guide = readFileSync(join(import.meta.dirname, `../../docs/guides/${name}.md`), "utf8");
  const all = { ...swaps, "0.0.0.0": "127.0.0.1", 7420: port };
  guide = guide.replace(new RegExp(Object.keys(all).join("|"), "g"), (found) => all[found]);
  if (!/^listen =/m.test(guide)) writeFileSync(join(home.folder, CONFIG), `listen = ${port}\n`, { mode: 0o600 });
  if (kiln) await home.shell("porthole setup --yes");
  let printed = "";
  for (const [, language, block] of guide.matchAll(/^```(\w+)\n(.*?)^```/gms)) {
    await before?.(block);
    if (language === "toml") appendFileSync(join(home.folder, CONFIG), block);
    else printed += await (block.startsWith("# On kiln") ? kiln : home).shell(block, block.endsWith("connect -\n") ? printed : undefined);
  }
  return printed;
}

async function listen(t, answer) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

test("watch a command", async (t) => {
  const home = newHome(t);
  const printed = await follow("command", home);
  for (const part of ["Build and test", "1: cart.c:4: warning", "Deleted run-1."]) assert.ok(printed.includes(part), printed);
  assert.match(home.read("build.html"), /unused variable/);
});

test("watch an agent", async (t) => {
  const home = newHome(t);
  const printed = await follow("agent", home);
  for (const part of ["Found Claude Code.", "It builds **now**.", "Removed the hook"]) assert.ok(printed.includes(part), printed);
  assert.doesNotMatch(home.read(".claude/settings.json"), /porthole/);
});

test("use your phone, and get alerts", async (t) => {
  const alerts = [];
  const receiver = await listen(t, async (request, response) => (alerts.push(await text(request)), response.end()));
  const printed = await follow("phone", newHome(t), { swaps: { "https://ntfy.sh": `ntfy+${receiver}` } });
  assert.ok(printed.includes("█") && printed.includes("has taken a test alert") && alerts.length === 1, printed);
});

/** A real sshd, which leads `ssh kiln` from one home into the other. */
async function startSshd(t, home, kiln) {
  const [key, port] = [join(kiln.folder, "key"), await freePort()];
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  // As root it needs this folder, which its service would make.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const variables = Object.entries(kiln.env).map((pair) => pair.join("=")).join(" ");
  const settings = [`ListenAddress 127.0.0.1:${port}`, `HostKey ${key}`, `AuthorizedKeysFile ${key}.pub`, "PasswordAuthentication no", "StrictModes no", "PermitUserRC no", "PidFile none", `UsePAM ${process.getuid() === 0 ? "yes" : "no"}`, `SetEnv ${variables}`];
  writeFileSync(`${key}.conf`, settings.join("\n"));
  const sshd = spawn(which("sshd"), ["-D", "-e", "-f", `${key}.conf`], { stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => end(sshd, "SIGTERM"));
  assert.match(`${await once(sshd.stderr, "data")}`, /listening/);
  const options = [`HostName=127.0.0.1`, `Port=${port}`, `User=${userInfo().username}`, `IdentityFile=${key}`, "IdentitiesOnly=yes", "BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "ExitOnForwardFailure=yes"];
  home.program("ssh", `exec ${which("ssh")} -F none ${options.map((it) => `-o ${it}`).join(" ")} "$@"`);
}

test("watch another machine, also through a real sshd", async (t) => {
  const [home, kiln, port, tunnel] = [newHome(t), newHome(t), await freePort(), await freePort()];
  await startSshd(t, home, kiln);
  async function before(block) {
    if (!block.includes("--revoke")) return;
    // What had not arrived when ssh left comes once the tunnel is back.
    const ssh = spawn(join(home.env.PATH, "ssh"), ["-N", "-R", `${tunnel}:127.0.0.1:${port}`, "kiln"], { env: home.env, stdio: "ignore" });
    t.after(() => end(ssh, "SIGTERM"));
    const arrived = async () => JSON.parse(await home.shell("porthole ls --json")).filter((row) => row.status === "completed" && row.place.host === "kiln");
    await until("both jobs", async () => (await arrived()).map((row) => row.label).join() === "make,over-ssh");
  }
  const printed = await follow("machine", home, { port, kiln, before, swaps: { 7421: tunnel } });
  for (const part of ["so it needs no server", `Connected to http://127.0.0.1:${tunnel} as kiln`, "Revoked"]) assert.ok(printed.includes(part), printed);
});

test("put Porthole in your own page, whose roster opens inside the window", async (t) => {
  const home = newHome(t);
  const site = await listen(t, (_, response) => response.setHeader("content-type", "text/html").end(home.read("index.html")));
  await follow("embed", home, { swaps: { "http://127.0.0.1:8000": site } });
  const { page } = await open(t, site);
  await page.getByRole("log").getByText("unused variable").waitFor();
  await page.getByRole("button", { name: "1 activity" }).click();
  await until("the list", async () => (await page.locator(".roster-popover").boundingBox()).x >= 0);
});
