// Opens the app, served by the real binary, in a real browser.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { launchBrowser } from "./browser.js";
import { Porthole } from "./porthole.js";

/** @typedef {import("node:test").TestContext} Test */
/** @typedef {import("playwright-core").Page} Page */

/**
 * A server that lasts as long as the test.
 * @param {Test} test
 * @param {string[]} [flags]
 * @returns {Promise<Porthole>}
 */
export function serve(test, flags) {
  const porthole = new Porthole(flags);
  test.after(() => porthole.stop());
  return porthole.start();
}

/**
 * Registers a browser for one test file, and gives the function that opens a page in it. A test
 * fails if its page throws. `sent` has each message that the page has sent on any socket.
 */
export function useBrowser() {
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => (browser = await launchBrowser()));
  after(() => browser?.close());

  /**
   * @param {Test} test
   * @param {string} link
   * @param {import("playwright-core").BrowserContextOptions} [options]
   * @returns {Promise<{page: Page, sent: any[]}>}
   */
  return async function open(test, link, options = {}) {
    const context = await browser.newContext({ locale: "en-US", ...options });
    const page = await context.newPage();
    /** @type {string[]} */
    const errors = [];
    /** @type {any[]} */
    const sent = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => sent.push(JSON.parse(`${payload}`))));
    test.after(async () => {
      await context.close();
      assert.deepEqual(errors, []);
    });
    await page.goto(link);
    return { page, sent };
  };
}
