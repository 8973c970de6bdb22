// Writes down the frames of the release's viewers: a page, two commands, and a program with no subprotocol.
import { once } from "node:events";
import { launchBrowser } from "../../support/browser.js";
import { until } from "../../support/porthole.js";
import { connect, openStream } from "../../support/wire.js";
import { command, withEnv } from "../support/commands.js";
import { startTap } from "./tap.js";

async function watchInPage({ url, token }, rows, transcript) {
  const browser = await launchBrowser();
  const page = await browser.newPage({ bypassCSP: true });
  page.on("websocket", (socket) => {
    const note = transcript.add({ peer: "page", route: new URL(socket.url()).pathname, protocol: "porthole.v1", hasHeader: false });
    socket.on("framesent", ({ payload }) => note("peer", payload));
    socket.on("framereceived", ({ payload }) => note("server", payload));
  });
  await page.goto(`${url}/healthz`);
  await page.evaluate(async ({ url, token, rows }) => {
    const client = (await import(`${url}/connect.js`)).connect({ url, token });
    const watch = (store, wanted) => new Promise((resolve) => store.subscribe(() => wanted(store.getSnapshot()) && resolve()));
    await watch(client.roster, ({ ready, sessions }) => ready && sessions.length > 0);
    await watch(client.events("ops"), ({ rows }) => rows.length > 0);
    for (const { key, status } of rows) await watch(client.observe(key), ({ done, text }) => (status === "running" ? text : done));
    await watch(client.observe("nothing-1"), ({ error }) => error);
  }, { url, token, rows });
  await browser.close();
}

export async function watch(porthole, transcript) {
  const rows = await porthole.api("GET", "activities");
  const idOf = (label) => rows.find((row) => row.label === label).id;
  await watchInPage(porthole, rows, transcript);

  const tap = await startTap(porthole, transcript);
  tap.peer = "porthole tail";
  await command(withEnv(porthole, tap.env), ["tail", idOf("failed"), "--from", "3"]);

  tap.peer = "a program";
  const socket = connect({ url: tap.env.PORTHOLE_URL, token: porthole.token }, "watch", false);
  let hasEnded = false;
  socket.on("message", (data) => (hasEnded = JSON.parse(data).type === "end"));
  await once(socket, "open");
  openStream(socket, "activity/observe", { activityId: idOf("gaps") });
  await until("the end of the stream", () => hasEnded);
  tap.stop();
}
