// What crates/ui/src/bin/elements exports. The build puts the module itself in this file's place.
import type { ConnectionState, Token } from "../types/data.js";

export default function load(): Promise<unknown>;

export class Hub {
  constructor(url: string, token: Token, changed: () => void);
  standing(): [ConnectionState["state"], string];
  reconnect(): void;
  show(
    kind: string,
    parent: HTMLElement,
    attribute: (name: string) => string | null,
    tell: (type: string, detail: unknown) => void,
  ): View;
  free(): void;
}

export interface View {
  refresh(): void;
  free(): void;
}
