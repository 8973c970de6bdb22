//! What people come to ask of all their work: does it need me, is it running, has it finished.
//!
//! Jobs and agents stand side by side. The home page and [alerts](crate::alerts) both go by this.

mod reading;

use std::borrow::Cow;
use std::collections::BTreeSet;

pub use reading::{Reading, Shelf};
use serde::{Deserialize, Serialize};

use crate::board::{Evidence, Lookup, Standing, last_work, millis};
use crate::events::SILENT_AFTER;
use crate::glance::{Exertion, UNNAMED_PIPE};
use crate::{Annotated, Row, SessionState, Status, continuation_key};

/// Where a piece of work stands, in the order of who needs a person first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// An agent waits for a permission or an answer.
    Waiting,
    /// A command has asked something on its terminal.
    Input,
    /// It has ended with an error.
    Failed,
    /// It should be at work, and has given no sign of that for minutes.
    Silent,
    /// It is at work, or is queued.
    Running,
    /// It has ended in any other way.
    Finished,
}

impl Phase {
    /// The word that JSON and flags use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Input => "input",
            Self::Failed => "failed",
            Self::Silent => "silent",
            Self::Running => "running",
            Self::Finished => "finished",
        }
    }

    /// Whether the work is over.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Failed | Self::Finished)
    }
}

/// What a line of the inbox is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Work<'a> {
    /// An activity that is no step of an agent. Of one in several parts, it is the last.
    Job(&'a Row),
    /// A session that an agent narrates, with its steps.
    Session(Box<Standing>),
}

/// One line of the inbox.
#[derive(Clone, Debug, PartialEq)]
pub struct Item<'a> {
    /// What it is about.
    pub work: Work<'a>,
    /// Where that stands.
    pub phase: Phase,
    /// When it began to run, to ask or to be silent, or when it ended.
    pub since: u64,
    /// It has failed, and the same command has since succeeded in the same place.
    pub is_outdated: bool,
}

impl Item<'_> {
    /// The job's key, or the session's id.
    pub fn id(&self) -> &str {
        match &self.work {
            Work::Job(row) => &row.key,
            Work::Session(standing) => &standing.id,
        }
    }
}

/// All that is known of one session, or of the activities that have none.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// The session's id.
    pub id: Option<&'a str>,
    /// Its room and its activities.
    pub evidence: Evidence<'a>,
    /// Its latest turn.
    pub turn: Option<&'a Annotated<Row>>,
    /// Its activities' additions.
    pub additions: Lookup<'a>,
    /// The time, in milliseconds since the epoch.
    pub now: u64,
}

impl<'a> Scene<'a> {
    /// How the session stands, with all its activities.
    pub fn standing(&self) -> Option<Standing> {
        self.standing_with(self.evidence.activities)
    }

    fn standing_with(&self, activities: &[Row]) -> Option<Standing> {
        let evidence = Evidence { activities, ..self.evidence };
        Standing::with_additions(self.id?, evidence, self.additions, self.now)
    }

    /// Its lines: the session itself if it is narrated, and then its jobs in opening order.
    pub fn items(&self) -> Vec<Item<'a>> {
        let rows = self.evidence.activities;
        let keys: BTreeSet<_> = match rows.iter().any(Row::is_lost) {
            true => rows.iter().map(|row| &row.key).collect(),
            false => BTreeSet::new(),
        };
        let goes_on = |row: &Row| row.is_lost() && keys.contains(&continuation_key(&row.key));
        let jobs = rows.iter().filter(|row| !self.is_step(row) && !goes_on(row));
        self.session().into_iter().chain(jobs.map(|row| self.job(row))).collect()
    }

    /// The agent's commands that are running, in opening order.
    pub fn running_steps(&self) -> impl DoubleEndedIterator<Item = &'a Row> {
        let rows = self.evidence.activities.iter();
        rows.filter(|row| row.status == Status::Running && self.is_step(row))
    }

    /// The last line of the step that waits for input.
    pub fn question(&self) -> Option<String> {
        let mut glances = self.running_steps().filter_map(|row| (self.additions)(row)?.glance);
        glances.find(|glance| glance.exertion() == Some(Exertion::Input))?.line
    }

    fn is_step(&self, row: &Row) -> bool {
        self.evidence.room.is_some()
            && row.correlation.as_ref().is_some_and(|it| it.call_id.is_some())
    }

    fn session(&self) -> Option<Item<'a>> {
        let (agent, rows) = (self.evidence.room?.agent.as_ref(), self.evidence.activities);
        let steps = match rows.iter().all(|row| self.is_step(row)) {
            true => Cow::Borrowed(rows),
            false => rows.iter().filter(|row| self.is_step(row)).cloned().collect(),
        };
        // A job has a line of its own, but its output is a sign of life for the session too.
        let mut standing = self.standing_with(&steps)?;
        if standing.state == SessionState::Silent {
            let whole = self.standing()?;
            standing = match whole.state {
                SessionState::Silent => whole,
                _ => Standing { state: SessionState::Working, ..standing },
            };
        }
        let phase = match standing.state {
            SessionState::Waiting if agent.is_some_and(|it| it.state == standing.state) => {
                Phase::Waiting
            }
            SessionState::Waiting => Phase::Input,
            SessionState::Failed => Phase::Failed,
            SessionState::Silent => Phase::Silent,
            SessionState::Working => Phase::Running,
            _ if agent.is_none() && self.evidence.step.is_some() => Phase::Running,
            _ => Phase::Finished,
        };
        // By the turn, so that an answer is not news again when its agent exits.
        let of_turn = self.turn.map(|turn| &turn.value).and_then(|turn| match phase {
            Phase::Running => turn.finished_at.is_none().then_some(turn.started_at),
            Phase::Finished => turn.finished_at,
            _ => None,
        });
        let since = of_turn.unwrap_or(standing.since);
        Some(Item { work: Work::Session(Box::new(standing)), phase, since, is_outdated: false })
    }

    fn job(&self, row: &'a Row) -> Item<'a> {
        let (phase, since) = match (row.status, row.finished_at) {
            (Status::Running, _) => self.running(row),
            (Status::Failed, at) => (Phase::Failed, at.unwrap_or(row.started_at)),
            (_, at) => (Phase::Finished, at.unwrap_or(row.started_at)),
        };
        let is_outdated = phase == Phase::Failed && self.has_been_mended(row);
        Item { work: Work::Job(row), phase, since, is_outdated }
    }

    fn running(&self, row: &Row) -> (Phase, u64) {
        let glance = (self.additions)(row).and_then(|it| it.glance).unwrap_or_default();
        let wrote = row.last_output_at.unwrap_or(row.started_at);
        let sign = wrote.max(last_work([&glance], self.now));
        match glance.exertion() {
            Some(Exertion::Input) => (Phase::Input, wrote),
            _ if self.now >= sign.saturating_add(millis(SILENT_AFTER)) => (Phase::Silent, sign),
            _ => (Phase::Running, row.started_at),
        }
    }

    fn has_been_mended(&self, failed: &Row) -> bool {
        let folder = |row| (self.additions)(row)?.place.map(|place| (place.host, place.folder));
        failed.label != UNNAMED_PIPE
            && self.evidence.activities.iter().any(|later| {
                later.status == Status::Completed
                    && Some(later.started_at) >= failed.finished_at
                    && later.label == failed.label
                    && folder(later) == folder(failed)
            })
    }
}
