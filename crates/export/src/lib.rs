//! A run or a session as one file, which needs nothing else to be read.

#![forbid(unsafe_code)]

mod cast;
mod html;
mod text;

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use porthole_core::turn::{Matter, State, Step, Turn};
use porthole_core::{Annotated, Row};
use porthole_term::{Format, Player, Renderer, Size};
pub use text::write_turn;

/// The last time that RFC 3339 can write.
const LATEST_MS: u64 = 253_402_300_799_999;

/// The forms that it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A page with no script, which makes no request.
    Html,
    /// What a terminal would show, with no escapes.
    Text,
    /// An asciicast of version 2.
    Cast,
}

/// What is exported.
pub struct Document {
    /// A run's label, or a session's name.
    pub title: String,
    /// Oldest first.
    pub items: Vec<Item>,
    /// It is a session, so each run needs its label.
    pub is_session: bool,
}

/// A part of a [`Document`].
pub enum Item {
    /// A run that is no turn's step.
    Run(Box<Annotated<Row>>),
    /// A turn, with the output of its steps.
    Turn(Box<Turn>),
}

/// Where output comes from.
pub trait Outputs {
    /// Plays all that the run with this key has now. False if it is no longer kept.
    fn play(&mut self, key: &str, player: &mut impl Player<Error = io::Error>) -> io::Result<bool>;
}

impl Item {
    /// When it began, in milliseconds since the epoch.
    pub fn started_at(&self) -> u64 {
        match self {
            Self::Run(row) => row.value.started_at,
            Self::Turn(turn) => turn.started_at,
        }
    }
}

impl Document {
    /// Writes it, in bounded memory.
    pub fn write(
        &self,
        form: Form,
        outputs: &mut impl Outputs,
        out: &mut impl Write,
    ) -> io::Result<()> {
        match form {
            Form::Html => html::write(self, outputs, out),
            Form::Text => text::write(self, outputs, out),
            Form::Cast => cast::write(self, outputs, out),
        }
    }
}

/// A time in milliseconds since the epoch, as far as a calendar reaches.
pub fn time_of(ms: u64) -> std::time::SystemTime {
    UNIX_EPOCH + Duration::from_millis(ms.min(LATEST_MS))
}

fn date(ms: u64) -> String {
    humantime::format_rfc3339_seconds(time_of(ms)).to_string()
}

fn seconds(ms: u64) -> String {
    format!("{:.1} s", ms as f64 / 1000.0)
}

/// A run's output, as a terminal would show it.
fn render(
    key: &str,
    format: Format,
    outputs: &mut impl Outputs,
    out: &mut impl Write,
) -> io::Result<bool> {
    let mut renderer = Renderer::new(format, Size::UNKNOWN, out).into_fragment();
    let is_kept = outputs.play(key, &mut renderer)?;
    renderer.finish().and(Ok(is_kept))
}

/// How a run has ended, or that it has not.
fn facts_of_run(row: &Row) -> Vec<String> {
    let ending = match row.detail.as_ref().filter(|_| !row.is_lost()) {
        Some(detail) => format!("{}, {detail}", row.status.as_str()),
        None if row.is_lost() => "ending unknown".to_owned(),
        None => row.status.as_str().to_owned(),
    };
    let length = row.finished_at.map(|at| seconds(at.saturating_sub(row.started_at)));
    [Some(ending), length, Some(date(row.started_at))].into_iter().flatten().collect()
}

fn facts_of_step(step: &Step) -> Vec<String> {
    let Matter { added, removed, exit_code, .. } = step.matter;
    let facts = [
        Some(step.status.as_str().to_owned()),
        step.background.then(|| "in the background".into()),
        exit_code
            .filter(|code| *code != 0 || step.status != State::Completed)
            .map(|code| format!("exit code {code}")),
        added.map(|added| format!("+{added} -{}", removed.unwrap_or(0))),
        step.duration_ms.map(seconds),
    ];
    facts.into_iter().flatten().collect()
}

/// A turn's steps in reading order, each with how deep it is under subagents.
fn outline(turn: &Turn) -> Vec<(usize, &Step)> {
    let mut children = std::collections::HashMap::<_, Vec<_>>::new();
    turn.steps
        .iter()
        .rev()
        .for_each(|step| children.entry(step.parent.as_ref()).or_default().push(step));
    let (mut waiting, mut listed) = (
        Vec::from_iter(children.remove(&None).into_iter().flatten().map(|it| (0, it))),
        Vec::new(),
    );
    while let Some((depth, step)) = waiting.pop() {
        listed.push((depth, step));
        waiting.extend(
            children
                .remove(&Some(&step.id))
                .into_iter()
                .flatten()
                .map(|it| (MAX_DEPTH.min(depth + 1), it)),
        );
    }
    listed
}

/// Subagents of subagents are not indented further than this.
const MAX_DEPTH: usize = 8;
const INCOMPLETE: &str = "[porthole: a part of this turn is missing]";
const NOT_KEPT: &str = "[porthole: this output is no longer kept]";
const STILL_RUNNING: &str = "[porthole: it was still running]";

/// The line that ends a run's output, if that may not be all of it.
fn last_word(row: &Row) -> Option<&'static str> {
    row.finished_at.map_or(Some(STILL_RUNNING), |_| {
        row.is_lost().then_some(porthole_term::UNKNOWN_ENDING_NOTICE)
    })
}
