// A job that outruns its viewer, through the real binary and the real page.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { launchBrowser } from "../support/browser.js";
import { Porthole } from "../support/porthole.js";

const LINES = 1_500_000;

test("an unpaced flood ends with the right tail, and each gap has its exact size", async (t) => {
  const porthole = await new Porthole(["--retain-bytes", "256KiB", "--no-history"]).start();
  const browser = await launchBrowser();
  t.after(() => Promise.all([browser.close(), porthole.stop()]));
  const job = porthole.run("--no-pty", "--label", "flood", "-c", `echo 0; read go; seq ${LINES}`);
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  await page.goto(porthole.link(`?open=${(await porthole.row("flood")).key}`));
  await page.getByRole("log").getByText("0", { exact: true }).waitFor();

  // A page that is paused in the debugger reads nothing, so it is sure to fall behind.
  const session = await page.context().newCDPSession(page);
  await session.send("Debugger.enable");
  const paused = once(session, "Debugger.paused");
  const resumed = page.evaluate("debugger");
  await paused;
  job.stdin.write("\n");
  await porthole.row("flood", (row) => row.status === "completed");
  await session.send("Debugger.disable");
  await resumed;
  await page.getByRole("log").getByText(`${LINES}`, { exact: true }).waitFor();

  await page.getByRole("button", { name: "Copy output" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const parts = (await page.evaluate(() => navigator.clipboard.readText())).split(/\n\[porthole: (\d+) bytes? lost\]\n/);
  assert.ok(parts.length > 1, "there is no gap");
  const written = `${Array.from({ length: LINES + 1 }, (_, n) => n).join("\n")}\n`;
  // A notice starts a line, whether or not the newline before it had arrived.
  let offsets = [0];
  for (let at = 0; at < parts.length; at += 2) {
    const ends = offsets.filter((offset) => written.startsWith(parts[at], offset)).map((offset) => offset + parts[at].length);
    const lost = Number(parts[at + 1] ?? 0);
    offsets = ends.flatMap((end) => (written[end] === "\n" ? [end + lost, end + 1 + lost] : [end + lost]));
  }
  assert.ok(offsets.includes(written.length), "the text and the gaps do not add up to what was written");
});
