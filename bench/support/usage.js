// What a process has used, from Linux's /proc.
import { readdirSync, readFileSync } from "node:fs";

/** @typedef {import("node:child_process").ChildProcess | undefined} Process */

/**
 * The time that its living threads have run, to the nanosecond.
 * @param {Process} process
 * @returns {number} Seconds.
 */
export function cpuTime(process) {
  const tasks = `/proc/${process?.pid}/task`;
  const ran = (/** @type {string} */ task) => parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"));
  return readdirSync(tasks).reduce((sum, task) => sum + ran(task), 0) / 1e9;
}

/**
 * @param {Process} process
 * @returns {number} Resident bytes.
 */
export function memory(process) {
  return Number(readFileSync(`/proc/${process?.pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)?.[1]) * 1024;
}
