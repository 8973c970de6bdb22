//! The lines in which a turn is stored. Taking one twice changes nothing.

use serde::{Deserialize, Serialize};

use super::{Matter, PlanItem, Seat, State, Usage, cut};
use crate::signal::Class;

/// One line of a turn's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// When it happened, in milliseconds since the epoch. What is read from a transcript has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
    /// What happened.
    #[serde(flatten)]
    pub entry: Entry,
}

/// What a [`Line`] tells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Entry {
    /// The turn has begun.
    Prompt {
        /// Its id.
        id: String,
        /// What was asked.
        text: String,
        /// Who works on it.
        #[serde(flatten)]
        seat: Seat,
    },
    /// A step has begun, or the agent has said something.
    Step(Box<Opening>),
    /// A step's output is this activity.
    Capture {
        /// The step.
        id: String,
        /// The activity's key.
        activity: String,
    },
    /// A step goes on in the background, or is known to be this subagent's, or both.
    Launch {
        /// The step.
        id: String,
        /// The agent's id for the subagent.
        subagent: Option<String>,
        /// Whether the agent goes on meanwhile.
        background: bool,
    },
    /// A step has ended.
    StepEnd {
        /// The step.
        id: String,
        /// How.
        status: State,
        /// How long it ran, if the agent says.
        #[serde(skip_serializing_if = "Option::is_none")]
        ran_ms: Option<u64>,
        /// What is known of it now.
        #[serde(flatten)]
        matter: Box<Matter>,
    },
    /// A subagent has finished.
    SubagentEnd {
        /// The agent's id for it.
        subagent: String,
    },
    /// A person is asked about a step, or with no `id` about something else.
    Wait {
        /// The step.
        id: Option<String>,
        /// What is asked, in a line.
        title: String,
        /// Its particulars.
        #[serde(flatten)]
        matter: Box<Matter>,
    },
    /// That wait is over.
    WaitEnd {
        /// The step.
        id: Option<String>,
    },
    /// The whole plan.
    Plan {
        /// Its items.
        items: Vec<PlanItem>,
    },
    /// The turn's tokens so far.
    Usage(Usage),
    /// The turn has ended.
    Answer {
        /// The answer, or the error.
        text: String,
        /// How it ended.
        status: State,
    },
    /// Something was left out here, since the turn is too large.
    Cut,
    /// A line of a later release.
    #[serde(other)]
    Unknown,
}

/// A step, as it begins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Opening {
    /// Its id.
    pub id: String,
    /// What sort of thing it does.
    pub class: Class,
    /// What it does, in a line.
    pub title: String,
    /// The step that it belongs under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Or else the subagent that has made it, whose step may not be known yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The step that it follows, or "" for the first. Without it, it follows all that are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The agent leaves it running and goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// Its particulars.
    #[serde(flatten)]
    pub matter: Matter,
}

impl Opening {
    /// A piece of narration.
    pub fn saying(id: String, text: String, subagent: Option<String>) -> Self {
        let title = crate::conversation::one_line(&text, crate::conversation::TITLE_CHARS);
        let matter = Matter { text: Some(text), ..Matter::default() };
        Self { id, class: Class::Say, title, subagent, matter, ..Self::default() }
    }
}

impl From<Opening> for Entry {
    fn from(opening: Opening) -> Self {
        Self::Step(Box::new(opening))
    }
}

impl Entry {
    /// Cuts a step's texts to `limit` bytes.
    pub fn shorten(&mut self, limit: usize) {
        let matter = match self {
            Self::Step(opening) => &mut opening.matter,
            Self::StepEnd { matter, .. } | Self::Wait { matter, .. } => matter,
            _ => return,
        };
        let Matter { text, command, diff, error, input, .. } = matter;
        [text, command, diff, error].into_iter().flatten().for_each(|it| *it = cut(it, limit, 0));
        if let Some(long) = input.as_ref().map(|it| it.to_string()).filter(|it| it.len() > limit) {
            *input = Some(cut(&long, limit, 0).into());
        }
    }
}
