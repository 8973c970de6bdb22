// A page whose token becomes another viewer's, or is only renewed.
/* global client, current, provider, seen */
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { useBrowser } from "../support/app.js";
import { startHost, watchStreams } from "../support/host.js";
import { until } from "../support/porthole.js";

const open = useBrowser();
const ELEMENTS = `<porthole-roster></porthole-roster><porthole-terminal call-id="c"></porthole-terminal>
  <porthole-drawer room="ann"></porthole-drawer><porthole-drawer room="bob"></porthole-drawer>
  <porthole-card event="m1"></porthole-card><porthole-events></porthole-events>`;

/** Ann and Bob, each with a running job and an open task, under the same ids. */
async function tenants(t) {
  const host = await startHost();
  t.after(host.stop);
  const { porthole } = host;
  const jobs = {};
  for (const name of ["ann", "bob"]) {
    const job = porthole.run("--label", `${name}'s job`, "--session", name, "--call-id", "c", "--", "cat");
    job.stdin.write(`${name}'s output\n`);
    jobs[name] = { stdin: job.stdin, ...(await porthole.row(`${name}'s job`, (row) => row.outputTotal > 0)) };
    await porthole.api("POST", "events", { kind: "working", line: `${name}'s step`, room: name, task: { id: "task-1", event: "m1" } });
  }
  const secret = readFileSync(`${porthole.workspace}/state/secret`, "utf8").trim();
  let minted = 0;
  function tokenFor(name, seconds = 600) {
    const claims = { sessions: [name], rooms: [name], jti: `${++minted}`, exp: Date.now() / 1000 + seconds };
    const signed = [{ alg: "HS256" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
  }
  return { ...host, jobs, tokenFor };
}

/** The elements, under a function that gives a fresh token of `current`, who is Ann so far. */
async function elements(t, seconds) {
  const host = await tenants(t);
  const { page } = await open(t, host.pageWith(`<porthole-provider>${ELEMENTS}</porthole-provider>`));
  const streams = watchStreams(page);
  await page.exposeFunction("tokenFor", (name) => host.tokenFor(name, name === "ann" ? seconds : undefined));
  await page.evaluate((url) => {
    Object.assign(window, { provider: document.querySelector("porthole-provider"), current: "ann" });
    Object.assign(provider, { url, token: () => window.tokenFor(current) });
  }, host.porthole.url);
  await showsOnly(page, "ann");
  return { ...host, page, streams };
}

async function showsOnly(page, name) {
  await page.getByRole("log").getByText(`${name}'s output`).waitFor();
  for (const tag of ["card", "drawer", "events"]) await page.locator(`porthole-${tag}`).getByText(`${name}'s step`).waitFor();
  assert.equal(await page.getByText(name === "ann" ? "bob's" : "ann's").count(), 0);
}

test("another viewer's function or string takes the last one's data off the page", async (t) => {
  const { page, streams, tokenFor } = await elements(t);
  await page.evaluate(() => void (provider.token = () => window.tokenFor("bob")));
  await showsOnly(page, "bob");
  await page.evaluate((token) => void (provider.token = token), tokenFor("ann"));
  await showsOnly(page, "ann");
  await until("one socket", () => streams.sockets() === 1);
  await page.evaluate(() => void (provider.token = () => ""));
  await page.getByText("cannot connect: a token is needed").waitFor();
  assert.equal(await page.getByText("ann's").count(), 0);
});

test("one function that turns to another viewer is followed when the token expires", async (t) => {
  const { page } = await elements(t, 2);
  await page.evaluate(() => void (window.current = "bob"));
  await showsOnly(page, "bob");
});

test("it is followed at a request too, and a late answer to the last viewer is dropped", async (t) => {
  const { page } = await elements(t);
  let held;
  await page.route(/search=step/, (route) => void (held ??= route));
  const search = page.locator("porthole-events").getByRole("searchbox");
  await search.fill("step");
  const route = await until("the search", () => held);
  const response = await route.fetch();
  assert.match(await response.text(), /ann's step/);
  await page.evaluate(() => void (window.current = "bob"));
  await search.fill("s");
  await showsOnly(page, "bob");
  await Promise.all([page.waitForEvent("requestfinished", (request) => request === route.request()), route.fulfill({ response })]);
  await showsOnly(page, "bob");
});

test("a function that was replaced may answer late, and is not heeded", async (t) => {
  const { page } = await elements(t);
  await page.evaluate(() => void (provider.token = () => new Promise((resolve) => (window.answer = resolve))));
  await page.evaluate(() => void (provider.token = () => window.tokenFor("bob")));
  await showsOnly(page, "bob");
  await page.evaluate(async () => window.answer(await window.tokenFor("ann")));
  await showsOnly(page, "bob");
});

test("a first function that never answers does not hold up the next", async (t) => {
  const { porthole, pageWith, tokenFor } = await tenants(t);
  const { page } = await open(t, pageWith(`<porthole-provider>${ELEMENTS}</porthole-provider>`));
  await page.locator("porthole-provider").evaluate(async (provider, [url, token]) => {
    await new Promise((called) => Object.assign(provider, { url, token: () => new Promise(() => called()) }));
    provider.token = () => token;
  }, [porthole.url, tokenFor("bob")]);
  await showsOnly(page, "bob");
});

test("a new function or string for the same viewer leaves the page and its streams alone", async (t) => {
  const { page, streams, jobs, porthole, tokenFor } = await elements(t);
  const log = await page.getByRole("log").elementHandle();
  for (let render = 0; render < 3; render++) await page.evaluate(() => void (provider.token = () => window.tokenFor("ann")));
  await page.evaluate((token) => void (provider.token = token), tokenFor("ann"));
  jobs.ann.stdin.write("more\n");
  await page.getByRole("log").getByText("more").waitFor();
  assert.equal(streams.requests.length, 1);
  await porthole.kill();
  await porthole.start();
  jobs.ann.stdin.write("again\n");
  await page.getByRole("log").getByText("again").waitFor();
  assert.ok(await log.evaluate((log) => log.isConnected));
  assert.ok(streams.requests.slice(1).every(({ from }) => from > 0));
});

test("every store of connect() turns to the other viewer at a reconnection", async (t) => {
  const { porthole, pageWith, jobs, tokenFor } = await tenants(t);
  const { page } = await open(t, pageWith("", "connect.js"));
  await page.exposeFunction("tokenFor", (name) => tokenFor(name));
  await page.evaluate(async ([url, ...keys]) => {
    window.current = "ann";
    window.client = (await import(`${url}/connect.js`)).connect({ url, token: () => window.tokenFor(current) });
    const stores = [client.roster, client.events("ann"), client.events("bob"), ...keys.map((key) => client.observe(key))];
    for (const store of stores) store.subscribe(() => stores.forEach((other) => other.getSnapshot()));
    window.seen = () => JSON.stringify(stores.map((store) => store.getSnapshot()));
  }, [porthole.url, jobs.ann.key, jobs.bob.key]);
  const holds = (name) => page.waitForFunction((name) => ["job", "step", "output"].every((it) => seen().includes(`${name}'s ${it}`)), name);
  await holds("ann");
  await page.evaluate(() => void (window.current = "bob"));
  await porthole.kill();
  await porthole.start();
  await holds("bob");
  assert.doesNotMatch(await page.evaluate("seen()"), /\bann\b/);
});

test("the app keeps its page for a renewed link, and starts again for another viewer's", async (t) => {
  const { porthole, jobs, tokenFor } = await tenants(t);
  const query = `?open=${jobs.ann.key}`;
  const { page } = await open(t, porthole.link(query, tokenFor("ann")));
  await page.getByRole("log").getByText("ann's output").waitFor();
  const log = await page.getByRole("log").elementHandle();
  const renewed = tokenFor("ann");
  const asked = page.waitForEvent("requestfinished", (request) => request.headers().authorization === `Bearer ${renewed}`);
  await page.evaluate((token) => void (location.hash = `token=${token}`), renewed);
  await asked;
  jobs.ann.stdin.write("more\n");
  await page.getByRole("log").getByText("more").waitFor();
  assert.ok(await log.evaluate((log) => log.isConnected));
  await page.evaluate((token) => void (location.hash = `token=${token}`), tokenFor("bob"));
  await page.getByText("This activity is not on the server").waitFor();
  assert.equal(await page.getByText("ann's").count(), 0);
  await page.getByRole("link", { name: "Now" }).click();
  await page.getByRole("main").getByText("bob's output").waitFor();
  assert.equal(await page.getByText("ann's").count(), 0);
});

test("a viewer of two rooms sees each one's card, under the same task and message ids", async (t) => {
  const { porthole, provided } = await tenants(t);
  const { page } = await open(t, provided(["ann", "bob"].map((room) => `<porthole-card id="${room}" room="${room}" event="m1"></porthole-card>`).join("")));
  await page.locator("#ann").getByText("ann's step").waitFor();
  await porthole.api("POST", "events", { kind: "done", line: "ann's answer", room: "ann", task: { id: "task-1" } });
  await page.locator("#ann").getByRole("button", { name: "ann's answer" }).click();
  await page.locator("#ann").getByText("ann's step").waitFor();
  await page.locator("#bob").getByText("In progress").waitFor();
  assert.deepEqual([await page.locator("#ann").getByText("bob's").count(), await page.locator("#bob").getByText("ann's").count()], [0, 0]);
});
