//! Wakes the uplink's thread, which sleeps in `poll` so that it also hears its socket.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

/// How often the thread looks for itself, in a process that is out of descriptors for a bell.
const WITHOUT_BELL: Duration = Duration::from_millis(20);

pub struct Bell {
    /// The ends to ring and to listen on.
    pair: Option<(UnixStream, UnixStream)>,
    /// The thread is waiting for output. Otherwise a write costs no system call.
    armed: AtomicBool,
}

impl Bell {
    pub fn new() -> Self {
        let pair = UnixStream::pair().ok().filter(|(ringer, listener)| {
            ringer.set_nonblocking(true).and(listener.set_nonblocking(true)).is_ok()
        });
        Self { pair, armed: AtomicBool::new(false) }
    }

    pub fn set_armed(&self, armed: bool) {
        self.armed.store(armed, Ordering::SeqCst);
    }

    pub fn ring_if_armed(&self) {
        if self.armed.swap(false, Ordering::SeqCst) {
            self.ring();
        }
    }

    pub fn ring(&self) {
        if let Some((ringer, _)) = &self.pair {
            // If the buffer is full, the bell is ringing already.
            let _ = (&*ringer).write(&[0]);
        }
    }

    /// Sleeps until the bell rings, `socket` is ready, or `limit` passes.
    pub fn wait(&self, socket: Option<(&TcpStream, PollFlags)>, limit: Option<Duration>) {
        let listener = self.pair.as_ref().map(|(_, listener)| listener);
        let mut watched = Vec::from_iter(socket.map(|(stream, flags)| PollFd::new(stream, flags)));
        watched.extend(listener.map(|listener| PollFd::new(listener, PollFlags::IN)));
        let limit = if listener.is_some() { limit } else { limit.or(Some(WITHOUT_BELL)) };
        // Waking early, as on a signal, is harmless: every caller looks again.
        let _ = poll(&mut watched, limit.and_then(|it| it.try_into().ok()).as_ref());
        if let Some(mut listener) = listener {
            let _ = listener.read(&mut [0; 256]);
        }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.ring_if_armed();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ring_if_armed();
    }
}
