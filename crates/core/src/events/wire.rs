//! What the `events` stream and the `/api/events` routes say.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bare::{AgentStatus, Task, first_chars};
use super::event::Event;
use super::fact::Fact;
use crate::Status;
use crate::fault::Fault;

/// Opens the `events` stream.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventsRequest {
    /// Only this room, in place of all that the token reaches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    /// The last cursor received, to resume from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

impl EventsRequest {
    /// Reads the `payload` of an `open` message, which need not have a request.
    pub fn from_payload(payload: &Value) -> Result<Self, Fault> {
        let request = Option::deserialize(&payload["args"]["request"]);
        request.map(Option::unwrap_or_default).map_err(|_| {
            Fault::new(
                "invalid_request",
                "payload.args.request may have strings `room` and `after`",
            )
        })
    }
}

/// One frame of the `events` stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Narration {
    /// Forget everything: from here to the next cursor come the events that may be live now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
    /// Oldest first, each with its room resolved and its `rowId`.
    #[serde(rename = "rows")]
    pub events: Vec<Event>,
    /// The state of the tasks that have changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Typed<TaskState>>,
    /// In a baseline, every room that has an event.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rooms: Vec<Typed<Room>>,
    /// Where to resume. Absent while a long baseline is still being sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

impl Narration {
    /// Leaves out what is not of this room.
    pub fn keep_room(&mut self, room: &str) {
        self.events.retain(|event| event.room.as_deref() == Some(room));
        self.tasks.retain(|task| task.room.as_deref() == Some(room));
        self.rooms.retain(|it| it.id == room);
    }
}

/// A task or a room, with the meaning of the line that it shows: its outcome's, or its agent's reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Typed<T> {
    /// The task or the room.
    #[serde(flatten)]
    pub item: T,
    /// `None` if the line is no agent's, or if it comes from a server of the first release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact: Option<Fact>,
}

impl<T> From<T> for Typed<T> {
    fn from(item: T) -> Self {
        Self { item, fact: None }
    }
}

impl<T> Deref for Typed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

/// A stretch of the journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PageOf<T> {
    /// Oldest first. It may be empty although there is more: a search stops to let others in.
    pub rows: Vec<T>,
    /// The `before` of the next request. Absent at the start of history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<String>,
}

/// All that a folded card shows of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskState {
    /// What its events say of it, taken together.
    pub task: Task,
    /// Its room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    /// The time of its first event.
    pub started: f64,
    /// How many events it has.
    pub rows: u64,
    /// Whether it has a done event.
    pub done: bool,
    /// That event, unless the viewer may not read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// How a task ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The time of the done event.
    pub ts: f64,
    /// Its text.
    pub line: String,
    /// Its [`mishap`](Event::mishap).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

/// A conversation that has events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Room {
    /// The room's id.
    pub id: String,
    /// The time of its newest event.
    pub ts: f64,
    /// The start of its first event, for a room with no message.
    pub opening: String,
    /// The message that its events last spoke of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// If the room is an agent's session, where that stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentStatus>,
}

impl Room {
    /// What to call the room. The journal holds no names, and ids are seldom readable.
    pub fn title(&self) -> &str {
        let of_agent = self.agent.as_ref().map(|agent| &agent.title);
        of_agent.or(self.message.as_ref()).unwrap_or(&self.opening)
    }
}

/// Rooms by id, as their events and summaries tell of them.
#[derive(Debug, Default)]
pub(super) struct Rooms(pub BTreeMap<String, Typed<Room>>);

impl Rooms {
    pub fn note_event(&mut self, event: &Event) {
        let Some(id) = &event.room else { return };
        let room = self.note(id, event.ts, &event.line, event.task.as_ref());
        // Events come again in baselines, and late from other machines.
        if let Some(status) = &event.agent
            && room.agent.as_ref().is_none_or(|known| known.since <= status.since)
        {
            (room.item.agent, room.fact) = (Some(status.clone()), event.reason());
        }
    }

    /// Takes in an event or a summary of room `id`.
    pub fn note(&mut self, id: &str, ts: f64, line: &str, task: Option<&Task>) -> &mut Typed<Room> {
        let typed = self.0.entry(id.to_owned()).or_insert_with(|| {
            let opening = first_chars(line, Task::TEXT_CHARS).to_owned();
            Room { id: id.to_owned(), opening, ..Room::default() }.into()
        });
        let (room, text) = (&mut typed.item, task.and_then(|task| task.text.as_ref()));
        if text.is_some() && (ts >= room.ts || room.message.is_none()) {
            room.message = text.cloned();
        }
        room.ts = room.ts.max(ts);
        typed
    }
}
