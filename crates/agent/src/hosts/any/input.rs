//! A signal as a program writes it. `docs/agents.md` has the list.

use porthole_core::conversation::{KnownStep, one_line};
use porthole_core::events::first_chars;
use porthole_core::limits::{MAX_NAME_BYTES, MAX_OFFSET};
use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, Class, Detail, Exit, Need, NewStep, Signal, StepResult};
use porthole_core::turn::{MAX_ITEMS, Matter, PlanItem, State, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::turns::keeping::{self, whole};

/// The longest line of input.
pub const MAX_LINE_BYTES: usize = 32 << 20;
const LINE_CHARS: usize = 240;
/// How much of a text is masked in order to take a line of it.
const SOURCE_CHARS: usize = 32 * 1024;

/// One line of input.
#[derive(Clone, Deserialize)]
pub struct Input {
    /// The session that it is of.
    pub session: String,
    pub(super) key: Option<String>,
    pub(super) at: Option<u64>,
    #[serde(flatten)]
    pub(super) kind: Kind,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Kind {
    Prompt {
        text: String,
        agent: Option<String>,
        folder: Option<String>,
    },
    Say {
        text: String,
    },
    Plan {
        items: Vec<PlanItem>,
    },
    Usage(Usage),
    Step {
        id: String,
        class: Class,
        title: String,
        parent: Option<String>,
        command: Option<String>,
        path: Option<String>,
        input: Option<Value>,
        #[serde(default)]
        background: bool,
    },
    Output {
        id: String,
        text: String,
    },
    StepEnd {
        id: String,
        status: State,
        exit_code: Option<i32>,
        diff: Option<String>,
        added: Option<u64>,
        removed: Option<u64>,
        error: Option<String>,
    },
    Answer {
        text: String,
        status: Option<State>,
    },
    Wait {
        id: Option<String>,
        question: Option<String>,
        #[serde(default)]
        options: Vec<String>,
    },
    WaitEnd {
        id: Option<String>,
    },
    End {},
}

impl Input {
    /// Reads one line, or says what is wrong with it.
    pub fn parse(line: &str) -> Result<Self, String> {
        // Its place is always line 1 of what was given, which would only mislead.
        let explain = |error: serde_json::Error| {
            error.to_string().replace(" at line 1 column ", " at column ")
        };
        let input: Self = serde_json::from_str(line).map_err(explain)?;
        let (id, status) = match &input.kind {
            Kind::Step { id, .. } | Kind::Output { id, .. } => (Some(id), None),
            Kind::StepEnd { id, status, .. } => (Some(id), Some(*status)),
            Kind::Answer { status, .. } => (None, *status),
            _ => (None, None),
        };
        for (field, name) in [("session", Some(&input.session)), ("id", id)] {
            if name.is_some_and(|name| {
                name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0')
            }) {
                return Err(format!("`{field}` must be 1 to {MAX_NAME_BYTES} bytes of text"));
            }
        }
        if status.is_some_and(State::is_open) {
            return Err("`status` must be completed, failed, denied or interrupted".into());
        }
        if input.at.is_some_and(|at| at > MAX_OFFSET / 1000) {
            return Err("`at` must be in milliseconds since the epoch".into());
        }
        Ok(input)
    }
}

/// A text as one short line with no secret in it.
pub fn line(text: &str, secrets: &Secrets) -> String {
    one_line(&secrets.mask(first_chars(text, SOURCE_CHARS)), LINE_CHARS)
}

/// The agent goes on, and the step's end comes whenever it does.
pub fn leaving_in_background(id: &str) -> Act {
    Act::StepEnd {
        step: id.to_owned(),
        subagent: None,
        result: StepResult::Backgrounded(id.to_owned()),
    }
}

impl Kind {
    /// `step` is the one that it names, if it is about a step that has begun.
    pub fn signal(&self, step: Option<&KnownStep>, secrets: &Secrets) -> Signal {
        let words = |text: &str| Matter { text: Some(whole(text, secrets)), ..Matter::default() };
        // The journal gets no more of a text than its first line.
        let first =
            |text: &str| line(text.trim_start().lines().next().unwrap_or_default(), secrets);
        match self.clone() {
            Self::Prompt { text, .. } => {
                Act::Prompt { text: line(&text, secrets), id: None }.with(words(&text))
            }
            Self::Say { text } => Act::Say(whole(&text, secrets)).into(),
            Self::Plan { items } => {
                let mask = |item: PlanItem| PlanItem { text: line(&item.text, secrets), ..item };
                Act::Plan(items.into_iter().take(MAX_ITEMS).map(mask).collect()).into()
            }
            Self::Usage(usage) => Act::Usage(usage).into(),
            Self::Step { class: Class::Say, title, .. } => Act::Say(whole(&title, secrets)).into(),
            Self::Step { id, class, title, parent, command, path, input, background } => {
                let title =
                    Some(line(&title, secrets)).filter(|it| !it.is_empty()).unwrap_or(id.clone());
                let matter =
                    keeping::matter(Matter { command, path, input, ..Matter::default() }, secrets);
                let step = NewStep { id, class, title, background, ..NewStep::default() };
                Act::Step(step).with(Detail { parent, ..matter.into() })
            }
            Self::Output { id, .. } => Act::Capture { step: id, is_late: false }.into(),
            Self::StepEnd { id, status, exit_code, diff, added, removed, error } => {
                let cause = exit_code
                    .map(|code| format!("Exit code {code}"))
                    .or(error.as_deref().map(first));
                let cause = cause.unwrap_or_default();
                let exit = exit_code.map_or(Exit::Failed(cause.clone()), Exit::Code);
                let result = match status {
                    State::Failed => StepResult::Failed(cause, exit),
                    State::Denied => StepResult::Denied,
                    State::Interrupted => StepResult::Stopped,
                    _ => StepResult::Completed(
                        exit_code.map_or(Exit::Failed(String::new()), Exit::Answer),
                    ),
                };
                let path = step.and_then(|step| step.path.clone());
                let matter = keeping::matter(
                    Matter { path, exit_code, diff, added, removed, error, ..Matter::default() },
                    secrets,
                );
                Act::StepEnd { step: id, subagent: None, result }.with(matter)
            }
            Self::Answer { text, status: Some(State::Failed) } => {
                Act::Error { subagent: None, cause: first(&text) }.with(words(&text))
            }
            Self::Answer { text, status: Some(State::Denied | State::Interrupted) } => {
                Act::Interrupt.with(words(&text))
            }
            Self::Answer { text, .. } => {
                Act::Answer(Some(first(&text)).filter(|it| !it.is_empty())).with(words(&text))
            }
            Self::Wait { id, question, options } => {
                let need = if question.is_some() {
                    Need::Answer
                } else if id.is_some() {
                    Need::Permission
                } else {
                    Need::Attention
                };
                let title = question.as_deref().map(first).unwrap_or_default();
                let matter = keeping::matter(
                    Matter { text: question, options, ..Matter::default() },
                    secrets,
                );
                Act::Wait { step: id, subagent: None, need, title }.with(matter)
            }
            Self::WaitEnd { id } => Act::WaitEnd(id).into(),
            Self::End {} => Act::End { is_unattended: true }.into(),
        }
    }
}
