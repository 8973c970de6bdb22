import type { Client } from "porthole/react";
import { useState } from "react";
import { type ChatState, fetchToken, send } from "./api";
import { ToolCall } from "./ToolCall";

const SUGGESTIONS = ["Count to 200", "Check the types", "List the files", "Make something fail"];

export function Chat({ chat, porthole }: { chat: ChatState; porthole: Client }) {
  const [turns, setTurns] = useState(chat.turns);
  const [failure, setFailure] = useState<string>();

  async function say(text: string) {
    try {
      const turn = await send(text);
      setTurns((turns) => [...turns, turn]);
      setFailure(undefined);
    } catch (error) {
      setFailure(`“${text}” was not sent: ${(error as Error).message}`);
    }
  }

  return (
    <porthole-provider url={chat.portholeUrl} token={fetchToken}>
      <header>
        <h1>Chat</h1>
        <porthole-roster session={chat.id} />
      </header>
      <main>
        <ol>
          {turns.map((turn) => (
            <li key={turn.id}>
              <p className="message">{turn.text}</p>
              <porthole-card event={turn.id} />
              <ToolCall turn={turn} session={chat.id} porthole={porthole} />
            </li>
          ))}
        </ol>
      </main>
      <footer>
        {failure && <p role="alert">{failure}</p>}
        <porthole-drawer room={chat.id} />
        <div className="suggestions">
          {SUGGESTIONS.map((text) => (
            <button key={text} onClick={() => say(text)}>
              {text}
            </button>
          ))}
        </div>
        <form action={(form) => say(String(form.get("text")))}>
          <input name="text" aria-label="Message" placeholder="Ask for something…" autoComplete="off" required />
          <button>Send</button>
        </form>
      </footer>
    </porthole-provider>
  );
}
