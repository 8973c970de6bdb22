//! What is remembered of a session from one signal to the next. In JSON, fields keep the names under
//! which the first release stored them.

use serde::{Deserialize, Serialize};

use crate::SessionState;
use crate::events::{AgentStatus, DELETED, Statement, Task};
use crate::signal::{Class, Exit};
use crate::turn::{PlanItem, Seat};

/// An agent's session, as far as its signals have told it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Conversation {
    /// The session's id, which is also its room's.
    pub id: String,
    /// What people see it by.
    pub title: String,
    /// The turn that is open.
    pub turn: Option<OpenTurn>,
    /// The recent steps, oldest first.
    #[serde(rename = "calls")]
    pub steps: Vec<KnownStep>,
    /// The agent has gone.
    pub ended: bool,
    /// With one, each new turn is kept in full, and not in the journal alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seat: Option<Seat>,
    /// How many signals' keys to remember, if more than usual.
    #[serde(skip)]
    pub keeps_keys: usize,
    /// The plan of an agent that gives it an item at a time, by the items' ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) plan: Vec<(String, PlanItem)>,
    /// A question that belongs to no known step.
    #[serde(alias = "question")]
    pub(super) asks: Option<Statement>,
    /// The subagent whose question that is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) asker: Option<String>,
    /// The status on the last event, and that event's time.
    pub(super) status: Option<AgentStatus>,
    #[serde(rename = "last_row")]
    pub(super) last_event: f64,
    /// Hashes of the latest signals' keys.
    pub(super) keys: Vec<u64>,
}

impl Conversation {
    /// A session of which nothing has been told.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Where it stood at its last event.
    pub fn state(&self) -> Option<SessionState> {
        self.status.as_ref().map(|status| status.state)
    }

    /// Forgets the words of the step with this id, whose run has been deleted.
    pub fn forget_words_of(&mut self, id: &str) {
        let unquote = |said: &mut Option<Statement>| {
            *said = said.as_ref().and_then(|it| it.fact.without(id)).or(said.take());
        };
        self.turn.iter_mut().for_each(|turn| unquote(&mut turn.fault));
        for step in self.steps.iter_mut().filter(|step| step.id == id && !step.title.is_empty()) {
            let title = std::mem::replace(&mut step.title, DELETED.into());
            unquote(&mut step.asks);
            self.status.iter_mut().for_each(|it| it.reason = it.reason.replace(&title, DELETED));
        }
    }

    /// The newest step with this id.
    pub fn step(&self, id: &str) -> Option<&KnownStep> {
        self.steps.iter().rfind(|step| step.id == id)
    }

    /// The steps whose subagents are at work in the background.
    pub(super) fn launches(&self) -> impl Iterator<Item = &KnownStep> {
        self.steps.iter().filter(|step| step.launched.is_some())
    }

    /// Work by this agent or subagent shows that its own question, if it had one, is answered.
    pub(super) fn drop_question_of(&mut self, subagent: Option<&String>) {
        self.asks.take_if(|_| self.asker.as_ref() == subagent);
    }

    /// What a person is being asked, if anything.
    pub fn question(&self) -> Option<&Statement> {
        self.steps.iter().find_map(|step| step.asks.as_ref()).or(self.asks.as_ref())
    }
}

/// A prompt and the work on it, which the journal has as a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenTurn {
    /// When it began, in seconds since the epoch.
    pub started: f64,
    pub(super) task: Task,
    /// The agent's id for its prompt.
    pub prompt_id: Option<String>,
    /// The key of its activity, if it is kept in full.
    #[serde(default)]
    pub key: Option<String>,
    /// How many of its events are steps, and how often the agent has spoken in it.
    #[serde(default)]
    pub(super) steps: u64,
    #[serde(default)]
    pub(super) sayings: u64,
    /// The start of what the agent said when it stopped to wait for its subagents.
    #[serde(default)]
    pub(super) interim: Option<String>,
    /// Nothing but subagents has worked in it: these, which have yet to stop.
    pub(super) subagents_only: Option<Vec<String>>,
    /// How its latest step failed, if it did.
    #[serde(alias = "failure")]
    pub(super) fault: Option<Statement>,
}

/// One tool call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct KnownStep {
    /// The agent's id for it.
    pub id: String,
    /// What sort of thing it does.
    pub class: Class,
    /// The agent's name for the tool.
    pub tool: String,
    /// The subagent that made it.
    #[serde(rename = "agent")]
    pub subagent: Option<String>,
    /// What it does, in a line.
    #[serde(rename = "line")]
    pub title: String,
    /// A hash of its input.
    #[serde(rename = "input")]
    pub fingerprint: u64,
    /// The agent has its result, or never will.
    pub answered: bool,
    /// Its output is being shown.
    pub followed: bool,
    /// That output is from the agent's report at its end.
    pub reported: bool,
    /// The agent leaves it running and goes on.
    pub background: bool,
    /// The agent's id for it, once it is in the background.
    pub job: Option<String>,
    /// How its command ended, once the agent has said.
    pub exit: Option<Exit>,
    /// The file that it is about, if its turn is kept in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The key of its output's activity, if its turn is kept in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// The subagent that it has started in the background, until that stops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) launched: Option<String>,
    /// What it waits for a person to do.
    #[serde(alias = "waiting")]
    pub(super) asks: Option<Statement>,
}

impl KnownStep {
    /// Whether a person is being asked about it.
    pub fn is_waiting(&self) -> bool {
        self.asks.is_some()
    }

    /// The subagent that it has started in the background, until that stops.
    pub fn subagent_launched(&self) -> Option<&str> {
        self.launched.as_deref()
    }

    /// Whether nothing shows yet that it has run, or that it never will.
    pub fn is_pending(&self) -> bool {
        !self.answered && !self.followed
    }

    /// Whether anyone may still ask about it.
    pub(super) fn is_needed(&self) -> bool {
        !self.answered
            || self.launched.is_some()
            || self.followed && self.background && self.exit.is_none()
    }

    pub(super) fn settle(&mut self) {
        (self.answered, self.asks) = (true, None);
    }
}
