//! What a row says about who it is for, and how that is spelt in JSON.
//!
//! [`Row`] is open to struct literals, so it can gain no field. Its marks lead its `row_id`, and
//! so go wherever the row goes, through a host's own store too. In JSON they are fields.

use serde::{Deserialize, Serialize};

use super::{AgentStatus, Kind, Row, Task};

const PRIVATE: char = '!';
const APART: char = '^';
const MARKS: [char; 2] = [PRIVATE, APART];

/// The audience that stands for every one but the room.
pub(super) const OWNER: &str = "owner";

impl Row {
    /// The name of the row, without its marks.
    pub fn id(&self) -> &str {
        self.row_id.trim_start_matches(MARKS)
    }

    /// The same row under another [`id`](Self::id).
    pub fn named(self, id: &str) -> Self {
        Self { row_id: [self.marks(), id].concat(), ..self }
    }

    /// Whether only those who reach the whole workspace may read it.
    pub fn is_private(&self) -> bool {
        self.marks().contains(PRIVATE)
    }

    /// Makes the row private, unless the audience is `room`. An unknown one may be any few people.
    pub fn restrict_to(&mut self, audience: &str) {
        self.mark(PRIVATE, !audience.trim().eq_ignore_ascii_case("room"));
    }

    /// Whether its task is certainly its room's own, whatever other tasks have that id.
    pub fn is_apart(&self) -> bool {
        self.marks().contains(APART)
    }

    /// Makes the row [apart](Self::is_apart).
    pub fn set_apart(&mut self) {
        self.mark(APART, true);
    }

    fn marks(&self) -> &str {
        self.row_id.strip_suffix(self.id()).unwrap_or_default()
    }

    fn mark(&mut self, mark: char, applies: bool) {
        if applies && !self.marks().contains(mark) {
            self.row_id.insert(0, mark);
        }
    }
}

/// A row in a file or on the wire.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Spelt {
    ts: f64,
    line: String,
    #[serde(default)]
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    room: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Task>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    done: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<AgentStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audience: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    apart: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    row_id: String,
}

impl From<Row> for Spelt {
    fn from(row: Row) -> Self {
        Self {
            audience: row.is_private().then(|| OWNER.to_owned()),
            apart: row.is_apart(),
            row_id: row.id().to_owned(),
            ts: row.ts,
            line: row.line,
            kind: row.kind,
            room: row.room,
            task: row.task,
            done: row.done,
            call: row.call,
            session: row.session,
            tool: row.tool,
            agent: row.agent,
            key: row.key,
            seq: row.seq,
        }
    }
}

impl From<Spelt> for Row {
    fn from(spelt: Spelt) -> Self {
        let mut row = Self {
            ts: spelt.ts,
            line: spelt.line,
            kind: spelt.kind,
            room: spelt.room,
            task: spelt.task,
            done: spelt.done,
            call: spelt.call,
            session: spelt.session,
            tool: spelt.tool,
            agent: spelt.agent,
            key: spelt.key,
            seq: spelt.seq,
            row_id: spelt.row_id,
        };
        row.mark(APART, spelt.apart);
        if let Some(audience) = spelt.audience {
            row.restrict_to(&audience);
        }
        row
    }
}
