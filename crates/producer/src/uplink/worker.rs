//! The books that the uplink's thread keeps, whatever it ships to.

use std::time::Instant;

use porthole_core::frames::Fault;
use porthole_core::frames::produce::Receipt;
use porthole_core::{Backoff, Delivery, Shipment, Waiting};

use super::{Shared, State};
use crate::ConnectError;

pub(super) struct Worker<'a> {
    pub shared: &'a Shared,
    pub shipments: Vec<Shipment>,
    pub backoff: Backoff,
    /// An activity was refused. That outlasts connections, unlike their own faults.
    pub refused: bool,
    began: Instant,
}

/// The uplink was dropped.
pub struct Closed;

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let began = Instant::now();
        Self { shared, shipments: Vec::new(), backoff: Shipment::RECONNECT, refused: false, began }
    }

    /// The shipments' clock, in milliseconds.
    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    /// How many milliseconds until a trickle that is held back is due.
    pub fn next_due(&self, now: u64) -> Option<u64> {
        let due = self.shipments.iter().filter_map(|shipment| match shipment.waiting() {
            Waiting::Until(due) => Some(due.saturating_sub(now)),
            _ => None,
        });
        due.min()
    }

    pub fn report(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.state.lock());
        self.shared.changed.notify_all();
    }

    pub fn take_arrivals(&mut self) -> Result<(), Closed> {
        let mut state = self.shared.state.lock();
        self.shipments.append(&mut state.arrivals);
        state.shed(&mut self.shipments);
        if state.closed { Err(Closed) } else { Ok(()) }
    }

    /// Deletes what the server has, or will never take.
    fn clear_spool(&self, key: &str, delivery: &Delivery) {
        let is_over = match delivery {
            Delivery::Refused(fault) => fault.code != "too_many",
            delivery => *delivery == Delivery::Complete,
        };
        let is_spooled =
            || self.shared.state.lock().ledger.get(key).is_some_and(|it| it.spooled.is_some());
        if let Some(spool) = self.shared.spool.as_ref().filter(|_| is_over && is_spooled()) {
            spool.discard(key);
        }
    }

    /// For a server of the first release.
    pub fn refuse_turns(&mut self) {
        while let Some(stream_id) =
            self.shipments.iter().find(|it| it.is_turn()).map(|it| it.key().to_owned())
        {
            let error = Fault::new("too_old", "this server is too old to keep an agent's turns");
            self.take_receipt(Receipt::Error { stream_id, error });
        }
    }

    pub fn take_receipt(&mut self, receipt: Receipt) {
        let key = receipt.stream_id().to_owned();
        let Some(index) = self.shipments.iter().position(|it| it.key() == key) else { return };
        let delivered = match receipt {
            Receipt::Opened { total: offset, .. } | Receipt::Ack { next: offset, .. } => offset,
            _ => 0,
        };
        let delivery = self.shipments[index].receive(receipt);
        self.clear_spool(&key, &delivery);
        let (finished, refusal) = match delivery {
            Delivery::Unchanged => return,
            Delivery::Advanced => (false, None),
            Delivery::Complete => (true, None),
            Delivery::Refused(fault) => (true, Some(ConnectError::Refused(fault.message))),
        };
        self.backoff.reset();
        self.refused |= refusal.is_some();
        self.report(|state| {
            state.note_progress();
            if finished {
                state.ledger.remove(&key);
            } else if let Some(account) = state.ledger.get_mut(&key) {
                account.delivered = delivered;
            }
            state.fault = refusal.or(state.fault.take().filter(|_| self.refused));
        });
        if finished {
            // After the report: freeing a full ring takes a while, and the job is waiting to exit.
            self.shipments.remove(index);
        }
    }
}
