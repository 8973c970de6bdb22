//! A WebSocket client that knows nothing of Porthole's own types, as one in another language would.

use std::net::TcpStream;
use std::time::Instant;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};

use super::{PATIENCE, TestServer};

pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    /// A refused upgrade gives its status.
    pub fn connect(
        server: &TestServer,
        path: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<Self, u16> {
        let mut request = format!("ws://{}{path}", server.host()).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(server.host()).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(refusal.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }

    pub fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    pub fn open(&mut self, stream: &str, endpoint: &str, args: Value) {
        let payload = json!({ "args": args });
        self.send(
            json!({ "type": "open", "streamId": stream, "endpoint": endpoint, "payload": payload }),
        );
    }

    pub fn observe(&mut self, stream: &str, request: Value) {
        self.open(stream, "activity/observe", json!({ "request": request }));
    }

    /// The next message that is not a ping.
    #[track_caller]
    pub fn message(&mut self) -> Message {
        let deadline = Instant::now() + PATIENCE;
        loop {
            assert!(Instant::now() < deadline, "only pings came");
            match self.0.read().unwrap() {
                Message::Ping(_) | Message::Pong(_) => {}
                message => return message,
            }
        }
    }

    /// The next message, which must be JSON.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        match self.message() {
            Message::Text(text) => serde_json::from_str(&text).unwrap(),
            other => panic!("expected JSON, got {other:?}"),
        }
    }

    /// The frame in the next message, which must be an item.
    #[track_caller]
    pub fn frame(&mut self) -> Value {
        let mut message = self.next();
        assert_eq!(message["type"], "item", "{message}");
        message["value"].take()
    }

    /// The frames of the only open stream, up to its end.
    #[track_caller]
    pub fn frames_to_end(&mut self) -> Vec<Value> {
        let mut frames = Vec::new();
        loop {
            let mut message = self.next();
            match message["type"].as_str() {
                Some("item") => frames.push(message["value"].take()),
                Some("end") => return frames,
                _ => panic!("{message}"),
            }
        }
    }

    /// Reads on to the close, and gives its code and reason.
    #[track_caller]
    pub fn closing(&mut self) -> (u16, String) {
        loop {
            if let Message::Close(frame) = self.message() {
                return frame.map(|it| (it.code.into(), it.reason.to_string())).unwrap();
            }
        }
    }
}
