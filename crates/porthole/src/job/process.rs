//! The job's process, and the helpers that Porthole forks beside it.
#![allow(unsafe_code, reason = "`fork` and `waitpid` with stops are not in the standard library")]

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitStatus};

use super::inherited::{self, Inheritance};
use super::leader::Leader;
use super::signals;

pub enum Process {
    /// Porthole's own child, in its process group.
    Child(i32),
    /// In a session of its own, on a pseudo-terminal.
    Led(Leader),
}

impl Process {
    /// Starts `command` as a child that inherits what Porthole did.
    pub fn spawn(mut command: Command) -> io::Result<i32> {
        // SIGKILL cannot be forwarded, and whoever sends it to Porthole means it for the job.
        #[cfg(target_os = "linux")]
        // SAFETY: one system call, which is safe between `fork` and `exec`.
        unsafe {
            use rustix::process::{Signal, set_parent_process_death_signal};
            command.pre_exec(|| {
                let _ = set_parent_process_death_signal(Some(Signal::KILL));
                Ok(())
            })
        };
        Inheritance::get().pass_to(&mut command);
        Ok(command.spawn()?.id() as i32)
    }

    /// The job's next stop or end, if there has been one.
    pub fn change(&self) -> Option<ExitStatus> {
        match self {
            Self::Child(pid) => wait(*pid, libc::WNOHANG | libc::WUNTRACED),
            Self::Led(leader) => leader.report(),
        }
    }

    /// Passes on a signal that Porthole got, alone or with its process group.
    pub fn forward(&self, signal: i32, to_group: bool) {
        match self {
            Self::Child(_) if to_group => {}
            Self::Child(pid) => signals::send(*pid, signal),
            Self::Led(leader) if to_group => signals::send(-leader.job, signal),
            Self::Led(leader) => signals::send(leader.job, signal),
        }
    }
}

pub fn wait(pid: i32, options: i32) -> Option<ExitStatus> {
    let mut status = 0;
    // SAFETY: `status` is a valid place for the answer.
    (unsafe { libc::waitpid(pid, &mut status, options) } > 0).then(|| ExitStatus::from_raw(status))
}

/// A fork of this process, and a socket to it. Dropping this kills and reaps it.
pub struct Helper {
    pub pid: i32,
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
        signals::send(self.pid, libc::SIGKILL);
        wait(self.pid, 0);
    }
}
