// Chromium, Firefox and WebKit, each as the machine has it, through WebDriver.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Builder, By } from "selenium-webdriver";
import { findChromium } from "./browser.js";
import { freePort, until } from "./porthole.js";

/** @typedef {import("selenium-webdriver").WebDriver} Driver */
/** @typedef {{driver: Driver, resize: (width: number, height: number) => Promise<void>, click: (selector: string) => Promise<unknown>, stop: () => Promise<void>}} Engine */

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
      : // Its window cannot be as narrow as a phone, so the page is drawn at twice the size.
        { command: ["env", "GDK_DPI_SCALE=2", "xvfb-run", "--auto-servernum", "--server-args=-screen 0 2700x1900x24", "WebKitWebDriver"], browserName: "MiniBrowser", zoom: 2 },
};

export const ENGINE_NAMES = /** @type {(keyof typeof ENGINES)[]} */ (Object.keys(ENGINES));

/**
 * @param {keyof typeof ENGINES} name
 * @returns {Promise<Engine>}
 */
export async function startEngine(name) {
  const [{ command: [program, ...args], zoom, ...capabilities }, port] = [{ zoom: 1, ...ENGINES[name]() }, await freePort()];
  const server = spawn(program, [...args, `--port=${port}`], { detached: true, stdio: "ignore" });
  await once(server, "spawn");
  const [url, exited] = [`http://127.0.0.1:${port}`, once(server, "exit")];
  const end = async () => void (server.pid && process.kill(-server.pid), await exited);
  try {
    await until(`${name}'s driver`, () => fetch(`${url}/status`).then((answer) => answer.ok, () => false));
    const driver = await new Builder().disableEnvironmentOverrides().usingServer(url).withCapabilities(capabilities).build();
    const resize = "webSocketUrl" in capabilities ? resizeViewport : resizeWindow;
    // The driver knows nothing of a zoom, and would aim its pointer beside the element.
    const click = async (/** @type {string} */ selector) => {
      const element = await driver.findElement(By.css(selector));
      return zoom === 1 ? element.click() : driver.executeScript("arguments[0].click()", element);
    };
    return { driver, click, resize: (width, height) => resize(driver, width, height, zoom), stop: () => driver.quit().finally(end) };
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

/** @type {(driver: Driver, width: number, height: number, zoom: number) => Promise<void>} */
async function resizeWindow(driver, width, height, zoom) {
  const frame = driver.manage().window();
  await until(`a page of ${width}x${height}`, async () => {
    const outer = await frame.getRect();
    /** @type {number[]} */
    const [innerWidth, innerHeight] = await driver.executeScript("return [innerWidth, innerHeight]");
    if (innerWidth === width && innerHeight === height) return true;
    await frame.setRect({ width: outer.width + (width - innerWidth) * zoom, height: outer.height + (height - innerHeight) * zoom });
  });
}
