// A `porthole` process that stands in for the server, and so gives this one the use of the spool.
import { spawn } from "node:child_process";
import { once } from "node:events";

/** @import { ProducerOptions } from "../types/node.js" */

/**
 * Starts one, and gives the socket to it. It outlives this process for as long as it has work.
 * @param {ProducerOptions} options
 * @returns {Promise<import("node:net").Socket>}
 */
export async function startCourier({ spool, url, token, workspace }) {
  const given = { PORTHOLE_URL: url, PORTHOLE_TOKEN: typeof token === "function" ? await token() : token, PORTHOLE_WORKSPACE: workspace };
  const env = { ...process.env, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value)) };
  const program = typeof spool === "string" ? spool : "porthole";
  const courier = spawn(program, ["courier", "--stand-in"], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  courier.unref();
  await once(courier, "spawn").catch((error) => Promise.reject(new Error(`nothing is spooled, since ${program} cannot be run: ${error.message}`)));
  // Both ways, unlike the socket that Node makes for stdin.
  return /** @type {import("node:net").Socket} */ (courier.stdout);
}
