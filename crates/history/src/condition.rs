//! How history is doing: its size, its losses, and what viewers should be told.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use porthole_core::frames::Fault;
use porthole_store::Health;

use crate::Error;

/// How long viewers are told of damage after a read has met it.
const DAMAGE_NOTICE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Condition {
    pub stored: AtomicU64,
    pub expired: AtomicU64,
    pub unwritten: AtomicU64,
    damaged_reads: AtomicU64,
    damaged_at: Mutex<Option<Instant>>,
    /// Why the last write failed, until all has been written again.
    unwritable: Mutex<Option<String>>,
}

impl Condition {
    pub fn note_damage(&self) {
        self.damaged_reads.fetch_add(1, Relaxed);
        *self.damaged_at.lock() = Some(Instant::now());
    }

    /// Notes a write's failure, and says whether it succeeded.
    pub fn note(&self, outcome: Result<(), Error>) -> bool {
        let Err(error) = outcome else { return true };
        *self.unwritable.lock() = Some(error.to_string());
        false
    }

    pub fn note_recovery(&self) {
        *self.unwritable.lock() = None;
    }

    pub fn health(&self) -> Health {
        let unwritable = self.unwritable.lock().as_ref().map(|cause| {
            let message = format!("history cannot be written ({cause}); live output goes on");
            Fault::new("history_unwritable", message)
        });
        let damaged = self.damaged_at.lock().filter(|at| at.elapsed() < DAMAGE_NOTICE).map(|_| {
            Fault::new("history_damaged", "part of history is damaged; lost output shows as a gap")
        });
        Health {
            trouble: unwritable.or(damaged),
            stored_bytes: self.stored.load(Relaxed),
            expired_bytes: self.expired.load(Relaxed),
            unwritten_bytes: self.unwritten.load(Relaxed),
            damaged_reads: self.damaged_reads.load(Relaxed),
        }
    }
}
