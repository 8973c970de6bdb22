// Posts event rows in order, and again after a failure: each has a key, so none is stored twice.
import { setTimeout as sleep } from "node:timers/promises";

/** Past this many rows that no server has taken, the oldest is dropped. */
const MAX_WAITING = 10_000;
const PATIENCE_MS = 3000;
const RETRY_MS = 1000;

export class EventQueue {
  #locate;
  #report;
  /** @type {string[]} */
  #waiting = [];
  /** @type {Promise<boolean> | undefined} */
  #posting;
  #retrying = false;

  /**
   * @param {() => Promise<{url: string, token: string}>} locate
   * @param {(error: unknown) => void} report
   */
  constructor(locate, report) {
    this.#locate = locate;
    this.#report = report;
  }

  /** @param {string} row in JSON */
  add(row) {
    if (this.#waiting.push(row) > MAX_WAITING) {
      this.#waiting.shift();
      this.#report(`over ${MAX_WAITING} events wait for the server: the oldest are dropped`);
    }
    if (!this.#retrying) this.flush();
  }

  /** @returns {Promise<boolean>} whether the server has taken every row */
  flush() {
    return (this.#posting ??= Promise.resolve().then(() => this.#postAll()));
  }

  async #postAll() {
    let delivered = true;
    try {
      for (let body; (body = this.#waiting[0]); ) {
        if (!(await this.#post(body))) delivered = false;
        if (this.#waiting[0] === body) this.#waiting.shift();
      }
    } catch (error) {
      this.#report(error);
      this.#retryLater();
      delivered = false;
    }
    this.#posting = undefined;
    return delivered;
  }

  async #retryLater() {
    if (this.#retrying) return;
    this.#retrying = true;
    await sleep(RETRY_MS, undefined, { ref: false });
    this.#retrying = false;
    this.flush();
  }

  /**
   * False if the row is refused for good. It throws if trying again may help.
   * @param {string} body
   */
  async #post(body) {
    const { url, token } = await this.#locate();
    const headers = { authorization: `Bearer ${token}` };
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(`${url}/api/events`, { method: "POST", headers, body, signal }).catch((error) => {
      throw new Error(`cannot reach the server at ${url}: ${(error.cause ?? error).message}`);
    });
    const answer = await response.json().catch(() => undefined);
    if (response.ok) return true;
    const refusal = new Error(`the server refused an event: ${answer?.error?.message ?? response.status}`);
    if (response.status >= 500 || [401, 429].includes(response.status)) throw refusal;
    this.#report(refusal);
    return false;
  }
}
