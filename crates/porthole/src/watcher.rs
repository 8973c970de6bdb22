//! One stream of `/api/watch`, for the commands that read.

use std::io::ErrorKind;

use porthole_core::frames::v2::Message as _;
use porthole_core::frames::watch::{self, ClientMessage, Payload, ServerMessage};
use porthole_core::frames::{Frame, to_json};
use porthole_core::{Annotated, Row};
use porthole_producer::{Address, ConnectError, Socket};
use tungstenite::Message;
use tungstenite::protocol::frame::coding::CloseCode::{Again, Away};

pub struct Watcher {
    address: Address,
    socket: Socket,
}

impl Watcher {
    pub fn open(address: Address, endpoint: &str, payload: Payload) -> Result<Self, ConnectError> {
        let mut socket = address.connect("api/watch")?;
        let open =
            ClientMessage::Open { stream_id: "1".into(), endpoint: endpoint.into(), payload };
        socket.send(Message::text(to_json(&open))).map_err(|error| address.unreachable(error))?;
        Ok(Self { address, socket })
    }

    /// The next frame. [`ConnectError::Stalled`] says only that none came in a while.
    pub fn next(&mut self) -> Result<Frame, ConnectError> {
        loop {
            let text = match self.socket.read() {
                Ok(Message::Text(text)) => text,
                Ok(Message::Close(Some(frame))) if !matches!(frame.code, Away | Again) => {
                    return Err(ConnectError::Refused(frame.reason.to_string()));
                }
                Ok(_) => continue,
                Err(tungstenite::Error::Io(error))
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return Err(ConnectError::Stalled);
                }
                Err(error) => return Err(self.address.unreachable(error)),
            };
            let read = ServerMessage::read(&text).map_err(|it| self.address.unreachable(it))?;
            let Some(message) = read else { continue };
            return match message {
                ServerMessage::Item { value, .. } => Ok(value),
                ServerMessage::Error { error, .. } => Err(ConnectError::Refused(error.message)),
                _ => Err(self.address.unreachable("the stream ended early")),
            };
        }
    }
}

/// Every row that the token may see, in opening order.
pub fn rows(address: &Address) -> Result<Vec<Annotated<Row>>, ConnectError> {
    match Watcher::open(address.clone(), watch::CONTROL, Payload::default())?.next()? {
        Frame::AnnotatedBaseline { activities } => Ok(activities),
        _ => Err(address.unreachable("it sent no roster")),
    }
}
