import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { PortholeEventMap, Token } from "./porthole.js";

export * from "./porthole.js";

/** React 19 listens for a custom event by its exact name after `on`. */
type Listeners = { [Name in keyof PortholeEventMap as `on${Name}`]?: (event: PortholeEventMap[Name]) => void };

type Props<Tag extends keyof HTMLElementTagNameMap, Own> = Own &
  Listeners &
  DetailedHTMLProps<HTMLAttributes<HTMLElementTagNameMap[Tag]>, HTMLElementTagNameMap[Tag]>;

interface TerminalAttributes {
  activity?: string;
  "call-id"?: string;
  "job-id"?: string;
  session?: string;
  "max-lines"?: number;
  collapsed?: boolean;
}

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "porthole-provider": Props<"porthole-provider", { url: string; token?: Token }>;
      "porthole-roster": Props<"porthole-roster", { session?: string }>;
      "porthole-terminal": Props<"porthole-terminal", TerminalAttributes>;
      "porthole-session": Props<"porthole-session", { session: string; turn?: string; step?: string }>;
      "porthole-drawer": Props<"porthole-drawer", { room: string }>;
      "porthole-events": Props<"porthole-events", { room?: string }>;
      "porthole-card": Props<"porthole-card", { event: string; room?: string }>;
    }
  }
}
