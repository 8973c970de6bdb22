//! The lines of the journal's files.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::SessionState;

/// What an event tells.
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

    /// The kind as an event spells it.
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

/// The user's message that an event belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Events of one room with the same id belong together, whatever else they say.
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
    /// On a consolidated done event, the message under which the answer lives.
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
    pub fn complete_from(&mut self, other: &Self) {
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

/// Where an agent's session stands after an event. It rides on events, so that it reaches wherever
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

/// The fields of an [`Event`](super::Event) that every writer knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BareEvent {
    /// Seconds since the epoch. The journal's order, not this, is the order of events.
    pub ts: f64,
    /// Plain text.
    pub line: String,
    /// What the event tells.
    #[serde(default)]
    pub kind: Kind,
    /// The conversation that the event shows in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    /// The message that the event belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// Set on done events.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub done: bool,
    /// The tool call's id, which its activity has as `correlation.callId`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The agent's session that made the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The tool that was called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// On the events of a session that is its own room, where it stands now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentStatus>,
    /// What tells a posted event from a retry of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Counts the events that Porthole's writer has written. Other writers' events have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// Names the event to viewers. The server sets it; it is not in the files.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub row_id: String,
}

impl BareEvent {
    /// Whether it says only that its task waits to be picked up.
    pub fn is_queued(&self) -> bool {
        self.kind == Kind::Notice && self.line == "queued"
    }

    /// An event with no room and no task.
    pub fn new(ts: f64, kind: Kind, line: &str) -> Self {
        Self { ts, kind, line: line.trim().into(), done: kind == Kind::Done, ..Self::default() }
    }

    /// Reads one line of the log or of an archive; `None` for a torn or junk one.
    pub fn parse(line: &[u8]) -> Option<Self> {
        parse_event(line, |bare| bare)
    }

    /// The id of the event's task.
    pub fn task_id(&self) -> Option<&str> {
        self.task.as_ref().map(|task| task.id.as_str())
    }
}

/// What is kept of a finished task for ever.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The time of the done event.
    pub ts: f64,
    /// The time of the task's first event.
    pub started: f64,
    /// How many events the task had, the done event included.
    pub rows: u64,
    /// Every UTC day from start to end: the archives that may hold its events.
    #[serde(default)]
    pub days: Vec<String>,
    /// The done event's text.
    pub line: String,
    /// The done event's task.
    pub task: Task,
    /// The done event's room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
}

impl Summary {
    /// Reads one line of the summaries file; `None` for a torn or junk one.
    pub fn parse(line: &[u8]) -> Option<Self> {
        parse_object(line)
    }
}

/// Reads a line as a `T`, in which `bare` finds these fields.
pub(super) fn parse_event<T: DeserializeOwned>(
    line: &[u8],
    bare: fn(&mut T) -> &mut BareEvent,
) -> Option<T> {
    let mut parsed = parse_object(line).or_else(|| without_foreign_fields(line))?;
    let fields = bare(&mut parsed);
    fields.done |= fields.kind == Kind::Done;
    fields.room.take_if(|room| room.is_empty());
    Some(parsed)
}

/// Another writer may use `tool` or `agent` for something else, which must not cost it the event.
fn without_foreign_fields<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let mut fields: serde_json::Map<_, _> = parse_object(line)?;
    fields.retain(|name, value| match name.as_str() {
        "tool" => value.is_string(),
        "agent" => AgentStatus::deserialize(&*value).is_ok(),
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
