// The six elements that show something. Each is a shadow root that the wasm module draws into.
import styles from "../wasm/styles.js";
import { adoptEarlyProperties, BaseElement, connectionOf, emit, languageOf, nearest } from "./element.js";
import { refused } from "./link.js";
import { setNotice } from "./notice.js";
import { supplies } from "./provider.js";

/** @import { Hub, View } from "../wasm/elements.js" */

const NO_PROVIDER = refused("This element needs a <porthole-provider> around it.", "此元素需要放在 <porthole-provider> 内。");

/** The update of each element that is in the page. @type {Set<() => void>} */
const inPage = new Set();
/** @type {CSSStyleSheet | undefined} */
let sheet;

/** A constructed sheet is parsed once, and a strict content policy allows it. */
function sharedSheet() {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(styles);
    const languages = new MutationObserver(() => inPage.forEach((update) => update()));
    languages.observe(document, { subtree: true, attributeFilter: ["lang"] });
  }
  return sheet;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function create(tag, attributes = {}) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * @param {string} kind
 * @param {string[]} attributes
 * @returns {CustomElementConstructor}
 */
export function viewElement(kind, attributes) {
  const properties = attributes.map((name) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase()));

  class ViewElement extends BaseElement {
    static observedAttributes = [...attributes, "lang"];

    #root = create("div", { class: "root" });
    #message = create("p", { class: "message", part: "message", role: "status" });
    /** Outside the root, so that a terminal's children keep the host's styles. */
    #fallback = create("slot");
    /** @type {import("./provider.js").Supply | undefined} */
    #supply;
    /** @type {{hub: Hub, view: View} | undefined} */
    #shown;

    constructor() {
      super();
      const shadow = this.attachShadow({ mode: "open" });
      shadow.adoptedStyleSheets = [sharedSheet()];
      shadow.append(this.#root, ...(kind === "terminal" ? [this.#fallback] : []));
      this.#root.append(this.#message);
      // On the way down, while the button still has its old state.
      this.#root.addEventListener("click", (event) => this.#clicked(event), true);
    }

    connectedCallback() {
      adoptEarlyProperties(this, properties);
      queueMicrotask(this.#update);
    }

    /** An element that is only being moved is back by the time of the update, and keeps its stream. */
    disconnectedCallback() {
      queueMicrotask(this.#update);
    }

    attributeChangedCallback() {
      queueMicrotask(this.#update);
    }

    #update = () => {
      const provider = this.isConnected ? nearest(this, "porthole-provider") : undefined;
      this.#supply?.members.delete(this.#update);
      this.#supply = provider && supplies.get(provider);
      this.#supply?.members.add(this.#update);
      inPage[this.isConnected ? "add" : "delete"](this.#update);

      const { message = "" } = connectionOf(this, this.#supply?.standing ?? NO_PROVIDER);
      setNotice(this, this.#message, this.#supply ?? this, this.isConnected ? message : "");
      const hub = this.#supply?.hub;
      if (hub === this.#shown?.hub) return this.#shown?.view.refresh();
      this.#shown?.view.free();
      this.#fallback.hidden = false;
      this.#shown = hub && { hub, view: hub.show(kind, this.#root, this.#attribute, this.#hear) };
    };

    /** @param {string} name */
    #attribute = (name) => (name === "lang" ? languageOf(this) : this.getAttribute(name));

    /** @type {(type: string, detail: unknown) => void} */
    #hear = (type, detail) => {
      if (type === "found") return void (this.#fallback.hidden = Boolean(detail));
      if (type === "expand" && kind === "terminal") this.toggleAttribute("collapsed", !Reflect.get(Object(detail), "expanded"));
      emit(this, type, detail);
    };

    /** @param {Event} event */
    #clicked({ target }) {
      const head = target instanceof Element && target.closest(".drawer-head, .card-head");
      if (head) emit(this, "expand", { expanded: head.getAttribute("aria-expanded") !== "true" });
    }
  }

  for (const [at, name] of attributes.entries()) reflect(ViewElement.prototype, properties[at], name);
  return ViewElement;
}

/**
 * @param {HTMLElement} prototype
 * @param {string} property
 * @param {string} attribute
 */
function reflect(prototype, property, attribute) {
  Object.defineProperty(prototype, property, {
    /** @this {HTMLElement} */
    get() {
      const value = this.getAttribute(attribute);
      if (attribute === "collapsed") return value !== null && value !== "false";
      return value === null ? undefined : attribute === "max-lines" ? Number(value) : value;
    },
    /** @this {HTMLElement} */
    set(value) {
      if (value === undefined || value === null || value === false) this.removeAttribute(attribute);
      else this.setAttribute(attribute, value === true ? "" : value);
    },
  });
}
