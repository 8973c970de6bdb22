// <porthole-provider>: owns the connection that the elements inside it share.
import { adoptEarlyProperties, BaseElement, connectionOf, emit } from "./element.js";
import { CONNECTING, loader, openLink } from "./link.js";

/** @import { Token } from "../types/data.js" */
/** @import { Hub } from "../wasm/elements.js" */

/**
 * What a provider gives its elements. It tells them before it frees a hub.
 * @typedef {{hub?: Hub, standing: import("./link.js").Standing, members: Set<() => void>}} Supply
 */

/** @type {WeakMap<Element, Supply>} */
export const supplies = new WeakMap();

const load = loader(() => import("../wasm/elements.js"));

export class ProviderElement extends BaseElement {
  static observedAttributes = ["url", "token"];

  /** @type {Supply} */
  #supply = { standing: CONNECTING, members: new Set() };
  /** @type {Token | null | undefined} */
  #token;
  /** @type {({url: string} & ReturnType<typeof openLink>) | undefined} */
  #link;

  constructor() {
    super();
    supplies.set(this, this.#supply);
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(":host(:not([hidden])) { display: contents }");
    const shadow = this.attachShadow({ mode: "open" });
    shadow.adoptedStyleSheets = [sheet];
    shadow.append(document.createElement("slot"));
  }

  get url() {
    return this.getAttribute("url") ?? "";
  }

  set url(url) {
    this.setAttribute("url", url ?? "");
  }

  get token() {
    return this.#token ?? undefined;
  }

  /** The property is not written to the attribute, so a token need never be in the markup. */
  set token(token) {
    this.#token = token;
    this.#updateSoon();
  }

  get connection() {
    return connectionOf(this, this.#supply.standing);
  }

  connectedCallback() {
    adoptEarlyProperties(this, ["url", "token"]);
    this.#updateSoon();
  }

  disconnectedCallback() {
    this.#updateSoon();
  }

  /** @type {(name: string, old: string | null, value: string | null) => void} */
  attributeChangedCallback(name, _, value) {
    if (name === "token") this.#token = value;
    this.#updateSoon();
  }

  /** After the host's present batch of changes, so that a move or two attributes cost one look. */
  #updateSoon() {
    queueMicrotask(() => this.#update());
  }

  #update() {
    if (this.isConnected && this.url === this.#link?.url) return this.#link.setToken(this.#token);
    this.#change({ hub: undefined, standing: CONNECTING });
    this.#link?.close();
    this.#link = undefined;
    if (!this.isConnected) return;
    const link = openLink({
      url: this.url,
      token: this.#token,
      load,
      open: ({ Hub }, ...server) => {
        const hub = new Hub(...server);
        this.#change({ hub });
        return hub;
      },
      report: (standing) => this.#change({ standing }),
    });
    this.#link = { url: this.url, ...link };
  }

  /** @param {Partial<Supply>} change */
  #change(change) {
    const before = JSON.stringify(this.#supply.standing);
    Object.assign(this.#supply, change);
    for (const member of [...this.#supply.members]) member();
    if (JSON.stringify(this.#supply.standing) !== before) emit(this, "connection", this.connection);
  }
}
