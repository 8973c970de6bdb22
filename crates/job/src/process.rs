//! The job's process once it runs: its changes, and the signals that it is sent.

use std::iter;
use std::process::ExitStatus;

use crate::helper::wait;
use crate::leader::Leader;
use crate::signals;

const ANY_CHILD: i32 = -1;

pub enum Process {
    /// Porthole's own child, in its process group.
    Child(i32),
    /// In a session of its own, on a pseudo-terminal.
    Led(Leader),
}

impl Process {
    /// The job's next stop or end, if there has been one. Other children that have ended are
    /// reaped on the way: a container's first process is given every orphan.
    pub fn change(&self) -> Option<ExitStatus> {
        let mut changes = iter::from_fn(|| wait(ANY_CHILD, libc::WNOHANG | libc::WUNTRACED));
        match self {
            Self::Child(job) => changes.find(|(pid, _)| pid == job).map(|(_, status)| status),
            Self::Led(leader) => {
                changes.for_each(drop);
                leader.report()
            }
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
