//! What is worth telling someone who is not looking, in which words, and when.

mod chat;
mod message;
mod queue;

use std::collections::BTreeSet;

pub use chat::{Request, Service};
pub use message::Message;
pub use queue::Queue;
use serde::{Deserialize, Serialize};

use crate::board::{Standing, millis};
use crate::conversation::one_line;
use crate::events::{SILENT_AFTER, TaskState};
use crate::inbox::{Item, Phase, Scene, Work};
use crate::turn::Summary;
use crate::{Row, Status};

const LABEL_CHARS: usize = 200;
const DETAIL_CHARS: usize = 500;

/// One occasion for telling someone. Times are milliseconds since the epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// Its name, alike on every server and after a restart.
    pub occasion: String,
    /// Any phase but running.
    pub kind: Phase,
    /// The session's id.
    pub session: Option<String>,
    /// The key of the job, if it is about one.
    pub activity: Option<String>,
    /// The name of the session, else of the job's place, else of the job.
    pub title: String,
    /// What has happened, in a line.
    pub reason: String,
    /// The agent's latest prompt.
    pub prompt: Option<String>,
    /// What is asked, the cause or the answer's end: text that only some want to send.
    pub detail: Option<String>,
    /// When it arose; for a silence, the last sign of life.
    pub since: u64,
    /// How long finished work took.
    pub took_ms: Option<u64>,
}

impl Alert {
    /// When it became true.
    pub fn entered(&self) -> u64 {
        self.since.saturating_add(if self.kind == Phase::Silent { millis(SILENT_AFTER) } else { 0 })
    }

    /// Whether nothing can make it untrue, as is so of a job's end.
    pub fn is_lasting(&self) -> bool {
        self.activity.is_some() && self.kind.has_ended()
    }
}

/// How a test alert has fared with one target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    /// The target's host, or `a command`.
    pub target: String,
    /// Why it was not delivered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Scene<'_> {
    /// All that is true of it and could be told. `task` is its room's latest.
    pub fn alerts(&self, task: Option<&TaskState>) -> Vec<Alert> {
        let mut names = BTreeSet::new();
        let alert = |item: Item| {
            let mut alert = match &item.work {
                Work::Session(standing) => self.session_alert(standing, item.phase, task)?,
                Work::Job(row) => self.job_alert(row, &item),
            };
            // Jobs of one session may end in the same millisecond.
            if !names.insert(alert.occasion.clone()) {
                alert.occasion += &format!(" {}", item.id());
            }
            alert.detail = alert.detail.map(|text| one_line(&text, DETAIL_CHARS));
            Some(alert)
        };
        self.items()
            .into_iter()
            .filter(|item| item.phase != Phase::Running)
            .filter_map(alert)
            .collect()
    }

    fn session_alert(
        &self,
        standing: &Standing,
        kind: Phase,
        task: Option<&TaskState>,
    ) -> Option<Alert> {
        let summary = self.turn.and_then(|turn| turn.additions.turn.clone());
        let Summary { id: turn, asks, closing, .. } = summary.unwrap_or_default();
        let alert = Alert {
            occasion: standing.occasion(self.evidence),
            kind,
            session: Some(standing.id.clone()),
            activity: None,
            title: standing.title.clone(),
            reason: standing.reason.clone(),
            prompt: standing.prompt.clone(),
            detail: None,
            since: standing.since,
            took_ms: None,
        };
        Some(match kind {
            Phase::Waiting => Alert { detail: asks, ..alert },
            Phase::Input => Alert { detail: self.question(), ..alert },
            Phase::Silent => {
                Alert { reason: format!("Silent for minutes, after: {}", alert.reason), ..alert }
            }
            Phase::Finished => {
                // Whoever has interrupted a turn knows that it is over.
                let outcome = task?.outcome.as_ref().filter(|it| it.status.is_none())?;
                let since = millis(outcome.ts);
                let took_ms = since.saturating_sub(millis(task?.started));
                let is_kept = turn == task?.task.id;
                Alert {
                    occasion: format!("Finished {since} {}", standing.id),
                    reason: format!("Finished after {}", length(took_ms)),
                    detail: if is_kept { closing } else { Some(outcome.line.clone()) },
                    since,
                    took_ms: Some(took_ms),
                    ..alert
                }
            }
            _ => alert,
        })
    }

    fn job_alert(&self, row: &Row, &Item { phase: kind, since, .. }: &Item) -> Alert {
        let additions = (self.additions)(row).unwrap_or_default();
        let (glance, label) =
            (additions.glance.unwrap_or_default(), one_line(&row.label, LABEL_CHARS));
        let place = additions.place.map(|place| place.title()).filter(|title| !title.is_empty());
        let session =
            self.evidence.title.or(self.evidence.room.map(|room| room.title())).or(self.id);
        let title = session.map(str::to_owned).or(place).unwrap_or_else(|| label.clone());
        let about =
            |news: &str| if title == label { news.to_owned() } else { format!("{label}: {news}") };
        let (owner, took_ms) = (self.id.unwrap_or(&row.key), since.saturating_sub(row.started_at));
        let ending = row.detail.as_deref().unwrap_or(row.status.as_str());
        let (started, bytes) = (row.started_at, row.output_total);
        // A failure and a silence have the names under which the first release told of their session.
        let (occasion, reason) = match kind {
            Phase::Failed => (format!("Failed {since} {owner}"), about(ending)),
            Phase::Silent => {
                (format!("Silent 0 {started} {bytes} {owner}"), about("silent for minutes"))
            }
            Phase::Input => (format!("Input {bytes} {}", row.key), about("waiting for input")),
            _ => {
                let ending = if row.status == Status::Completed { "finished" } else { ending };
                (
                    format!("Finished {}", row.key),
                    about(&format!("{ending} after {}", length(took_ms))),
                )
            }
        };
        Alert {
            occasion,
            kind,
            session: self.id.map(str::to_owned),
            activity: Some(row.key.clone()),
            title,
            reason,
            prompt: None,
            detail: glance.cause.map(|cause| cause.text).or(glance.line),
            since,
            took_ms: (kind == Phase::Finished).then_some(took_ms),
        }
    }
}

fn length(ms: u64) -> String {
    match ms / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
