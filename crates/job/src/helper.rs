//! The helpers that Porthole forks beside a job.
#![allow(unsafe_code, reason = "`fork` and `waitpid` with stops are not in the standard library")]

use std::ffi::CStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::{inherited, signals};

/// Which child has changed, and how.
pub fn wait(pid: i32, options: i32) -> Option<(i32, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` is a valid place for the answer.
    let child = unsafe { libc::waitpid(pid, &mut status, options) };
    (child > 0).then(|| (child, ExitStatus::from_raw(status)))
}

/// Helpers and Porthole tell each other numbers.
pub fn send_number(mut socket: &UnixStream, number: i32) -> io::Result<()> {
    socket.write_all(&number.to_ne_bytes())
}

pub fn receive_number(mut socket: &UnixStream) -> io::Result<i32> {
    let mut number = [0; 4];
    socket.read_exact(&mut number).map(|()| i32::from_ne_bytes(number))
}

/// A fork of this process, and a socket to it. Dropping this kills and reaps it.
pub struct Helper {
    pid: i32,
    pub socket: UnixStream,
}

impl Helper {
    /// Runs `work` in a fork. The process must have one thread, with all signals blocked.
    pub fn fork(name: &CStr, work: impl FnOnce(UnixStream)) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // SAFETY: with one thread no lock is held, so the child may do anything.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(socket);
                inherited::rename(name);
                let _ = catch_unwind(AssertUnwindSafe(|| work(theirs)));
                Self::exit()
            }
            pid => Ok(Self { pid, socket }),
        }
    }

    /// Sends `signal`, and says so, unless the helper has been reaped and its id may be another's.
    pub fn signal(&self, signal: i32) -> bool {
        let ask = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let is_child =
            Pid::from_raw(self.pid).is_some_and(|it| waitid(WaitId::Pid(it), ask).is_ok());
        if is_child {
            signals::send(self.pid, signal);
        }
        is_child
    }

    /// Ends a helper without running any of its parent's clean-up.
    pub fn exit() -> ! {
        // SAFETY: it never returns.
        unsafe { libc::_exit(0) }
    }
}

impl AsFd for Helper {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if self.signal(libc::SIGKILL) {
            wait(self.pid, 0);
        }
    }
}
