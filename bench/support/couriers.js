// A flood leaves a courier behind, which must not run beside the next measurement.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../tests/support/porthole.js";

/** @typedef {import("../../tests/support/porthole.js").Porthole} Porthole */

/**
 * @param {Porthole} porthole
 * @returns {number[]} The ids of the couriers that this workspace's jobs left behind.
 */
function couriers(porthole) {
  const { stdout, error } = spawnSync("pgrep", ["-f", `courier .*${porthole.workspace}`], { encoding: "utf8" });
  if (error) throw error;
  return (stdout.match(/\d+/g) ?? []).map(Number);
}

/**
 * @param {Porthole} porthole
 * @returns {Promise<unknown>}
 */
export const delivered = (porthole) =>
  until("the couriers", () => couriers(porthole).length === 0 && !/^spool/m.test(porthole.exec("status")), 120_000);

/**
 * @param {Porthole} porthole
 * @returns {Promise<void>}
 */
export async function emptySpool(porthole) {
  await until("the couriers' end", () => {
    const left = couriers(porthole);
    // One may have ended by itself since.
    if (left.length > 0) spawnSync("kill", left.map(String));
    return left.length === 0;
  });
  rmSync(join(porthole.workspace, "state/spool"), { recursive: true, force: true });
}
