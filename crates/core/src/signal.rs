//! What an agent does, in words that are the same for every agent.
//!
//! An agent's adapter turns that agent's payloads into signals, with their texts already masked.
//! A [`Conversation`](crate::conversation::Conversation) turns signals into state and events.

use serde::{Deserialize, Serialize};

use crate::Status;
use crate::turn::{Matter, PlanItem, Stage, Usage};

/// One thing that has happened in a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    /// A signal whose key has been seen is ignored.
    pub key: Option<String>,
    /// What has happened.
    pub act: Act,
    /// What only its turn may keep.
    pub detail: Detail,
}

/// The whole of what an [`Act`] gives in brief. None of it enters the journal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detail {
    /// A step's particulars. Its `text` is also a whole prompt, a whole answer or a subagent's.
    pub matter: Matter,
    /// A new step's title in its turn, where it needs no word on whose it is.
    pub title: Option<String>,
    /// The step that a new one belongs under.
    pub parent: Option<String>,
    /// How long a step that has ended ran.
    pub ran_ms: Option<u64>,
    /// The subagent that a step which has ended was the work of.
    pub subagent: Option<String>,
}

impl From<Matter> for Detail {
    fn from(matter: Matter) -> Self {
        Self { matter, ..Self::default() }
    }
}

impl Act {
    /// The signal of this act, with its detail.
    pub fn with(self, detail: impl Into<Detail>) -> Signal {
        Signal { key: None, act: self, detail: detail.into() }
    }
}

impl From<Act> for Signal {
    fn from(act: Act) -> Self {
        act.with(Detail::default())
    }
}

/// What a [`Signal`] tells.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Act {
    /// The session is at work again, after its end.
    Begin,
    /// The session goes by this title from now on.
    Title(String),
    /// A person has sent a prompt. One with the `id` of the open turn's joins that turn's work.
    Prompt {
        /// What they wrote.
        text: String,
        /// The agent's id for it.
        id: Option<String>,
    },
    /// A machine has woken the agent, with this text.
    Wake(String),
    /// The agent is back in a session that it had left.
    Resume,
    /// The agent has begun to shorten its conversation, or is done with that.
    Compact {
        /// Which.
        is_done: bool,
    },
    /// The agent has said this, on its way to an answer.
    Say(String),
    /// This is the agent's whole plan.
    Plan(Vec<PlanItem>),
    /// One item of the plan is new or has changed.
    PlanItem {
        /// The agent's id for it.
        id: String,
        /// Its text, if that is new.
        text: Option<String>,
        /// How far it is, if that is new.
        stage: Option<Stage>,
    },
    /// The item with this id has left the plan.
    PlanDrop(String),
    /// These are the turn's tokens so far.
    Usage(Usage),
    /// A tool call has begun.
    Step(NewStep),
    /// The agent waits for a person.
    Wait {
        /// The step that waits, if that is known.
        step: Option<String>,
        /// The subagent that asks.
        subagent: Option<String>,
        /// What for.
        need: Need,
        /// What about.
        title: String,
    },
    /// A wait is over: this step has started, or a question of no step's has its answer.
    WaitEnd(Option<String>),
    /// This step's output is about to be shown.
    Expect(String),
    /// A step's output is being shown.
    Capture {
        /// The step.
        step: String,
        /// From the agent's report at its end, and not as it was written.
        is_late: bool,
    },
    /// The agent has a step's result.
    StepEnd {
        /// The step.
        step: String,
        /// The subagent that has it.
        subagent: Option<String>,
        /// What it is.
        result: StepResult,
    },
    /// Work in the background has ended, and the agent is told so.
    BackgroundEnd {
        /// The step that started it, and how its command ended, if those are known.
        exit: Option<(String, Exit)>,
        /// What the agent is told.
        summary: String,
    },
    /// A subagent has finished.
    SubagentEnd {
        /// Its id.
        subagent: String,
        /// What sort it is.
        name: String,
        /// The start of its last words.
        words: String,
    },
    /// The turn has run its course, with these opening words of an answer, if it has any.
    Answer(Option<String>),
    /// An error has ended the turn, or a subagent's work.
    Error {
        /// The subagent.
        subagent: Option<String>,
        /// What went wrong.
        cause: String,
    },
    /// The turn was cut short.
    Interrupt,
    /// The agent sits at its prompt, so a turn of its own that is still open was cut short.
    Idle,
    /// The session has ended.
    End {
        /// Nobody was at it, so a failure must stay in sight.
        is_unattended: bool,
    },
    /// The process of the agent with this name has gone, and did not say so.
    Gone(String),
}

/// A tool call, as it begins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewStep {
    /// The agent's id for it; empty if it has none.
    pub id: String,
    /// What sort of thing it does.
    pub class: Class,
    /// The agent's name for the tool.
    pub tool: String,
    /// What it does, in a line.
    pub title: String,
    /// The subagent that makes it.
    pub subagent: Option<String>,
    /// A hash of its input, by which an adapter finds it again where the agent gives no id.
    pub fingerprint: u64,
    /// The agent leaves it running and goes on.
    pub background: bool,
}

/// What sort of thing a step does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// Runs a shell command.
    Command,
    /// Changes a file.
    Edit,
    /// Reads a file.
    Read,
    /// Searches files.
    Search,
    /// Reads from the web.
    Fetch,
    /// Has a subagent work.
    Agent,
    /// Is narration, and no tool call.
    Say,
    /// Keeps the agent's plan.
    Plan,
    /// Asks a person, and does nothing else.
    Ask,
    /// Anything else.
    #[default]
    #[serde(other)]
    Other,
}

impl Class {
    /// Whether such a step says too little to be an event.
    pub fn is_quiet(self) -> bool {
        matches!(self, Self::Read | Self::Search | Self::Plan)
    }

    /// Whether such a step may run for long after it is allowed, with no sign that it has been.
    pub fn starts_unseen(self) -> bool {
        matches!(self, Self::Fetch | Self::Other)
    }

    /// Whether an agent runs nothing beside such a step, so that its next shows that this is over.
    pub fn is_exclusive(self) -> bool {
        matches!(self, Self::Command | Self::Edit | Self::Ask)
    }
}

/// What an agent waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// Leave to take a step.
    Permission,
    /// The answer to a question.
    Answer,
    /// Something that it does not say. It counts only if nothing else is being asked.
    Attention,
}

/// What has become of a step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepResult {
    /// The agent takes it for a success. If it is a command, this is how it ended.
    Completed(Exit),
    /// It goes on in the background, as the job with this id.
    Backgrounded(String),
    /// It goes on in the background, as the subagent with this id.
    Launched(String),
    /// It was stopped, and the turn goes on.
    Stopped,
    /// It has failed for this reason. If it is a command, this is how it ended.
    Failed(String, Exit),
    /// It was cut short, and the turn with it, for this reason.
    Interrupted(String),
    /// A rule, a hook or a person has refused it.
    Denied,
    /// It never ran, for this reason, which may be empty.
    NotRun(String),
}

/// How a shell command ended, as its agent tells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// With this exit code.
    Code(i32),
    /// With this exit code, which the agent takes for an answer, as when `grep` finds nothing.
    Answer(i32),
    /// It failed, and the agent gives this reason and no code.
    Failed(String),
    /// It was stopped, for this reason.
    Stopped(String),
    /// It has ended, and the agent does not say how.
    Untold,
}

impl Exit {
    /// The exit code, if it has one.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Code(code) | Self::Answer(code) => Some(*code),
            Self::Failed(_) | Self::Stopped(_) | Self::Untold => None,
        }
    }

    /// The status and the detail of the command's activity.
    pub fn ending(&self) -> (Status, String) {
        match self {
            Self::Code(code @ 0) | Self::Answer(code) => {
                (Status::Completed, format!("exit code: {code}"))
            }
            Self::Code(code) => (Status::Failed, format!("exit code: {code}")),
            Self::Failed(reason) => (Status::Failed, reason.clone()),
            Self::Stopped(reason) => (Status::Killed, reason.clone()),
            Self::Untold => (Status::Killed, "ended; no exit code was reported".into()),
        }
    }

    /// The ending of a command that was cut short with its turn.
    pub fn interrupted() -> Self {
        Self::Stopped("interrupted".into())
    }
}
