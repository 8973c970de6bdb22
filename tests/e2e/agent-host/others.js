// Started by agent-host.test.js, where there is no network. `./x test agents` sets ALL_AGENT_CASES.
import assert from "node:assert/strict";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve, useBrowser } from "../../support/app.js";
import { ANSWER, startScriptedModel } from "../../support/models.js";
import { CART, OtherAgent } from "../../support/other-agents.js";
import { BINARY, until, untilEqual } from "../../support/porthole.js";
import { outline } from "../../support/recordings.js";

const open = useBrowser();
const PATIENCE_MS = 90_000;
const GATED = "echo tick 1; until [ -e ../go ]; do sleep 0.05; done; echo tick 2";
const FIX = [
  { say: "First the checks.", plan: [["Check", "in_progress"], ["Fix", "pending"]] },
  { run: GATED },
  { run: "echo boom >&2; exit 3" },
  { edit: CART },
];

async function setUp(t, id, moves) {
  const [porthole, model] = [await serve(t), await startScriptedModel(id, moves)];
  const agent = new OtherAgent(id, porthole.workspace);
  t.after(() => (model.stop(), agent.stop()));
  const session = () => until("the session", async () => (await porthole.api("GET", "sessions"))[0]?.id, PATIENCE_MS);
  const turn = async () => (await outline(porthole, await session()))[0];
  return { porthole, model, agent, session, turn };
}

/** What the model was sent, without the ids, times and process numbers that differ in any two runs. */
function steady(requests) {
  const passing = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(ses|msg|prt)_\w+|\d{10,}(\.\d+)?|(PGID: |Wall time:? |wall_time_seconds\W+)[\d.e-]+|chunk_id\W+\w+/g;
  return JSON.stringify(requests, null, 1).replace(passing, "…").split("\n");
}

for (const [id, name] of [["codex", "Codex"], ["gemini", "Gemini CLI"], ["opencode", "OpenCode"]]) {
  test(`${name}: a turn is right in the page as it runs, and in \`show\``, async (t) => {
    const { porthole, model, agent, session, turn } = await setUp(t, id, FIX);
    agent.install();
    const said = agent.ask(model, "Fix the cart");
    const { page } = await open(t, porthole.link(`?session=${await session()}`));
    await porthole.row(GATED, (row) => row.glance?.vitals?.rssBytes > 0);
    if (id === "opencode") await page.locator(".term-row", { hasText: /^tick 1$/ }).waitFor();
    else await page.getByText(/^Its output comes when it ends · \w+ · \d+% CPU/).waitFor();
    agent.write("go");
    assert.deepEqual(await said.then(([text, code]) => [text.includes(ANSWER), code]), [true, 0]);
    await page.locator(".turn-answer").getByText(ANSWER).waitFor();
    await page.getByRole("main").getByText(name, { exact: true }).first().waitFor();

    await untilEqual("the turn", async () => {
      const { prompt, status, answer, agent, plan, usage, steps } = await turn();
      const brief = steps.map((step) => [step.class, step.status, step.output ?? step.diff?.replace(/^@@.*\n/, "") ?? step.text]);
      return [
        [prompt.replaceAll('"', ""), status, answer, agent, plan, [usage?.inputTokens, usage?.outputTokens], brief],
        ["Fix the cart", "completed", ANSWER, name, [{ text: "Check", status: "running" }, { text: "Fix", status: "pending" }], [250, 35], [
          ["say", "completed", "First the checks."],
          ["command", "completed", "tick 1\ntick 2\n[completed: exit code: 0]"],
          ["command", "failed", "boom\n[failed: exit code: 3]"],
          ["edit", "completed", `-${CART[0]}\n+${CART[1]}\n`],
        ]],
      ];
    });
    await untilEqual("its end", async () => [(await porthole.api("GET", "sessions"))[0].state, "ended"]);
  });

  if (!process.env.ALL_AGENT_CASES) continue;

  test(`${name}: the model and the user get the same with Porthole, with its server frozen, and with its binary gone`, async (t) => {
    const { porthole, model, agent } = await setUp(t, id, FIX);
    const run = async (prepare) => {
      agent.reset();
      agent.write("go");
      prepare();
      return [await agent.ask(model, "Fix the cart"), steady(model.requests.splice(0))];
    };
    const alone = await run(() => {});
    assert.deepEqual(await run(() => agent.install()), alone);
    porthole.process.kill("SIGSTOP");
    assert.deepEqual(await run(() => agent.install()), alone);
    const copy = join(agent.root, "porthole");
    assert.deepEqual(await run(() => (copyFileSync(BINARY, copy), agent.install(copy), rmSync(copy))), alone);
  });

  test(`${name}: a long output is whole, or has its gap marked between whole lines`, async (t) => {
    const { porthole, model, agent } = await setUp(t, id, [{ run: "seq 400000" }]);
    agent.install();
    await agent.ask(model, "Count");
    const { key } = await porthole.row("seq 400000", (row) => row.status === "completed");
    const log = await (await fetch(`${porthole.url}/api/activities/${key}/log`, { headers: { authorization: `Bearer ${porthole.token}` } })).text();
    const parts = log.split(/^\[porthole: .*\]\n/m).map((part) => part.trimEnd().split("\n").map(Number));
    assert.deepEqual([parts.length, parts[0][0], parts.at(-1).at(-1)], [id === "codex" ? 2 : 1, 1, 400_000]);
    for (const numbers of parts) assert.ok(numbers.every((number, place) => number === numbers[0] + place));
  });

  test(`${name}: an error of the API fails the turn, with its reason`, async (t) => {
    const { porthole, model, agent, turn } = await setUp(t, id, [{ error: "scripted outage" }]);
    agent.install();
    await agent.ask(model, "Fix the cart");
    await untilEqual("the turn", async () => [await turn().then((it) => [it?.status, it?.answer]), ["failed", "scripted outage"]]);
    assert.equal((await porthole.api("GET", "sessions"))[0].state, "failed");
  });
}

if (process.env.ALL_AGENT_CASES) {
  test("Gemini CLI: a command in the background shows live", async (t) => {
    const { model, agent, turn } = await setUp(t, "gemini", [{ run: GATED, background: true }, { run: "until [ -e ../stop ]; do sleep 0.05; done" }]);
    agent.install();
    const said = agent.ask(model, "Serve");
    const prints = (text) => untilEqual(text, async () => [(await turn())?.steps[0]?.output?.replace(/\[.*/, "").replaceAll("\r", ""), text]);
    await prints("tick 1\n");
    agent.write("go");
    await prints("tick 1\ntick 2\n");
    agent.write("stop");
    await said;
  });
}
