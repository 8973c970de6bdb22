// What the provider and the elements inside it share.
import { inWords } from "./link.js";

/** Server-side rendering imports the classes, and never makes one. */
export const BaseElement = globalThis.HTMLElement ?? Object;

/**
 * The nearest element that matches, looking out through shadow roots too.
 * @param {Element} element
 * @param {string} selector
 * @returns {Element | undefined}
 */
export function nearest(element, selector) {
  const root = element.getRootNode();
  return element.closest(selector) ?? (root instanceof ShadowRoot ? nearest(root.host, selector) : undefined);
}

/** @param {Element} element */
export const languageOf = (element) => nearest(element, "[lang]")?.getAttribute("lang") ?? "en";

/**
 * Dispatches `porthole-TYPE` once Porthole's own call has returned, so a handler may do anything.
 * @param {Element} element
 * @param {string} type
 * @param {unknown} detail
 */
export function emit(element, type, detail) {
  const event = new CustomEvent(`porthole-${type}`, { detail, bubbles: true, composed: true });
  queueMicrotask(() => element.dispatchEvent(event));
}

/**
 * A property that was set before the element was defined hides the accessor: this passes it on.
 * @param {HTMLElement} element
 * @param {string[]} names
 */
export function adoptEarlyProperties(element, names) {
  for (const name of names.filter((name) => Object.hasOwn(element, name))) {
    const value = Reflect.get(element, name);
    Reflect.deleteProperty(element, name);
    Reflect.set(element, name, value);
  }
}

/**
 * How a connection stands, in an element's language.
 * @param {Element} element
 * @param {import("./link.js").Standing} standing
 */
export const connectionOf = (element, standing) => inWords(standing, /^zh\b/i.test(languageOf(element)));
