//! The uplink's thread when the destination is a server: connects, ships, and connects again.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use porthole_core::frames::Packet;
use porthole_core::frames::produce::Receipt;
use porthole_core::frames::v2::{self, Message as _};
use porthole_core::{Shipment, Waiting};
use rustix::event::PollFlags;
use tungstenite::Message;
use tungstenite::protocol::frame::coding::CloseCode::{Again, Away};
use tungstenite::stream::MaybeTlsStream;

use super::Shared;
use super::worker::{Closed, Worker};
use crate::{Address, ConnectError, Socket};

pub fn run(shared: &Shared, locate: &dyn Fn() -> Result<Address, ConnectError>) {
    let mut worker = Worker::new(shared);
    let mut retry_at = Instant::now();
    while let Ok(hurried) = worker.rest_until(retry_at) {
        let connection = locate().and_then(|address| {
            let (mut socket, protocol) = address.connect_offering("api/produce", &v2::OFFER)?;
            worker.ship(&mut socket, protocol == Some(v2::SUBPROTOCOL)).map_err(|cause| match cause
            {
                Broken::Refused(reason) => ConnectError::Refused(reason),
                Broken::Lost(cause) => address.unreachable(cause),
            })
        });
        let Err(fault) = connection else { return };
        retry_at = Instant::now() + Duration::from_millis(worker.backoff.next_ms(fastrand::f64()));
        let refused = worker.refused;
        worker.report(|state| {
            state.fault = state.fault.take().filter(|_| refused).or(Some(fault));
            state.hopeless |= hurried;
            state.stalled = true;
        });
    }
}

/// Why a connection ended.
enum Broken {
    Refused(String),
    Lost(String),
}

impl<E: std::error::Error> From<E> for Broken {
    fn from(error: E) -> Self {
        Self::Lost(error.to_string())
    }
}

impl Worker<'_> {
    /// Waits until there is something to ship and `time` has come. True if it was hurried.
    fn rest_until(&mut self, time: Instant) -> Result<bool, Closed> {
        self.shared.bell.set_armed(false);
        loop {
            self.take_arrivals()?;
            let left = time.saturating_duration_since(Instant::now());
            if self.shipments.is_empty() {
                self.shared.bell.wait(None, None);
            } else if std::mem::take(&mut self.shared.state.lock().hurry) {
                return Ok(true);
            } else if left.is_zero() {
                return Ok(false);
            } else {
                self.shared.bell.wait(None, Some(left));
            }
        }
    }

    /// Uses one connection until it breaks, or the uplink is dropped.
    fn ship(&mut self, socket: &mut Socket, is_v2: bool) -> Result<Closed, Broken> {
        tcp(socket)?.set_nonblocking(true)?;
        self.shipments.iter_mut().for_each(Shipment::restart);
        self.report(super::State::note_progress);
        while self.take_arrivals().is_ok() {
            if !is_v2 {
                self.refuse_turns();
            }
            self.receive(socket)?;
            let giving_up = self.shared.state.lock().skip_backlog;
            if giving_up {
                self.shipments.iter_mut().for_each(Shipment::skip_backlog);
            }
            // Armed before looking, so that no write falls between the look and the sleep.
            self.shared.bell.set_armed(true);
            let now = self.now();
            let flow = self.send(socket, is_v2, now)?;
            if giving_up {
                self.report(|state| state.skip_backlog = false);
            }
            let mut waits = self.shipments.iter().map(Shipment::waiting);
            if flow != Flow::Drained || !waits.any(|wait| wait == Waiting::Output) {
                self.shared.bell.set_armed(false);
            }
            let (events, limit) = match flow {
                Flow::Flowing => continue,
                Flow::Blocked => (PollFlags::IN | PollFlags::OUT, None),
                Flow::Drained => (PollFlags::IN, self.next_due(now).map(Duration::from_millis)),
            };
            self.shared.bell.wait(Some((tcp(socket)?, events)), limit);
        }
        Ok(Closed)
    }

    /// Sends one message for each shipment that has one, so that a flood starves no other.
    fn send(&mut self, socket: &mut Socket, is_v2: bool, now: u64) -> Result<Flow, Broken> {
        if unless_blocked(socket.flush())?.is_none() {
            return Ok(Flow::Blocked);
        }
        let mut flow = Flow::Drained;
        for dated in self.shipments.iter_mut().filter_map(|it| it.next_dated(now)) {
            flow = Flow::Flowing;
            // A blocked write has still buffered the message; the next flush sends it.
            unless_blocked(socket.send(
                match if is_v2 { dated.encode() } else { dated.message.encode() } {
                    Packet::Text(text) => Message::text(text),
                    Packet::Binary(bytes) => Message::binary(bytes),
                },
            ))?;
        }
        Ok(flow)
    }

    fn receive(&mut self, socket: &mut Socket) -> Result<(), Broken> {
        while let Some(message) = unless_blocked(socket.read())? {
            match message {
                Message::Text(text) => {
                    Receipt::read(&text)?.into_iter().for_each(|it| self.take_receipt(it))
                }
                Message::Close(Some(frame)) if !matches!(frame.code, Away | Again) => {
                    return Err(Broken::Refused(frame.reason.to_string()));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    /// There may be more to send.
    Flowing,
    /// The socket takes no more for now.
    Blocked,
    /// There is nothing to send.
    Drained,
}

fn unless_blocked<T>(result: tungstenite::Result<T>) -> Result<Option<T>, Broken> {
    match result {
        Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => Ok(Some(result?)),
    }
}

fn tcp(socket: &Socket) -> Result<&TcpStream, Broken> {
    match socket.get_ref() {
        MaybeTlsStream::Plain(stream) => Ok(stream),
        MaybeTlsStream::Rustls(tls) => Ok(&tls.sock),
        _ => Err(Broken::Lost("this kind of TLS stream is not supported".into())),
    }
}
