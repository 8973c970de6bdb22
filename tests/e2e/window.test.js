// The main paths in three engines and three windows. What is pointed at must be inside the window.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Key } from "selenium-webdriver";
import { serve } from "../support/app.js";
import { ENGINE_NAMES, startEngine } from "../support/engines.js";
import { until } from "../support/porthole.js";
import { signaller } from "../support/session.js";

const WINDOWS = [[390, 720], [720, 360], [1280, 800]];

/** In the page: whether an element with this text lies wholly in the window, with nothing over it. */
function isInWindow(selector, text) {
  return Array.from(document.querySelectorAll(selector)).some((element) => {
    const { left, top, right, bottom, height } = element.getBoundingClientRect();
    const isInside = height > 0 && left >= -1 && top >= -1 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
    return isInside && element.textContent.includes(text) && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });
}

for (const name of ENGINE_NAMES) {
  describe(name, () => {
    let engine;
    before(async () => (engine = await startEngine(name)));
    after(() => engine?.stop());

    const evaluate = (script, ...args) => engine.driver.executeScript(script, ...args);
    const sees = (selector, text = "") => until(`${selector} with “${text}” in the window`, () => evaluate(isInWindow, selector, text));
    const holds = (what, script, ...args) => until(what, () => evaluate(script, ...args));
    const focusIs = (selector) => holds(`the focus on ${selector}`, (it) => document.activeElement.matches(it), selector);
    // Not by `:focus`, which matches nothing in a window that no window manager has raised.
    const seesFocus = async (selector) => (await focusIs(selector), sees(`[data-item="${await evaluate(() => document.activeElement.dataset.item)}"]`));
    const type = (...keys) => engine.driver.actions().sendKeys(...keys).perform();
    const click = async (selector) => (await sees(selector), engine.click(selector));

    for (const [width, height] of WINDOWS) {
      async function open(porthole, query) {
        await engine.driver.get(porthole.link(query));
        await engine.resize(width, height);
        await holds("the window's size", (...size) => `${[innerWidth, innerHeight]}` === `${size}`, width, height);
      }

      test(`${width}x${height}: a job fills the window, with its live end, a match and a linked line`, async (t) => {
        const porthole = await serve(t);
        for (const n of [1, 2, 3]) porthole.exec("run", "--label", `other ${n}`, "--", "true");
        porthole.run("--label", "long", "-c", String.raw`seq -f 'line %g' 500; printf 'copying 40%%'; exec cat`);
        const { key } = await porthole.row("long");
        await open(porthole, "");
        await click(`[data-item="${key}"]`);
        await sees(".term-row", "copying 40%");
        await focusIs(".term-output");
        const [top, bottom] = await evaluate(() => ["top", "bottom"].map((side) => document.querySelector(".term").getBoundingClientRect()[side]));
        assert.ok(top < 60 && Math.abs(bottom - height) < 2, `the panel is from ${top} to ${bottom}`);

        await type("/");
        await focusIs("[role=searchbox]");
        await type("line 123");
        await sees(".term-current", "line 123");
        await type(Key.ESCAPE);
        await focusIs(".term-output");
        await type("l");
        await holds("a link to the match", () => location.search.endsWith("%3A123"));

        await engine.driver.get(`${porthole.url}/?open=other&open=${key}&line=${key}:250`);
        await sees(".term-marked", "line 250");
        assert.equal(await evaluate(() => document.documentElement.scrollWidth), width);
      });

      test(`${width}x${height}: the keyboard opens a job, and Back returns to where the reader was`, async (t) => {
        const porthole = await serve(t);
        const keys = [];
        while (keys.length < 15) {
          keys.push((await porthole.api("POST", "activities", { kind: "bash", label: `job ${keys.length}` })).key);
          await porthole.api("POST", `activities/${keys.at(-1)}/end`, { status: "failed" });
        }
        await open(porthole, "");
        await holds("all of them", () => document.querySelectorAll(".item").length === 15);
        await type(..."j".repeat(15), "k");
        await holds("the last but one", () => document.activeElement === [...document.querySelectorAll(".item-open")].at(-2));
        await seesFocus(".item-open");
        const place = () => evaluate(() => [document.activeElement.dataset.item, Math.round(document.querySelector(".board-body")?.scrollTop)]);
        const before = await place();
        await type(Key.ENTER);
        await focusIs(".term-output");
        await type(Key.ESCAPE);
        await until("the same place", async () => `${await place()}` === `${before}`);
        await seesFocus(".item-open");
      });

      test(`${width}x${height}: an agent's wish leads to its session, and Back closes the dock`, async (t) => {
        const porthole = await serve(t);
        signaller(porthole, "shop")(
          { type: "prompt", text: "Ship it" },
          { type: "step", id: "1", class: "command", title: "Push", command: "git push --force" },
          { type: "wait", id: "1" },
        );
        porthole.run("--session", "shop", "--label", "server", "--", "cat");
        await open(porthole, "");
        await sees(".item code", "git push --force");
        await click('main [data-item="shop"]');
        await sees(".step code, .step pre", "git push --force");
        await click(".roster-trigger");
        await sees(".roster-popover");
        await type(Key.ESCAPE);

        await click(width < 760 ? "main .dock-switch" : ".sidebar .dock-switch");
        await sees(".dock .event-about a");
        // WebKit's own Back button skips what a scripted click has added.
        await engine.driver.executeScript("history.back()");
        await holds("the session with no dock", () => !document.querySelector(".dock") && location.search === "?session=shop");
      });
    }
  });
}
