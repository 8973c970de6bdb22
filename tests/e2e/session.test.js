// A session's conversation in the page.
/* global axe */
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { until } from "../support/porthole.js";
import { hooker, longSession, replay, shown, signaller } from "../support/session.js";

const open = useBrowser();
const step = (page, text) => page.locator(".step", { hasText: text }).last();
const inView = (locator) =>
  until(`${locator} to be in view`, () =>
    locator.evaluate((it) => {
      const [own, frame] = [it, it.closest(".conversation-scroller")].map((box) => box.getBoundingClientRect());
      return own.top >= frame.top && own.top < frame.bottom;
    }));

async function faults(page) {
  await page.addScriptTag({ path: createRequire(import.meta.url).resolve("axe-core/axe.min.js") });
  return page.evaluate(() => axe.run().then((it) => it.violations.map((fault) => `${fault.id}: ${fault.nodes[0].html}`)));
}

test("a turn shows as it happens: narration, output, a diff, a wait and the answer", async (t) => {
  const porthole = await serve(t);
  const send = signaller(porthole, "s", { TMUX_PANE: "%7" });
  porthole.run("--label", "a job of nobody's", "--", "cat");
  await porthole.row("a job of nobody's");
  const { page } = await open(t, porthole.link("?session=s"), { bypassCSP: true });
  send({ type: "prompt", text: "Fix <b>it</b>.\nDo NOT push.", agent: "Mine" }, { type: "say", text: "I'll run `make` first." });
  await page.locator(".turn-prompt").getByText("Fix <b>it</b>. Do NOT push.").waitFor();
  await page.locator(".prose code", { hasText: "make" }).waitFor();
  assert.equal(await page.locator(".board-body").getByText("a job of nobody's").count(), 0);

  send({ type: "step", id: "t", class: "command", title: "Run the tests", command: "make test" }, { type: "output", id: "t", text: "tick 1\n" });
  await step(page, "Run the tests").locator(".term-row", { hasText: /^tick 1$/ }).waitFor();
  send({ type: "stepEnd", id: "t", status: "failed", exitCode: 2 });
  await page.getByRole("button", { name: /^Failed Run the tests.* exit 2/ }).waitFor();
  for (const [id, kind] of [["r1", "read"], ["r2", "read"], ["g", "search"]]) {
    send({ type: "step", id, class: kind, title: `Look at ${id}` }, { type: "stepEnd", id, status: "completed" });
  }
  await page.getByRole("button", { name: "Read 2 files, searched once" }).click();
  await page.getByText("Look at r2").waitFor();

  const diff = "@@ -7,2 +7,2 @@\n same\n-old\n+new\n";
  send({ type: "step", id: "e", class: "edit", title: "Edit a.js", path: "a.js" }, { type: "stepEnd", id: "e", status: "completed", diff });
  await page.locator(".diff-line.added", { hasText: "new" }).locator('[data-number="8"]').waitFor();
  await page.locator(".turn-files li", { hasText: "a.js +1 −1" }).waitFor();

  send({ type: "step", id: "w", class: "command", title: "Tidy up", command: "rm -rf test" }, { type: "wait", id: "w" });
  await step(page, "Tidy up").locator("pre", { hasText: "rm -rf test" }).waitFor();
  await page.getByText(/^Answer in Mine on .+, in tmux pane %7\.$/).waitFor();
  assert.deepEqual(await faults(page), []);
  send({ type: "stepEnd", id: "w", status: "denied" }, { type: "answer", text: "## Done\n\n| Case | Total |\n|---|--:|\n| a | 1 |" });
  await page.getByRole("table").getByRole("cell", { name: "1" }).waitFor();
  await page.getByRole("button", { name: /^Denied Tidy up/ }).waitFor();
});

test("a turn that the journal told of first goes live once it has arrived itself", async (t) => {
  const porthole = await serve(t);
  const send = signaller(porthole, "s");
  send(longSession(1, 0), { type: "prompt", text: "Go" });
  await shown(porthole, "s", (turns) => turns[1]?.time);
  const { page } = await open(t, "about:blank");
  let hasArrived = false;
  await page.route("**/turns?*", async (route) => {
    const heads = await (await route.fetch()).json();
    await route.fulfill({ json: heads.map((head) => (hasArrived || head.finishedAt ? head : { ...head, key: undefined })) });
  });
  await page.goto(porthole.link("?session=s"));
  await page.locator(".turn-prompt", { hasText: "Go" }).waitFor();
  hasArrived = true;
  send({ type: "step", id: "a", class: "other", title: "Look around" });
  await page.getByText("Look around").waitFor();
  // The server stops first, and a request that is on its way would then fail.
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

test("the recorded session reads well by keyboard, on a phone and in Chinese", async (t) => {
  const porthole = await serve(t);
  replay(porthole, "growing");
  await shown(porthole, "shop");
  for (const [locale, colorScheme, width, plan] of [["en-US", "light", 1280, "Plan · 5 of 5"], ["zh-CN", "dark", 360, "计划 · 5/5"]]) {
    const { page } = await open(t, porthole.link("?session=shop"), { locale, colorScheme, viewport: { width, height: 740 }, bypassCSP: true });
    await page.locator(".turn-answer", { hasText: "no TODO comments" }).waitFor();
    const first = page.getByRole("button", { name: /Customers are overcharged/ });
    await until("the first turn's focus", async () => (await page.keyboard.press("Tab"), first.evaluate((it) => it === document.activeElement)));
    await page.keyboard.press("Enter");
    await page.getByRole("table").waitFor();
    await page.getByRole("heading", { name: plan }).waitFor();
    await inView(first);
    await page.getByRole("button", { name: /Audit/ }).first().press("Enter");
    await page.locator(".nested .step").first().waitFor();
    assert.ok(await page.locator(".conversation-scroller").evaluate((it) => it.scrollWidth <= it.clientWidth));
    assert.deepEqual(await faults(page), []);
  }
});

test("Markdown runs no script, loads no image, and links only to the web", async (t) => {
  const porthole = await serve(t);
  const text = [
    "<script>window.ran = 1</script>",
    `<img src=x onerror="window.ran = 1"> ![a picture](${porthole.url}/picture.png) [![b](${porthole.url}/picture.png)](https://example.com/b)`,
    "[one](javascript:alert(1)) [two]( JAVASCRIPT://x%0aalert(1)) [three](data:text/html,x) [four](/api/sessions) <mailto:a@b.c> [five](//example.com)",
    `${">".repeat(20_000)} deep`,
  ].join("\n\n");
  signaller(porthole, "s")({ type: "prompt", text: "Go" }, { type: "answer", text });
  const { page } = await open(t, porthole.link("?session=s"), { bypassCSP: true });
  const answer = page.locator(".turn-answer");
  await answer.getByText("<script>window.ran = 1</script>").waitFor();
  assert.match(await answer.textContent(), /a picture.*one two three four.*deep$/s);
  assert.equal(await answer.locator("img, script").count(), 0);
  assert.deepEqual(await answer.locator("a").evaluateAll((all) => all.map((it) => it.href)), [`${porthole.url}/picture.png`, "https://example.com/b"]);
  assert.equal(await page.evaluate("window.ran"), undefined);
});

test("a long session opens at its end with one stream, and a turn and a step have addresses", async (t) => {
  const porthole = await serve(t);
  const send = signaller(porthole, "s");
  send(longSession(60, 3), longSession(1, 900));
  const turns = await shown(porthole, "s", (turns) => turns[60]?.finishedAt);
  const { page, sent } = await open(t, porthole.link("?session=s"));
  await inView(page.getByText("Answer 0 of 1."));
  assert.equal(sent.filter((it) => it.endpoint === "activity/observe").length, 1);
  assert.ok((await page.locator(".step").count()) <= 60);

  await page.goto(`${porthole.url}/?session=s&turn=${turns[2].id}`);
  await inView(page.locator(".turn-prompt", { hasText: "Prompt 2" }));
  await page.goto(`${porthole.url}/?session=s&turn=${turns[60].id}&step=s0-302`);
  await inView(page.getByText("Step 0.302"));
  await step(page, "Step 0.303").getByRole("link", { name: "Link to this step" }).click();
  assert.equal(new URL(page.url()).searchParams.get("step"), "s0-303");

  send({ type: "prompt", text: "One more" });
  await page.locator(".turn-prompt", { hasText: "One more" }).waitFor();
  await inView(page.getByText("Step 0.303"));
  await page.getByRole("button", { name: "Back to the end" }).click();
  send(Array.from({ length: 40 }, (_, n) => ({ type: "say", text: `Thought ${n}` })));
  await inView(page.getByText("Thought 39"));
});

test("a session with no detail keeps its cards, counts its steps, and says how to get more", async (t) => {
  const porthole = await serve(t);
  const hook = hooker(porthole, "s", ["--prompts"]);
  hook("UserPromptSubmit", { prompt: "Go" });
  for (const id of ["a", "b", "c"]) hook("PreToolUse", { tool_use_id: id, tool_name: "Bash", tool_input: { command: id } });
  const { page } = await open(t, porthole.link("?session=s"));
  await page.getByRole("button", { name: /In progress 3 steps/ }).waitFor();
  hook("Stop", { last_assistant_message: "Gone." });
  await page.getByRole("button", { name: /Gone\. 3 steps/ }).waitFor();
  await page.getByText("porthole hooks install").waitFor();

  hooker(porthole, "s")("UserPromptSubmit", { prompt: "Again" });
  await page.getByRole("button", { name: /Go — Gone\. 3 steps/ }).click();
  await page.getByText("Run c").waitFor();
});

test("a viewer whose clock is wrong sees no silence", async (t) => {
  const porthole = await serve(t);
  signaller(porthole, "s")({ type: "prompt", text: "Go" });
  const { page } = await open(t, "about:blank");
  await page.clock.setSystemTime(Date.now() + 240_000);
  await page.goto(porthole.link());
  await page.getByRole("region", { name: "Running" }).getByRole("link", { name: / \d+s Go/ }).click();
  await page.locator(".turn-totals", { hasText: /^0 steps · \d+s$/ }).waitFor();
});
