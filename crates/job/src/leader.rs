//! The session leader of the job's pseudo-terminal, which stands where a shell would.
//!
//! Were the job the leader, the system would not let Ctrl-Z stop it, and its exit would hang up on
//! the children it leaves in the background. macOS takes the terminal from those children when the
//! leader exits, so it stays for as long as they do.
#![allow(unsafe_code, reason = "the job takes its terminal between `fork` and `exec`")]

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{io, mem, thread};

use rustix::process::{Pid, getpid, ioctl_tiocsctty, setsid, test_kill_process_group};
use rustix::termios::tcsetpgrp;

use crate::helper::{self, Helper, receive_number, send_number};
use crate::start::{self, StartError};
use crate::{inherited, signals};

/// How often a leader that stays looks whether the job's children are still there.
const STAYING: Duration = Duration::from_millis(500);

/// The leader sends numbers: the job's process id or a negated `errno`, then each wait status.
pub struct Leader {
    pub helper: Helper,
    pub job: i32,
}

impl Leader {
    /// Starts `command` in the foreground of `pty`. In the leader, `started` runs once the job
    /// does, and `abandoned` if Porthole is killed.
    pub fn start(
        command: Command,
        pty: OwnedFd,
        started: impl FnOnce(),
        abandoned: impl FnOnce() + Send,
    ) -> Result<Self, StartError> {
        let lead = |socket: UnixStream| {
            let job = start_job(command, &pty);
            started();
            let job = job.unwrap_or_else(|error| -error.raw_os_error().unwrap_or(libc::EINVAL));
            let _ = send_number(&socket, job);
            thread::scope(|scope| {
                if job > 0 {
                    let _ = thread::Builder::new().spawn_scoped(scope, || {
                        if receive_number(&socket).is_ok() {
                            outlast(job);
                        } else {
                            abandoned();
                            signals::send(job, libc::SIGKILL);
                        }
                        Helper::exit()
                    });
                    report_changes(job, pty, &socket);
                }
            });
        };
        let helper = Helper::fork(c"leader", lead).map_err(StartError::Watching)?;
        let job = receive_number(&helper.socket).map_err(StartError::Program)?;
        if job < 0 {
            return Err(StartError::of_spawning(io::Error::from_raw_os_error(-job)));
        }
        let _ = helper.socket.set_nonblocking(true);
        Ok(Self { helper, job })
    }

    /// The job's next stop or end, if there has been one.
    pub fn report(&self) -> Option<ExitStatus> {
        match receive_number(&self.helper.socket) {
            Ok(status) => Some(ExitStatus::from_raw(status)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            // The leader was killed, and took the job with it.
            Err(_) => Some(ExitStatus::from_raw(libc::SIGKILL)),
        }
    }

    /// Leaves the leader with the children of a job that has ended.
    pub fn stay(self) {
        if send_number(&self.helper.socket, 0).is_ok() {
            mem::forget(self);
        }
    }
}

fn start_job(mut command: Command, pty: &OwnedFd) -> io::Result<i32> {
    setsid()?;
    ioctl_tiocsctty(pty)?;
    let pty = pty.as_raw_fd();
    // SAFETY: `pty` is open until `exec`, and these calls are safe between `fork` and `exec`.
    unsafe {
        command
            .process_group(0)
            .pre_exec(move || Ok(tcsetpgrp(BorrowedFd::borrow_raw(pty), getpid())?))
    };
    start::spawn(command)
}

fn report_changes(job: i32, pty: OwnedFd, socket: &UnixStream) {
    let mut pty = Some(pty);
    while let Some((_, status)) = helper::wait(job, libc::WUNTRACED) {
        // Closed here, a terminal that is still open has a writer in the background.
        if let Some(pty) = pty.take_if(|_| status.stopped_signal().is_none()) {
            // The leader's exit hangs up on the foreground, so it must be the foreground itself.
            let _ = tcsetpgrp(&pty, getpid());
        }
        let _ = send_number(socket, status.into_raw());
    }
}

/// Waits, holding nothing, until the job's process group is empty or its terminal has closed.
fn outlast(job: i32) {
    inherited::open_descriptors().into_iter().for_each(inherited::close);
    let _ = std::env::set_current_dir("/");
    let has_members = || Pid::from_raw(job).is_some_and(|it| test_kill_process_group(it).is_ok());
    while has_members() && !signals::take_pending(libc::SIGHUP) {
        thread::sleep(STAYING);
    }
}
