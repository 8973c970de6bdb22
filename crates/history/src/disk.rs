//! What every activity's files have in common: their folder, the database, the caps and the workers.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use parking_lot::Mutex;
use porthole_segments::{Folder, SegmentReader};
use porthole_store::Caps;

use crate::condition::Condition;
use crate::rows::Rows;

pub struct Disk {
    pub root: PathBuf,
    pub caps: Caps,
    pub rows: Mutex<Rows>,
    pub condition: Arc<Condition>,
    pub janitor: Worker,
    pub indexer: Worker,
    pub packer: Worker,
    /// The keys of the finished activities that wait for the packer.
    pub unpacked: Mutex<VecDeque<String>>,
    /// Held to change or remove a finished activity's files, together with what its row says of them.
    pub settled_files: Mutex<()>,
}

/// Lets the rest of the machine go before the calling thread.
pub fn give_way() {
    // Only on Linux does this leave the process's other threads as they are.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// A thread that sleeps until it has work.
#[derive(Default)]
pub struct Worker(pub OnceLock<Thread>);

impl Worker {
    pub fn wake(&self) {
        self.0.get().into_iter().for_each(Thread::unpark);
    }
}

impl Disk {
    pub fn folder(&self, key: &str) -> Folder {
        Folder::of(&self.root, key)
    }

    pub fn reader(&self, key: &str) -> SegmentReader {
        let condition = self.condition.clone();
        SegmentReader::new(self.folder(key), move || condition.note_damage())
    }

    /// Has a finished activity packed, or packed again.
    pub fn pack_later(&self, key: &str) {
        let mut unpacked = self.unpacked.lock();
        if unpacked.front().is_none_or(|first| first != key) {
            unpacked.push_front(key.to_owned());
        }
        self.packer.wake();
    }

    pub fn is_over_total(&self) -> bool {
        self.condition.stored.load(Relaxed) > self.caps.total
    }

    pub fn mind_total(&self) {
        if self.is_over_total() {
            self.janitor.wake();
        }
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.indexer.wake();
        self.packer.wake();
    }
}
