import type { ChildProcess } from "node:child_process";
import type { Channel, EventKind, Status, Task, Token } from "./data.js";

export type * from "./data.js";

export interface ProducerOptions {
  /** The server. By default `PORTHOLE_URL`, else the workspace's. */
  url?: string;
  /** A token that may produce. By default `PORTHOLE_TOKEN`, else the workspace's. */
  token?: Token;
  /** By default `PORTHOLE_WORKSPACE`, else the user's state folder. */
  workspace?: string;
  /** Variables that jobs get beside this process's own. Those named like secrets are masked. */
  env?: Record<string, string | undefined>;
  /** Variables to mask whatever their names. */
  redact?: string[];
  /**
   * Keeps what the server cannot take in time in the workspace's spool, as `porthole run` does. It
   * needs the `porthole` program: `true` looks for it on `PATH`, and a string is its path.
   */
  spool?: boolean | string;
  /** Hears why something is not mirrored. Without it, faults are silent. */
  onError?: (error: Error) => void;
}

export interface OpenOptions {
  label: string;
  /** By default `bash` for a child process, else `task`. */
  kind?: string;
  /** By default `PORTHOLE_SESSION`. With none, every viewer sees the activity. */
  session?: string;
  /** The tool call that started it, which `<porthole-terminal call-id>` finds it by. */
  callId?: string;
  jobId?: string;
  detail?: string;
  /** The terminal that the output was drawn for; 120x30 by default. */
  size?: { cols: number; rows: number };
}

/** No call throws or waits. After `end`, each does nothing. */
export interface ActivityHandle {
  /** Absent if the activity could not be opened. */
  readonly key: string | undefined;
  /** Bytes may be cut anywhere. */
  write(output: string | Uint8Array, channel?: Channel): void;
  /** Marks output as lost here. */
  lost(): void;
  setDetail(detail: string): void;
  /** `completed` by default. */
  end(status?: Exclude<Status, "running">, detail?: string): void;
}

export interface EventDraft {
  line: string;
  /** `notice` by default. A `done` row needs a task. */
  kind?: EventKind;
  room?: string;
  task?: Task;
  /** On a `done` row: the task has failed. */
  failed?: boolean;
  /** `owner` withholds the row from the tokens of its room. */
  audience?: "room" | "owner";
  /** The `callId` of the activity that the row opens onto, and that activity's session. */
  call?: string;
  session?: string;
}

export interface Producer {
  /** Mirrors a child's piped output and its exit. Call it in the turn that spawned the child. */
  mirror(child: ChildProcess, options?: Partial<OpenOptions>): ActivityHandle;
  /** Opens an activity to write to. */
  open(options: OpenOptions): ActivityHandle;
  /** Appends a row to the journal. */
  event(row: EventDraft): void;
  /** Waits briefly for the server to have every ended activity and every row; false if it has not. */
  flush(): Promise<boolean>;
}

export interface TokenOptions {
  sessions?: string[];
  rooms?: string[];
  /** Lets it write to its sessions and rooms. */
  produce?: boolean;
  /** Its life in seconds; an hour by default. */
  ttl?: number;
  /** By default `PORTHOLE_SECRET`, else the workspace's. */
  secret?: string;
  workspace?: string;
}

/** A producer with settings of its own. The four functions below share one that has none. */
export function createProducer(options?: ProducerOptions): Producer;
export const mirror: Producer["mirror"];
export const open: Producer["open"];
export const event: Producer["event"];
export const flush: Producer["flush"];

/** A token for these sessions and rooms. It throws if there is no secret. */
export function mintToken(options?: TokenOptions): string;
