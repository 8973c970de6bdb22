//! One activity, as the memory registry holds it.

use std::collections::BTreeMap;
use std::task::Waker;

use super::retention::Config;
use super::state::Notice;
use crate::presence::Presence;
use crate::{Additions, Ring, Row, Scope, Status};

pub(super) struct Entry {
    /// Its offsets are stale; `snapshot` fills them in from the ring.
    pub row: Row,
    pub additions: Additions,
    pub ring: Ring,
    pub scope: Scope,
    /// Attached readers, by the registry's counter.
    pub readers: BTreeMap<u64, Waker>,
    pub presence: Presence,
    /// How many of its producers are connected.
    pub connections: usize,
    pub drain: Option<Drain>,
    /// Its place in the order of settling.
    pub settled: Option<u64>,
    /// False once removed: only readers that were attached still reach it.
    pub listed: bool,
    kept_elsewhere: bool,
}

/// The wait for the readers that were attached at settlement or removal.
pub(super) struct Drain {
    /// Readers with a lower number are waited for.
    pub readers_before: u64,
    pub deadline: u64,
}

impl Entry {
    pub fn new(row: Row, scope: Scope, config: &Config, lease_ms: Option<u64>, now: u64) -> Self {
        Self {
            row,
            additions: Additions::default(),
            ring: Ring::new(config.retain_bytes),
            scope,
            readers: BTreeMap::new(),
            // A producer in this process holds no connection, and is never lost.
            presence: Presence::new(lease_ms, u64::MAX, now),
            connections: 0,
            drain: None,
            settled: None,
            listed: true,
            kept_elsewhere: config.kept_elsewhere,
        }
    }

    pub fn snapshot(&self) -> Row {
        let output_total = self.ring.total();
        let output_earliest = if self.kept_elsewhere { 0 } else { self.ring.earliest() };
        Row { output_total, output_earliest, ..self.row.clone() }
    }

    pub fn is_turn(&self) -> bool {
        self.additions.turn.is_some()
    }

    pub fn is_running(&self) -> bool {
        self.row.status == Status::Running
    }

    pub fn changed(&self) -> Notice {
        Notice::Changed(self.scope.clone(), self.row.session_id.clone())
    }

    /// Wakes this activity's readers, and gives the notice for the listeners.
    pub fn announce_output(&self) -> Notice {
        self.readers.values().for_each(Waker::wake_by_ref);
        Notice::Output(self.scope.clone(), self.row.id.clone())
    }

    pub fn producer_is_lost(&self, now: u64) -> bool {
        self.connections == 0 && self.presence.has_run_out(now)
    }

    pub fn drain_is_over(&self, now: u64) -> bool {
        self.drain.as_ref().is_some_and(|drain| {
            drain.deadline <= now || self.readers.range(..drain.readers_before).next().is_none()
        })
    }
}
