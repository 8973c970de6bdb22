//! One stream of `/api/watch`, for the commands that read.

use std::io::ErrorKind;

use porthole_core::frames::v2::{self, Message as _};
use porthole_core::frames::watch::{self, ClientMessage, Payload, ServerMessage};
use porthole_core::frames::{Frame, timed, to_json};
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
        Self::offering(address, endpoint, payload, &[])
    }

    /// The same, with output's times if the server has any.
    pub fn open_timed(
        address: Address,
        endpoint: &str,
        payload: Payload,
    ) -> Result<Self, ConnectError> {
        Self::offering(address, endpoint, payload, &[v2::SUBPROTOCOL])
    }

    fn offering(
        address: Address,
        endpoint: &str,
        payload: Payload,
        offer: &[&str],
    ) -> Result<Self, ConnectError> {
        let (mut socket, _) = address.connect_offering("api/watch", offer)?;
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
                Ok(Message::Binary(bytes)) if !v2::skips(&bytes) => {
                    return self.take_output(&bytes);
                }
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
                ServerMessage::Beat => continue,
                ServerMessage::Error { error, .. } => Err(ConnectError::Refused(error.message)),
                _ => Err(self.address.unreachable("the stream ended early")),
            };
        }
    }

    /// A binary frame must be acknowledged, or the server stops sending.
    fn take_output(&mut self, bytes: &[u8]) -> Result<Frame, ConnectError> {
        let (stream_id, output) =
            timed::decode(bytes).map_err(|it| self.address.unreachable(it))?;
        let ack: ClientMessage =
            ClientMessage::Ack { stream_id: stream_id.to_owned(), next: output.value.next };
        // If the socket has closed, the next read says so.
        let _ = self.socket.send(Message::text(to_json(&ack)));
        Ok(Frame::TimedOutput(output))
    }
}

/// Every row that the token may see, in opening order.
pub fn rows(address: &Address) -> Result<Vec<Annotated<Row>>, ConnectError> {
    match Watcher::open(address.clone(), watch::CONTROL, Payload::default())?.next()? {
        Frame::AnnotatedBaseline { activities } => Ok(activities),
        _ => Err(address.unreachable("it sent no roster")),
    }
}
