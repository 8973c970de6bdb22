// Opens a TerminalBlock in the harness page, and reads it as a user sees it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before } from "node:test";
import { launchBrowser } from "./browser.js";
import { ROOT, serveHarness } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

/** @param {string} name a file of the corpus */
export const recorded = (name) => readFileSync(`${ROOT}/tests/fixtures/corpus/${name}`, "utf8");

/** Registers a browser and a server for one test file, and returns the function that opens a block. */
export function useHarness() {
  /** @type {Awaited<ReturnType<typeof serveHarness>>} */
  let server;
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => {
    server = await serveHarness();
    browser = await launchBrowser();
  });
  after(async () => {
    await browser?.close();
    server?.close();
  });

  /**
   * The test fails if the page reports an error, such as a breach of its content policy.
   * @param {import("node:test").TestContext} test
   * @param {object} [options] for `start` in harness/page.js
   * @param {import("playwright-core").BrowserContextOptions} [context]
   */
  return async function open(test, options = {}, context = {}) {
    const permissions = ["clipboard-read", "clipboard-write"];
    const page = await browser.newPage({ viewport: { width: 1000, height: 700 }, permissions, ...context });
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    page.setDefaultTimeout(15_000);
    test.after(async () => {
      await page.close();
      assert.deepEqual(errors, []);
    });
    await page.goto(`${server.url}/tests/support/harness/index.html`);
    await page.evaluate(`start(${JSON.stringify(options)})`);
    return page;
  };
}

/**
 * The text of the rows whose middles are in view, once the page has painted.
 * @param {Page} page
 * @param {number} [block]
 */
export async function inView(page, block = 0) {
  await page.evaluate("painted()");
  return page.getByRole("log").nth(block).evaluate((log) => {
    const { top, bottom } = log.getBoundingClientRect();
    const shows = (/** @type {DOMRect} */ box) => box.height > 0 && box.bottom > top + 9 && box.top < bottom - 9;
    const rows = [...log.querySelectorAll(".term-row, .term-notice")];
    return rows.filter((row) => shows(row.getBoundingClientRect())).map((row) => row.textContent);
  });
}

/**
 * @param {Page} page
 * @param {number} pixels
 */
export async function scrollBy(page, pixels) {
  await page.getByRole("log").first().evaluate((log, pixels) => log.scrollBy(0, pixels), pixels);
  await page.evaluate("painted()");
}

/** @param {Page} page */
export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

/**
 * @param {number} from
 * @param {number} to
 */
export const lines = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => `line ${from + n}`);
