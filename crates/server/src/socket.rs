//! What both WebSocket routes share: the upgrade, the token and its expiry, pings, and closing.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::Response;
use porthole_core::frames::{CLOSE_UNAUTHORIZED, Fault, Packet, SUBPROTOCOL, v2};
use porthole_core::limits::{MAX_STREAM_ID_BYTES, PING_MS, clip};
use tokio::time::{Instant, Sleep, sleep_until, timeout};
use tokio_util::sync::WaitForCancellationFutureOwned;

use crate::access::bearer_token;
use crate::author::Author;
use crate::gate::Gate;
use crate::{ApiError, App, Grant, tokens};

/// How long a socket may stay open without having given a token.
const TOKEN_WAIT: Duration = Duration::from_secs(10);
/// How long a peer has to take the closing frame.
const FAREWELL: Duration = Duration::from_secs(1);
const PING: Duration = Duration::from_millis(PING_MS);
const MAX_CLOSE_REASON_BYTES: usize = 123;

/// The bounds that one route's sockets work within.
pub struct Limits {
    pub message_bytes: usize,
    pub read_buffer_bytes: usize,
    pub gate: fn(&App) -> &Gate,
}

/// Why a socket ends. With no frame, the peer has gone.
pub struct Closing(Option<CloseFrame>);

impl Closing {
    pub fn new(code: u16, reason: &str) -> Self {
        Self(Some(CloseFrame { code, reason: clip(reason, MAX_CLOSE_REASON_BYTES).into() }))
    }

    pub fn stopping() -> Self {
        Self::new(close_code::AWAY, "the server is stopping")
    }

    /// The peer broke the envelope's rules.
    pub fn violation(reason: &str) -> Self {
        Self::new(close_code::POLICY, reason)
    }
}

impl From<ApiError> for Closing {
    fn from(error: ApiError) -> Self {
        Self::new(CLOSE_UNAUTHORIZED, &Fault::from(error).message)
    }
}

/// What [`Socket::next`] gives.
pub enum Incoming {
    Text(axum::extract::ws::Utf8Bytes),
    Binary(axum::body::Bytes),
    /// Time to call [`Socket::ping`].
    PingDue,
    /// The server stops. The socket has its gate's time to drain, and is closed after that.
    Stopping,
}

pub struct Socket {
    pub app: Arc<App>,
    /// The peer speaks [`SUBPROTOCOL`], or a later one.
    pub negotiated: bool,
    /// It speaks [`v2`], so what is not known of its messages is skipped.
    pub is_v2: bool,
    /// For how long its pings have gone unanswered.
    pub silence: Duration,
    /// A write has timed out.
    pub stalled: bool,
    wire: WebSocket,
    request: Parts,
    author: Option<Author>,
    /// When the token expires, or the wait for the first one ends.
    deadline: Option<Instant>,
    next_ping: Instant,
    /// Once the server stops: when the time to drain is over.
    drained_by: Option<Instant>,
    /// These two outlive each wait, so that a frame does not pay for registering them anew.
    alarm: Pin<Box<Sleep>>,
    stopping: Pin<Box<WaitForCancellationFutureOwned>>,
    limits: Limits,
}

/// Upgrades a request. A bearer token is checked at once; without one, the socket must send one.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(
    app: Arc<App>,
    request: Request,
    limits: Limits,
    admit: fn(&Author) -> Result<(), ApiError>,
    run: fn(Socket) -> F,
) -> Result<Response, ApiError> {
    let (mut request, _) = request.into_parts();
    let author = match bearer_token(&request) {
        Some(token) => Some(app.author(Some(token), &request)?),
        None => app.author(None, &request).ok(),
    };
    author.iter().try_for_each(admit)?;
    let upgrade = WebSocketUpgrade::from_request_parts(&mut request, &()).await;
    let upgrade = upgrade.map_err(|refusal| ApiError::invalid(refusal.body_text()))?;
    // A browser tells a page nothing about a refused upgrade, so another version of the
    // subprotocol is accepted, and then closed with the reason.
    let offered = upgrade.requested_protocols().next().cloned();
    let mut upgrade = upgrade.protocols(v2::OFFER);
    let is_v2 = upgrade.selected_protocol().is_some_and(|it| it == v2::SUBPROTOCOL);
    let negotiated = upgrade.selected_protocol().is_some();
    let stranger = offered.filter(|_| !negotiated);
    if let Some(protocol) = &stranger {
        upgrade.set_selected_protocol(protocol.clone());
    }
    // The copies let go of the buffer that the request was read into.
    request.headers = request.headers.iter().filter_map(copy_header).collect();
    request.uri = request.uri.to_string().parse().unwrap_or_default();
    let upgrade = upgrade
        .max_message_size(limits.message_bytes)
        .max_frame_size(limits.message_bytes)
        .read_buffer_size(limits.read_buffer_bytes);
    Ok(upgrade.on_upgrade(async move |wire| {
        let gate = (limits.gate)(&app);
        let (now, _inside) = (Instant::now(), gate.enter());
        let mut socket = Socket {
            negotiated,
            is_v2,
            silence: Duration::ZERO,
            stalled: false,
            wire,
            request,
            author: None,
            deadline: Some(now + TOKEN_WAIT),
            next_ping: now + ping_period(&app),
            drained_by: None,
            alarm: Box::pin(sleep_until(now)),
            // A child has a lock of its own.
            stopping: Box::pin(gate.stopping.child_token().cancelled_owned()),
            limits,
            app,
        };
        if stranger.is_some() {
            let reason = format!(
                "this server speaks {SUBPROTOCOL} and {}: use a client of its version",
                v2::SUBPROTOCOL
            );
            return socket.close(Closing::new(close_code::PROTOCOL, &reason)).await;
        }
        if let Some(author) = author {
            socket.set_author(author);
        }
        run(socket).await;
    }))
}

fn ping_period(app: &App) -> Duration {
    PING.min(app.settings.stall_timeout / 2)
}

fn copy_header(
    (name, value): (&axum::http::HeaderName, &axum::http::HeaderValue),
) -> Option<(axum::http::HeaderName, axum::http::HeaderValue)> {
    Some((name.clone(), value.as_bytes().try_into().ok()?))
}

impl Socket {
    /// Whose token it has, for as long as that stands.
    pub fn author(&self) -> Result<&Author, Closing> {
        let missing = || ApiError::unauthorized("a token is needed: send an auth message first");
        let author = self.author.as_ref().ok_or_else(missing)?;
        self.app.check_standing(author)?;
        Ok(author)
    }

    pub fn grant(&self) -> Result<&Grant, Closing> {
        Ok(self.author()?.grant()?)
    }

    /// Takes the first token, or a later one. Open streams were fenced by the one before, so a
    /// later one must allow at least as much.
    pub fn authenticate(&mut self, token: &str) -> Result<(), Closing> {
        let author = self.app.author(Some(token), &self.request)?;
        if self.author.as_ref().is_some_and(|old| !author.covers(old)) {
            return Err(Closing::violation("the new token allows less: connect again with it"));
        }
        self.set_author(author);
        Ok(())
    }

    fn set_author(&mut self, author: Author) {
        let left = |at: SystemTime| at.duration_since(SystemTime::now()).unwrap_or_default();
        self.deadline = author
            .grant()
            .ok()
            .and_then(|grant| Instant::now().checked_add(left(grant.expires_at?)));
        self.author = Some(author);
    }

    /// Waits for a message. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Incoming, Closing> {
        loop {
            let alarms = [self.deadline, self.drained_by].into_iter().flatten();
            let alarm = alarms.fold(self.next_ping, Instant::min);
            if self.alarm.deadline() != alarm {
                self.alarm.as_mut().reset(alarm);
            }
            let message = tokio::select! {
                biased;
                () = &mut self.stopping, if self.drained_by.is_none() => {
                    self.drained_by = Some(Instant::now() + (self.limits.gate)(&self.app).drain);
                    return Ok(Incoming::Stopping);
                }
                () = &mut self.alarm => {
                    if self.drained_by == Some(alarm) {
                        return Err(Closing::stopping());
                    }
                    if self.deadline != Some(alarm) {
                        return Ok(Incoming::PingDue);
                    }
                    self.author()?;
                    return Err(tokens::expired().into());
                }
                message = self.wire.recv() => message.ok_or(Closing(None))?,
            };
            self.silence = Duration::ZERO;
            match message.map_err(|error| self.explain(error))? {
                Message::Text(text) => return Ok(Incoming::Text(text)),
                Message::Binary(bytes) => return Ok(Incoming::Binary(bytes)),
                Message::Ping(_) | Message::Pong(_) | Message::Close(_) => {}
            }
        }
    }

    /// Reads a message of the envelope; `None` if it is skipped.
    pub fn parse<T: v2::Message>(&self, text: &str) -> Result<Option<T>, Closing> {
        let read = if self.is_v2 { T::read(text) } else { serde_json::from_str(text).map(Some) };
        read.map_err(|cause| Closing::violation(&format!("malformed message: {cause}")))
    }

    fn explain(&self, error: axum::Error) -> Closing {
        match error.into_inner().downcast_ref() {
            Some(tungstenite::Error::Capacity(_)) => {
                let limit = self.limits.message_bytes;
                let reason = format!("a message is over the limit of {limit} bytes");
                Closing::new(close_code::SIZE, &reason)
            }
            Some(tungstenite::Error::Utf8(_)) => {
                Closing::new(close_code::INVALID, "a text message is not UTF-8")
            }
            Some(tungstenite::Error::Protocol(cause)) => {
                Closing::new(close_code::PROTOCOL, &cause.to_string())
            }
            _ => Closing(None),
        }
    }

    pub async fn ping(&mut self) -> Result<(), Closing> {
        self.author.iter().try_for_each(|author| self.app.check_standing(author))?;
        let period = ping_period(&self.app);
        (self.next_ping, self.silence) = (Instant::now() + period, self.silence + period);
        self.write(Message::Ping(Default::default())).await
    }

    /// Returns once the packet is written, which is what paces the streams.
    pub async fn send(&mut self, packet: Packet) -> Result<(), Closing> {
        self.write(match packet {
            Packet::Text(text) => Message::text(text),
            Packet::Binary(bytes) => Message::binary(bytes),
        })
        .await
    }

    async fn write(&mut self, message: Message) -> Result<(), Closing> {
        let (began, patience) = (Instant::now(), self.app.settings.stall_timeout);
        if let Ok(Ok(())) = timeout(patience, self.wire.send(message)).await {
            return Ok(());
        }
        // By the time, because the connection underneath may be the first to give up.
        self.stalled = began.elapsed() >= patience;
        Err(Closing(None))
    }

    pub async fn close(mut self, Closing(frame): Closing) {
        let Some(frame) = frame else { return };
        let farewell = async {
            self.wire.send(Message::Close(Some(frame))).await.ok()?;
            // Closing with input unread would reset the connection, and lose the reason.
            while self.wire.recv().await?.is_ok() {}
            None::<()>
        };
        let _ = timeout(FAREWELL, farewell).await;
    }
}

/// Checks the id of a stream that is being opened.
pub fn check_stream_id(id: &str, in_use: bool) -> Result<(), Closing> {
    if id.is_empty() || id.len() > MAX_STREAM_ID_BYTES {
        Err(Closing::violation(&format!("a streamId must have 1 to {MAX_STREAM_ID_BYTES} bytes")))
    } else if in_use {
        Err(Closing::violation(&format!("streamId {id:?} is already in use")))
    } else {
        Ok(())
    }
}

/// Refuses one more stream on a socket that has `open` of them.
pub fn check_stream_room(open: usize, limit: usize) -> Result<(), Fault> {
    let full = porthole_core::RegistryError::TooMany { what: "streams on one socket", limit };
    if open >= limit { Err(full.into()) } else { Ok(()) }
}
