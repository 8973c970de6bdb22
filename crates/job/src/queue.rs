//! Queues of processes, which need no room on disk: each place is a lock on one byte of an empty file.
#![allow(unsafe_code, reason = "the standard library cannot lock a part of a file")]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use libc::{F_OFD_GETLK, F_OFD_SETLKW, F_RDLCK, F_UNLCK, F_WRLCK, c_int};

/// The low bits of a place are its time in milliseconds, and the rest tell its queue.
const TIME_BITS: u32 = 42;
const QUEUES: u32 = 1 << 20;

/// A place in one of a file's queues. The earlier time goes first.
#[derive(Clone, Copy)]
pub struct Ticket {
    queue: i64,
    byte: i64,
}

impl Ticket {
    /// The place for this time, in milliseconds since the epoch.
    pub fn new(queue: u32, at: u64) -> Self {
        let queue = i64::from(queue % QUEUES) << TIME_BITS;
        Self { queue, byte: queue + (at % (1 << TIME_BITS)).max(1) as i64 }
    }

    /// How many stand before it.
    pub fn count_ahead(self, file: &File) -> usize {
        let (mut unseen, mut count) = (Vec::from_iter(Some(self.queue..self.byte)), 0);
        while let Some(range) = unseen.pop() {
            // The system names any one of the locks in a range.
            if let Ok(found) = lock(file.as_fd(), F_OFD_GETLK, F_RDLCK as _, range.clone())
                && c_int::from(found.l_type) != F_UNLCK as c_int
            {
                count += 1;
                let sides = [range.start..found.l_start, found.l_start + 1..range.end];
                unseen.extend(sides.into_iter().filter(|side| !side.is_empty()));
            }
        }
        count
    }

    /// Takes the place, for as long as any process has this opening of the file. False if another
    /// has it.
    pub fn take(self, file: &File) -> bool {
        lock(file.as_fd(), libc::F_OFD_SETLK, F_WRLCK as _, self.byte..self.byte + 1).is_ok()
    }

    /// Waits until all those before it have gone.
    pub fn wait_for_turn(self, file: impl AsFd) -> io::Result<()> {
        lock(file.as_fd(), F_OFD_SETLKW, F_RDLCK as _, self.queue..self.byte)?;
        lock(file.as_fd(), F_OFD_SETLKW, F_UNLCK as _, self.queue..self.byte).map(drop)
    }
}

fn lock(file: BorrowedFd, command: c_int, kind: i16, range: Range<i64>) -> io::Result<libc::flock> {
    // SAFETY: the structure is plain numbers, and zero is right for those that are not set here.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_start, lock.l_len) = (kind, range.start, range.end - range.start);
    // SAFETY: the descriptor is open, and `lock` outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}
