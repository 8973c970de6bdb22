//! Runs a command as if Porthole were not there, and shows its output to a mirror.
//!
//! The job writes to pipes or pseudo-terminals ([`wiring`]), and one loop ([`supervise`]) copies
//! from them, passes signals on and follows the job when it stops or ends. A file that is the
//! job's alone it gets as it is ([`own_file`]).

mod headroom;
mod inherited;
mod leader;
mod outlet;
mod own_file;
mod process;
mod ready;
mod signals;
mod stream;
mod supervise;
mod terminal;
mod wiring;
mod witness;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

pub use headroom::check_headroom;
pub use inherited::{release_standard_pipes, restore_sigpipe};
pub use outlet::write_all;
pub use own_file::reopen;
pub use process::this_program;
pub use ready::is_readable;
pub use signals::{Signals, die_of};
pub use supervise::Job;

/// When the job gets a pseudo-terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Pty {
    /// For the streams that are terminals.
    Auto,
    Always,
    Never,
}

/// Why there is no job.
pub enum StartError {
    /// The system would not run the program.
    Program(io::Error),
    /// Porthole lacks something it needs to watch, such as a descriptor. The command is unspoilt.
    Watching(io::Error),
}

impl StartError {
    /// A shortage may be Porthole's doing, and the program may start without it.
    fn of_spawning(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE) => {
                Self::Watching(error)
            }
            _ => Self::Program(error),
        }
    }
}

/// Replaces this process with `command`, unwatched. Returns only if that fails.
pub fn run_bare(mut command: Command) -> io::Error {
    use std::os::unix::process::CommandExt;
    inherited::Inheritance::get().pass_to(&mut command);
    command.exec()
}

/// How a job ended, and so how Porthole must.
pub struct Outcome {
    status: ExitStatus,
    /// A signal typed at the job's own terminal, which would also have reached Porthole's caller.
    typed: Option<i32>,
    /// Why output that the job believes written was not.
    lost: Option<io::Error>,
}

impl Outcome {
    /// Ends as the job did: returns its exit code, or dies of its signal.
    pub fn reenact(self) -> ExitCode {
        if let Some(error) = self.lost {
            let message = format!("porthole: cannot write the job's output: {error}\n");
            let _ = write_all(io::stderr(), message.as_bytes());
            if self.status.success() || self.status.signal() == Some(libc::SIGPIPE) {
                return ExitCode::FAILURE;
            }
        }
        if let Some(signal) = self.typed.filter(|_| !self.status.success()) {
            signals::send_to_peers(signal);
        }
        match self.status.signal() {
            Some(signal) => die_of(signal),
            None => ExitCode::from(self.status.code().unwrap_or(1) as u8),
        }
    }
}
