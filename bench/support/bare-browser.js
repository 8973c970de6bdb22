// A Chromium that is only asked questions. Playwright has the browser report every WebSocket frame
// to it, which in a flood costs more than showing the frame.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import WebSocket from "ws";
import { findChromium } from "../../tests/support/browser.js";
import { end, until } from "../../tests/support/porthole.js";
import { idle } from "./idle.js";

const FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

/**
 * @param {string} profile A folder for the browser's own files.
 * @param {number} height Its window's.
 */
export async function launchBareBrowser(profile, height = 860) {
  const flags = [...FLAGS, `--window-size=1280,${height}`, "--remote-debugging-port=0", `--user-data-dir=${profile}`];
  const browser = spawn(findChromium(), [...flags, "about:blank"], { stdio: ["ignore", "ignore", "pipe"] });
  /** @type {string | undefined} */
  let address;
  createInterface(browser.stderr).on("line", (line) => (address ??= /ws:\/\/\S+/.exec(line)?.[0]));
  const socket = new WebSocket(await until("the browser", () => address));
  await once(socket, "open");
  const answers = new EventEmitter();
  socket.on("message", (message) => {
    const answer = JSON.parse(`${message}`);
    answers.emit(`${answer.id}`, answer);
  });
  let sent = 0;

  /** @type {(method: string, params: object, sessionId?: string) => Promise<any>} */
  async function ask(method, params, sessionId) {
    socket.send(JSON.stringify({ id: ++sent, method, params, sessionId }));
    const [{ result, error }] = await once(answers, `${sent}`);
    if (error || result.exceptionDetails) throw new Error(`${method}: ${JSON.stringify(error ?? result.exceptionDetails)}`);
    return result;
  }

  /** @param {string} url */
  async function open(url) {
    const { targetId } = await ask("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await ask("Target.attachToTarget", { targetId, flatten: true });
    await ask("Page.navigate", { url }, sessionId);
    const evaluate = async (/** @type {string} */ expression) =>
      (await ask("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true }, sessionId)).result.value;
    return {
      evaluate,
      /** Resolves once a frame in which `condition` holds has been painted, with how often `picture` has changed. */
      shows: (/** @type {string} */ condition, picture = "0") =>
        evaluate(`(async () => {
          const [frame, deadline] = [() => new Promise(requestAnimationFrame), Date.now() + 240_000];
          let [redraws, last] = [0, ${picture}];
          do {
            await frame();
            if (last !== (last = ${picture})) redraws++;
            if (Date.now() > deadline) throw new Error("it never showed");
          } while (!(${condition}));
          await frame();
          return redraws;
        })()`),
      close: () => ask("Target.closeTarget", { targetId }),
    };
  }
  return { open, idle: () => idle((method) => ask(method, {})), close: () => (socket.terminate(), end(browser, "SIGTERM")) };
}
