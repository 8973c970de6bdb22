//! Exclusive `flock`s that give up on a stuck holder.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::error::{During, Error, Result};
use crate::files;
use crate::layout::Journal;

/// The first is the documented lock; sutando's Python writer takes the second.
const WRITERS_LOCKS: [&str; 2] = ["jsonl.lock", "lock"];
/// How many times a writer's patience is renewed while others are getting their events written.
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
    /// For a command, whose event would otherwise be lost.
    pub const LONG: Self = Self(Duration::from_secs(30));
}

/// Locks the journal's file with that `ending`, until the result is dropped.
pub(crate) fn acquire(journal: &Journal, ending: &str, patience: Patience) -> Result<File> {
    let path = journal.file(ending);
    let file = files::open_to_append(&path).during("write", &path)?;
    journal.hold(file, path, patience)
}

/// Keeps every other writer of the log out, until the result is dropped.
pub(crate) fn exclude_writers(journal: &Journal, patience: Patience) -> Result<[File; 2]> {
    files::create_folder(&journal.state())?;
    let first = acquire(journal, WRITERS_LOCKS[0], patience)?;
    Ok([first, acquire(journal, WRITERS_LOCKS[1], patience)?])
}

impl Journal {
    /// Locks `file`, which is open at `path`. Patience is renewed while the log is growing.
    pub fn hold(&self, file: File, path: PathBuf, patience: Patience) -> Result<File> {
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
            let before = self.stamp();
            if let Ok(result) = locked.recv_timeout(patience.0) {
                return result.during("lock", &path);
            }
            if self.stamp() == before {
                break;
            }
        }
        Err(Error::Busy(path))
    }
}
