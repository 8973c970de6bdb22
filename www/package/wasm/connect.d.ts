// What crates/client/src/bin/connect exports. The build puts the module itself in this file's place.
import type { Chunk, Events, Output, Roster } from "../types/connect.js";
import type { ConnectionState, Token, Turn } from "../types/data.js";

export default function load(): Promise<unknown>;

export class Feed {
  constructor(url: string, token: Token, changed: () => void);
  standing(): [ConnectionState["state"], string];
  reconnect(): void;
  roster(): Roster;
  onRoster(changed: () => void): Subscription;
  events(room: string): Events;
  nextExpiry(): number | undefined;
  onEvents(changed: () => void): Subscription;
  turns(session: string, changed: () => void): TurnList;
  observe(activity: string, changed: () => void): Stream;
  free(): void;
}

export interface Subscription {
  free(): void;
}

export interface Stream {
  take(): Chunk[];
  earliest(): number;
  state(): Omit<Output, "chunks" | "text">;
  retry(): void;
  free(): void;
}

export interface Head {
  readonly id: string;
  readonly key?: string;
}

export interface TurnList {
  heads(): Head[] | undefined;
  error(): string | undefined;
  read(head: Head, changed: () => void): TurnStream;
  free(): void;
}

export interface TurnStream {
  turn(): Turn | string | undefined;
  free(): void;
}
