//! The task that keeps one socket open, and carries the feed's messages over it.

use std::pin::pin;
use std::rc::Weak;

use futures_channel::mpsc::UnboundedReceiver;
use futures_util::future::{Either, ready, select};
use futures_util::{SinkExt, StreamExt};
use gloo_net::websocket::futures::WebSocket;
use gloo_net::websocket::{Message, WebSocketError};
use gloo_timers::future::TimeoutFuture;
use porthole_core::feed::RECONNECT;
use porthole_core::frames::v2::{self, Message as _};
use porthole_core::frames::watch::{ClientMessage, Payload, ServerMessage};
use porthole_core::frames::{CLOSE_UNAUTHORIZED, to_json};
use porthole_core::limits::PING_MS;

use crate::{Connection, Options, Shared, Token};

/// A server that has not answered in this time is tried again.
const CONNECT_MS: u32 = 10_000;
/// A server sends a beat with each ping. A whole period this long without one means it is gone.
const SILENCE_MS: u32 = PING_MS as u32 + 10_000;
const CLOSE_PROTOCOL_ERROR: u16 = 1002;

/// What the rest of the client asks of the task.
#[derive(PartialEq, Eq)]
pub enum Nudge {
    /// The feed has messages to send.
    Flush,
    /// Stop waiting between attempts.
    Reconnect,
}

/// Why a socket ended.
enum Ended {
    Lost,
    /// Another token may do better.
    Unauthorized(String),
    /// Trying again cannot help.
    Hopeless(String),
}

pub async fn run(client: Weak<Shared>, options: Options, mut nudges: UnboundedReceiver<Nudge>) {
    let mut backoff = RECONNECT;
    loop {
        let Some(token) = client.upgrade().map(|shared| shared.token()) else { return };
        let Err(ended) = converse(&client, &options.url, &token, &mut nudges).await;
        let Some(shared) = client.upgrade() else { return };
        shared.feed.borrow_mut().disconnected();
        let worked = *shared.connection.borrow() == Connection::Open;
        if worked {
            backoff.reset();
        }
        let is_last = match (token, shared.token()) {
            (Token::Fixed(used), Token::Fixed(held)) => used == held,
            _ => false,
        };
        match (ended, is_last) {
            (Ended::Hopeless(reason), _) | (Ended::Unauthorized(reason), true) => {
                return shared.set_connection(Connection::Refused(reason));
            }
            // It has expired, and a fresh one is a call away.
            (Ended::Unauthorized(_), _) if worked => {
                shared.set_connection(Connection::Connecting);
                continue;
            }
            (Ended::Unauthorized(reason), _) => shared.set_connection(Connection::Refused(reason)),
            (Ended::Lost, _) => shared.set_connection(Connection::Lost),
        }
        drop(shared);
        let wait = TimeoutFuture::new(backoff.next_ms(js_sys::Math::random()) as u32);
        select(wait, nudges.by_ref().any(|nudge| ready(nudge == Nudge::Reconnect))).await;
    }
}

async fn converse(
    client: &Weak<Shared>,
    url: &str,
    token: &Token,
    nudges: &mut UnboundedReceiver<Nudge>,
) -> Result<std::convert::Infallible, Ended> {
    let token = token.get().await.map_err(Ended::Unauthorized)?;
    let mut socket = open(url)?;
    {
        let greeting = pin!(send(&mut socket, ClientMessage::Auth { token }));
        let Either::Left(_) = select(greeting, TimeoutFuture::new(CONNECT_MS)).await else {
            return Err(Ended::Lost);
        };
    }
    let shared = || client.upgrade().ok_or(Ended::Lost);
    shared()?.feed.borrow_mut().connected();
    // One timer for a period, not one for each message, which a flood would pay for.
    let (mut period, mut heard) = (TimeoutFuture::new(SILENCE_MS), false);
    loop {
        let outbox = shared()?.feed.borrow_mut().take_outbox();
        for message in outbox {
            send(&mut socket, message).await;
        }
        match select(socket.next(), select(nudges.next(), &mut period)).await {
            Either::Left((message, _)) => {
                heard = true;
                if let Some(message) = decode(message)? {
                    shared()?.receive(message);
                }
            }
            Either::Right((Either::Left(_), _)) => {}
            Either::Right(_) if heard => (period, heard) = (TimeoutFuture::new(SILENCE_MS), false),
            Either::Right(_) => return Err(Ended::Lost),
        }
    }
}

fn open(url: &str) -> Result<WebSocket, Ended> {
    let not_a_url = || Ended::Hopeless(format!("{url} is not the URL of a server"));
    let rest = url.strip_prefix("http").ok_or_else(not_a_url)?;
    WebSocket::open_with_protocols(&format!("ws{rest}/api/watch"), &v2::OFFER)
        .map_err(|_| not_a_url())
}

/// A socket that cannot send is closing, and reading it tells why.
async fn send(socket: &mut WebSocket, message: ClientMessage<Payload>) {
    let _ = socket.send(Message::Text(to_json(&message))).await;
}

/// `None` for a message that is skipped.
fn decode(
    message: Option<Result<Message, WebSocketError>>,
) -> Result<Option<ServerMessage>, Ended> {
    let decoded = match message {
        Some(Ok(Message::Text(text))) => ServerMessage::read(&text).map_err(|it| it.to_string()),
        Some(Ok(Message::Bytes(bytes))) if v2::skips(&bytes) => Ok(None),
        Some(Ok(Message::Bytes(bytes))) => ServerMessage::from_binary(&bytes).map(Some),
        Some(Err(WebSocketError::ConnectionClose(close))) => {
            return Err(match close.code {
                CLOSE_UNAUTHORIZED => Ended::Unauthorized(close.reason),
                CLOSE_PROTOCOL_ERROR => Ended::Hopeless(close.reason),
                _ => Ended::Lost,
            });
        }
        _ => return Err(Ended::Lost),
    };
    decoded
        .map_err(|fault| Ended::Hopeless(format!("the server's message cannot be read: {fault}")))
}
