//! What Porthole's caller meant the job to inherit.
//!
//! Before `main`, Rust's runtime ignores SIGPIPE and opens `/dev/null` over closed standard
//! descriptors. A constructor notes both first.
#![allow(unsafe_code, reason = "system calls that the standard library does not offer")]

use std::ffi::{c_char, c_int};
use std::fs::{self, File};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use rustix::fs::FileType;
use rustix::io::FdFlags;

use crate::signals::{self, SignalSet};

static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];
static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
static ARGUMENTS: AtomicPtr<*mut c_char> = AtomicPtr::new(std::ptr::null_mut());

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn(c_int, *mut *mut c_char) = before_main;

extern "C" fn before_main(_count: c_int, arguments: *mut *mut c_char) {
    for (fd, was_closed) in (0..).zip(&WAS_CLOSED) {
        // SAFETY: this only asks about a descriptor, which may be closed.
        was_closed.store(unsafe { libc::fcntl(fd, libc::F_GETFD) } < 0, Relaxed);
    }
    SIGPIPE_WAS_IGNORED.store(signals::is_ignored(libc::SIGPIPE), Relaxed);
    // Other C libraries pass constructors nothing.
    if cfg!(any(target_env = "gnu", target_os = "macos")) {
        ARGUMENTS.store(arguments, Relaxed);
    }
}

pub fn was_closed(fd: BorrowedFd) -> bool {
    WAS_CLOSED.get(fd.as_raw_fd() as usize).is_some_and(|closed| closed.load(Relaxed))
}

/// Dies of SIGPIPE, as a C program would have on a broken pipe, unless the caller ignores it.
pub fn restore_sigpipe() {
    if !SIGPIPE_WAS_IGNORED.load(Relaxed) {
        signals::die_of(libc::SIGPIPE);
    }
}

/// The signal state that Porthole started with.
#[derive(Clone, Copy)]
pub struct Inheritance {
    blocked: SignalSet,
    sigchld_ignored: bool,
}

impl Inheritance {
    /// The first call must come before Porthole changes any signal's handling.
    pub fn get() -> Self {
        static FIRST: OnceLock<Inheritance> = OnceLock::new();
        *FIRST.get_or_init(|| Self {
            blocked: SignalSet::blocked(),
            sigchld_ignored: signals::is_ignored(libc::SIGCHLD),
        })
    }

    /// Makes `command` start in that state, and with the same descriptors closed.
    pub fn pass_to(self, command: &mut Command) {
        let restore = move || {
            signals::set_ignored(libc::SIGPIPE, SIGPIPE_WAS_IGNORED.load(Relaxed));
            signals::set_ignored(libc::SIGCHLD, self.sigchld_ignored);
            for (fd, _) in (0..).zip(&WAS_CLOSED).filter(|(_, closed)| closed.load(Relaxed)) {
                // SAFETY: it is the runtime's stand-in, which `exec` is to close.
                unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
            }
            self.blocked.block_only();
            Ok(())
        };
        // SAFETY: `restore` makes only calls that are safe between `fork` and `exec`.
        unsafe { command.pre_exec(restore) };
    }
}

/// Descriptors past the standard three that the caller left open for the job.
pub struct ExtraDescriptors(Vec<RawFd>);

impl ExtraDescriptors {
    /// Must run before any thread starts.
    pub fn find() -> Self {
        // SAFETY: this only asks about a descriptor, which may be closed.
        let is_inherited = |fd: RawFd| unsafe { libc::fcntl(fd, libc::F_GETFD) } == 0;
        Self(open_descriptors().into_iter().filter(|&fd| fd > 2 && is_inherited(fd)).collect())
    }

    /// Lets go of them once the job has its copies, so that whoever is at a pipe's other end sees
    /// the job close it. Files stay open, since closing one would drop the caller's lock on it.
    pub fn release(&self) {
        for &number in &self.0 {
            // SAFETY: it was open in `find`, and nothing else in this process knows of it.
            let fd = unsafe { BorrowedFd::borrow_raw(number) };
            if is_pipe_or_socket(fd) {
                close(number);
            } else {
                let _ = rustix::io::fcntl_setfd(fd, FdFlags::CLOEXEC);
            }
        }
    }
}

/// This process's descriptors, and the one that listed them, which is closed again.
pub fn open_descriptors() -> Vec<RawFd> {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn is_pipe_or_socket(fd: BorrowedFd) -> bool {
    let kind = rustix::fs::fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}

/// Lets go of a standard pipe or socket, for the same reason, and leaves `/dev/null` in its place.
pub fn release(fd: BorrowedFd) {
    if is_pipe_or_socket(fd)
        && let Ok(null) = File::options().read(true).write(true).open("/dev/null")
    {
        // SAFETY: both are open, and a standard descriptor may be replaced at any time.
        unsafe { libc::dup2(null.as_raw_fd(), fd.as_raw_fd()) };
    }
}

/// Lets go of stdin and stdout, where they are pipes.
pub fn release_standard_pipes() {
    [rustix::stdio::stdin(), rustix::stdio::stdout()].into_iter().for_each(release);
}

/// Closes a descriptor that nothing will use or drop again.
pub fn close(fd: RawFd) {
    // SAFETY: callers pass inherited descriptors, or a fork's copies whose owners never run.
    unsafe { libc::close(fd) };
}

/// Gives a forked helper a name of its own, so that `pkill porthole` does not take it for `run`.
pub fn rename(name: &std::ffi::CStr) {
    #[cfg(target_os = "linux")]
    // SAFETY: `name` ends in a NUL.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, name.as_ptr())
    };
    let mut argument = ARGUMENTS.load(Relaxed);
    let mut name = name.to_bytes();
    // SAFETY: this is `main`'s list of writable C strings, which ends in a null. Each is
    // overwritten within its own length, and the helper never reads them.
    unsafe {
        while !argument.is_null() && !(*argument).is_null() {
            let length = libc::strlen(*argument);
            (*argument).write_bytes(0, length);
            (*argument).copy_from(name.as_ptr().cast(), name.len().min(length));
            (argument, name) = (argument.add(1), b"");
        }
    }
}
