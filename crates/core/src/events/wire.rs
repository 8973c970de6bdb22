//! What the `events` stream and the `/api/events` routes say.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AgentStatus, Row, Task, first_chars};
use crate::frames::Fault;
use crate::{SortedMap, Status};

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
pub struct EventsFrame {
    /// Forget everything: from here to the next cursor come the rows that may be live now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
    /// Oldest first, each with its room resolved and its `rowId`.
    pub rows: Vec<Row>,
    /// The state of the tasks that have changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskState>,
    /// In a baseline, every room that has a row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rooms: Vec<Room>,
    /// Where to resume. Absent while a long baseline is still being sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

impl EventsFrame {
    /// Leaves out what is not of this room.
    pub fn keep_room(&mut self, room: &str) {
        self.rows.retain(|row| row.room.as_deref() == Some(room));
        self.tasks.retain(|task| task.room.as_deref() == Some(room));
        self.rooms.retain(|it| it.id == room);
    }
}

/// A stretch of history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    /// Oldest first. It may be empty although there is more: a search stops to let others in.
    pub rows: Vec<Row>,
    /// The `before` of the next request. Absent at the start of history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<String>,
}

/// All that a folded card shows of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskState {
    /// What its rows say of it, taken together.
    pub task: Task,
    /// Its room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    /// The time of its first row.
    pub started: f64,
    /// How many rows it has.
    pub rows: u64,
    /// Whether it has a done row.
    pub done: bool,
    /// That row, unless the viewer may not read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// How a task ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The time of the done row.
    pub ts: f64,
    /// Its text.
    pub line: String,
    /// Its [`mishap`](Row::mishap).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

/// A conversation that has rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Room {
    /// The room's id.
    pub id: String,
    /// The time of its newest row.
    pub ts: f64,
    /// The start of its first row, for a room with no message.
    pub opening: String,
    /// The message that its rows last spoke of.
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

    /// Brings `rooms` up to date with a row.
    pub(super) fn note_row(rooms: &mut SortedMap<String, Self>, row: &Row) {
        let Some(id) = &row.room else { return };
        let room = Self::note(rooms, id, row.ts, &row.line, row.task.as_ref());
        // Rows come again in baselines, and late from other machines.
        if let Some(status) = &row.agent
            && room.agent.as_ref().is_none_or(|known| known.since <= status.since)
        {
            room.agent = Some(status.clone());
        }
    }

    /// Brings `rooms` up to date with a row or a summary of room `id`.
    pub(super) fn note<'a>(
        rooms: &'a mut SortedMap<String, Self>,
        id: &str,
        ts: f64,
        line: &str,
        task: Option<&Task>,
    ) -> &'a mut Self {
        let room = rooms.get_or_insert_with(id.to_owned(), || Self {
            id: id.to_owned(),
            opening: first_chars(line, Task::TEXT_CHARS).to_owned(),
            ..Self::default()
        });
        let text = task.and_then(|task| task.text.as_ref());
        if text.is_some() && (ts >= room.ts || room.message.is_none()) {
            room.message = text.cloned();
        }
        room.ts = room.ts.max(ts);
        room
    }
}
