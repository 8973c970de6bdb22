// Gives tests a `start` function in the page, which mounts a block.
const address = "/target/harness/harness.js";
const loaded = import(address).then(async (module) => (await module.default(), module));

/** A block that JavaScript no longer refers to is freed, and leaves the page. */
const blocks = new Set();

const frame = () => new Promise(requestAnimationFrame);

/** @param {{label?: string, lines?: number, scrollback?: number, lang?: string, shadow?: boolean}} options */
async function start({ label = "make", lines = 20, scrollback, lang = "en", shadow = false }) {
  const block = new (await loaded).Harness(label, scrollback);
  blocks.add(block);
  const host = document.createElement("div");
  document.querySelector("main")?.append(host);
  const root = shadow ? host.attachShadow({ mode: "open" }) : host;
  for (const link of shadow ? document.querySelectorAll("link[rel=stylesheet]") : []) {
    await new Promise((done) => root.appendChild(link.cloneNode()).addEventListener("load", done));
  }
  const mount = () => block.mount(root.appendChild(document.createElement("div")), lines, lang);
  const painted = async () => {
    while (!block.isCaughtUp()) await frame();
    // A flood's last frame is left out, and the next one draws it.
    for (let frames = 0; frames < 3; frames++) await frame();
  };
  const write = (/** @type {string} */ text) => (block.write(new TextEncoder().encode(text)), painted());
  const count = (/** @type {number} */ from, /** @type {number} */ to) =>
    write(Array.from({ length: to - from + 1 }, (_, n) => `line ${from + n}\n`).join(""));
  Object.assign(window, { block, root, mount, write, count, painted });
  mount();
  await painted();
}

Object.assign(window, { start });
