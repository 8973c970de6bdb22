// Whose data a connection holds. Every token passes through here, so that none is used beside
// data that it does not reach.
import { reachOf } from "./reach.js";

/** @import { Token } from "../types/data.js" */
/** A token, what it reaches, and the call that gave it. @typedef {{token: string, reach?: string, call: number}} Known */

/** How long the host's function has to give a token, before it is called again. */
const PATIENCE_MS = 10_000;

/**
 * @param {unknown} answer
 * @returns {Promise<unknown>}
 */
function inTime(answer) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`it gave none within ${PATIENCE_MS / 1000} s`)), PATIENCE_MS);
    Promise.resolve(answer).then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export class Viewer {
  #server;
  #source;
  #changed;
  /** The newest token. @type {Known | undefined} */
  #known;
  #calls = 0;
  /** Counts the viewers so far. */
  #turn = 0;
  /** The call under way, which requests that need a token at the same time share. @type {Promise<void> | undefined} */
  #fetching;
  /** Ends the wait for the last call, whose source may have been replaced. @type {(nothing: void) => void} */
  #overtake = () => {};
  /** The known token is fresh, and no connection has had it. */
  #unused = false;
  /** The token that was handed out last. @type {string | undefined} */
  #given;
  /** Lasts while a string stands refused: only another token can do better. @type {Promise<void> | undefined} */
  #refusal;
  #endRefusal = () => {};

  /**
   * @param {string} server
   * @param {Token | null | undefined} source
   * @param {(viewer: Viewer) => void} changed Called when a token reaches something else than the last.
   */
  constructor(server, source, changed) {
    this.#server = server;
    this.#source = source;
    this.#changed = changed;
  }

  /**
   * The token function of one socket and its requests. It fails once the viewer is another.
   * @returns {() => Promise<string>}
   */
  supply() {
    const turn = this.#turn;
    return async () => {
      await this.#refusal;
      if (turn === this.#turn && !this.#unused) await this.#fetch();
      if (turn !== this.#turn || !this.#known) throw new Error("it has been replaced");
      this.#unused = false;
      return (this.#given = this.#known.token);
    };
  }

  /**
   * Takes another string or function, and looks at once at whose it is.
   * @param {Token | null | undefined} source
   * @returns {Promise<boolean>} whether it gave another token
   */
  async replace(source) {
    const [before, wasString] = [this.#known?.token, typeof this.#source !== "function"];
    [this.#source, this.#fetching, this.#refusal] = [source, undefined, undefined];
    // React gives another function at each render, so a failure of one says nothing of who is
    // looking. In place of a string, it leaves nobody.
    const fetched = this.#fetch().catch(() => wasString && this.#source === source && this.#begin(undefined));
    this.#endRefusal();
    await fetched;
    return this.#known?.token !== before;
  }

  /** The server has refused the last token. */
  refused() {
    if (typeof this.#source === "function" || tidy(this.#source) !== this.#given) return;
    this.#refusal ??= new Promise((resolve) => (this.#endRefusal = resolve));
  }

  #fetch() {
    if (this.#fetching) return this.#fetching;
    const overtake = this.#overtake;
    /** @type {Promise<void>} */
    const fetching = new Promise((resolve, reject) => {
      this.#overtake = resolve;
      this.#look(++this.#calls).then(resolve, reject);
    }).finally(() => {
      overtake();
      if (this.#fetching === fetching) this.#fetching = undefined;
    });
    return (this.#fetching = fetching);
  }

  /** @param {number} call */
  async #look(call) {
    const source = this.#source;
    const token = tidy(await (typeof source === "function" ? inTime(source()) : source));
    const told = await reachOf(this.#server, token, typeof source === "function");
    const before = this.#known;
    // A source that has been replaced may answer late.
    if (before && before.call > call) return;
    // What cannot be told now is the same only if the token is.
    const isSameToken = token === before?.token;
    const reach = told ?? (isSameToken ? before.reach : undefined);
    if (!before || (reach && before.reach ? reach === before.reach : isSameToken)) this.#known = { token, reach, call };
    else this.#begin({ token, reach, call });
  }

  /** @param {Known | undefined} known */
  #begin(known) {
    this.#turn++;
    this.#known = known;
    this.#unused = Boolean(known);
    this.#changed(this);
  }
}

/** @param {unknown} token */
const tidy = (token) => String(token ?? "").trim();
