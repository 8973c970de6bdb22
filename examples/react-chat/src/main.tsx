import { connect } from "porthole/react";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { fetchChat, fetchToken } from "./api";
import { Chat } from "./Chat";
import "./chat.css";

const chat = await fetchChat();
const porthole = connect({ url: chat.portholeUrl, token: fetchToken });

createRoot(document.getElementById("chat")!).render(
  <StrictMode>
    <Chat chat={chat} porthole={porthole} />
  </StrictMode>,
);
