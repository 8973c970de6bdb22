//! Writes to Porthole's stdout or stderr without holding up the other, or a signal.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use mio::Waker;
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;

use crate::inherited;
use crate::ready::is_writable;
use crate::signals::SignalSet;

/// Writes all of `bytes`, unbuffered, also to a descriptor that someone has made non-blocking.
pub fn write_all(fd: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(&fd, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => _ = is_writable(&fd, None),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// A file is written at once. What has a reader to wait for is written by a thread, from a queue.
pub struct Outlet {
    pub fd: BorrowedFd<'static>,
    pub has_reader: bool,
    pub is_pipe: bool,
    writer_started: bool,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<u8>,
    writing: bool,
    /// Whether to wake the main loop at the next progress.
    watched: bool,
    failure: Option<io::Error>,
}

impl Queue {
    fn is_busy(&self) -> bool {
        self.failure.is_none() && (self.writing || !self.waiting.is_empty())
    }
}

impl Outlet {
    pub fn new(fd: BorrowedFd<'static>) -> Self {
        let has_reader = inherited::is_pipe_or_socket(fd) || fd.is_terminal();
        let is_pipe = fstat(fd).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_fifo());
        Self { fd, has_reader, is_pipe, writer_started: false, shared: Arc::default() }
    }

    pub fn write(&mut self, bytes: &[u8], waker: &Arc<Waker>) {
        if self.has_reader && !self.writer_started {
            let (shared, fd, waker) = (self.shared.clone(), self.fd, waker.clone());
            let writer = thread::Builder::new().spawn(move || shared.write_queued(fd, &waker));
            self.writer_started = writer.is_ok();
        }
        if self.writer_started {
            self.shared.lock().waiting.extend_from_slice(bytes);
            self.shared.changed.notify_all();
        } else if let Err(error) = write_all(self.fd, bytes) {
            self.shared.lock().failure = Some(error);
        }
    }

    /// Writes up to `most` of what the pipe `source` holds, and leaves it there to be read. `None`
    /// if that cannot be done at once.
    #[cfg(target_os = "linux")]
    pub fn tee(&self, source: BorrowedFd, most: usize) -> Option<usize> {
        use rustix::pipe::{SpliceFlags, tee};
        let is_idle = {
            let queue = self.shared.lock();
            !queue.is_busy() && queue.failure.is_none()
        };
        let write = || {
            crate::signals::without_sigpipe(|| tee(source, self.fd, most, SpliceFlags::NONBLOCK))
        };
        is_idle.then(write)?.ok().filter(|&length| length > 0)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn tee(&self, _: BorrowedFd, _: usize) -> Option<usize> {
        None
    }

    /// How much more fits in a queue of `limit` bytes. If none, the waker says when some does.
    pub fn room(&self, limit: usize) -> usize {
        let mut queue = self.shared.lock();
        let room = limit.saturating_sub(queue.waiting.len());
        queue.watched |= room == 0;
        room
    }

    /// Waits up to `patience` for everything to be written, and says whether it was. If not, the
    /// waker says when to ask again.
    pub fn flush(&self, patience: Duration) -> bool {
        let waited =
            self.shared.changed.wait_timeout_while(self.shared.lock(), patience, |queue| {
                queue.watched = queue.is_busy();
                queue.watched
            });
        !waited.unwrap_or_else(PoisonError::into_inner).0.watched
    }

    pub fn has_failed(&self) -> bool {
        self.shared.lock().failure.is_some()
    }

    /// The failure, unless it only means that the reader has gone.
    pub fn into_loss(self) -> Option<io::Error> {
        self.shared.lock().failure.take().filter(|_| !self.has_reader)
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_queued(&self, fd: BorrowedFd, waker: &Waker) {
        // The SIGPIPE or SIGTTOU that a write raises must not be taken for one to forward.
        SignalSet::all().block_only();
        let mut bytes = Vec::new();
        let mut queue = self.lock();
        while queue.failure.is_none() {
            bytes.clear();
            mem::swap(&mut bytes, &mut queue.waiting);
            queue.writing = !bytes.is_empty();
            if mem::take(&mut queue.watched) {
                self.changed.notify_all();
                let _ = waker.wake();
            }
            if queue.writing {
                drop(queue);
                let written = write_all(fd, &bytes);
                queue = self.lock();
                queue.failure = written.err();
            } else {
                queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
            }
        }
        self.changed.notify_all();
        let _ = waker.wake();
    }
}
