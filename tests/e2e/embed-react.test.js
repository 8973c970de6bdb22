// The React example, installed from the packed tarball, on its own origin with its own back end.
/* global memories */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { watchStreams } from "../support/host.js";
import { installPackage, scratchFolder } from "../support/package.js";
import { end, until } from "../support/porthole.js";

const open = useBrowser();
const folder = scratchFolder();
installPackage(folder, "react-chat");
const tool = (name, args, env) =>
  execFileSync(`${folder}/node_modules/.bin/${name}`, args, { cwd: folder, env: { ...process.env, ...env }, encoding: "utf8" });
// StrictMode mounts twice only in React's development build.
tool("vite", ["build", "--mode", "development"], { NODE_ENV: "development" });

async function chat(t, message, settings = {}) {
  const porthole = await serve(t);
  const env = { ...porthole.env, PORTHOLE_URL: porthole.url, PORT: "0", ...settings };
  const backEnd = spawn(process.execPath, ["server.js"], { cwd: folder, env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  // Its group has the commands that it started.
  t.after(() => (process.kill(-backEnd.pid, "SIGKILL"), end(backEnd, "SIGKILL")));
  const origin = `${await once(backEnd.stdout, "data")}`.trim();
  await porthole.kill();
  porthole.flags = ["--allow-origin", origin];
  await porthole.start();

  const { page } = await open(t, "about:blank", { reducedMotion: "reduce" });
  await page.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => reportError(new Error(event.violatedDirective)));
    const instantiate = WebAssembly.instantiateStreaming;
    window.memories = [];
    WebAssembly.instantiateStreaming = (...args) =>
      instantiate(...args).then((loaded) => (memories.push(...[loaded.instance.exports.memory ?? []].flat()), loaded));
  });
  const streams = watchStreams(page);
  await page.goto(origin);
  await page.getByRole("textbox").fill(message);
  await page.keyboard.press("Enter");
  return { porthole, page, streams };
}

test("it passes tsc --strict, and the package's types have no any and catch mistakes", () => {
  const mistakes = [
    `<porthole-terminal max-lines="3" />`,
    `<porthole-drawer />`,
    `<porthole-roster onporthole-settle={(event) => event.detail.nothing} />`,
    `document.createElement("porthole-provider").token = 1`,
  ];
  writeFileSync(`${folder}/src/mistakes.tsx`, mistakes.map((line) => `// @ts-expect-error\n${line};\n`).join(""));
  assert.equal(tool("tsc", ["--strict"]), "");
  const types = `${folder}/node_modules/porthole/types`;
  for (const name of readdirSync(types)) {
    assert.doesNotMatch(readFileSync(`${types}/${name}`, "utf8").replace(/\/\*[^]*?\*\//g, ""), /\bany\b/, name);
  }
});

test("a token that expires is renewed with no output lost, and each element does its part", async (t) => {
  const { page, streams } = await chat(t, "count to 100", { TOKEN_SECONDS: "1" });
  await page.getByRole("button", { name: "1 running" }).waitFor();
  await page.locator("porthole-drawer").getByText("Count").waitFor();
  await page.getByText("That worked.").waitFor();
  await page.locator("porthole-card").getByText("Finished").waitFor();
  await page.getByText("Lines: 100").waitFor();
  await page.getByRole("log").getByText("step 100").waitFor();
  assert.ok(streams.requests.some(({ from }) => from > 0), "no stream was resumed");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download" }).click()]);
  const expected = Array.from({ length: 100 }, (_, n) => `step ${n + 1}\n`).join("");
  assert.equal(readFileSync(await download.path(), "utf8"), expected);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy output" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), expected);
});

test("a command that fails gives its card a cross", async (t) => {
  const { page } = await chat(t, "fail");
  await page.locator("porthole-card [data-status=failed]").getByText("The command failed").waitFor();
});

test("under StrictMode, 200 mounts and unmounts leave no stream open and no growth in memory", async (t) => {
  const { porthole, page, streams } = await chat(t, "list the files");
  await page.getByText("That worked.").waitFor();
  // A newer, silent activity of the same call, so that every mount holds the same live stream.
  const [{ sessionId, correlation }] = await porthole.api("GET", "activities");
  const { key } = await porthole.api("POST", "activities", { kind: "bash", label: "live", sessionId, correlation });
  await porthole.api("POST", `activities/${key}/output`, { text: "a line\n".repeat(2000) });
  await page.getByText("Lines: 2000").waitFor();
  await page.getByRole("button", { name: "Hide", exact: true }).click();

  const session = await page.context().newCDPSession(page);
  async function afterCycles(count) {
    await page.evaluate(async (count) => {
      const wait = async (condition) => {
        while (!condition()) await new Promise(requestAnimationFrame);
      };
      const [button, terminal] = [document.querySelector(".tool-head button"), () => document.querySelector("porthole-terminal")];
      for (let cycle = 0; cycle < count; cycle++) {
        button.click();
        await wait(() => terminal()?.shadowRoot.querySelector(".term-row"));
        button.click();
        await wait(() => !terminal());
      }
    }, count);
    await until("no stream", () => streams.open() === 0);
    // What wasm frees from a finaliser goes only in a later collection.
    for (let round = 0; round < 3; round++) await session.send("HeapProfiler.collectGarbage");
    const { nodes, jsEventListeners } = await session.send("Memory.getDOMCounters");
    const wasm = await page.evaluate(() => memories.map((memory) => memory.buffer.byteLength));
    return { nodes, jsEventListeners, wasm: wasm[0] + wasm[1], heap: (await session.send("Runtime.getHeapUsage")).usedSize };
  }
  const [before, opened] = [await afterCycles(20), streams.requests.length];
  const after = await afterCycles(200);
  assert.ok(streams.requests.length - opened >= 200);
  // One leaked terminal is a hundred nodes. The heap also holds code that is compiled as it warms up.
  const allowed = { nodes: 100, jsEventListeners: 20, wasm: 2 * 65_536, heap: 1_000_000 };
  for (const [what, most] of Object.entries(allowed)) assert.ok(after[what] - before[what] <= most, JSON.stringify({ what, before, after }));
});

test("hostile host CSS changes nothing inside, and Porthole's changes nothing outside", async (t) => {
  const { page } = await chat(t, "list the files");
  await page.locator("porthole-card").getByText("Finished").waitFor();
  await page.getByRole("log").getByText("main.tsx").waitFor();
  // The ending reaches each element on a stream of its own.
  await page.locator("porthole-terminal").getByText("exit code: 0").waitFor();
  await page.getByRole("button", { name: "1 activity" }).waitFor();
  await page.getByText("That worked.").waitFor();
  const inside = () =>
    page.locator("porthole-terminal, porthole-card, porthole-roster").evaluateAll((hosts) =>
      hosts.flatMap((host) =>
        [...host.shadowRoot.querySelectorAll(".root, .root *")].map((element) => {
          const style = getComputedStyle(element);
          return [...style].filter((name) => !name.startsWith("--")).map((name) => `${name}: ${style.getPropertyValue(name)}`);
        }),
      ),
    );
  const adopt = (css) => page.evaluate(async (css) => void document.adoptedStyleSheets.push(await new CSSStyleSheet().replace(css)), css);
  await page.mouse.move(0, 0);
  // The room that an element gets is the host's to decide, so that is held still.
  await adopt("#chat porthole-terminal, #chat porthole-card { width: 700px; zoom: 1 } #chat porthole-roster { flex: none; width: 150px }");
  const before = await inside();
  await adopt(`html { font-size: 40px }
    * { color: red !important; font: italic 900 17px/1 cursive !important; letter-spacing: 3px !important; text-transform: uppercase !important;
        text-align: right !important; direction: rtl !important; white-space: nowrap !important; cursor: wait !important;
        text-shadow: 1px 1px blue !important; text-indent: 9px !important; box-sizing: content-box !important }
    .term, .term-row, .card, .root, .icon, svg, span { display: none !important }`);
  const after = await inside();
  assert.ok(before.length > 50);
  assert.deepEqual(after.flatMap((styles, at) => styles.filter((style) => !before[at].includes(style))), []);
  // The host has a class of the same name as one inside the elements.
  assert.equal(await page.locator("li > .message").evaluate((message) => getComputedStyle(message).borderRadius), "16px");
});
