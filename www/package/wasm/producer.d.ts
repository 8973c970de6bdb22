// What crates/node exports. The build puts the module itself in this file's place.

export function initSync(options: { module: Uint8Array }): unknown;

export class Outbox {
  constructor(names: string[], values: string[], redact: string[]);
  mask(text: string): string;
  open(spec: string): Writer;
  restart(): void;
  messages(now: number): (string | Uint8Array)[];
  due(): number | undefined;
  receive(message: string): void;
  retryMs(): number;
  isEmpty(): boolean;
  owesEnding(): boolean;
}

export interface Writer {
  key(): string;
  write(channel: number, text: string): void;
  lost(): void;
  pause(): void;
  setDetail(detail: string): void;
  end(status: string, detail?: string): void;
}
