/** A token, or a function that fetches a fresh one. It is called before each connection. */
export type Token = string | (() => string | Promise<string>);

export type Status = "running" | "completed" | "failed" | "killed";
export type Channel = "stdout" | "stderr";

/** One unit of work. Times are milliseconds since the epoch, and offsets are UTF-8 bytes. */
export interface Activity {
  /** A name such as `bash-3`, which can recur after a restart. */
  readonly id: string;
  /** Its identity. */
  readonly key: string;
  readonly kind: string;
  readonly label: string;
  readonly sessionId?: string;
  readonly correlation?: { readonly callId?: string; readonly jobId?: string };
  readonly status: Status;
  /** Such as `exit code: 3`. */
  readonly detail?: string;
  readonly startedAt: number;
  readonly finishedAt?: number;
  readonly outputTotal: number;
  readonly outputEarliest: number;
  readonly lastOutputAt?: number;
  /** It is running, but its producer is out of touch. */
  readonly disconnected?: boolean;
  readonly place?: Place;
  readonly glance?: Glance;
}

export interface Place {
  readonly host: string;
  readonly folder: string;
  readonly repository?: string;
  readonly branch?: string;
}

export interface Glance {
  /** The last line that a terminal would show. */
  readonly line?: string;
  /** Its number, unless the server is far behind a flood. */
  readonly lines?: number;
  /** From 0 to 1. */
  readonly progress?: number;
  /** When it will be done, if its progress is steady. */
  readonly endsAt?: number;
  readonly usualMs?: number;
  /** Once it has failed, its first real error. */
  readonly cause?: { readonly line: number; readonly text: string };
  /** The numbers of the lines of its later errors. */
  readonly laterErrors?: readonly number[];
  /** A `cpu` of 1 is one core. */
  readonly vitals?: { readonly state: "busy" | "idle" | "input"; readonly cpu: number; readonly rssBytes: number; readonly process: string };
  /** When it was last busy, if it no longer is. */
  readonly busyAt?: number;
}

export interface Session {
  readonly id: string;
  readonly title?: string;
  readonly state: "waiting" | "failed" | "silent" | "working" | "idle" | "ended";
}

export type EventKind = "processing" | "thinking" | "working" | "notice" | "done";

/** The user's message that rows belong to. */
export interface Task {
  readonly id: string;
  readonly from?: string;
  readonly text?: string;
  /** The message's id in the host, which `<porthole-card event>` finds the task by. */
  readonly event?: string;
  /** On a consolidated `done` row, the message under which the answer is. */
  readonly into?: string;
}

export interface EventRow {
  readonly rowId: string;
  /** Seconds since the epoch. */
  readonly ts: number;
  readonly line: string;
  readonly kind: EventKind;
  readonly room?: string;
  readonly task?: Task;
  readonly done?: boolean;
  /** On a `done` row: its task has failed. */
  readonly failed?: boolean;
  /** Set on a row that the tokens of its room are not given. */
  readonly audience?: "owner";
  /** The `callId` of the tool call's activity, and its session. */
  readonly call?: string;
  readonly session?: string;
  readonly tool?: string;
  /** Where the agent's session stands after this row; `since` is in seconds since the epoch. */
  readonly agent?: {
    readonly title: string;
    readonly state: "waiting" | "failed" | "working" | "idle" | "ended";
    readonly reason: string;
    readonly since: number;
  };
  readonly key?: string;
  readonly seq?: number;
}

export interface TaskState {
  readonly task: Task;
  readonly room?: string;
  /** The time of its first row, in seconds since the epoch. */
  readonly started: number;
  readonly rows: number;
  readonly done: boolean;
  /** `status` is there if an agent's turn failed, or was cut short. */
  readonly outcome?: { readonly ts: number; readonly line: string; readonly status?: "failed" | "killed" };
}

/** `lost` mends itself. `refused` does too if the token is a function. */
export type ConnectionState =
  | { readonly state: "connecting" | "open"; readonly message?: undefined }
  | { readonly state: "lost" | "refused"; readonly message: string };

export type TurnStatus = "running" | "waiting" | "completed" | "failed" | "denied" | "interrupted";

/** A prompt and the work on it. Times are milliseconds since the epoch. */
export interface Turn {
  readonly id: string;
  readonly prompt: string;
  readonly status: TurnStatus;
  readonly startedAt: number;
  readonly finishedAt?: number;
  /** Markdown. */
  readonly answer?: string;
  readonly steps: readonly Step[];
  readonly plan?: readonly { readonly text: string; readonly status: "pending" | "running" | "completed" }[];
  readonly usage?: { readonly inputTokens: number; readonly outputTokens: number; readonly contextTokens?: number; readonly costUsd?: number };
  readonly time?: { readonly modelMs: number; readonly toolsMs: number; readonly waitingMs: number };
  /** The agent's name, its machine, and its pane in tmux. */
  readonly agent?: string;
  readonly host?: string;
  readonly pane?: string;
  /** A part of it is lost, or was past a limit. */
  readonly incomplete?: boolean;
}

export interface Step {
  readonly id: string;
  readonly class: "say" | "command" | "edit" | "read" | "search" | "fetch" | "agent" | "ask" | "other";
  readonly title: string;
  readonly status: TurnStatus;
  readonly startedAt: number;
  readonly durationMs?: number;
  /** The `agent` step of the subagent that has made it. */
  readonly parent?: string;
  /** Narration, a question or a plan, in Markdown. */
  readonly text?: string;
  readonly command?: string;
  readonly exitCode?: number;
  /** The key of its output. */
  readonly activity?: string;
  readonly path?: string;
  /** A unified diff. */
  readonly diff?: string;
  readonly added?: number;
  readonly removed?: number;
  readonly input?: unknown;
  readonly error?: string;
  readonly background?: boolean;
  readonly options?: readonly string[];
}
