//! What is known about an activity and a session, apart from output.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::limits::{
    MAX_DETAIL_BYTES, MAX_KIND_BYTES, MAX_LABEL_BYTES, MAX_NAME_BYTES, check_length, clip,
};
use crate::presence;
use crate::{Owner, RegistryError, Size};

/// Where an activity stands. It leaves `Running` once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Not yet settled.
    #[default]
    Running,
    /// Ended well.
    Completed,
    /// Ended with an error, or could not start.
    Failed,
    /// Stopped from outside.
    Killed,
}

impl Status {
    /// The word that the wire uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Killed => "killed",
        }
    }
}

/// The names under which a host knows the same work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Correlation {
    /// The tool call that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// The background job that it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_id: Option<String>,
}

/// What a producer says to open an activity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenSpec {
    /// Any non-empty word; ids are `<kind>-N`.
    pub kind: String,
    /// What people see, such as the command line.
    pub label: String,
    /// The owner. Without one, every viewer sees the activity.
    #[serde(rename = "sessionId", default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The host's names for this work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation: Option<Correlation>,
    /// The first status line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// A UUID that makes opening again harmless. The registry mints one if none is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The size of the job's terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// When the work began, if that was before this registry heard of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<u64>,
    /// The activity is settled as lost once this long passes with no write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_ms: Option<u64>,
    /// Set by [`owned_by`](Self::owned_by). Without it, whichever owner has the id will do.
    #[serde(skip)]
    pub owner: Option<Owner>,
}

impl OpenSpec {
    /// An unowned activity.
    pub fn new(kind: impl Into<String>, label: impl Into<String>) -> Self {
        Self { kind: kind.into(), label: label.into(), ..Self::default() }
    }

    /// Gives the activity to this very owner: not to a later one with the same id.
    pub fn owned_by(self, owner: &Owner) -> Self {
        Self { session: Some(owner.id.clone()), owner: Some(owner.clone()), ..self }
    }

    /// The refusals that need no registry, in the order in which they apply.
    pub fn check(&self) -> Result<(), RegistryError> {
        if self.kind.is_empty() {
            return Err(RegistryError::InvalidKind);
        }
        if self.label.is_empty() {
            return Err(RegistryError::InvalidLabel);
        }
        if self.key.as_deref().is_some_and(|key| !is_key(key)) {
            return Err(RegistryError::InvalidKey);
        }
        let correlation = self.correlation.as_ref();
        [
            ("kind", Some(&self.kind), MAX_KIND_BYTES),
            ("label", Some(&self.label), MAX_LABEL_BYTES),
            ("detail", self.detail.as_ref(), MAX_DETAIL_BYTES),
            ("callId", correlation.and_then(|ids| ids.call_id.as_ref()), MAX_NAME_BYTES),
            ("jobId", correlation.and_then(|ids| ids.job_id.as_ref()), MAX_NAME_BYTES),
        ]
        .into_iter()
        .try_for_each(|(field, text, limit)| check_length(field, text.map_or("", |t| t), limit))
    }
}

/// Whether `name` has the shape of a key, a UUID, rather than of an id.
pub fn is_key(name: &str) -> bool {
    name.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && name.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// A copy of an activity's state. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// `<kind>-N`: a name for people, which can recur after a restart.
    pub id: String,
    /// The activity's identity, a lower-case UUID.
    pub key: String,
    /// What sort of work it is.
    pub kind: String,
    /// What people see.
    pub label: String,
    /// The owner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The host's names for this work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation: Option<Correlation>,
    /// Where it stands.
    pub status: Status,
    /// A short status line, such as `exit code: 3`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// When it began.
    pub started_at: u64,
    /// When it settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<u64>,
    /// The offset after the last byte of output.
    pub output_total: u64,
    /// The offset of the first byte still held.
    pub output_earliest: u64,
    /// When output last arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_output_at: Option<u64>,
    /// It is running, but its producer's connection is lost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disconnected: bool,
}

impl Row {
    /// The row of the activity that `spec` opens at `now`, as this number of its kind.
    pub fn opened(spec: OpenSpec, key: String, number: u64, now: u64) -> Self {
        Self {
            id: format!("{}-{number}", spec.kind),
            key,
            kind: spec.kind,
            label: spec.label,
            session_id: spec.session,
            correlation: spec.correlation,
            detail: spec.detail,
            started_at: spec.started_at.unwrap_or(now).min(now),
            ..Self::default()
        }
    }

    /// The `N` of its id.
    pub fn number(&self) -> u64 {
        self.id.rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// How it ended, if it has.
    pub fn ending(&self) -> Option<Ending> {
        (self.status != Status::Running).then(|| Ending {
            status: self.status,
            detail: self.detail.clone(),
            finished_at: self.finished_at,
        })
    }

    /// Whether its producer was lost, so that nobody knows how the work ended.
    pub fn is_lost(&self) -> bool {
        presence::is_lost(self.status, self.detail.as_deref())
    }

    /// The ending that it gets if it ends `now`. With no detail, it keeps its last.
    pub fn ending_at(&self, status: Status, detail: Option<&str>, now: u64) -> Ending {
        let detail = detail.map(|it| clip(it, MAX_DETAIL_BYTES)).or_else(|| self.detail.clone());
        Ending { status, detail, finished_at: Some(now.max(self.started_at)) }
    }

    /// The same, at the time that its producer gives, if it gives one that is not in the future.
    pub fn dated_ending(
        &self,
        status: Status,
        detail: Option<&str>,
        at: Option<u64>,
        now: u64,
    ) -> Ending {
        self.ending_at(status, detail, at.unwrap_or(now).min(now))
    }

    /// Takes its ending.
    pub fn settle(&mut self, Ending { status, detail, finished_at }: Ending) {
        (self.status, self.detail, self.finished_at) = (status, detail, finished_at);
        self.disconnected = false;
    }

    /// The same for an ending that may have come late, as may the output that was written before it.
    pub fn settle_late(&mut self, ending: Ending) {
        self.last_output_at =
            self.last_output_at.map(|at| at.min(ending.finished_at.unwrap_or(at)));
        self.settle(ending);
    }

    /// Whether it has each of the ids that `wanted` gives.
    pub fn matches(&self, wanted: &Correlation) -> bool {
        let Correlation { call_id, job_id } = self
            .correlation
            .as_ref()
            .unwrap_or(const { &Correlation { call_id: None, job_id: None } });
        (wanted.call_id.is_none() || wanted.call_id == *call_id)
            && (wanted.job_id.is_none() || wanted.job_id == *job_id)
    }

    /// Sorts running rows first, oldest start first; then settled ones, latest finish first.
    pub fn roster_order(&self) -> impl Ord + use<> {
        (self.finished_at.map(Reverse), self.started_at)
    }
}

/// How an activity ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    /// Any status but running.
    pub status: Status,
    /// The last status line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// When it settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<u64>,
}

impl Ending {
    /// As [`Row::is_lost`].
    pub fn is_lost(&self) -> bool {
        presence::is_lost(self.status, self.detail.as_deref())
    }
}

/// An owner of activities, as viewers see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The id that producers and tokens use.
    pub id: String,
    /// The name that someone gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What its activities add up to.
    pub state: SessionState,
}

/// Where a session stands, in the order of who needs a person first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SessionState {
    /// Its agent waits for a permission or an answer.
    Waiting,
    /// Nothing is running, and the last thing that did failed.
    Failed,
    /// It should be working, and has given no sign of that for minutes.
    Silent,
    /// Something is running.
    Working,
    /// Nothing is running.
    Idle,
    /// Its agent has gone.
    Ended,
}

impl SessionState {
    /// Whether a person should be told.
    pub fn needs_attention(self) -> bool {
        self < Self::Working
    }

    /// The state of a session with these rows.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        match rows.into_iter().min_by_key(|row| row.roster_order()).map(|row| row.status) {
            Some(Status::Running) => Self::Working,
            Some(Status::Failed) => Self::Failed,
            _ => Self::Idle,
        }
    }
}
