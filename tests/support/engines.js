// Chromium, Firefox and WebKit, each as the machine has it, through WebDriver.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Builder } from "selenium-webdriver";
import { findChromium } from "./browser.js";
import { freePort, until } from "./porthole.js";

/** @typedef {import("selenium-webdriver").WebDriver} Driver */
/** @typedef {{driver: Driver, resize: (width: number, height: number) => Promise<void>, stop: () => Promise<void>}} Engine */

const isMac = process.platform === "darwin";

/** For each, the command that starts its driver, and what to ask of that. */
const ENGINES = {
  Chromium: () => ({
    command: ["chromedriver"],
    browserName: "chrome",
    webSocketUrl: true,
    "goog:chromeOptions": { binary: findChromium(), args: ["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic"] },
  }),
  Firefox: () => ({ command: ["geckodriver", "--websocket-port=0"], browserName: "firefox", webSocketUrl: true, "moz:firefoxOptions": { args: ["-headless"] } }),
  WebKit: () =>
    isMac
      ? { command: ["safaridriver"], browserName: "safari" }
      : { command: ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1200x24", "WebKitWebDriver"], browserName: "MiniBrowser" },
};

export const ENGINE_NAMES = /** @type {(keyof typeof ENGINES)[]} */ (Object.keys(ENGINES));

/**
 * @param {keyof typeof ENGINES} name
 * @returns {Promise<Engine>}
 */
export async function startEngine(name) {
  const [{ command: [program, ...args], ...capabilities }, port] = [ENGINES[name](), await freePort()];
  const server = spawn(program, [...args, `--port=${port}`], { detached: true, stdio: "ignore" });
  const [url, exited] = [`http://127.0.0.1:${port}`, once(server, "exit")];
  const end = async () => void (server.pid && process.kill(-server.pid), await exited);
  try {
    await until(`${name}'s driver`, () => fetch(`${url}/status`).then((answer) => answer.ok, () => false));
    const driver = await new Builder().disableEnvironmentOverrides().usingServer(url).withCapabilities(capabilities).build();
    const resize = "webSocketUrl" in capabilities ? resizeViewport : resizeWindow;
    return { driver, resize: (width, height) => resize(driver, width, height), stop: () => driver.quit().finally(end) };
  } catch (error) {
    await end();
    throw error;
  }
}

/** @type {(driver: Driver, width: number, height: number) => Promise<void>} */
async function resizeViewport(driver, width, height) {
  const params = { context: await driver.getWindowHandle(), viewport: { width, height } };
  await (await /** @type {any} */ (driver).getBidi()).send({ method: "browsingContext.setViewport", params });
}

/** @type {(driver: Driver, width: number, height: number) => Promise<void>} */
async function resizeWindow(driver, width, height) {
  const frame = driver.manage().window();
  await until(`a page of ${width}x${height}`, async () => {
    const outer = await frame.getRect();
    /** @type {number[]} */
    const [innerWidth, innerHeight] = await driver.executeScript("return [innerWidth, innerHeight]");
    if (innerWidth === width && innerHeight === height) return true;
    await frame.setRect({ width: outer.width + width - innerWidth, height: outer.height + height - innerHeight });
  });
}
