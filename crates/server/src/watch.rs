//! `/api/watch`: all of a viewer's streams on one socket.
//!
//! A stream is asked for its next frame only when the last is written, so nothing queues.

mod control;
mod observe;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::ws::close_code;
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use observe::Tap;
use porthole_core::frames::watch::{self, ClientMessage, ObserveRequest, ServerMessage};
use porthole_core::frames::{Fault, Frame};
use serde_json::Value;
use tokio_stream::StreamMap;

use crate::socket::{self, Closing, Incoming, Limits, Socket};
use crate::{ApiError, App, Grant};

const LIMITS: Limits =
    Limits { message_bytes: 64 * 1024, read_buffer_bytes: 1024, gate: |app| &app.viewers };
const MAX_STREAMS: usize = 512;

/// The frames of one stream. An error is its last item.
pub type Frames = BoxStream<'static, Result<Frame, Fault>>;

pub async fn upgrade(State(app): State<Arc<App>>, request: Request) -> Result<Response, ApiError> {
    socket::accept(
        app,
        request,
        LIMITS,
        |author| author.grant().map(drop),
        |socket| async {
            let mut viewer =
                Viewer { socket, streams: StreamMap::new(), taps: HashMap::new(), draining: false };
            let Err(closing) = viewer.serve().await;
            drop(viewer.streams);
            if viewer.socket.stalled {
                viewer.socket.app.metrics.stalled_viewers.fetch_add(1, Relaxed);
            }
            viewer.socket.close(closing).await;
        },
    )
    .await
}

struct Viewer {
    socket: Socket,
    /// `None` marks a stream's end, which the map would otherwise pass over in silence.
    streams: StreamMap<String, BoxStream<'static, Option<Result<Frame, Fault>>>>,
    /// One for each stream of output.
    taps: HashMap<String, Arc<Tap>>,
    /// The server stops, and this socket closes once its streams of output have caught up.
    draining: bool,
}

impl Viewer {
    async fn serve(&mut self) -> Result<Infallible, Closing> {
        while !(self.draining && self.taps.is_empty()) {
            tokio::select! {
                biased;
                incoming = self.socket.next() => self.receive(incoming?).await?,
                Some((stream_id, item)) = self.streams.next() => self.forward(stream_id, item).await?,
            }
        }
        Err(Closing::stopping())
    }

    fn give_up(&mut self) -> Closing {
        self.socket.stalled = true;
        Closing::new(close_code::AGAIN, "this viewer has stalled: connect again, and resume")
    }

    async fn receive(&mut self, incoming: Incoming) -> Result<(), Closing> {
        let message = match incoming {
            Incoming::Text(text) => self.socket.parse(&text)?,
            Incoming::Binary(_) if self.socket.is_v2 => None,
            Incoming::Binary(_) => {
                return Err(Closing::new(
                    close_code::UNSUPPORTED,
                    "a viewer sends no binary messages",
                ));
            }
            Incoming::Stopping => {
                self.draining = true;
                self.taps.values().for_each(|tap| tap.drain());
                return Ok(());
            }
            Incoming::PingDue if self.socket.silence >= self.socket.app.settings.stall_timeout => {
                return Err(self.give_up());
            }
            Incoming::PingDue => {
                if self.socket.negotiated {
                    self.socket.send(ServerMessage::Beat.encode(true)).await?;
                }
                return self.socket.ping().await;
            }
        };
        let Some(message) = message else { return Ok(()) };
        match message {
            ClientMessage::Auth { token } => self.socket.authenticate(&token)?,
            ClientMessage::Open { stream_id, endpoint, payload } => {
                let grant = self.socket.grant()?.clone();
                socket::check_stream_id(&stream_id, self.streams.contains_key(&stream_id))?;
                match self.open(&stream_id, &endpoint, &payload, grant) {
                    Ok(frames) => {
                        let with_end = frames.map(Some).chain(stream::iter([None]));
                        self.streams.insert(stream_id, with_end.boxed());
                    }
                    Err(fault) => self.forward(stream_id, Some(Err(fault))).await?,
                }
            }
            ClientMessage::Cancel { stream_id } => self.forget(&stream_id),
            ClientMessage::Ack { stream_id, next } => {
                if let Some(tap) = self.taps.get(&stream_id) {
                    tap.acknowledge(next);
                }
            }
        }
        Ok(())
    }

    fn open(
        &mut self,
        id: &str,
        endpoint: &str,
        payload: &Value,
        grant: Grant,
    ) -> Result<Frames, Fault> {
        socket::check_stream_room(self.streams.len(), MAX_STREAMS)?;
        let app = self.socket.app.clone();
        Ok(match endpoint {
            watch::CONTROL => control::rows(app, grant.caller()),
            watch::SESSIONS => control::sessions(app, grant.caller(), self.socket.is_v2),
            watch::EVENTS => crate::events::frames(&app, &grant, payload)?,
            watch::OBSERVE => {
                let request = ObserveRequest::from_payload(payload)?;
                let tap = Arc::new(Tap::new(self.socket.negotiated, self.draining));
                self.taps.insert(id.to_owned(), tap.clone());
                observe::frames(app, grant.caller(), request, tap, self.socket.is_v2)
            }
            _ => return Err(Fault::new("unknown_endpoint", format!("no endpoint {endpoint:?}"))),
        })
    }

    async fn forward(
        &mut self,
        stream_id: String,
        item: Option<Result<Frame, Fault>>,
    ) -> Result<(), Closing> {
        if !matches!(item, Some(Ok(_))) {
            self.forget(&stream_id);
        }
        let message = match item {
            Some(Ok(value)) => ServerMessage::Item { stream_id, value },
            Some(Err(error)) if error.code == observe::DRAINED => return Ok(()),
            Some(Err(error)) if error.code == observe::STALLED => return Err(self.give_up()),
            Some(Err(error)) => ServerMessage::Error { stream_id, error },
            None => ServerMessage::End { stream_id },
        };
        let packet = message.encode(self.socket.negotiated);
        drop(message);
        self.socket.send(packet).await
    }

    fn forget(&mut self, stream_id: &str) {
        self.streams.remove(stream_id);
        self.taps.remove(stream_id);
    }
}
