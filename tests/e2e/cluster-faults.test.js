// Three servers on a three-node NATS cluster, while each part of it fails.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { useBrowser } from "../support/app.js";
import { Balancer, servers } from "../support/cluster.js";
import { Nats } from "../support/nats.js";
import { BINARY, end, until } from "../support/porthole.js";

const open = useBrowser();
/** An election, and the reconnects around it, take a while. */
const PATIENCE_MS = 90_000;

test("a viewer ends with the exact text, whichever server or NATS node dies", async (t) => {
  const nodes = await Nats.cluster();
  const all = servers(nodes.map((node) => node.url));
  const [a, b, c] = all;
  const [producers, viewers] = [await new Balancer().start([a, c, b]), await new Balancer().start([b, c, a])];
  t.after(() => Promise.all([producers, viewers, ...all, ...nodes].map((part) => part.stop())));
  await Promise.all(all.map((server) => server.start()));

  const env = { ...a.env, PORTHOLE_URL: producers.url, PORTHOLE_TOKEN: a.token };
  const job = spawn(BINARY, ["run", "--label", "long", "--", "cat"], { env, stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => job.kill());
  let [written, echoed, count] = ["", "", 0];
  job.stdout.setEncoding("utf8").on("data", (text) => (echoed += text));
  const write = () => {
    const line = `line ${++count} 好`;
    written += `${line}\n`;
    job.stdin.write(`${line}\n`);
    return line;
  };
  // So that every fault meets output in flight.
  const chatter = setInterval(write, 20);
  t.after(() => clearInterval(chatter));

  const { key } = await c.row("long");
  const { page } = await open(t, `${viewers.url}/?open=${key}#token=${c.token}`, {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const flows = async (when) => {
    const wanted = Number(write().split(" ")[1]);
    const newest = async () => Math.max(...(await page.locator(".term-row").allTextContents()).map((it) => it.split(" ")[1] ?? 0));
    await until(`output ${when}`, async () => (await newest()) >= wanted, PATIENCE_MS);
  };
  await flows("at first");

  await a.kill();
  await flows("without the producer's server");
  await b.kill();
  await flows("without the viewer's server");
  await Promise.all([a.start(), b.start()]);

  const leader = (await nodes[0].stream("OUTPUT")).cluster.leader;
  const victim = nodes[Number(leader.slice(1))];
  await victim.kill();
  await flows("without the NATS node that led");
  await victim.start();

  for (const server of [c, a, b]) {
    await end(server.process, "SIGTERM");
    await server.start();
    await flows("after a restart");
  }

  await Promise.all(nodes.map((node) => node.kill()));
  const notice = page.getByRole("alert").getByText("The servers cannot reach each other");
  await notice.waitFor();
  const meanwhile = write();
  await until("the job to run on", () => echoed.includes(meanwhile));
  await Promise.all(nodes.map((node) => node.start()));
  await flows("once NATS is back");
  await notice.waitFor({ state: "detached", timeout: PATIENCE_MS });

  clearInterval(chatter);
  await flows("at last");
  job.stdin.end();
  assert.deepEqual(await once(job, "close"), [0, null]);
  assert.ok(echoed === written);
  await page.getByRole("group", { name: "long", exact: true }).getByText("exit code: 0").waitFor();
  await page.getByRole("button", { name: "Copy output" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.ok((await page.evaluate(() => navigator.clipboard.readText())) === written, "the page has the exact text");

  const rows = await Promise.all(all.map((server) => server.row("long", ({ status }) => status !== "running")));
  assert.deepEqual(rows, [rows[0], rows[0], rows[0]]);
  assert.deepEqual([rows[0].status, rows[0].outputTotal], ["completed", Buffer.byteLength(written)]);
  assert.equal((await b.api("GET", "history")).length, 1);
});
