//! Signals: catching them as bytes on a socket, sending them, and obeying them.
#![allow(unsafe_code, reason = "the standard library has no signal handling")]

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, ptr};

use libc::*;
use rustix::event::{PollFd, PollFlags};

/// What a caller may send to a job. The rest cannot be caught, or mean that Porthole itself erred.
pub const FORWARDED: &[c_int] = &[
    SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGCONT,
    SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGXCPU, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO,
];

#[derive(Clone, Copy)]
pub struct SignalSet(sigset_t);

impl SignalSet {
    fn filled_by(fill: impl FnOnce(*mut sigset_t) -> c_int) -> Self {
        // SAFETY: a signal set is plain bits, and zero is the empty one.
        let mut set = unsafe { mem::zeroed() };
        fill(&mut set);
        Self(set)
    }

    pub fn of(signals: &[c_int]) -> Self {
        // SAFETY: `set` points to a valid set.
        Self::filled_by(|set| signals.iter().map(|&signal| unsafe { sigaddset(set, signal) }).sum())
    }

    pub fn all() -> Self {
        // SAFETY: `set` points to a valid set.
        Self::filled_by(|set| unsafe { sigfillset(set) })
    }

    pub fn blocked() -> Self {
        // SAFETY: `set` points to a valid set, and with no new mask nothing changes.
        Self::filled_by(|set| unsafe { pthread_sigmask(SIG_BLOCK, ptr::null(), set) })
    }

    /// Makes this the calling thread's mask.
    pub fn block_only(&self) {
        // SAFETY: the set is valid.
        unsafe { pthread_sigmask(SIG_SETMASK, &self.0, ptr::null_mut()) };
    }

    fn unblock(&self) {
        // SAFETY: the set is valid.
        unsafe { pthread_sigmask(SIG_UNBLOCK, &self.0, ptr::null_mut()) };
    }
}

/// Consumes a blocked `signal` if it is pending, and says whether it was.
pub fn take_pending(signal: c_int) -> bool {
    // SAFETY: every pointer is to a valid value, and waiting for a pending signal returns at once.
    unsafe {
        let pending = SignalSet::filled_by(|set| sigpending(set));
        sigismember(&pending.0, signal) == 1 && sigwait(&SignalSet::of(&[signal]).0, &mut 0) == 0
    }
}

/// Makes a write whose SIGPIPE must not be taken for one to forward.
#[cfg(target_os = "linux")]
pub fn without_sigpipe<T>(write: impl FnOnce() -> rustix::io::Result<T>) -> rustix::io::Result<T> {
    let own = SignalSet::blocked();
    SignalSet::all().block_only();
    let written = write();
    if matches!(written, Err(rustix::io::Errno::PIPE)) {
        take_pending(SIGPIPE);
    }
    own.block_only();
    written
}

/// Sets `signal`'s handler, if one is given, and returns the one it had.
fn swap_handler(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
    // SAFETY: a zeroed action is valid, and the only function ever installed is `on_signal`.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = (mem::zeroed(), mem::zeroed());
        (new.sa_sigaction, new.sa_flags) = (handler.unwrap_or(SIG_DFL), SA_RESTART);
        sigaction(signal, handler.map_or(ptr::null(), |_| &raw const new), &mut old);
        old.sa_sigaction
    }
}

pub fn is_ignored(signal: c_int) -> bool {
    swap_handler(signal, None) == SIG_IGN
}

/// Ignores `signal`, or gives it its default action.
pub fn set_ignored(signal: c_int, ignored: bool) {
    swap_handler(signal, Some(if ignored { SIG_IGN } else { SIG_DFL }));
}

/// Sends `signal` to a process, or to a process group if `pid` is negative.
pub fn send(pid: i32, signal: c_int) {
    // SAFETY: no memory is involved.
    unsafe { kill(pid, signal) };
}

/// Sends `signal` to the other members of this process's group.
pub fn send_to_peers(signal: c_int) {
    let handler = swap_handler(signal, Some(SIG_IGN));
    send(0, signal);
    // Where a thread blocks it, it is still pending. Ignoring it anew discards it.
    set_ignored(signal, true);
    swap_handler(signal, Some(handler));
}

/// Takes `signal`'s default action. If that is to stop, this returns once continued.
pub fn obey(signal: c_int) {
    let handler = swap_handler(signal, Some(SIG_DFL));
    SignalSet::of(&[signal]).unblock();
    // SAFETY: no memory is involved.
    unsafe { raise(signal) };
    swap_handler(signal, Some(handler));
}

/// Dies of `signal`, without a core file to overwrite the job's.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: the pointer is to a valid limit, and the rest are plain numbers.
    unsafe {
        setrlimit(RLIMIT_CORE, &rlimit { rlim_cur: 0, rlim_max: 0 });
        #[cfg(target_os = "linux")]
        prctl(PR_SET_DUMPABLE, 0);
    }
    obey(signal);
    // A container's first process is immune to its own signals.
    std::process::exit(128 + signal)
}

static CATCHER: AtomicI32 = AtomicI32::new(-1);

extern "C" fn on_signal(signal: c_int) {
    // SAFETY: the socket is never closed, `write` is safe in a handler, and the interrupted code
    // gets its `errno` back.
    unsafe {
        #[cfg(target_os = "linux")]
        let errno = __errno_location();
        #[cfg(target_os = "macos")]
        let errno = __error();
        let saved = *errno;
        write(CATCHER.load(Relaxed), [signal as u8].as_ptr().cast(), 1);
        *errno = saved;
    }
}

/// A queue of caught signals, readable when one waits. A process has at most one.
pub struct Signals {
    queue: UnixStream,
    replaced: Vec<(c_int, sighandler_t)>,
}

impl Signals {
    pub(crate) fn new() -> io::Result<Self> {
        let (queue, catcher) = UnixStream::pair()?;
        queue.set_nonblocking(true)?;
        catcher.set_nonblocking(true)?;
        CATCHER.store(catcher.into_raw_fd(), Relaxed);
        Ok(Self { queue, replaced: Vec::new() })
    }

    /// A queue of the signals that ask a command to end, but for those that the caller ignores.
    pub fn of_endings() -> io::Result<Self> {
        let mut signals = Self::new()?;
        let endings = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
        signals.catch(&endings.collect::<Vec<_>>());
        Ok(signals)
    }

    /// Catches `signals` until this is dropped.
    pub fn catch(&mut self, signals: &[c_int]) {
        let handler = on_signal as extern "C" fn(c_int) as sighandler_t;
        for &signal in signals {
            self.replaced.push((signal, swap_handler(signal, Some(handler))));
        }
        SignalSet::of(signals).unblock();
    }

    /// Takes a signal, if one comes in time.
    pub fn wait_for(&self, patience: Option<Duration>) -> Option<c_int> {
        let patience = patience.and_then(|patience| patience.try_into().ok());
        let _ = rustix::event::poll(&mut [PollFd::new(self, PollFlags::IN)], patience.as_ref());
        self.take()
    }

    /// The oldest signal not yet taken.
    pub fn take(&self) -> Option<c_int> {
        let mut signal = [0];
        (&self.queue).read_exact(&mut signal).ok().map(|()| signal[0].into())
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for &(signal, handler) in &self.replaced {
            swap_handler(signal, Some(handler));
        }
    }
}

/// Starts a thread that takes no signal: a signal is the job's, and must find none that would die of it.
pub(crate) fn spawn_deaf(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    let own = SignalSet::blocked();
    SignalSet::all().block_only();
    let spawned = std::thread::Builder::new().name(name.into()).spawn(work);
    own.block_only();
    spawned.map(drop)
}
