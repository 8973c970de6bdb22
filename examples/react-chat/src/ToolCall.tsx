import type { Client, SettleDetail, Store } from "porthole/react";
import { useState, useSyncExternalStore } from "react";
import type { Turn } from "./api";

function useStore<T>({ subscribe, getSnapshot, getServerSnapshot }: Store<T>): T {
  return useSyncExternalStore(subscribe, getSnapshot, getServerSnapshot);
}

/** The host's own card for a tool call, with Porthole's terminal in it. */
export function ToolCall({ turn, session, porthole }: { turn: Turn; session: string; porthole: Client }) {
  const [open, setOpen] = useState(true);
  const [ending, setEnding] = useState<SettleDetail>();
  const activity = useStore(porthole.roster).activities.find((it) => it.correlation?.callId === turn.callId);

  return (
    <section className="tool" aria-label={turn.step}>
      <div className="tool-head">
        <strong>{turn.step}</strong>
        {open && activity && <LineCount porthole={porthole} activity={activity.key} />}
        <button onClick={() => setOpen(!open)}>{open ? "Hide" : "Show"}</button>
      </div>
      {open && (
        <porthole-terminal session={session} call-id={turn.callId} max-lines={10} onporthole-settle={(event) => setEnding(event.detail)}>
          <p>Starting…</p>
        </porthole-terminal>
      )}
      {ending && <p>{ending.status === "completed" ? "That worked." : `That did not work: ${ending.detail}.`}</p>}
    </section>
  );
}

/** Drawn by the host itself, from the same data. */
function LineCount({ porthole, activity }: { porthole: Client; activity: string }) {
  const { text } = useStore(porthole.observe(activity));
  return <small>Lines: {text.split("\n").length - 1}</small>;
}
