//! A command's producer, whose spool a courier delivers once the command has returned.

use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::{self, Stdio};

use porthole_producer::{Address, Afterwards, ConnectError, Producer};

use crate::detach;

/// A courier would die with the job when a CI step is cleaned up, or with a container or a service
/// of which the job is the first process or its child.
fn afterwards() -> Afterwards {
    let is_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    if is_ci || process::id() == 1 || parent_id() == 1 {
        Afterwards::Server
    } else {
        Afterwards::Courier
    }
}

/// A producer for the server of `workspace`, or the one that the environment names.
pub fn producer(workspace: &Path) -> Producer {
    Producer::spooling(workspace, afterwards())
}

/// Finishes, and starts a courier for whatever waits in the spool, also from earlier jobs.
pub fn finish(producer: &Producer) -> Result<(), ConnectError> {
    let finished = producer.finish();
    if let Some(spool) = producer.spool().filter(|_| afterwards() == Afterwards::Courier)
        && spool.wants_courier(|| Address::find(spool.workspace()).is_ok())
    {
        // The spool keeps until the next try.
        let _ = detach(spool.workspace(), &["courier"], Stdio::null());
    }
    finished
}
