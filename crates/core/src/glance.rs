//! What a row tells at a glance: how far its work is, whether it is stuck, and why it failed.

use serde::{Deserialize, Serialize};

use crate::{Annotated, Row, Status};

/// How many earlier runs say how long a command usually takes.
pub const USUAL_RUNS: usize = 10;
/// The label of a pipe that was given none, which says nothing of what work it is.
pub const UNNAMED_PIPE: &str = "stdin";
/// The detail of a running command whose agent gives its output only at its end.
pub const LATE_OUTPUT: &str = "output comes at its end";

/// Worked out by the producer's server. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Glance {
    /// The last line that a terminal would show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    /// The number of that line, by which a view can take its height before it has any output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<u64>,
    /// How far it is, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    /// When it will be done, if its progress is steady.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<u64>,
    /// How long the same command usually takes in the same place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_ms: Option<u64>,
    /// Once it has failed, its first real error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The numbers of the lines of its later errors, if it has any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later_errors: Vec<u64>,
    /// What its processes are doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vitals: Option<Vitals>,
    /// When they were last busy, if they no longer are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busy_at: Option<u64>,
}

/// The line that says why something failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// Its number, from 1.
    pub line: u64,
    /// Its text.
    pub text: String,
}

/// A look at a job's processes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Vitals {
    /// What they are doing.
    pub state: Exertion,
    /// Their use of the processors. 1.0 is one core.
    pub cpu: f64,
    /// Their resident memory.
    pub rss_bytes: u64,
    /// The name of the one that does the work.
    pub process: String,
}

/// What a job's processes are doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exertion {
    /// They compute or move data.
    Busy,
    /// One waits to read its terminal or its stdin. On a row, a question is showing too.
    Input,
    /// Neither.
    #[default]
    #[serde(other)]
    Idle,
}

impl Glance {
    /// The part of it that is true of `row` as it stands.
    pub fn as_of(self, row: &Row) -> Self {
        let Self { line, lines, usual_ms, cause, later_errors, vitals, .. } = self;
        let (cause, later_errors) =
            if row.status == Status::Failed { (cause, later_errors) } else { Default::default() };
        match row.status {
            Status::Running => Self {
                line,
                cause,
                later_errors,
                vitals: vitals.filter(|_| !row.disconnected),
                ..self
            },
            _ => Self { line, lines, usual_ms, cause, later_errors, ..Self::default() },
        }
    }

    /// What its processes are doing, if that is known.
    pub fn exertion(&self) -> Option<Exertion> {
        Some(self.vitals.as_ref()?.state)
    }
}

impl Annotated<Row> {
    /// Whether `other` is a success of the same command in the same place.
    pub fn is_like(&self, other: &Self) -> bool {
        let folder = |it: &Self| it.additions.place.clone().map(|place| (place.host, place.folder));
        other.value.status == Status::Completed
            && other.value.label == self.value.label
            && self.value.label != UNNAMED_PIPE
            && folder(self).is_some()
            && folder(self) == folder(other)
            // A part of a run is shorter than the run.
            && other.additions.continues.is_none()
    }
}

/// The median length of these runs.
pub fn usual_ms<'a>(runs: impl IntoIterator<Item = &'a Row>) -> Option<u64> {
    let length = |row: &Row| Some(row.finished_at?.saturating_sub(row.started_at));
    let mut lengths: Vec<_> = runs.into_iter().filter_map(length).take(USUAL_RUNS).collect();
    lengths.sort_unstable();
    Some(lengths.get(lengths.len() / 2)?.midpoint(lengths[(lengths.len() - 1) / 2]))
}
