// What the panel shows, to the eye and to a screen reader, whatever the output is.
/* global axe, block, count, painted, start, write */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import axeCore from "axe-core";
import { ROOT } from "../support/harness.js";
import { clipboard, inView, recorded, scrollBy, useHarness } from "../support/terminal.js";

const open = useHarness();

test("every recording shows as a terminal showed it", async (t) => {
  const page = await open(t);
  const names = readdirSync(`${ROOT}/tests/fixtures/corpus`).filter((name) => name.endsWith(".ansi"));
  assert.equal(names.length, 15);
  for (const name of names) {
    const shown = await page.evaluate(async (text) => {
      block.unmount();
      await start({ lines: 500 });
      await write(text);
      return [...document.querySelectorAll(".term-text")].map((row) => row.textContent).join("");
    }, recorded(name));
    assert.equal(shown.replaceAll(" ", ""), recorded(name.replace(".ansi", ".txt")).replace(/[ \n]/g, ""), name);
  }
});

test("colours stay with their lines as the reader scrolls", async (t) => {
  const page = await open(t);
  const colours = (text) =>
    page.getByText(text, { exact: true }).evaluateAll((all) => [...new Set(all.map((x) => getComputedStyle(x).color))]);
  await page.evaluate(() => write(`top\n\x1b[34m${"x\n".repeat(1000)}`));
  const blue = await colours("x");
  await scrollBy(page, -1e6);
  assert.deepEqual([blue.length, await colours("x")], [1, blue]);
  assert.deepEqual(await colours("top"), ["rgb(23, 32, 46)"]);
  assert.notDeepEqual(await colours("top"), blue);
});

test("the header says how it stands, for how long, and how long it has been silent", async (t) => {
  const page = await open(t);
  await page.clock.install();
  await page.evaluate(() => (block.unmount(), start({ label: "sleep 100" })));
  await page.getByText("Waiting for output…").waitFor();
  await page.clock.fastForward(65_000);
  await page.getByText(/^no output for 1m \d\ds$/).waitFor();
  await page.evaluate(() => block.lose("token expired"));
  await page.getByText("Disconnected").waitFor();
  assert.equal(await page.getByRole("alert").textContent(), "token expired");
  await page.evaluate(() => block.exit(3));
  assert.match(await page.locator(".term-facts").textContent(), /^Failed\s*exit code: 3\s*1m \d\ds\s*$/);
});

test("it speaks Chinese", async (t) => {
  const page = await open(t, { lang: "zh-CN" });
  await page.evaluate(() => (block.gap(1024), block.exit(0)));
  assert.deepEqual(await inView(page), ["此处丢失 1,024 字节输出"]);
  assert.doesNotMatch((await page.getByRole("group").ariaSnapshot()).replace(/- [a-z]+|make|exit code|\[pressed\]/g, ""), /[a-z]/i);
});

for (const colorScheme of ["light", "dark"]) {
  test(`axe-core finds nothing in the ${colorScheme} theme, and output is not read aloud`, async (t) => {
    const page = await open(t, { lines: 200 }, { colorScheme, viewport: { width: 1100, height: 4000 } });
    const output = ["cargo-errors", "colours-256-true", "rich-progress"].map((name) => recorded(`${name}.ansi`));
    await page.evaluate(async (text) => {
      await write(`::group::Build\nhttps://example.com\n::endgroup::\n${text}`);
      block.gap(5);
      block.exit(1);
      block.reveal(10);
    }, output.join(""));
    await page.getByRole("log").press("/");
    await page.getByRole("searchbox").fill("error");
    await page.locator(".term-current").waitFor();
    await page.evaluate(axeCore.source);
    const { violations } = await page.evaluate(() => axe.run({ preload: false }));
    assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html}`)), []);
    assert.equal(await page.getByRole("log").getAttribute("aria-live"), "off");
  });
}

test("nothing moves under reduced motion, and a settled block uses no timers or frames", async (t) => {
  const page = await open(t, {}, { reducedMotion: "reduce" });
  assert.equal(await page.evaluate(() => document.getAnimations().length), 0);
  const requests = await page.evaluate(async () => {
    await count(1, 100);
    block.exit(0);
    await painted();
    const [wait, requests] = [setTimeout.bind(window), []];
    window.setTimeout = () => requests.push("timer");
    window.requestAnimationFrame = () => requests.push("frame");
    // The clock's last tick is due within a second.
    await new Promise((done) => wait(done, 1100));
    return requests;
  });
  assert.deepEqual(requests, []);
});

test("output cannot change the page's title, clipboard or markup", async (t) => {
  const page = await open(t, { label: "<i>label</i>" });
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  await page.evaluate(() => write("\x1b]0;title\x07\x1b]52;c;dGhlaXJz\x07Vec<u8> <b>x</b> &amp;"));
  assert.deepEqual(await inView(page), ["Vec<u8> <b>x</b> &amp;"]);
  assert.deepEqual([await page.title(), await clipboard(page)], ["Harness", "mine"]);
  assert.equal(await page.locator("main :is(b, i)").count(), 0);
});

for (const [name, make] of Object.entries({
  "a 50 MB line": () => "x".repeat(50e6),
  "an escape that never ends": () => `\x1b]0;${"x".repeat(10e6)}`,
  "huge counts": () => "x\x1b[2147483648b\x1b[2147483648;2147483648H".repeat(20_000),
  "a megabyte of combining marks": () => `e${"\u0301".repeat(500_000)}`,
  "random bytes": () => new TextDecoder().decode(Uint8Array.from({ length: 4e6 }, (_, n) => Math.imul(n * n, 2654435761) >>> 24)),
})) {
  test(`${name} leaves the page responsive and small`, async (t) => {
    const page = await open(t);
    const { yielded, elements, chars } = await page.evaluate(`(async () => {
      const text = (${make})();
      block.write(new TextEncoder().encode(text));
      const yielded = !block.isCaughtUp() || text.length < 20e6;
      block.gap(1);
      await write("after");
      const log = document.querySelector("[role=log]");
      return { yielded, elements: log.querySelectorAll("*").length, chars: log.textContent.length };
    })()`);
    assert.ok(yielded && elements < 5000 && chars < 100_000, JSON.stringify({ yielded, elements, chars }));
    assert.equal((await inView(page)).at(-1), "after");
  });
}

test("many costly writes in one task yield as one large write does, and lose nothing", async (t) => {
  const page = await open(t);
  const caughtUp = await page.evaluate(() => {
    const piece = new TextEncoder().encode("x\x1b[4000b\r\x1b[2J".repeat(10));
    for (let n = 0; n < 3000; n++) block.write(piece);
    return block.isCaughtUp();
  });
  assert.equal(caughtUp, false);
  await page.evaluate(() => write("after"));
  assert.equal((await inView(page)).at(-1), "after");
});
