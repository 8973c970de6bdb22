//! The session leader of the job's pseudo-terminal, which stands where a shell would.
//!
//! Were the job the leader, the system would not let Ctrl-Z stop it, and its exit would hang up on
//! the children it leaves in the background.
#![allow(unsafe_code, reason = "the job takes its terminal between `fork` and `exec`")]

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::thread;

use rustix::process::{getpid, ioctl_tiocsctty, setsid};
use rustix::termios::tcsetpgrp;

use super::StartError;
use super::process::{self, Helper, Process};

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
            send(&socket, job);
            thread::scope(|scope| {
                if job > 0 {
                    let _ = thread::Builder::new().spawn_scoped(scope, || {
                        let _ = receive(&socket);
                        abandoned();
                        super::signals::send(job, libc::SIGKILL);
                        Helper::exit()
                    });
                    report_changes(job, &pty, &socket);
                }
            });
        };
        let helper = Helper::fork(c"leader", lead).map_err(StartError::Watching)?;
        let job = receive(&helper.socket).map_err(StartError::Program)?;
        if job < 0 {
            return Err(StartError::Program(io::Error::from_raw_os_error(-job)));
        }
        let _ = helper.socket.set_nonblocking(true);
        Ok(Self { helper, job })
    }

    /// The job's next stop or end, if there has been one.
    pub fn report(&self) -> Option<ExitStatus> {
        match receive(&self.helper.socket) {
            Ok(status) => Some(ExitStatus::from_raw(status)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            // The leader was killed, and took the job with it.
            Err(_) => Some(ExitStatus::from_raw(libc::SIGKILL)),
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
    Process::spawn(command)
}

fn report_changes(job: i32, pty: &OwnedFd, socket: &UnixStream) {
    while let Some(status) = process::wait(job, libc::WUNTRACED) {
        if status.stopped_signal().is_none() {
            // The leader's exit hangs up on the foreground, so it must be the foreground itself.
            let _ = tcsetpgrp(pty, getpid());
        }
        send(socket, status.into_raw());
    }
}

fn send(mut socket: &UnixStream, number: i32) {
    let _ = socket.write_all(&number.to_ne_bytes());
}

fn receive(mut socket: &UnixStream) -> io::Result<i32> {
    let mut number = [0; 4];
    socket.read_exact(&mut number).map(|()| i32::from_ne_bytes(number))
}
