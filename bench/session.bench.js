// Opening an agent's long session, against opening a short one.
import { launchBrowser } from "../tests/support/browser.js";
import { until } from "../tests/support/porthole.js";
import { longSession, signaller } from "../tests/support/session.js";
import { withServer } from "./support/load.js";
import { compare, report } from "./support/report.js";

const ROUNDS = 15;
/** Each session's turns, and the steps in each of those. */
const SHAPES = { short: [1, 10], long: [200, 50], deep: [1, 10_000] };

const browser = await launchBrowser();
try {
  await withServer([], async (porthole) => {
    for (const [session, [turns, steps]] of Object.entries(SHAPES)) {
      signaller(porthole, session)(longSession(turns, steps));
      /** @type {() => Promise<{key?: string, finishedAt?: number}[]>} */
      const heads = () => porthole.api("GET", `sessions/${session}/turns`);
      await until(session, async () => (await heads()).filter((head) => head.key && head.finishedAt).length === turns, 120_000);
    }
    /** From the start of the navigation to the frame after the one that draws the last answer. */
    const firstPaint = (/** @type {string} */ session) => async () => {
      const page = await browser.newPage();
      await page.goto(porthole.link(`?session=${session}`), { waitUntil: "commit" });
      const time = await page.evaluate(async () => {
        while (!document.querySelector(".turn-answer p")) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now();
      });
      await page.close();
      return time;
    };
    report("10 steps", [
      { what: "10,000 steps in 200 turns", ...(await compare(ROUNDS, firstPaint("long"), firstPaint("short"))), unit: "ms", atMost: 1.5 },
      { what: "10,000 steps in one turn", ...(await compare(ROUNDS, firstPaint("deep"), firstPaint("short"))), unit: "ms", atMost: 1.5 },
    ]);
  });
} finally {
  await browser.close();
}
