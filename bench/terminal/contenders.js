// Each viewer behind one interface, on a 120x30 screen.

/**
 * @typedef {object} Contender
 * @property {(bytes: Uint8Array) => void} write
 * @property {(bytes: number) => Promise<unknown> | undefined} room waits, if it must, until at most so much is unparsed
 * @property {() => unknown} picture differs after each redraw
 * @property {() => string} screen the text of the last screenful
 * @property {() => string} [text] all the text held
 * @property {() => number} [wasmBytes] memory that the JavaScript heap does not count
 */

const SIZE = { cols: 120, rows: 30 };

export const nextTask = () =>
  new Promise((done) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = done;
    port2.postMessage(null);
  });

/** @type {(address: string) => Promise<any>} */
const load = (address) => import(address);

/** @param {string} href */
function stylesheet(href) {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
  return new Promise((done) => document.head.appendChild(link).addEventListener("load", done));
}

/** @param {any} terminal with the buffer interface of xterm.js */
function lastRows({ buffer: { active } }) {
  const rows = Array.from({ length: SIZE.rows }, (_, row) => active.getLine(active.length - SIZE.rows + row));
  return rows.map((row) => row.translateToString(true)).join("\n");
}

/** @type {Record<string, (host: HTMLElement, scrollback: number) => Promise<Contender>>} */
export const CONTENDERS = {
  async porthole(host, scrollback) {
    await Promise.all(["tokens", "terminal"].map((name) => stylesheet(`/www/styles/${name}.css`)));
    const module = await load("/target/harness/harness.js");
    const { memory } = await module.default();
    const block = new module.Harness("benchmark", scrollback);
    block.resize(SIZE.cols, SIZE.rows);
    block.mount(host, SIZE.rows, "en");
    /** @type {Contender["room"]} */
    const room = (bytes) => (block.backlog() > bytes ? nextTask().then(() => room(bytes)) : undefined);
    return {
      write: (bytes) => block.write(bytes),
      room,
      picture: () => host.querySelector(".term-row:last-child > [data-line]")?.getAttribute("data-line"),
      screen: () => host.querySelector("[role=log]")?.textContent ?? "",
      text: () => block.text(),
      wasmBytes: () => memory.buffer.byteLength,
    };
  },

  async xterm(host, scrollback) {
    await stylesheet("/node_modules/@xterm/xterm/css/xterm.css");
    const { Terminal } = await load("/node_modules/@xterm/xterm/lib/xterm.mjs");
    const terminal = new Terminal({ ...SIZE, scrollback, fontSize: 12.5 });
    terminal.open(host);
    let [backlog, redraws, parsed] = [0, 0, () => {}];
    terminal.onRender(() => redraws++);
    return {
      write(bytes) {
        backlog += bytes.length;
        terminal.write(bytes, () => ((backlog -= bytes.length), parsed()));
      },
      room: (bytes) => (backlog > bytes ? new Promise((done) => (parsed = () => void (backlog <= bytes && done(null)))) : undefined),
      picture: () => redraws,
      screen: () => lastRows(terminal),
    };
  },

  async ghostty(host, scrollback) {
    const { init, Terminal } = await load("/node_modules/ghostty-web/dist/ghostty-web.js");
    await init();
    const terminal = new Terminal({ ...SIZE, scrollback, fontSize: 12.5 });
    terminal.open(host);
    // It draws on its canvas in every frame.
    return { write: (bytes) => terminal.write(bytes), room: () => undefined, picture: () => performance.now(), screen: () => lastRows(terminal) };
  },

  // Its scrollback is not a setting.
  async wterm(host) {
    await stylesheet("/node_modules/@wterm/dom/src/terminal.css");
    const { WTerm } = await load("/node_modules/@wterm/dom/dist/index.js");
    const terminal = await new WTerm(host, { ...SIZE, autoResize: false }).init();
    const rows = () => [...host.querySelectorAll(".term-row")].slice(-SIZE.rows);
    let redraws = 0;
    new MutationObserver(() => redraws++).observe(host, { childList: true, subtree: true });
    return {
      write: (bytes) => terminal.write(bytes),
      room: () => undefined,
      picture: () => redraws,
      screen: () => rows().map((row) => row.textContent).join("\n"),
    };
  },
};
