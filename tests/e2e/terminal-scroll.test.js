// Scrolling, following, folding and links to a line.
/* global block, count, write, mount, painted */
import assert from "node:assert/strict";
import { test } from "node:test";
import { inView, lines, scrollBy, useHarness } from "../support/terminal.js";

const open = useHarness();
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

test("it follows the tail, lets go of a reader who scrolls, and says how much is new", async (t) => {
  const page = await open(t);
  await page.evaluate(() => count(1, 100));
  assert.deepEqual(await inView(page), lines(81, 100));
  await page.getByRole("log").hover();
  await page.mouse.wheel(0, -190);
  await page.waitForFunction(() => document.querySelector("[role=log]").scrollTop === 70 * 19);
  await page.evaluate(() => count(101, 1334));
  assert.deepEqual(await inView(page), lines(71, 90));
  await press(page, "1,234 new lines");
  await page.evaluate(() => count(1335, 1340));
  assert.deepEqual(await inView(page), lines(1321, 1340));

  await scrollBy(page, -100);
  await scrollBy(page, 100);
  await page.evaluate(() => count(1341, 1350));
  assert.deepEqual(await inView(page), lines(1331, 1350), "reaching the end follows again");
});

test("a view that is higher for one frame, as when a banner blinks, goes on following", async (t) => {
  const page = await open(t);
  await page.evaluate(() => count(1, 100));
  assert.deepEqual(await inView(page), lines(81, 100));
  await page.getByRole("log").evaluate(async (log) => {
    const usual = log.style.getPropertyValue("--term-lines");
    await new Promise(requestAnimationFrame);
    log.style.setProperty("--term-lines", "25");
    await new Promise((laidOut) => setTimeout(laidOut));
    log.style.setProperty("--term-lines", usual);
  });
  await page.evaluate(() => count(101, 200));
  assert.deepEqual(await inView(page), lines(181, 200));
});

test("a million lines scroll by the pixel, by the scrollbar and by key, with few rows in the page", async (t) => {
  const page = await open(t);
  await page.evaluate(() => count(1, 1_000_000));
  assert.deepEqual(await inView(page), lines(999_981, 1_000_000));
  await page.getByRole("log").evaluate((log) => (log.scrollTop = log.scrollHeight / 2));
  const middle = Number((await inView(page))[0].slice(5));
  assert.ok(Math.abs(middle - 500_000) < 100, `${middle}`);
  let top = middle;
  for (const step of [1, 3, -7, 60, -100, 150]) {
    await scrollBy(page, step * 19);
    top += step;
    assert.deepEqual(await inView(page), lines(top, top + 19));
  }
  assert.ok((await page.locator(".term-row").count()) < 100);
  await page.getByRole("log").press("Home");
  assert.deepEqual(await inView(page), lines(1, 20));
  await page.getByRole("log").press("End");
  assert.equal((await inView(page)).at(-1), "line 1000000");
});

test("wrapped lines move exactly as far as the reader scrolls, all the way to the top", async (t) => {
  const page = await open(t);
  const jumps = await page.evaluate(async () => {
    await write(Array.from({ length: 150 }, (_, n) => `${"x".repeat((n * 97) % 500)}\n`).join(""));
    const log = document.querySelector("[role=log]");
    const top = (line) => log.querySelector(`[data-line="${line}"]`).getBoundingClientRect().top;
    const jumps = [];
    while (log.scrollTop > 0) {
      const numbers = [...log.querySelectorAll("[data-line]")].map((number) => number.dataset.line);
      const line = numbers.find((line) => top(line) >= log.getBoundingClientRect().top);
      const [before, step] = [top(line), Math.min(130, log.scrollTop)];
      log.scrollBy(0, -step);
      await painted();
      jumps.push(top(line) - before - step);
    }
    return [...jumps, top(1) - log.getBoundingClientRect().top];
  });
  assert.ok(jumps.length > 40);
  assert.deepEqual([...new Set(jumps)], [0]);
});

test("wrapping switches off and on, and keeps the reader's place", async (t) => {
  const page = await open(t);
  await page.evaluate(() => write(Array.from({ length: 300 }, (_, n) => `${n} ${"x".repeat(300)}\n`).join("")));
  await scrollBy(page, -57 * 5);
  const scrollsSideways = () => page.getByRole("log").evaluate((log) => log.scrollWidth > log.clientWidth);
  const wrapped = await inView(page);
  assert.equal(await scrollsSideways(), false);
  await page.evaluate(() => count(1, 50));
  await press(page, "Wrap lines");
  const straight = await inView(page);
  assert.equal(await scrollsSideways(), true);
  assert.ok(wrapped.length < 10 && straight.length >= 19);
  assert.ok(wrapped.slice(0, 2).includes(straight[0]));
});

test("a gap shows in place with its size, and so do lines dropped from the head", async (t) => {
  const page = await open(t, { scrollback: 1000 });
  await page.evaluate(async () => (await write("one\ntw"), block.gap(48_213), write("\x1b[Athree\n")));
  assert.deepEqual(await inView(page), ["one", "tw", "48,213 bytes of output lost", "three"]);
  await page.evaluate(() => count(4, 50_000));
  await press(page, "Jump to top");
  const [notice, first] = await inView(page);
  assert.equal(notice, `${(Number(first.slice(5)) - 1).toLocaleString("en")} earlier lines no longer kept`);
});

test("a reader stays on their line while the head is dropped", async (t) => {
  const page = await open(t, { scrollback: 20_000 });
  await page.evaluate(() => count(1, 30_000));
  await scrollBy(page, -1900);
  await page.evaluate(() => count(30_001, 45_000));
  assert.deepEqual(await inView(page), lines(29_881, 29_900));
});

test("groups fold by click and by key, and a link to a line opens its group", async (t) => {
  const page = await open(t);
  await page.evaluate(() => write("::group::Build\na\nb\n::endgroup::\nmid\n::group::Test\nc\n"));
  assert.deepEqual(await inView(page), ["::group::Build", "a", "b", "mid", "::group::Test", "c"]);
  await press(page, "Build");
  assert.deepEqual(await inView(page), ["::group::Build", "mid", "::group::Test", "c"]);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Build", expanded: true }).waitFor();
  await press(page, "Fold groups");
  assert.deepEqual(await inView(page), ["::group::Build", "mid", "::group::Test"]);
  await page.evaluate(() => block.reveal(7));
  assert.deepEqual(await inView(page), ["::group::Build", "mid", "::group::Test", "c"]);
});

test("a link to a line waits for it, marks it, and each number is such a link", async (t) => {
  const page = await open(t);
  await page.evaluate(async () => (block.reveal(500), await count(1, 100), count(101, 5000)));
  assert.ok((await inView(page)).includes("line 500"));
  assert.equal(await page.locator(".term-marked").textContent(), "line 500");
  await page.locator('[data-line="503"]').click();
  await page.waitForURL(/#L503$/);
  await page.locator(".term-marked", { hasText: "line 503" }).waitFor();
});

test("maximised, it fills the window until Escape", async (t) => {
  const page = await open(t, { shadow: true });
  await page.evaluate(() => count(1, 500));
  await press(page, "Maximise");
  const rows = await inView(page);
  assert.deepEqual(await page.getByRole("group").boundingBox(), { x: 0, y: 0, width: 1000, height: 700 });
  assert.ok(rows.length > 30 && rows.at(-1) === "line 500");
  await page.keyboard.press("Escape");
  assert.deepEqual(await inView(page), lines(481, 500));
});

test("two blocks share one log and scroll apart, and a removed block draws nothing", async (t) => {
  const page = await open(t);
  await page.evaluate(async () => (await count(1, 100), mount(), painted()));
  await scrollBy(page, -190);
  await page.evaluate(() => count(101, 200));
  assert.deepEqual([await inView(page, 0), await inView(page, 1)], [lines(71, 90), lines(181, 200)]);
  await page.evaluate(() => (count(201, 202), block.unmount(), count(203, 204)));
  assert.equal(await page.locator(".term").count(), 0);
});

test("hidden or moved in the page, it keeps its place", async (t) => {
  const page = await open(t);
  await page.evaluate(() => count(1, 500));
  await scrollBy(page, -190);
  await page.evaluate(async () => {
    const main = document.querySelector("main");
    main.hidden = true;
    await count(501, 600);
    main.hidden = false;
    await painted();
    document.body.append(main);
    await painted();
  });
  assert.deepEqual(await inView(page), lines(471, 490));
});

test("a flood that never pauses is still drawn as it goes", async (t) => {
  const page = await open(t);
  const seen = await page.evaluate(async () => {
    const seen = new Set();
    for (let frame = 0; seen.size < 4 && frame < 600; frame++) {
      block.write(new TextEncoder().encode(`${frame} ${"x".repeat(100)}\n`.repeat(2000)));
      await new Promise(requestAnimationFrame);
      seen.add(document.querySelector("[role=log]").textContent);
    }
    return seen.size;
  });
  assert.equal(seen, 4);
});
