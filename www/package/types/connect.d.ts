import type { Activity, Channel, ConnectionState, EventRow, Session, Status, TaskState, Token, Turn } from "./data.js";

export type * from "./data.js";

/** A value that is live while it has a subscriber: the three arguments of `useSyncExternalStore`. */
export interface Store<T> {
  /** Returns the function that unsubscribes. */
  readonly subscribe: (listener: () => void) => () => void;
  /** The same object until the value changes. */
  readonly getSnapshot: () => T;
  /** The value before anything has arrived. */
  readonly getServerSnapshot: () => T;
}

export interface Roster {
  /** False until the server has answered. */
  readonly ready: boolean;
  /** All that the token reaches: running ones first, then the latest to finish. */
  readonly activities: readonly Activity[];
  readonly sessions: readonly Session[];
}

export interface Events {
  /** The room's live rows, oldest first. */
  readonly rows: readonly EventRow[];
  /** The room's tasks that are open, or have finished since the connection opened. */
  readonly tasks: readonly TaskState[];
  readonly error?: string;
}

/** The bytes from offset `at` up to `end`: their text, or that they are lost. */
export type Chunk =
  | { readonly at: number; readonly end: number; readonly text: string; readonly channel?: Channel; readonly lost?: undefined }
  | {
      readonly at: number;
      readonly end: number;
      /** How many bytes; 0 if that is not known. */
      readonly lost: number;
      readonly text?: undefined;
      readonly channel?: undefined;
    };

export interface Output {
  /** From offset 0, with no holes. The last MiB has its text, with escapes as the job wrote them. */
  readonly chunks: readonly Chunk[];
  /** The chunks joined, with a line such as `[porthole: 512 bytes lost]` for each loss. */
  readonly text: string;
  readonly status: Status;
  readonly detail?: string;
  /** The activity has settled, and all its output is here. */
  readonly done: boolean;
  /** Why the stream failed, as for an unknown activity. */
  readonly error?: string;
}

export interface Turns {
  /** False until every turn has arrived once. The newest come first. */
  readonly ready: boolean;
  /** Oldest first. A turn that has not changed stays the same object. */
  readonly turns: readonly Turn[];
  readonly error?: string;
}

export interface Client {
  readonly connection: Store<ConnectionState>;
  readonly roster: Store<Roster>;
  events(room: string): Store<Events>;
  /** An agent's session, in full. The token must reach the session itself. */
  turns(session: string): Store<Turns>;
  /** One activity, by id or key. Its subscribers share one stream, which the last to leave closes. */
  observe(activity: string): Store<Output>;
}

export interface ConnectOptions {
  /** The server, with its path prefix if it has one. */
  url: string;
  token?: Token;
}

/** Its socket is open while any of its stores has a subscriber. It never throws: see `connection`. */
export function connect(options: ConnectOptions): Client;
