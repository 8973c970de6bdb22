//! One prompt and the work on it, in full: what the agent said, ran, changed and asked.
//!
//! A turn is stored as an activity whose output is its [`Line`]s, as JSON. A [`Fold`] makes a
//! [`Turn`] of those, on a server or in a page. None of it enters the journal.

mod diff;
mod entry;
mod erasure;
mod fold;
mod journal;
mod order;
mod outline;
mod summary;

pub use diff::{DiffLine, Side, diff_lines};
pub use entry::{Entry, Line, Opening};
pub use erasure::without_step;
pub use fold::Fold;
pub use outline::{Item, Outline};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use summary::{Change, Changed, Head, Headway, Summary};

use crate::feed::Roster;
use crate::signal::Class;
use crate::{Row, Status};

/// The longest prompt, narration, answer, command or diff that is kept.
pub const MAX_TEXT_BYTES: usize = 256 << 10;
/// The longest input or error of a tool.
pub const MAX_INPUT_BYTES: usize = 16 << 10;
/// Past this size, a turn's further texts are cut to [`LEAN_TEXT_BYTES`].
pub const LEAN_FROM_BYTES: u64 = 8 << 20;
/// See [`LEAN_FROM_BYTES`].
pub const LEAN_TEXT_BYTES: usize = 256;
/// Past this size, a turn keeps nothing more but its answer.
pub const MAX_TURN_BYTES: u64 = 14 << 20;
/// The most items of a plan, and options of a question.
pub const MAX_ITEMS: usize = 100;

/// `text`, cut to `limit` bytes with a mark if it is longer, or if `more` bytes have gone already.
pub fn cut(text: &str, limit: usize, more: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    match text.len() - kept.len() + more {
        0 => text.to_owned(),
        gone => format!("{kept}\n[porthole: {gone} more bytes not kept]"),
    }
}

/// Where a turn or a step stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// It is at work.
    #[default]
    Running,
    /// It waits for a person.
    Waiting,
    /// It has ended well.
    Completed,
    /// It has ended with an error, or could not begin.
    Failed,
    /// A rule, a hook or a person has refused it.
    Denied,
    /// It was cut short.
    Interrupted,
}

impl State {
    /// Whether it has yet to end.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    /// The word that JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::Interrupted => "interrupted",
        }
    }
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Running,
            Status::Completed => Self::Completed,
            Status::Failed => Self::Failed,
            Status::Killed => Self::Interrupted,
        }
    }
}

impl From<State> for Status {
    fn from(state: State) -> Self {
        match state {
            State::Running | State::Waiting => Self::Running,
            State::Completed => Self::Completed,
            State::Failed => Self::Failed,
            State::Denied | State::Interrupted => Self::Killed,
        }
    }
}

/// A turn, as far as it has come. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Turn {
    /// The id of its task in the journal.
    pub id: String,
    /// What was asked. It is empty if the agent went on by itself.
    pub prompt: String,
    /// Where it stands.
    pub status: State,
    /// When it began.
    pub started_at: u64,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<u64>,
    /// The agent's answer, in Markdown, or the error that ended the turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// Its narration and its tool calls, in order.
    pub steps: Vec<Step>,
    /// The agent's plan, as it last stood.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<PlanItem>,
    /// What the model has read and written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Where its time has gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// Who works on it, and where.
    #[serde(flatten)]
    pub seat: Seat,
    /// A part of it is lost, or was past a limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

/// Which agent works, and where a person would go to answer it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seat {
    /// The agent's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Its machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Its pane in tmux.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
}

/// A tool call, or a piece of narration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// Unique in its turn.
    pub id: String,
    /// What sort of thing it does.
    pub class: Class,
    /// What it does, in a line.
    pub title: String,
    /// Where it stands.
    pub status: State,
    /// When it began.
    pub started_at: u64,
    /// How long it ran, apart from any wait before that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// The step of the subagent that has made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// What it is about.
    #[serde(flatten)]
    pub matter: Matter,
    /// The key of its output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// The agent leaves it running and goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// The agent's id for the subagent that has made it.
    #[serde(skip)]
    subagent: Option<String>,
    /// Its place is known from a transcript.
    #[serde(skip)]
    is_placed: bool,
}

impl Step {
    /// Takes the ending of its output's activity, if it has none of its own. A command in the
    /// background may outlast its turn.
    pub fn settle_by(&mut self, activity: &Row) {
        if let Some(finished_at) = activity.finished_at.filter(|_| self.status.is_open()) {
            let code = activity.detail.as_deref().and_then(|it| it.strip_prefix("exit code: "));
            self.status = activity.status.into();
            self.matter.exit_code = code.and_then(|code| code.parse().ok());
            self.duration_ms = Some(finished_at.saturating_sub(activity.started_at));
        }
    }

    /// What a person is asked about while it waits, word for word.
    pub fn literal(&self) -> &str {
        let Matter { command, path, text, .. } = &self.matter;
        let question = text.as_ref().filter(|_| self.class == Class::Ask);
        command.as_ref().or(path.as_ref()).or(question).unwrap_or(&self.title)
    }
}

/// The particulars of a step, all masked and cut to their limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Matter {
    /// Narration, a question, a plan to approve, or what a subagent was asked. It is Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A command, as the agent wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// That command's exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The file that it reads or changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The change, as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// How many lines it adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    /// How many it removes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
    /// The input of any other tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The answers that a question offers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The agent gives the command's output only when it ends.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub late_output: bool,
}

impl Matter {
    /// This, and for what it lacks, `older`.
    fn or(self, older: Self) -> Self {
        Self {
            text: self.text.or(older.text),
            command: self.command.or(older.command),
            exit_code: self.exit_code.or(older.exit_code),
            path: self.path.or(older.path),
            diff: self.diff.or(older.diff),
            added: self.added.or(older.added),
            removed: self.removed.or(older.removed),
            input: self.input.or(older.input),
            error: self.error.or(older.error),
            options: if self.options.is_empty() { older.options } else { self.options },
            late_output: self.late_output || older.late_output,
        }
    }
}

/// One item of an agent's plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanItem {
    /// What is to be done.
    pub text: String,
    /// How far that is.
    #[serde(default)]
    pub status: Stage,
}

/// How far an item of a plan is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Not begun.
    #[default]
    Pending,
    /// Under way.
    Running,
    /// Done.
    Completed,
}

/// A turn's tokens so far, with its subagents'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// What the model has read, in all its messages, from a cache or not.
    pub input_tokens: u64,
    /// What it has written.
    pub output_tokens: u64,
    /// What it read for its latest message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// The cost, if the agent reports one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

/// How a turn's time is divided, up to its latest news.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Time {
    /// While nothing ran and nothing was asked.
    pub model_ms: u64,
    /// While a step ran in the foreground.
    pub tools_ms: u64,
    /// While a person was being asked.
    pub waiting_ms: u64,
}

impl Turn {
    /// As [`Step::settle_by`], for each step whose activity is listed.
    pub fn settle_by(&mut self, roster: &Roster) {
        for step in self.steps.iter_mut().filter(|step| step.status.is_open()) {
            let listed = step.activity.as_ref().and_then(|key| roster.find(key));
            listed.into_iter().for_each(|row| step.settle_by(&roster.joined(row)));
        }
    }

    /// Its time up to `now`.
    pub fn time_at(&self, now: u64) -> Option<Time> {
        let mut time = self.time?;
        let counted = self.started_at + time.model_ms + time.tools_ms + time.waiting_ms;
        let has_tools = self.steps.iter().any(|step| step.status.is_open() && !step.background);
        *time.share(self.status == State::Waiting, has_tools) +=
            self.finished_at.map_or(now.saturating_sub(counted), |_| 0);
        Some(time)
    }
}

impl Time {
    fn share(&mut self, is_waiting: bool, has_tools: bool) -> &mut u64 {
        match (is_waiting, has_tools) {
            (true, _) => &mut self.waiting_ms,
            (_, true) => &mut self.tools_ms,
            _ => &mut self.model_ms,
        }
    }
}
