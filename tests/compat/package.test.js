// One side's npm package against the other side's server, and the release's example against today's types.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { extname, join } from "node:path";
import { describe, test } from "node:test";
import { useBrowser } from "../support/app.js";
import { scratchFolder } from "../support/package.js";
import { until } from "../support/porthole.js";
import { assertHolds } from "./support/holds.js";
import { PAIRS, RELEASED, TODAY, numbers, serverOf, settled } from "./support/sides.js";
import { ask, readJson } from "./support/stored.js";

const TYPES = { ".js": "text/javascript", ".wasm": "application/wasm" };
const open = useBrowser();

function install({ tarball }, example) {
  const folder = scratchFolder();
  if (example) cpSync(example, folder, { recursive: true });
  const flags = ["--no-save", "--no-audit", "--no-fund", "--prefer-offline", "--ignore-scripts", "--include=dev"];
  execFileSync("npm", ["install", "--prefix", folder, ...flags, tarball], { cwd: folder });
  return folder;
}

const folders = new Map([[RELEASED, install(RELEASED)], [TODAY, install(TODAY, join(RELEASED.source, "examples/react-chat"))]]);
const load = (side, entry) => import(createRequire(`${folders.get(side)}/`).resolve(entry));

/** A server of one side, and a way to open a page of another origin that has the other side's package. */
async function host(t, near, far, flags = []) {
  let body = "";
  const site = createServer(({ url }, response) => {
    const file = join(folders.get(near), new URL(url, origin).pathname);
    if (url === "/") response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(`<!doctype html><html lang="en">${body}`);
    else if (existsSync(file)) response.writeHead(200, { "content-type": TYPES[extname(file)] }).end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  const origin = `http://127.0.0.1:${site.address().port}`;
  const porthole = await serverOf(t, far, ["--allow-origin", origin, ...flags]).start();
  return { porthole, show: async (markup) => ((body = markup), (await open(t, origin)).page) };
}

/** A job that prints numbers, and fails once the server has them all. */
async function countTo(porthole, last) {
  const [job, total] = [porthole.run("--label", "long", "--session", "s", "-c", `seq ${last}; cat; exit 2`), numbers(last).length];
  await porthole.row("long", ({ outputTotal }) => outputTotal === total);
  job.stdin.end();
  return settled(porthole, "long");
}

test("today's package has every export of the release", async () => {
  const { exports } = readJson(folders.get(RELEASED), "node_modules/porthole/package.json");
  for (const entry of Object.keys(exports).filter((it) => !it.endsWith(".json")).map((it) => join("porthole", it))) {
    const kinds = async (side) => Object.fromEntries(Object.entries(await load(side, entry)).map(([name, it]) => [name, typeof it]));
    assertHolds(await kinds(TODAY), await kinds(RELEASED));
  }
});

test("the release's React example passes the type check with today's package", () => {
  execFileSync("npm", ["run", "--silent", "check"], { cwd: folders.get(TODAY), stdio: "inherit" });
});

test("today's elements have every attribute and property of the release's", async (t) => {
  async function elementsOf(side) {
    const page = await (await host(t, side, side)).show("");
    return page.evaluate(async () => {
      const [found, define] = [{}, customElements.define.bind(customElements)];
      customElements.define = (tag, element) => {
        const names = [...element.observedAttributes.map((it) => `[${it}]`)];
        for (let it = element.prototype; it !== HTMLElement.prototype; it = Object.getPrototypeOf(it)) {
          names.push(...Object.entries(Object.getOwnPropertyDescriptors(it)).filter(([, { get }]) => get).map(([name]) => name));
        }
        found[tag] = Object.fromEntries(names.map((name) => [name, true]));
        define(tag, element);
      };
      await import("/node_modules/porthole/porthole.js");
      return found;
    });
  }
  const released = await elementsOf(RELEASED);
  assertHolds(released, { "porthole-terminal": { "[call-id]": true, callId: true } });
  assertHolds(await elementsOf(TODAY), released);
});

for (const [near, far] of PAIRS) {
  describe(`${near.name} package, with ${far.name} server`, () => {
    test("the Node producer mirrors, narrates and mints a token", async (t) => {
      const porthole = await serverOf(t, far).start();
      const { createProducer, mintToken } = await load(near, "porthole/node");
      const token = mintToken({ workspace: porthole.workspace, sessions: ["s"], rooms: ["r"], produce: true });
      const errors = [];
      const producer = createProducer({ url: porthole.url, token, onError: (error) => errors.push(error) });
      producer.mirror(spawn("sh", ["-c", "echo 好 >&2; exit 3"]), { label: "child", session: "s", callId: "c" });
      const upload = producer.open({ label: "upload", session: "s" });
      upload.write("one\n");
      upload.lost();
      upload.write("two\n");
      upload.end("completed", "2 files");
      producer.event({ kind: "working", line: "Upload", room: "r", task: { id: "t" } });
      assertHolds(await settled(porthole, "child"), { status: "failed", detail: "exit code: 3", correlation: { callId: "c" } });
      await until("the delivery", producer.flush);
      assertHolds(await settled(porthole, "upload"), { status: "completed", detail: "2 files" });
      assertHolds(await ask(porthole, "/api/activities/bash-1/output?from=0"), { chunks: [{ text: "好\n", channel: "stderr" }] });
      assertHolds(await ask(porthole, "/api/activities/task-1/output?from=0"), { chunks: [{ text: "one\n" }, { text: "two\n", gapBefore: true }] });
      assertHolds(await ask(porthole, "/api/events?room=r"), { rows: [{ line: "Upload", task: { id: "t" } }] });
      assert.deepEqual(errors, []);
    });

    test("connect() has the roster, the events, and more than a window of output", async (t) => {
      const { porthole, show } = await host(t, near, far);
      const { key } = await countTo(porthole, 120_000);
      await porthole.api("POST", "events", { kind: "working", line: "Build", room: "r", task: { id: "t" } });
      const [roster, events, output] = await (await show("")).evaluate(async ({ url, token, key }) => {
        const client = (await import("/node_modules/porthole/connect.js")).connect({ url, token });
        const value = (store, wanted) =>
          new Promise((resolve, reject) => {
            store.subscribe(() => wanted(store.getSnapshot()) && resolve(store.getSnapshot()));
            setTimeout(() => reject(new Error(`gave up waiting for ${wanted}`)), 30_000);
          });
        return Promise.all([
          value(client.roster, ({ ready, sessions }) => ready && sessions.length > 0),
          value(client.events("r"), ({ rows }) => rows.length > 0),
          value(client.observe(key), ({ done }) => done),
        ]);
      }, { url: porthole.url, token: porthole.token, key });
      assertHolds(roster, { activities: [{ key, label: "long" }], sessions: [{ id: "s", state: "failed" }] });
      assertHolds(events, { rows: [{ line: "Build" }] });
      assertHolds(output, { status: "failed", detail: "exit code: 2" });
      assert.ok(output.text === numbers(120_000));
    });

    test("each element shows live work", async (t) => {
      const { porthole, show } = await host(t, near, far);
      const job = porthole.run("--label", "tests", "--session", "s", "--call-id", "c", "--", "cat");
      await porthole.api("POST", "events", { kind: "working", line: "Run the tests", room: "r", task: { id: "t", event: "m1" } });
      const page = await show(`<script type="module" src="/node_modules/porthole/porthole.js"></script>
        <porthole-provider url="${porthole.url}" token="${porthole.exec("token", "--session", "s", "--room", "r")}">
          <porthole-roster session="s"></porthole-roster><porthole-terminal session="s" call-id="c"></porthole-terminal>
          <porthole-card event="m1"></porthole-card><porthole-drawer room="r"></porthole-drawer><porthole-events></porthole-events>
        </porthole-provider>`);
      await page.getByRole("button", { name: "1 running" }).waitFor();
      for (const tag of ["card", "drawer", "events"]) await page.locator(`porthole-${tag}`).getByText("Run the tests").waitFor();
      job.stdin.write("\x1b[32m通过\x1b[0m\n");
      await page.locator("porthole-terminal").getByRole("log").getByText("通过", { exact: true }).waitFor();
      await page.locator("porthole-terminal").evaluate((it) => it.addEventListener("porthole-settle", ({ detail }) => (window.ending = detail)));
      job.stdin.end();
      assertHolds(await (await page.waitForFunction("window.ending")).jsonValue(), { status: "completed", detail: "exit code: 0" });
    });

    test("a terminal opens a long log from the server's checkpoint", async (t) => {
      const { porthole, show } = await host(t, near, far);
      const { key } = await countTo(porthole, 1_000_000);
      await until("a late checkpoint", async () => (await porthole.api("GET", `activities/${key}/checkpoint`)).at > 6_000_000);
      const page = await show("");
      const starts = [];
      page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => starts.push(JSON.parse(payload).payload?.args.request?.from)));
      await page.evaluate(async (markup) => {
        await import("/node_modules/porthole/porthole.js");
        document.body.innerHTML = markup;
      }, `<porthole-provider url="${porthole.url}" token="${porthole.token}"><porthole-terminal activity="${key}"></porthole-terminal></porthole-provider>`);
      await page.getByRole("log").getByText("1000000", { exact: true }).waitFor();
      assert.ok(starts.find((from) => from !== undefined) > 0, "it read the log from its start");
    });
  });
}
