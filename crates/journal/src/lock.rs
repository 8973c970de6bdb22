//! Exclusive `flock`s that give up on a stuck holder.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::error::During;
use crate::{Error, Journal, Result, files};

/// How many times a writer's patience is renewed while others are getting their rows written.
const RENEWALS: usize = 3;

/// How long a writer waits for a lock while the log does not change.
#[derive(Clone, Copy, Debug)]
pub struct Patience(pub Duration);

impl Patience {
    /// For a lock that has already been found stuck.
    pub const NONE: Self = Self(Duration::from_millis(5));
    /// For the hook, which an agent is waiting for.
    pub const BRIEF: Self = Self(Duration::from_millis(500));
    /// For the server, whose client can try again.
    pub const MODERATE: Self = Self(Duration::from_secs(5));
    /// For a command, whose row would otherwise be lost.
    pub const LONG: Self = Self(Duration::from_secs(30));
}

/// Locks the journal's file with that `ending`, until the result is dropped.
pub(crate) fn acquire(journal: &Journal, ending: &str, patience: Patience) -> Result<File> {
    let path = journal.file(ending);
    let file = files::open_to_append(&path).during("write", &path)?;
    hold(journal, file, path, patience)
}

/// Locks `file`, which is open at `path`.
pub(crate) fn hold(
    journal: &Journal,
    file: File,
    path: PathBuf,
    patience: Patience,
) -> Result<File> {
    match file.try_lock() {
        Ok(()) => return Ok(file),
        Err(TryLockError::Error(error)) => return Err(error).during("lock", &path),
        Err(TryLockError::WouldBlock) => {}
    }
    // `flock` has no timeout, and polling would lose its place in the queue. If the thread is
    // abandoned, it lets go of the lock as soon as it has it.
    let (sender, locked) = mpsc::channel();
    let waiter = move || drop(sender.send(file.lock().map(|()| file)));
    thread::Builder::new().spawn(waiter).during("lock", &path)?;
    for _ in 0..=RENEWALS {
        let before = journal.stamp();
        if let Ok(result) = locked.recv_timeout(patience.0) {
            return result.during("lock", &path);
        }
        if journal.stamp() == before {
            break;
        }
    }
    Err(Error::Busy(path))
}
