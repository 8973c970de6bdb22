// Search, selection, copying and links.
/* global block, count, write */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { clipboard, inView, lines, recorded, scrollBy, useHarness } from "../support/terminal.js";

const open = useHarness();
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const counts = (page, text) => page.locator(".term-count").getByText(text, { exact: true }).waitFor();

async function search(page, query, count) {
  if (!(await page.getByRole("searchbox").isVisible())) await press(page, "Search");
  await page.getByRole("searchbox").fill(query);
  await counts(page, count);
}

test("search covers everything held, steps both ways, and counts new output", async (t) => {
  const page = await open(t);
  await page.evaluate(() => count(1, 200_000));
  await search(page, "77777", "1 of 2");
  assert.ok((await inView(page)).includes("line 77777"));
  await page.keyboard.press("Enter");
  await counts(page, "2 of 2");
  assert.ok((await inView(page)).includes("line 177777"));
  await page.evaluate(async () => (await write("77777 77777\n"), count(1, 20_000)));
  await counts(page, "2 of 4");
  assert.ok((await inView(page)).includes("line 177777"), "new matches do not move the reader");
  for (const expected of ["1 of 4", "4 of 4", "3 of 4"]) {
    await page.keyboard.press("Shift+Enter");
    await counts(page, expected);
  }
  assert.equal(await page.locator(".term-match").count(), 2);
  await page.keyboard.press("Escape");
  await page.locator("[role=log]:focus:not(:has(.term-match))").waitFor();
});

test("matches that touch are counted apart, and all marked however many a line has", async (t) => {
  const page = await open(t);
  await page.evaluate(() => write(`${"a".repeat(100)} a\n`));
  await search(page, "a", "1 of 101");
  await page.keyboard.press("Enter");
  await counts(page, "2 of 101");
  assert.deepEqual(await page.locator(".term-match").allTextContents(), ["a", "a", "a".repeat(98), "a"]);
});

test("search sees the text as shown, with case and patterns as options", async (t) => {
  const page = await open(t);
  await page.evaluate(() => write("a <\x1b[1mT\x1b[0m> & b\n🚀 É é a.c abc\nError error\nold\rnew\n"));
  await search(page, "<T> &", "1 of 1");
  assert.equal((await page.locator(".term-current").allTextContents()).join(""), "<T> &");
  await search(page, "lt", "No matches");
  await search(page, "é", "1 of 2");
  assert.deepEqual(await page.locator(".term-match").allTextContents(), ["É", "é"]);
  await search(page, "old", "No matches");
  await search(page, "a.c", "1 of 1");
  await press(page, "Regular expression");
  await counts(page, "1 of 2");
  await search(page, "b\\s", "No matches");
  await search(page, "(", "Invalid pattern");
  await search(page, "^error|z*", "1 of 1");
  await press(page, "Match case");
  await counts(page, "No matches");
});

test("no pattern backtracks, and one that is refused says why", async (t) => {
  const page = await open(t);
  await page.evaluate(() => write(`${"word ".repeat(40)}!\nÉchec\n`));
  await search(page, "word", "1 of 40");
  await press(page, "Regular expression");
  await search(page, "(\\w+\\s*)+error", "No matches");
  await search(page, "^é.h", "1 of 1");
  for (const [pattern, why] of [["(?=a)", "look-around"], ["(a{100}){100}", "size limit"]]) {
    await search(page, pattern, "Invalid pattern");
    await page.locator(".term-error", { hasText: why }).waitFor();
  }
});

test("a match that is redrawn stops counting, and one far along a line is brought into view", async (t) => {
  const page = await open(t, { lines: 5 });
  await page.evaluate(() => write(`${"x".repeat(1900)}needle\n${"\n".repeat(20)}10%`));
  await search(page, "10%", "1 of 1");
  await page.evaluate(() => write("\r99%"));
  await counts(page, "No matches");
  for (const wrapping of [true, false]) {
    await search(page, "needle", "1 of 1");
    await page.keyboard.press("Enter");
    await inView(page);
    const [view, match] = [await page.getByRole("log").boundingBox(), await page.locator(".term-current").boundingBox()];
    assert.ok(match.x > view.x && match.x < view.x + view.width, `wrapping: ${wrapping}`);
    assert.ok(match.y >= view.y - 1 && match.y < view.y + view.height, `wrapping: ${wrapping}`);
    await press(page, "Wrap lines");
  }
});

for (const shadow of [false, true]) {
  test(`a selection survives output and scrolling, ${shadow ? "in a shadow root" : "in the page"}`, async (t) => {
    const page = await open(t, { shadow });
    const at = async (text, column) => {
      const box = await page.getByText(text, { exact: true }).evaluate((row, column) => {
        const range = new Range();
        range.setStart(row.firstChild, column);
        return range.getBoundingClientRect().toJSON();
      }, column);
      return [box.x + 1, box.y + 6];
    };
    await page.evaluate(() => count(1, 1000));
    await page.mouse.move(...(await at("line 995", 4)));
    await page.mouse.down();
    await page.mouse.move(...(await at("line 990", 5)), { steps: 3 });
    await page.mouse.up();
    await page.evaluate(() => count(1001, 3000));
    assert.deepEqual(await inView(page), lines(981, 1000), "selecting lets go of the tail");
    await scrollBy(page, -19 * 150);
    await page.keyboard.press("ControlOrMeta+c");
    assert.equal(await clipboard(page), ["990", ...lines(991, 994), "line"].join("\n"));

    await page.keyboard.down("Shift");
    await page.mouse.click(...(await at("line 840", 0)));
    await page.keyboard.up("Shift");
    await page.keyboard.press("End");
    await inView(page);
    await page.keyboard.press("ControlOrMeta+c");
    assert.equal(await clipboard(page), [...lines(840, 994), "line"].join("\n"));
  });
}

test("a selection survives a redraw of its own line", async (t) => {
  const page = await open(t);
  await page.evaluate(() => write("\x1b[1mcompiling\x1b[m 10%"));
  await page.getByText("compiling").dblclick();
  await page.evaluate(() => write("\r\x1b[32mcompiling\x1b[m 20%"));
  assert.equal(await page.evaluate(() => getSelection().toString()), "compiling");
});

test("select all, copy and download give the plain text, with gaps marked", async (t) => {
  const page = await open(t, { label: "cargo build --release" });
  await page.evaluate(async (text) => (await write(text), block.gap(7), write("end")), recorded("cargo-build.ansi"));
  const expected = `${recorded("cargo-build.txt")}[porthole: 7 bytes lost]\nend`;
  await page.getByRole("log").press("ControlOrMeta+a");
  await page.keyboard.press("ControlOrMeta+c");
  assert.equal(await clipboard(page), expected);
  await press(page, "Copy output");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(await clipboard(page), `${expected}\n`);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  assert.equal(download.suggestedFilename(), "cargo-build-release.log");
  assert.equal(readFileSync(await download.path(), "utf8"), `${expected}\n`);
});

test("copy works on a page with no clipboard interface", async (t) => {
  const page = await open(t);
  await page.evaluate(() => {
    window.realClipboard = navigator.clipboard;
    Object.defineProperty(navigator, "clipboard", { value: undefined });
    return count(1, 200);
  });
  await press(page, "Copy output");
  assert.equal(await page.evaluate(() => window.realClipboard.readText()), lines(1, 200).join("\n"));
});

test("only http and https addresses become links", async (t) => {
  const page = await open(t);
  const link = (url, text) => `\x1b]8;;${url}\x1b\\${text}\x1b]8;;\x1b\\`;
  const output = [
    link("https://example.com/docs", "docs"),
    link("javascript:void(0)", "script"),
    link("file:///etc/hosts", "file"),
    "(see http://example.com/a_(b)?c=1&d). ftp://example.com http:// 见 https://example.com/中文。好",
  ];
  await page.evaluate((text) => write(text), output.join("\n"));
  const links = await page.getByRole("link").evaluateAll((all) => all.map((a) => [a.getAttribute("href"), a.rel]));
  const addresses = ["https://example.com/docs", "http://example.com/a_(b)?c=1&d", "https://example.com/中文"];
  assert.deepEqual([...new Set(links.map(([href]) => href))], addresses);
  assert.ok(links.every(([, rel]) => rel === "noopener noreferrer"));
});
