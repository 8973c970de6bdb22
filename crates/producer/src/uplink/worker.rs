//! The uplink's thread: connects, carries each shipment's messages, and connects again.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use porthole_core::frames::Packet;
use porthole_core::frames::produce::Receipt;
use porthole_core::{Backoff, Delivery, Shipment, Waiting};
use rustix::event::PollFlags;
use tungstenite::Message;
use tungstenite::stream::MaybeTlsStream;

use super::{Locator, Shared, State};
use crate::{ConnectError, Socket};

const RECONNECT: Backoff = Backoff::new(100, 2_000);
/// Past this many activities that no server has taken, the oldest settled ones are dropped.
const MAX_UNSHIPPED: usize = 2_000;

struct Worker<'a> {
    shared: &'a Shared,
    shipments: Vec<Shipment>,
    backoff: Backoff,
    began: Instant,
    /// An activity was refused. That outlasts connections, unlike their own faults.
    refused: bool,
}

/// The uplink was dropped.
struct Closed;

pub fn run(shared: &Shared, locate: &Locator) {
    let began = Instant::now();
    let mut worker =
        Worker { shared, shipments: Vec::new(), backoff: RECONNECT, began, refused: false };
    let mut retry_at = began;
    while let Ok(hurried) = worker.rest_until(retry_at) {
        let connection = locate().and_then(|address| {
            let mut socket = address.connect("api/produce")?;
            worker.ship(&mut socket).map_err(|cause| match cause {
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
    fn report(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.state.lock());
        self.shared.changed.notify_all();
    }

    fn take_arrivals(&mut self) -> Result<(), Closed> {
        let mut state = self.shared.state.lock();
        self.shipments.append(&mut state.arrivals);
        while self.shipments.len() > MAX_UNSHIPPED
            && let Some(oldest) = self.shipments.iter().position(Shipment::has_ended)
        {
            self.shipments.remove(oldest);
            state.unfinished -= 1;
        }
        if state.closed { Err(Closed) } else { Ok(()) }
    }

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
    fn ship(&mut self, socket: &mut Socket) -> Result<Closed, Broken> {
        tcp(socket)?.set_nonblocking(true)?;
        self.shipments.iter_mut().for_each(Shipment::restart);
        self.report(|state| state.last_progress = Some(Instant::now()));
        while self.take_arrivals().is_ok() {
            self.receive(socket)?;
            let giving_up = self.shared.state.lock().skip_backlog;
            if giving_up {
                self.shipments.iter_mut().for_each(Shipment::skip_backlog);
            }
            // Armed before looking, so that no write falls between the look and the sleep.
            self.shared.bell.set_armed(true);
            let now = self.began.elapsed().as_millis() as u64;
            let flow = self.send(socket, now)?;
            if giving_up {
                self.report(|state| state.skip_backlog = false);
            }
            let waits = || self.shipments.iter().map(Shipment::waiting);
            if flow != Flow::Drained || !waits().any(|wait| wait == Waiting::Output) {
                self.shared.bell.set_armed(false);
            }
            let due = waits().filter_map(|wait| match wait {
                Waiting::Until(due) => Some(Duration::from_millis(due.saturating_sub(now))),
                _ => None,
            });
            let (events, limit) = match flow {
                Flow::Flowing => continue,
                Flow::Blocked => (PollFlags::IN | PollFlags::OUT, None),
                Flow::Drained => (PollFlags::IN, due.min()),
            };
            self.shared.bell.wait(Some((tcp(socket)?, events)), limit);
        }
        Ok(Closed)
    }

    /// Sends one message for each shipment that has one, so that a flood starves no other.
    fn send(&mut self, socket: &mut Socket, now: u64) -> Result<Flow, Broken> {
        if unless_blocked(socket.flush())?.is_none() {
            return Ok(Flow::Blocked);
        }
        let mut flow = Flow::Drained;
        for message in self.shipments.iter_mut().filter_map(|shipment| shipment.next(now)) {
            flow = Flow::Flowing;
            // A blocked write has still buffered the message; the next flush sends it.
            unless_blocked(socket.send(match message.encode() {
                Packet::Text(text) => Message::text(text),
                Packet::Binary(bytes) => Message::binary(bytes),
            }))?;
        }
        Ok(flow)
    }

    fn receive(&mut self, socket: &mut Socket) -> Result<(), Broken> {
        while let Some(message) = unless_blocked(socket.read())? {
            match message {
                Message::Text(text) => self.take_receipt(serde_json::from_str(&text)?),
                Message::Close(Some(frame)) if frame.code != 1001.into() => {
                    return Err(Broken::Refused(frame.reason.to_string()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn take_receipt(&mut self, receipt: Receipt) {
        let Some(index) = self.shipments.iter().position(|it| it.key() == receipt.stream_id())
        else {
            return;
        };
        let (finished, refusal) = match self.shipments[index].receive(receipt) {
            Delivery::Unchanged => return,
            Delivery::Advanced => (false, None),
            Delivery::Complete => (true, None),
            Delivery::Refused(fault) => (true, Some(ConnectError::Refused(fault.message))),
        };
        self.backoff.reset();
        self.refused |= refusal.is_some();
        self.report(|state| {
            state.last_progress = Some(Instant::now());
            state.unfinished -= usize::from(finished);
            state.fault = refusal.or(state.fault.take().filter(|_| self.refused));
        });
        if finished {
            // After the report: freeing a full ring takes a while, and the job is waiting to exit.
            self.shipments.remove(index);
        }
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
