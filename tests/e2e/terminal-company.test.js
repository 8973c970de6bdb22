// A flood beside other live output, through the real binary and the real page.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { serve, useBrowser } from "../support/app.js";
import { until } from "../support/porthole.js";
import { Writer } from "../support/wire.js";

const open = useBrowser();
const [LINES, LINE_BYTES] = [48_000, 1000];
const text = (n) => `line ${n} `.padEnd(LINE_BYTES - 1, ".");

const write = (writer, first, count) => writer.write(Buffer.from(Array.from({ length: count }, (_, n) => `${text(first + n)}\n`).join("")));

/** Both are open in one page, and the flood has written its first hundred lines. */
async function pair(t, beside = true) {
  const porthole = await serve(t);
  const [flood, quiet] = [await Writer.open(porthole, "flood"), await Writer.open(porthole, "quiet")];
  await write(flood, 1, 100);
  await quiet.write(Buffer.from("first\n"));
  const { page, sent } = await open(t, porthole.link(`?open=${flood.key}${beside ? `&open=${quiet.key}` : ""}`));
  const log = page.locator("[aria-label=flood] [role=log]");

  /** Checks that each line in the page has its true number, and gives the numbers. */
  async function drawn() {
    const rows = await log.evaluate((log) =>
      Array.from(log.querySelectorAll(".term-row:has([data-line])"), (row) => [Number(row.firstChild.dataset.line), row.textContent]),
    );
    // The last may still be arriving.
    const whole = rows.filter(([n, shown], index) => index < rows.length - 1 || shown === text(n));
    whole.forEach(([n, shown]) => assert.equal(shown, text(n)));
    return whole.map(([n]) => n);
  }
  const shows = (n) => until(`line ${n}`, async () => (await drawn()).includes(n));
  await shows(100);
  if (beside) await page.getByRole("log").getByText("first").waitFor();

  /** A page that is paused in the debugger reads nothing, so it is sure to be far behind. */
  async function floodUnseen() {
    const session = await page.context().newCDPSession(page);
    await session.send("Debugger.enable");
    const [paused, resumed] = [once(session, "Debugger.paused"), page.evaluate("debugger")];
    await paused;
    for (let first = 101; first <= LINES; first += 100) await write(flood, first, 100);
    await until("a checkpoint near the end", async () => (await porthole.api("GET", `activities/${flood.key}/checkpoint`)).at > flood.total - 3e6);
    await session.send("Debugger.disable");
    await resumed;
  }
  const requests = () => sent.filter((it) => it.endpoint === "activity/observe").map((it) => it.payload.args.request);
  const leaps = () => requests().filter(({ activityId, from }) => activityId === flood.key && from > flood.total - 3e6);
  return { page, sent, log, flood, quiet, drawn, shows, floodUnseen, leaps };
}

test("a flood beside other live output leaps to its end, and what it passed loads on demand", async (t) => {
  const { page, log, flood, quiet, drawn, shows, floodUnseen, leaps } = await pair(t);
  await floodUnseen();
  await quiet.write(Buffer.from("second\n"));
  await page.getByRole("log").getByText("second").waitFor();
  await shows(LINES);
  const leap = leaps()[0].from / LINE_BYTES;
  await write(flood, LINES + 1, 1);
  await shows(LINES + 1);

  await until("what it passed", async () => (await log.evaluate((it) => (it.scrollTop = 0)), (await drawn())[0] < leap - 100));
  await page.locator("[aria-label=flood]").getByRole("button", { name: "Jump to top" }).click();
  await shows(1);
  assert.equal(await log.getByRole("note").count(), 0);
});

test("it never leaps under a reader who has scrolled up", async (t) => {
  const { page, sent, log, flood, drawn, shows, floodUnseen, leaps } = await pair(t);
  await page.locator("[aria-label=flood]").getByRole("button", { name: "Jump to top" }).click();
  await shows(1);
  await floodUnseen();
  // Well past the point at which it begins to give way.
  await until("half of the flood", () => sent.some(({ type, next }) => type === "ack" && next > flood.total / 2));
  assert.deepEqual([leaps(), (await drawn())[0]], [[], 1]);
  await log.press("End");
  await shows(LINES);
});

test("a flood that has the page to itself is read whole", async (t) => {
  const { shows, floodUnseen, leaps } = await pair(t, false);
  await floodUnseen();
  await shows(LINES);
  assert.deepEqual(leaps(), []);
});
