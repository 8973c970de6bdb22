/** A message, and the tool call that answers it. */
export interface Turn {
  id: string;
  text: string;
  step: string;
  callId: string;
}

export interface ChatState {
  id: string;
  portholeUrl: string;
  turns: Turn[];
}

async function request(path: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(`/api/${path}`, init);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const fetchChat = async (): Promise<ChatState> => (await request("chat")).json();
export const fetchToken = async (): Promise<string> => (await request("token")).text();
export const send = async (body: string): Promise<Turn> => (await request("messages", { method: "POST", body })).json();
