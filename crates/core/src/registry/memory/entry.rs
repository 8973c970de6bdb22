//! One activity, as the memory registry holds it.

use std::collections::BTreeMap;
use std::task::Waker;

use super::retention::Config;
use super::state::Signal;
use crate::{Ring, Row, Scope, Status};

pub(super) struct Entry {
    /// Its offsets are stale; `snapshot` fills them in from the ring.
    pub row: Row,
    pub ring: Ring,
    pub scope: Scope,
    /// Attached readers, by the registry's counter.
    pub readers: BTreeMap<u64, Waker>,
    pub presence: Presence,
    pub drain: Option<Drain>,
    /// Its place in the order of settling.
    pub settled: Option<u64>,
    /// False once removed: only readers that were attached still reach it.
    pub listed: bool,
    kept_elsewhere: bool,
}

/// How the registry knows that the producer is still there.
#[derive(Default)]
pub(super) struct Presence {
    pub connections: usize,
    pub lease_ms: Option<u64>,
    /// When it is given up for lost, unless it is connected.
    pub deadline: Option<u64>,
}

/// The wait for the readers that were attached at settlement or removal.
pub(super) struct Drain {
    /// Readers with a lower number are waited for.
    pub readers_before: u64,
    pub deadline: u64,
}

impl Entry {
    pub fn new(row: Row, scope: Scope, config: &Config, lease_ms: Option<u64>, now: u64) -> Self {
        let mut entry = Self {
            row,
            ring: Ring::new(config.retain_bytes),
            scope,
            readers: BTreeMap::new(),
            presence: Presence { lease_ms, ..Presence::default() },
            drain: None,
            settled: None,
            listed: true,
            kept_elsewhere: config.kept_elsewhere,
        };
        entry.renew_lease(now);
        entry
    }

    pub fn snapshot(&self) -> Row {
        let output_total = self.ring.total();
        let output_earliest = if self.kept_elsewhere { 0 } else { self.ring.earliest() };
        Row { output_total, output_earliest, ..self.row.clone() }
    }

    pub fn is_running(&self) -> bool {
        self.row.status == Status::Running
    }

    pub fn changed(&self) -> Signal {
        Signal::Changed(self.scope.clone(), self.row.session_id.clone())
    }

    /// Wakes this activity's readers, and gives the signal for the listeners.
    pub fn announce_output(&self) -> Signal {
        self.readers.values().for_each(Waker::wake_by_ref);
        Signal::Output(self.scope.clone(), self.row.id.clone())
    }

    pub fn renew_lease(&mut self, now: u64) {
        if let Some(lease_ms) = self.presence.lease_ms {
            self.presence.deadline = Some(now.saturating_add(lease_ms));
        }
    }

    pub fn producer_is_lost(&self, now: u64) -> bool {
        self.presence.connections == 0 && self.presence.deadline.is_some_and(|at| at <= now)
    }

    pub fn drain_is_over(&self, now: u64) -> bool {
        self.drain.as_ref().is_some_and(|drain| {
            drain.deadline <= now || self.readers.range(..drain.readers_before).next().is_none()
        })
    }
}
