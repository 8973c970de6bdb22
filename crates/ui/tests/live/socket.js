// Stands in for the network: the test runner's page has no Porthole server to talk to.
const sockets = [];

class TestSocket extends EventTarget {
  readyState = 1;
  sent = [];
  constructor() {
    super();
    sockets.push(this);
  }
  send(text) {
    this.sent.push(text);
  }
  close() {
    this.readyState = 3;
  }
}

export function install() {
  sockets.length = 0;
  globalThis.WebSocket = TestSocket;
}

export const count = () => sockets.length;
export const sent = () => [...(sockets.at(-1)?.sent ?? [])];
export const deliver = (data) => sockets.at(-1).dispatchEvent(new MessageEvent("message", { data }));
export const cut = () => sockets.at(-1).dispatchEvent(new CloseEvent("close", { code: 1006 }));
