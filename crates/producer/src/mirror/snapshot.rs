//! Hands an activity that is still running to another process, in the middle of its output.

use std::fs::File;
use std::io;
use std::sync::Arc;

use porthole_core::{Annotated, Row};
use serde::{Deserialize, Serialize};

use super::Mirror;
use super::output::Output;
use crate::Producer;

/// All that another process needs in order to go on. It holds some text that is not yet masked.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    row: Annotated<Row>,
    output: serde_json::Value,
    redact: Vec<String>,
}

impl Mirror {
    /// Puts what is not delivered in the spool. Gives the state after it, and the lock that keeps
    /// couriers off it. Nothing may be written meanwhile, or afterwards if the snapshot is used.
    pub fn snapshot(&self) -> Option<(Snapshot, Arc<File>)> {
        let shared = self.shared.as_ref()?;
        let (row, lock) = shared.producer.set_aside(shared.activity.key())?;
        let output = serde_json::to_value(shared.output.lock().as_ref()?).ok()?;
        Some((Snapshot { row, output, redact: shared.producer.redacted().to_vec() }, lock))
    }

    /// Leaves the activity, with no ending, to the process that has its [`snapshot`](Self::snapshot).
    pub fn abdicate(&self) {
        if let Some(shared) = &self.shared {
            shared.output.lock().take();
            shared.producer.abdicate();
        }
    }
}

impl Snapshot {
    /// Goes on, for a producer with the same spool and the same environment.
    pub fn resume(self, producer: &Producer, lock: File) -> io::Result<Mirror> {
        let producer = producer.clone().redacting(&self.redact);
        let Output { lanes, place, size } = serde_json::from_value(self.output)?;
        let lanes =
            lanes.into_iter().map(|lane| lane.revived(producer.secrets().clone())).collect();
        let mirror = producer.resume(self.row, lock)?;
        mirror.with_output(|_, output| *output = Output { lanes, place, size });
        size.into_iter().for_each(|size| mirror.resize(size));
        Ok(mirror)
    }
}
