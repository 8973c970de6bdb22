//! How a job ended, and so how Porthole must.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use crate::outlet::write_all;
use crate::signals::{self, die_of};

/// A job's ending.
pub struct Outcome {
    pub(crate) status: ExitStatus,
    /// A signal typed at the job's own terminal, which would also have reached Porthole's caller.
    pub(crate) typed: Option<i32>,
    /// Why output that the job believes written was not.
    pub(crate) lost: Option<io::Error>,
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
