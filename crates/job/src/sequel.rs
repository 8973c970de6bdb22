//! The activity that shows what a job's children write after the job has ended.

use std::path::PathBuf;

use porthole_core::frames::to_json;
use porthole_core::limits::{MAX_LABEL_BYTES, clip};
use porthole_core::{Channel, OpenSpec};
use porthole_producer::{Mirror, Producer};
use serde::{Deserialize, Serialize};

use crate::delivery;

/// What a relay needs in order to mirror as the job was mirrored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sequel {
    /// The job's workspace, as an absolute path.
    pub workspace: PathBuf,
    /// The job's own activity, with its label already masked.
    pub spec: OpenSpec,
    /// The further variables whose values are masked.
    pub redact: Vec<String>,
}

impl Sequel {
    /// It travels in the environment, since other users can read a command line.
    pub(crate) const VARIABLE: &str = "PORTHOLE_SEQUEL";

    pub(crate) fn for_channel(&self, channel: Option<Channel>) -> String {
        let name = match channel {
            Some(Channel::Stderr) => "stderr",
            _ => "output",
        };
        let mut sequel = self.clone();
        sequel.spec.label = format!("Late {name}: {}", clip(&self.spec.label, MAX_LABEL_BYTES / 2));
        to_json(&sequel)
    }

    /// Opens the activity that this process was told of, if it was told of one.
    pub fn open() -> Option<(Producer, Mirror)> {
        let Self { workspace, spec, redact } =
            serde_json::from_str(&std::env::var(Self::VARIABLE).ok()?).ok()?;
        let producer = delivery::detached_producer(&workspace).redacting(&redact);
        let mirror = producer.open_with(spec);
        Some((producer, mirror))
    }
}
