//! What is remembered of a session from one hook call to the next.

use porthole_core::SessionState;
use porthole_core::events::{AgentStatus, Row, Task};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    pub title: String,
    pub folder: String,
    pub process: Option<Process>,
    /// Where the hook runs, which is outside any sandbox that commands run in.
    pub hook_place: Option<String>,
    pub transcript: Option<String>,
    /// The server that its rows are forwarded to.
    pub destination: Option<String>,
    pub turn: Option<Turn>,
    /// The recent ones, oldest first.
    pub calls: Vec<Call>,
    /// The host is asking something that belongs to no known call.
    pub question: Option<String>,
    /// Hashes of the latest events that have no id, which a second install would repeat.
    pub heard: Vec<(u64, f64)>,
    /// The status on the last row, and that row's time.
    pub status: Option<AgentStatus>,
    pub last_row: f64,
    /// Rows that the journal was too busy to take.
    pub unwritten: Vec<Row>,
    /// The host has gone.
    pub ended: bool,
}

impl Record {
    pub fn state(&self) -> Option<SessionState> {
        self.status.as_ref().map(|status| status.state)
    }

    pub fn call(&mut self, id: &str) -> Option<&mut Call> {
        self.calls.iter_mut().rfind(|call| call.id == id)
    }
}

/// The open task.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub task: Task,
    pub started: f64,
    pub prompt_id: Option<String>,
    /// Nothing but subagents has worked in it: these, which have yet to stop.
    pub subagents_only: Option<Vec<String>>,
    /// How its latest call failed, if it did.
    pub failure: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// The subagent that made it.
    pub agent: Option<String>,
    pub line: String,
    /// A hash of its command, or else of its whole input.
    pub input: u64,
    /// What it waits for a person to do.
    pub waiting: Option<String>,
    /// The host has given its result, or never will.
    pub answered: bool,
    /// A follower has its output.
    pub followed: bool,
    /// That follower has it from the host's report.
    pub reported: bool,
    pub background: bool,
    pub job: Option<String>,
    pub exit: Option<Exit>,
}

impl Call {
    /// Whether anyone may still ask about it.
    pub fn is_needed(&self) -> bool {
        !self.answered || self.followed && self.background && self.exit.is_none()
    }
}

/// How a shell command ended, as its host tells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// With this exit code.
    Code(i32),
    /// It failed, and the host gives this reason and no code.
    Failed(String),
    /// It was stopped, for this reason.
    Stopped(String),
}

/// A process of this machine, as seen from one namespace of process ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// Its id.
    pub pid: i32,
    /// Where that id means this process. A workspace may be shared with a container.
    pub namespace: String,
}
