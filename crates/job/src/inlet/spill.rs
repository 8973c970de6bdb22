//! The thread that moves the oldest bytes from memory to files with no name. Only this thread writes
//! there, so a disk that stalls does not hold the job.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::MutexGuard;
use porthole_producer::Spool;

use super::backlog::Bytes;
use super::{Disk, LONGEST_WAIT, SPILL_FROM_BYTES, Shared, WAIT_PER_MIB};

const FILE_BYTES: u64 = 256 << 20;
/// Past either of these, what is in the oldest file is lost.
pub const MAX_FILES: usize = 8;
const MAX_STEPS: usize = 100_000;
/// How much is written between two looks at the disk's free room.
const CHECKED_BYTES: u64 = 16 << 20;
const RETRY: Duration = Duration::from_millis(100);

struct Files<'a> {
    spool: &'a Spool,
    /// Only the backlog holds them, so each closes once it has been read.
    all: Vec<Weak<File>>,
    length: u64,
}

impl Files<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<Bytes> {
        let (length, last) = (bytes.len(), self.all.last().and_then(Weak::upgrade));
        let file = match last.filter(|_| self.length + length as u64 <= FILE_BYTES) {
            Some(file) => file,
            None => {
                let file = Arc::new(self.spool.unnamed_file(FILE_BYTES)?);
                self.all.push(Arc::downgrade(&file));
                self.length = 0;
                file
            }
        };
        let (start, end) = (self.length, self.length + length as u64);
        if start / CHECKED_BYTES != end / CHECKED_BYTES {
            Spool::check_room_beside(&file)?;
        }
        file.write_all_at(bytes, start)?;
        self.length = end;
        Ok(Bytes::Spilled { file, start, length })
    }

    fn count(&mut self) -> usize {
        // The last stays listed, so that `length` is never taken for an earlier one's.
        let last = self.all.pop();
        self.all.retain(|file| file.strong_count() > 0);
        self.all.extend(last);
        self.all.len()
    }
}

pub fn run(shared: &Shared) {
    let spool = shared.spool.as_ref().filter(|spool| spool.unnamed_file(FILE_BYTES).is_ok());
    let mut state = shared.state.lock();
    state.disk = if spool.is_some() { Disk::InUse } else { Disk::None };
    shared.has_moved.notify_all();
    let Some(spool) = spool else { return };
    let mut files = Files { spool, all: Vec::new(), length: 0 };
    loop {
        let is_due = state.backlog.held_bytes() > SPILL_FROM_BYTES && !state.is_halted;
        let Some(held) = is_due.then(|| state.backlog.next_to_spill()).flatten() else {
            shared.has_excess.wait(&mut state);
            continue;
        };
        let place = MutexGuard::unlocked(&mut state, || {
            files.write(&held).inspect_err(|_| std::thread::sleep(RETRY))
        });
        if let Ok(place) = place {
            state.backlog.note_spilled(&held, place);
            let earned = WAIT_PER_MIB.mul_f64(held.len() as f64 / f64::from(1 << 20));
            state.credit = LONGEST_WAIT.min(state.credit + earned);
        }
        shared.has_moved.notify_all();
        if files.count() > MAX_FILES || state.backlog.older_steps() > MAX_STEPS {
            let oldest = state.backlog.lose_oldest_file();
            MutexGuard::unlocked(&mut state, || drop(oldest));
        }
    }
}
