//! A command's producer, whose spool a courier delivers once the command has returned.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::{self, Stdio};

use porthole_producer::{Address, Afterwards, ConnectError, Producer};

use crate::{Inlet, detach};

/// A producer for the server of `workspace`, or the one that the environment names.
///
/// A courier would die with the job when a CI step is cleaned up, or with a container or a service
/// of which the job is the first process or its child.
pub fn producer(workspace: &Path) -> Producer {
    let is_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    let is_doomed = is_ci || process::id() == 1 || parent_id() == 1;
    Producer::spooling(workspace, if is_doomed { Afterwards::Server } else { Afterwards::Courier })
}

/// The same for a process that nothing waits for, whose courier would live as long as it does.
pub fn detached_producer(workspace: &Path) -> Producer {
    Producer::spooling(workspace, Afterwards::Courier)
}

/// Sees an inlet's backlog to its mirror, or leaves a long one to a courier. True if it was left,
/// and the producer so has nothing to finish.
pub fn drain(inlet: &Inlet, producer: &Producer) -> bool {
    let hand_over = |workspace| -> io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        detach(workspace, &["courier", "--take-over"], OwnedFd::from(theirs).into())?;
        inlet.hand_over(&ours)
    };
    let spool = producer.spool_for_courier().filter(|_| inlet.has_long_backlog());
    let is_left = spool.is_some_and(|spool| hand_over(spool.workspace()).is_ok());
    if !is_left {
        inlet.drain();
    }
    is_left
}

/// Finishes, and starts a courier for whatever waits in the spool, also from earlier jobs.
pub fn finish(producer: &Producer) -> Result<(), ConnectError> {
    let finished = producer.finish();
    if let Some(spool) = producer.spool_for_courier()
        && spool.wants_courier(|| Address::find(spool.workspace()).is_ok())
    {
        // The spool keeps until the next try.
        let _ = detach(spool.workspace(), &["courier"], Stdio::null());
    }
    finished
}
