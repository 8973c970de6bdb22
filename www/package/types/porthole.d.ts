import type { ConnectionState, Status, Token } from "./data.js";

export * from "./connect.js";

export interface ExpandDetail {
  readonly expanded: boolean;
  /** The activity's key. A drawer and a card have none. */
  readonly key?: string;
}

export interface SettleDetail {
  readonly key: string;
  readonly id: string;
  readonly status: Exclude<Status, "running">;
  readonly detail?: string;
}

/** They bubble, out of shadow roots too. */
export interface PortholeEventMap {
  "porthole-connection": CustomEvent<ConnectionState>;
  "porthole-expand": CustomEvent<ExpandDetail>;
  "porthole-settle": CustomEvent<SettleDetail>;
  /** The reader asks for the message, by its id, that has a consolidated task's answer. */
  "porthole-reveal": CustomEvent<{ readonly event: string }>;
}

export interface PortholeProviderElement extends HTMLElement {
  url: string;
  token: Token | undefined;
  readonly connection: ConnectionState;
}

export interface PortholeRosterElement extends HTMLElement {
  session: string | undefined;
}

export interface PortholeTerminalElement extends HTMLElement {
  activity: string | undefined;
  callId: string | undefined;
  jobId: string | undefined;
  session: string | undefined;
  maxLines: number | undefined;
  collapsed: boolean;
}

export interface PortholeSessionElement extends HTMLElement {
  session: string | undefined;
  turn: string | undefined;
  step: string | undefined;
}

export interface PortholeDrawerElement extends HTMLElement {
  room: string | undefined;
}

export interface PortholeEventsElement extends HTMLElement {
  room: string | undefined;
}

export interface PortholeCardElement extends HTMLElement {
  event: string | undefined;
  room: string | undefined;
}

declare global {
  interface HTMLElementTagNameMap {
    "porthole-provider": PortholeProviderElement;
    "porthole-roster": PortholeRosterElement;
    "porthole-terminal": PortholeTerminalElement;
    "porthole-session": PortholeSessionElement;
    "porthole-drawer": PortholeDrawerElement;
    "porthole-events": PortholeEventsElement;
    "porthole-card": PortholeCardElement;
  }

  interface GlobalEventHandlersEventMap extends PortholeEventMap {}
}
