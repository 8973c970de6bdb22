// Chromium loads pages of its own for each new window, which takes a core for about half a second.
import { setTimeout as pause } from "node:timers/promises";
import { until } from "../../tests/support/porthole.js";

const LOOK_MS = 200;
/** The share of a core below which the browser counts as idle. */
const IDLE = 0.11;

/**
 * Waits until that is over, so that it runs beside no contender.
 * @param {(method: "SystemInfo.getProcessInfo") => Promise<{ processInfo: { cpuTime: number }[] }>} ask Asks the browser.
 * @returns {Promise<void>}
 */
export async function idle(ask) {
  const seconds = async () => (await ask("SystemInfo.getProcessInfo")).processInfo.reduce((sum, it) => sum + it.cpuTime, 0);
  await until("an idle browser", async () => {
    const before = await seconds();
    await pause(LOOK_MS);
    return Math.abs((await seconds()) - before) * 1000 < IDLE * LOOK_MS;
  });
}
