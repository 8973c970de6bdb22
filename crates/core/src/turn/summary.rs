//! A turn in brief: what lists show without reading it.

use serde::{Deserialize, Serialize};

use super::{Stage, State, Turn};
use crate::conversation::one_line;
use crate::limits::{MAX_DETAIL_BYTES, MAX_NAME_BYTES, check_length, clip};
use crate::signal::Class;
use crate::{Annotated, RegistryError, Row};

const LINE_CHARS: usize = 240;

/// The addition that makes an activity a turn. Its row's label is the start of the prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The turn's id.
    pub id: String,
    /// How many tool calls it has.
    pub steps: u64,
    /// The start of its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// While it waits, the command, the path or the question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asks: Option<String>,
    /// The agent's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Its pane in tmux.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
    /// The end of its answer, which is where an agent asks what it wants to know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closing: Option<String>,
    /// What sort of step [`asks`](Self::asks) is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asks_about: Option<Class>,
    /// How far its plan is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Headway>,
    /// What its edits add up to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Changed>,
}

/// How far a plan is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Headway {
    /// How many of its items are done.
    pub done: u64,
    /// How many it has.
    pub total: u64,
    /// The item under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doing: Option<String>,
}

/// The sum of a turn's [`Change`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changed {
    /// How many files.
    pub files: u64,
    /// The lines added.
    pub added: u64,
    /// The lines removed.
    pub removed: u64,
}

impl Summary {
    pub(crate) fn check(&self) -> Result<(), RegistryError> {
        check_length("a turn's id", &self.id, MAX_NAME_BYTES)?;
        [&self.answer, &self.asks, &self.agent, &self.pane, &self.closing]
            .into_iter()
            .chain(self.plan.as_ref().map(|plan| &plan.doing))
            .flatten()
            .try_for_each(|text| check_length("a turn's summary", text, MAX_DETAIL_BYTES))
    }
}

/// One entry in the list of a session's turns. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Head {
    /// The turn's id.
    pub id: String,
    /// The key of the activity that holds it. Without one, only the journal has the turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The start of the prompt.
    pub prompt: String,
    /// Where it stands.
    pub status: State,
    /// When it began.
    pub started_at: u64,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<u64>,
    /// The start of its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// How many tool calls it has, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    /// How many events the journal has of it, if it has no key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<u64>,
    /// The agent's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

impl Head {
    /// The label of a turn that nobody asked for, since a label cannot be empty.
    pub const NO_PROMPT: &str = "…";

    /// `None` for an activity that is no turn.
    pub fn of(Annotated { value: row, additions }: Annotated<Row>) -> Option<Self> {
        let Summary { id, steps, answer, asks, agent, .. } = additions.turn?;
        let is_waiting = asks.is_some() && row.finished_at.is_none();
        Some(Self {
            id,
            key: Some(row.key),
            prompt: Some(row.label).filter(|label| label != Self::NO_PROMPT).unwrap_or_default(),
            status: if is_waiting { State::Waiting } else { row.status.into() },
            started_at: row.started_at,
            finished_at: row.finished_at,
            answer,
            steps: Some(steps),
            events: None,
            agent,
        })
    }
}

/// A file that a turn has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Its path.
    pub path: String,
    /// The lines that all the edits add.
    pub added: u64,
    /// The lines that they remove.
    pub removed: u64,
}

impl Turn {
    /// The label of its activity.
    pub fn label(&self) -> String {
        Some(one_line(&self.prompt, LINE_CHARS))
            .filter(|it| !it.is_empty())
            .unwrap_or(Head::NO_PROMPT.into())
    }

    /// What its row says of it.
    pub fn summary(&self) -> Summary {
        let waiting = self.steps.iter().find(|step| step.status == State::Waiting);
        Summary {
            id: self.id.clone(),
            steps: self.steps.iter().filter(|step| step.class != Class::Say).count() as u64,
            answer: self.answer.as_deref().and_then(opening_line),
            asks: waiting.map(|step| clip(step.literal(), MAX_DETAIL_BYTES)),
            agent: self.seat.agent.clone(),
            pane: self.seat.pane.as_deref().map(|pane| one_line(pane, LINE_CHARS)),
            closing: self.answer.as_deref().and_then(closing_words),
            asks_about: waiting.map(|step| step.class),
            plan: self.headway(),
            changed: self.changed(),
        }
    }

    fn headway(&self) -> Option<Headway> {
        let at = |stage| self.plan.iter().filter(move |item| item.status == stage);
        (!self.plan.is_empty()).then(|| Headway {
            done: at(Stage::Completed).count() as u64,
            total: self.plan.len() as u64,
            doing: at(Stage::Running).next().map(|item| one_line(&item.text, LINE_CHARS)),
        })
    }

    fn changed(&self) -> Option<Changed> {
        let changes = self.changes();
        let sum =
            |lines: fn(&Change) -> u64| changes.iter().map(lines).fold(0, u64::saturating_add);
        (!changes.is_empty()).then(|| Changed {
            files: changes.len() as u64,
            added: sum(|it| it.added),
            removed: sum(|it| it.removed),
        })
    }

    /// The files that its edits have changed, in the order in which they first did.
    pub fn changes(&self) -> Vec<Change> {
        let (mut changes, mut places) = (Vec::<Change>::new(), std::collections::BTreeMap::new());
        let edits =
            self.steps.iter().filter(|it| it.class == Class::Edit && it.status == State::Completed);
        for (matter, path) in edits.filter_map(|it| Some((&it.matter, it.matter.path.as_ref()?))) {
            let place = *places.entry(path).or_insert_with(|| {
                changes.push(Change { path: path.clone(), added: 0, removed: 0 });
                changes.len() - 1
            });
            let change = &mut changes[place];
            change.added = change.added.saturating_add(matter.added.unwrap_or(0));
            change.removed = change.removed.saturating_add(matter.removed.unwrap_or(0));
        }
        changes
    }
}

/// The lines of an answer that are sentences, and not headings, tables or code.
fn prose(answer: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    answer.lines().map(str::trim).filter(move |line| {
        is_code ^= line.starts_with("```");
        !is_code && !line.is_empty() && !line.starts_with(['#', '|']) && !line.starts_with("```")
    })
}

fn opening_line(answer: &str) -> Option<String> {
    Some(one_line(prose(answer).next().unwrap_or(answer), LINE_CHARS)).filter(|it| !it.is_empty())
}

/// The last line of prose. Of a long one it is the end, from the start of a sentence if there is one.
fn closing_words(answer: &str) -> Option<String> {
    let line = one_line(prose(answer).last().unwrap_or(answer), usize::MAX);
    let Some((cut, _)) = line.char_indices().nth_back(LINE_CHARS) else {
        return Some(line).filter(|line| !line.is_empty());
    };
    let end = &line[cut..];
    let after = |stop| Some(end.split_once(stop)?.1).filter(|rest| !rest.is_empty());
    let sentences =
        [". ", "? ", "! ", "。"].into_iter().filter_map(after).max_by_key(|it| it.len());
    Some(sentences.map_or_else(|| format!("…{}", end.trim_start()), str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_closes_with_its_last_prose() {
        let answer = "# Done\n\nIt works.\n\nWhich remote?\n```\ngit push\n```\n";
        assert_eq!(closing_words(answer).unwrap(), "Which remote?");
        let long = format!("{}. Shall I push?", "word ".repeat(100));
        assert_eq!(closing_words(&long).unwrap(), "Shall I push?");
        assert!(closing_words(&"长".repeat(500)).unwrap().starts_with("…长"));
        assert_eq!(closing_words(" \n"), None);
    }
}
