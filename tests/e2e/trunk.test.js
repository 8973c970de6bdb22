// The page as Trunk builds it: on a static host, and under `./x serve`.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { serve, useBrowser } from "../support/app.js";
import { guidedLocation, startNginx } from "../support/nginx.js";
import { BINARY, freePort, Porthole, until, untilEqual } from "../support/porthole.js";

const ROOT = join(import.meta.dirname, "../..");
const BUILD_MS = 20 * 60_000;
const open = useBrowser();
const dist = mkdtempSync(join(tmpdir(), "porthole-dist-"));

// `./x package --verify` makes this a release, which compiles everything once more.
before(() => promisify(execFile)("trunk", ["build", "--offline", "--dist", dist], { cwd: ROOT }));
after(() => rmSync(dist, { recursive: true }));

const files = (path) => `types { text/html html; text/css css; text/javascript js; application/wasm wasm; image/svg+xml svg; }
  location ${path} { alias ${dist}/; }`;

async function watches(page, porthole, label = "build") {
  porthole.exec("run", "--label", label, "--", "echo", `from ${label}`);
  await page.getByRole("button", { name: `output of ${label},` }).click();
  const rows = page.getByRole("group", { name: label, exact: true }).locator(".term-row");
  await untilEqual("the output", async () => [await rows.allTextContents(), [`from ${label}`]]);
  assert.equal(await rows.first().evaluate((row) => getComputedStyle(row.parentElement).position), "absolute", "it has its styles");
}

test("under a sub-path of a static host, it watches the server that its link names, and remembers it", async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const [first, second] = await Promise.all([0, 1].map(() => serve(t, ["--allow-origin", `http://${address}`])));
  await startNginx(t, address, files("/tools/watch/"));
  const link = ({ url, token }) => `http://${address}/tools/watch/#server=${url}&token=${token}`;
  const { page, sent } = await open(t, link(first));
  await watches(page, first);
  assert.equal(page.url().replace(/\?open=[\w-]+$/, ""), `http://${address}/tools/watch/`);
  await page.reload();
  await page.getByRole("link", { name: "Now" }).click();
  await watches(page, first, "after a reload");

  const hosts = [];
  page.on("websocket", (socket) => hosts.push(new URL(socket.url()).host));
  sent.length = 0;
  await page.goto(link(second));
  await watches(page, second, "elsewhere");
  assert.deepEqual([...new Set(hosts)], [new URL(second.url).host]);
  assert.deepEqual([...new Set(sent.flatMap(({ token }) => token ?? []))], [second.token]);
});

for (const [where, pagePath, serverPath] of [["at its origin", "/page/", ""], ["in its own folder", "/porthole/", "/porthole"]]) {
  test(`with no server named, it finds the one ${where}`, async (t) => {
    const address = `127.0.0.1:${await freePort()}`;
    const porthole = await serve(t, ["--public-url", `http://${address}${serverPath}`]);
    const routes = guidedLocation(porthole).replace("/porthole/", `~ ^${serverPath}/(api/|healthz)`);
    await startNginx(t, address, `${files(pagePath)} ${routes}`);
    const { page } = await open(t, `http://${address}${pagePath}#token=${porthole.token}`);
    await watches(page, porthole);
  });
}

test("`./x serve` prints a link that works, and stops its server when it ends", async (t) => {
  const port = await freePort();
  const own = new Porthole([], join(ROOT, `target/development-${port}`));
  const env = { ...own.env, PORTHOLE_BIN: BINARY, TRUNK_SERVE_PORT: `${port}`, TRUNK_BUILD_DIST: join(own.workspace, "dist") };
  const script = spawn("scripts/serve.sh", { cwd: ROOT, env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exit = once(script, "exit");
  const interrupt = () => (script.exitCode ?? script.signalCode ?? process.kill(-script.pid, "SIGINT"), exit);
  t.after(() => interrupt().then(() => own.stop()));
  let printed = "";
  script.stdout.on("data", (text) => (printed += text));
  const [link] = await until("the link", () => /http:\S+#\S+/.exec(printed));
  const isBuilt = () => fetch(link).then(({ ok }) => ok, () => false);
  await until("Trunk's build", () => (assert.equal(script.exitCode, null, printed), isBuilt()), BUILD_MS);

  const { page } = await open(t, link);
  await watches(page, own);
  await interrupt();
  assert.equal(existsSync(join(own.workspace, "state/porthole.json")), false);
});
