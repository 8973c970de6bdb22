//! A run of phases and agents, told as an activity of kind `workflow`.

mod line;

use std::fmt;

pub use line::{BadLine, WorkflowEvent};
use porthole_core::Status;

use crate::{Mirror, Producer};

/// How an agent's part in a workflow ended, or the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did its work.
    Completed,
    /// It met an error.
    Failed,
    /// Someone stopped it.
    Cancelled,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        })
    }
}

/// One run of a workflow. Dropped before [`finish`](Self::finish), it settles as `killed`,
/// `run abandoned`.
pub struct Workflow(Mirror);

impl Producer {
    /// Opens a workflow with this name.
    pub fn workflow(&self, name: &str) -> Workflow {
        self.open("workflow", name).into()
    }
}

impl From<Mirror> for Workflow {
    fn from(mirror: Mirror) -> Self {
        Self(mirror)
    }
}

impl Workflow {
    /// A phase begins. Its title is also the status line.
    pub fn phase(&self, title: &str) {
        self.0.set_detail(title);
        self.log(&format!("▸ {title}"));
    }

    /// One line of narration.
    pub fn log(&self, message: &str) {
        self.0.output(None, format!("{message}\n").as_bytes());
    }

    /// The agent with this number starts.
    pub fn agent_started(&self, seq: u64, label: &str) {
        self.log(&format!("agent #{seq} {label} started"));
    }

    /// The agent with this number ends.
    pub fn agent_ended(&self, seq: u64, outcome: Outcome) {
        self.log(&format!("agent #{seq} {outcome}"));
    }

    /// Settles the run. The first call wins.
    pub fn finish(&self, outcome: Outcome) {
        let (status, detail) = match outcome {
            Outcome::Completed => (Status::Completed, "completed"),
            Outcome::Failed => (Status::Failed, "error"),
            Outcome::Cancelled => (Status::Killed, "cancelled"),
        };
        self.0.end(status, Some(detail));
    }

    /// Does what `event` says.
    pub fn apply(&self, event: &WorkflowEvent) {
        match event {
            WorkflowEvent::Phase(title) => self.phase(title),
            WorkflowEvent::Log(message) => self.log(message),
            WorkflowEvent::AgentStarted(seq, label) => self.agent_started(*seq, label),
            WorkflowEvent::AgentEnded(seq, outcome) => self.agent_ended(*seq, *outcome),
            WorkflowEvent::End(outcome) => self.finish(*outcome),
        }
    }
}

impl Drop for Workflow {
    fn drop(&mut self) {
        self.0.end(Status::Killed, Some("run abandoned"));
    }
}
