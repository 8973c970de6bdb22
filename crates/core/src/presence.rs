//! When a running activity's producer counts as lost: the lease and the grace, for every store.

use serde::{Deserialize, Serialize};

use crate::{Row, Status};

/// The detail of an activity whose producer did not come back in time.
pub const PRODUCER_LOST: &str = "producer lost";
/// The detail of an activity that was running when its session was disposed of.
pub const OWNER_DISPOSED: &str = "owner disposed";
/// The detail of an activity that was running when it was deleted.
pub const DELETED: &str = "deleted";

/// Whether an ending says only that the producer was lost.
pub fn is_lost(status: Status, detail: Option<&str>) -> bool {
    status == Status::Killed && detail == Some(PRODUCER_LOST)
}

/// How long a producer that is not connected is waited for. Who is connected, the store knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Presence {
    lease_ms: Option<u64>,
    deadline: u64,
}

impl Presence {
    /// For an activity that opens `now`. With no lease, its producer has `patience_ms` to connect.
    pub fn new(lease_ms: Option<u64>, patience_ms: u64, now: u64) -> Self {
        Self { lease_ms, deadline: now.saturating_add(lease_ms.unwrap_or(patience_ms)) }
    }

    /// Whether writes, and not a connection, show that the producer is there.
    pub fn is_leased(&self) -> bool {
        self.lease_ms.is_some()
    }

    /// A producer has connected. True if that changes the row.
    pub fn arrive(&self, row: &mut Row) -> bool {
        std::mem::take(&mut row.disconnected)
    }

    /// The last connection went at this time.
    pub fn leave(&mut self, row: &mut Row, at: u64, grace_ms: u64) {
        (row.disconnected, self.deadline) = (true, at.saturating_add(grace_ms));
    }

    /// A write came at this time, which renews a lease. True if that changes the row.
    pub fn renew(&mut self, row: &mut Row, at: u64) -> bool {
        let Some(lease_ms) = self.lease_ms else { return false };
        let (renewed, was_away) = (at.saturating_add(lease_ms), self.arrive(row));
        // News of writes may come out of order, from several servers.
        self.deadline = if was_away { renewed } else { renewed.max(self.deadline) };
        was_away
    }

    /// Whether a producer that is not connected has been lost by this time.
    pub fn has_run_out(&self, now: u64) -> bool {
        self.deadline <= now
    }
}
