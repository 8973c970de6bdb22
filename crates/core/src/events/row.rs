//! The lines of the journal's files.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::marks::{OWNER, Spelt};
use crate::{SessionState, Status};

/// What a row tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The agent has picked a task up.
    Processing,
    /// Something that the agent said along the way.
    Thinking,
    /// A tool call.
    Working,
    /// The task is finished.
    Done,
    /// Anything else, a kind that only a newer writer knows included.
    #[default]
    #[serde(other)]
    Notice,
}

impl Kind {
    /// Every kind, in the order of a task's life.
    pub const ALL: [Self; 5] =
        [Self::Processing, Self::Thinking, Self::Working, Self::Notice, Self::Done];

    /// The kind as a row spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Processing => "processing",
            Self::Thinking => "thinking",
            Self::Working => "working",
            Self::Notice => "notice",
            Self::Done => "done",
        }
    }

    /// The kind of exactly that name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// The user's message that a row belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Rows of one room with the same id belong together, whatever else they say.
    pub id: String,
    /// The sender.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The start of the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The message's id in its chat system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// On a consolidated done row, the message under which the answer lives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub into: Option<String>,
}

impl Task {
    /// How many characters of a message `text` keeps.
    pub const TEXT_CHARS: usize = 160;

    /// A task of which only the id is known.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Fills in the fields that only `other` has.
    pub(super) fn complete_from(&mut self, other: &Self) {
        for (own, theirs) in [
            (&mut self.from, &other.from),
            (&mut self.text, &other.text),
            (&mut self.event, &other.event),
            (&mut self.into, &other.into),
        ] {
            if own.is_none() {
                own.clone_from(theirs);
            }
        }
    }
}

/// Where an agent's session stands after a row. It rides on rows, so that it reaches wherever
/// they do: the archives, the stream, another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentStatus {
    /// `repository · branch · host`.
    pub title: String,
    /// Any state but silent, which only a reader can tell.
    pub state: SessionState,
    /// Why, in a line.
    pub reason: String,
    /// Since when, in seconds since the epoch.
    pub since: f64,
}

/// One narrated event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Spelt", into = "Spelt")]
pub struct Row {
    /// Seconds since the epoch. The journal's order, not this, is the order of rows.
    pub ts: f64,
    /// Plain text.
    pub line: String,
    /// What the row tells.
    pub kind: Kind,
    /// The conversation that the row shows in.
    pub room: Option<String>,
    /// The message that the row belongs to.
    pub task: Option<Task>,
    /// Set on done rows.
    pub done: bool,
    /// The tool call's id, which its activity has as `correlation.callId`.
    pub call: Option<String>,
    /// The agent's session that made the call.
    pub session: Option<String>,
    /// The tool that was called.
    pub tool: Option<String>,
    /// On the rows of a session that is its own room, where it stands now.
    pub agent: Option<AgentStatus>,
    /// What tells a posted row from a retry of it.
    pub key: Option<String>,
    /// Counts the rows that Porthole's writer has written. Other writers' rows have none.
    pub seq: Option<u64>,
    /// Names the row to viewers. The server sets it; it is not in the files. It also carries
    /// the row's marks: read it with [`id`](Self::id), and set it with [`named`](Self::named).
    pub row_id: String,
}

impl Row {
    /// The line of the done row of an agent's turn that was cut short.
    pub const INTERRUPTED: &str = "interrupted";

    /// A row with no room and no task.
    pub fn new(ts: f64, kind: Kind, line: &str) -> Self {
        Self { ts, kind, line: line.trim().into(), done: kind == Kind::Done, ..Self::default() }
    }

    /// Reads one line of the log or of an archive; `None` for a torn or junk one.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut row: Self = parse_object(line).or_else(|| without_foreign_fields(line))?;
        row.done |= row.kind == Kind::Done;
        row.room.take_if(|room| room.is_empty());
        Some(row)
    }

    /// On the done row of an agent's turn that did not end well: failed, or killed if cut short.
    pub fn mishap(&self) -> Option<Status> {
        match self.agent.as_ref().filter(|_| self.done)?.state {
            SessionState::Failed => Some(Status::Failed),
            _ => (self.line == Self::INTERRUPTED).then_some(Status::Killed),
        }
    }

    /// The id of the row's task.
    pub fn task_id(&self) -> Option<&str> {
        self.task.as_ref().map(|task| task.id.as_str())
    }
}

/// What is kept of a finished task for ever.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The time of the done row.
    pub ts: f64,
    /// The time of the task's first row.
    pub started: f64,
    /// How many rows the task had, the done row included.
    pub rows: u64,
    /// Every UTC day from start to end: the archives that may hold its rows.
    #[serde(default)]
    pub days: Vec<String>,
    /// The done row's text.
    pub line: String,
    /// The done row's task.
    pub task: Task,
    /// The done row's room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
}

impl Summary {
    /// Reads one line of the summaries file; `None` for a torn or junk one.
    pub fn parse(line: &[u8]) -> Option<Self> {
        parse_object(line)
    }
}

/// Another writer may use these names for something else, which must not cost it the row.
fn without_foreign_fields(line: &[u8]) -> Option<Row> {
    let mut fields: serde_json::Map<_, _> = parse_object(line)?;
    fields.retain(|name, value| match name.as_str() {
        "tool" => value.is_string(),
        "agent" => AgentStatus::deserialize(&*value).is_ok(),
        "apart" => value.is_boolean(),
        "audience" if !value.is_string() && !value.is_null() => {
            *value = OWNER.into();
            true
        }
        _ => true,
    });
    serde_json::from_value(fields.into()).ok()
}

fn parse_object<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    // Serde would also read a struct from an array.
    text.starts_with('{').then(|| serde_json::from_str(text).ok())?
}

/// The first `count` code points of `text`.
pub fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}
