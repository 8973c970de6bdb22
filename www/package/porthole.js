// Defines Porthole's custom elements. Their wasm loads when the first provider enters a page.
import { ProviderElement } from "./browser/provider.js";
import { viewElement } from "./browser/view.js";

export { connect } from "./connect.js";

const ELEMENTS = {
  // First, so that the others find it when they are upgraded.
  "porthole-provider": ProviderElement,
  "porthole-roster": viewElement("roster", ["session"]),
  "porthole-terminal": viewElement("terminal", ["activity", "call-id", "job-id", "session", "max-lines", "collapsed"]),
  "porthole-session": viewElement("session", ["session", "turn", "step"]),
  "porthole-drawer": viewElement("drawer", ["room"]),
  "porthole-events": viewElement("events", ["room"]),
  "porthole-card": viewElement("card", ["event", "room"]),
};

// A server that renders the host has no registry, and a page may load this module twice.
for (const [tag, element] of Object.entries(ELEMENTS)) {
  if (globalThis.customElements && !customElements.get(tag)) customElements.define(tag, element);
}
