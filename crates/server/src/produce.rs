//! `/api/produce`: a producer's activities on one socket.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use porthole_core::frames::produce::{ProducerMessage, Receipt};
use porthole_core::frames::{Fault, Packet, to_json};
use porthole_core::{Caller, Handle, OpenSpec, Subscription};

use crate::extract::MAX_BODY_BYTES;
use crate::socket::{self, Closing, Incoming, Limits, Socket};
use crate::{ApiError, App, Grant};

const LIMITS: Limits = Limits { message_bytes: MAX_BODY_BYTES, read_buffer_bytes: 64 * 1024 };
const MAX_STREAMS: usize = 4096;

pub async fn upgrade(State(app): State<Arc<App>>, request: Request) -> Result<Response, ApiError> {
    socket::accept(app, request, LIMITS, Grant::check_produce, |socket| async {
        let mut producer = Producer { socket, streams: HashMap::new(), deaf: false };
        let Err(closing) = producer.serve().await;
        drop(producer.streams);
        producer.socket.close(closing).await;
    })
    .await
}

struct Producer {
    socket: Socket,
    streams: HashMap<String, (Handle, Subscription)>,
    /// It takes no more receipts. It may have exited right after sending its end, so what it
    /// sent is still read.
    deaf: bool,
}

impl Producer {
    async fn serve(&mut self) -> Result<Infallible, Closing> {
        loop {
            let message = match self.socket.next().await? {
                Incoming::Text(text) => socket::parse(&text)?,
                Incoming::Binary(bytes) => ProducerMessage::from_binary(&bytes)
                    .map_err(|malformed| Closing::violation(&malformed.to_string()))?,
                Incoming::PingDue => {
                    self.socket.ping().await?;
                    continue;
                }
            };
            let Some(receipt) = self.receive(message)? else { continue };
            if let Receipt::Ended { stream_id } | Receipt::Error { stream_id, .. } = &receipt {
                self.streams.remove(stream_id);
            }
            self.deaf =
                self.deaf || self.socket.send(Packet::Text(to_json(&receipt))).await.is_err();
        }
    }

    fn receive(&mut self, message: ProducerMessage) -> Result<Option<Receipt>, Closing> {
        if let ProducerMessage::Auth { token } = &message {
            return self.socket.authenticate(token).map(|()| None);
        }
        let grant = self.socket.grant()?;
        let stream_id = message.stream_id().unwrap_or_default().to_owned();
        let outcome = match (message, self.streams.get(&stream_id)) {
            (ProducerMessage::Open { activity, .. }, stream) => {
                socket::check_stream_id(&stream_id, stream.is_some())?;
                self.open(&grant.clone(), &stream_id, *activity).map(Some)
            }
            (message, Some((activity, _))) => message.apply(&**activity),
            (_, None) => Err(Fault::new("unknown_stream", "no such stream is open")),
        };
        Ok(outcome.unwrap_or_else(|error| Some(Receipt::Error { stream_id, error })))
    }

    fn open(&mut self, grant: &Grant, stream_id: &str, spec: OpenSpec) -> Result<Receipt, Fault> {
        socket::check_stream_room(self.streams.len(), MAX_STREAMS)?;
        let app = &self.socket.app;
        let activity = app.open(grant, spec)?;
        let connection = activity.connect(app.producer_grace_ms());
        let row = app.registry.get(activity.key(), &Caller::Everyone)?;
        let stream_id = stream_id.to_owned();
        if row.finished_at.is_some() {
            return Ok(Receipt::Ended { stream_id });
        }
        self.streams.insert(stream_id.clone(), (activity, connection));
        Ok(Receipt::Opened { stream_id, id: row.id, key: row.key, total: row.output_total })
    }
}
