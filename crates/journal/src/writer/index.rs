//! Running totals of open tasks, which keep summaries exact after rotation.
//!
//! Sutando's writer keeps the same file, so whatever is not understood here is left as it is.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use porthole_core::events::{Row, Summary, Task};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::files::{self, LinesBack};
use crate::layout::{SUMMARIES, days_between};
use crate::{Journal, Result};

const INDEX: &str = "index.json";

/// Entries by task id, or by [`key_in`] a room where the id alone is not theirs to take. Only
/// those in use are parsed.
pub(crate) struct Index(BTreeMap<String, Box<RawValue>>);

#[derive(Serialize, Deserialize)]
struct Entry {
    started: f64,
    rows: u64,
    task: Map<String, Value>,
    room: Option<String>,
    /// The last of Porthole's rows that `rows` includes.
    #[serde(default)]
    seq: u64,
    /// How many of `rows` are private.
    #[serde(default, skip_serializing_if = "is_zero")]
    private: u64,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn key_in(room: &str, id: &str) -> String {
    format!("{id}\0{room}")
}

/// A task that a row has finished, as a line of the summaries file.
#[derive(Serialize)]
pub(super) struct Finished {
    #[serde(flatten)]
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    audience: Option<&'static str>,
    /// It is not just another room's task of the same id.
    #[serde(skip)]
    owns_id: bool,
}

impl Finished {
    /// The id under which a session may be bound to the task.
    pub fn binding(&self) -> Option<&str> {
        self.owns_id.then_some(&self.summary.task.id)
    }
}

impl Entry {
    fn starting_at(started: f64) -> Self {
        let (task, unknown) = (Map::new(), Map::new());
        Self { started, rows: 0, task, room: None, seq: 0, private: 0, unknown }
    }

    fn add(&mut self, row: &Row) {
        self.started = self.started.min(row.ts);
        self.rows = self.rows.saturating_add(1);
        self.private = self.private.saturating_add(row.is_private().into());
        self.seq = row.seq.unwrap_or(self.seq);
        self.room = row.room.clone().or(self.room.take());
        if let Ok(Value::Object(task)) = serde_json::to_value(&row.task) {
            self.task.extend(task);
        }
    }
}

impl Index {
    pub fn read(journal: &Journal) -> Self {
        Self(files::read_json(&journal.file(INDEX)).unwrap_or_default())
    }

    pub(super) fn save(&self, journal: &Journal) -> Result<()> {
        files::replace(&journal.file(INDEX), files::json_line(&self.0).as_bytes())
    }

    fn entry(&self, id: &str) -> Option<Entry> {
        serde_json::from_str(self.0.get(id)?.get()).ok()
    }

    /// Stands in for the latest row of a task whose rows have all left the log.
    pub fn latest_row(&self, id: &str) -> Option<Row> {
        let Entry { started, task, room, seq, .. } = self.entry(id)?;
        let task = serde_json::from_value(Value::Object(task)).unwrap_or_else(|_| Task::new(id));
        Some(Row { ts: started, task: Some(task), room, seq: Some(seq), ..Row::default() })
    }

    /// The key of the entry that a row of task `id` counts towards; `None` if it may be of several.
    fn key_of(&self, row: &Row, id: &str, is_first: impl FnOnce() -> bool) -> Option<String> {
        let (plain, prefix) = (self.entry(id), key_in("", id));
        let in_rooms = self.0.range(prefix.clone()..).map(|(key, _)| key.as_str());
        let in_rooms = in_rooms.take_while(|key| key.starts_with(&prefix));
        let open: Vec<_> = plain.iter().map(|_| id).chain(in_rooms).take(2).collect();
        let only = (open.len() < 2).then(|| open.first().copied().unwrap_or(id).to_owned());
        let Some(room) = &row.room else { return only };
        let own = key_in(room, id);
        if self.0.contains_key(&own) {
            return Some(own);
        }
        let is_plain = match plain.and_then(|entry| entry.room) {
            Some(taken) => taken == *room,
            None => !row.is_apart() && only.as_deref() == Some(id),
        };
        if is_plain {
            return Some(id.to_owned());
        }
        // As in the catalog, a done row with no task of its own finishes the only open one.
        only.filter(|_| row.done && !row.is_apart() && is_first()).or(Some(own))
    }

    /// Counts each of `rows` once, and returns the summaries of the tasks that they finish.
    /// A task that the index has lost, or never had, is counted afresh from `log`.
    pub(super) fn count(&mut self, rows: &[Row], log: impl FnOnce() -> Vec<Row>) -> Vec<Finished> {
        let log = LazyCell::new(log);
        let newest = rows.last().and_then(|row| row.seq);
        let mut summaries = Vec::new();
        for row in rows {
            let Some(task) = &row.task else { continue };
            let key = self.key_of(row, &task.id, || earlier(row, &log).is_empty());
            let entry = key.as_ref().and_then(|key| self.entry(key));
            let mut entry = entry.unwrap_or_else(|| recount(row, &log));
            if !(row.seq..=newest).contains(&Some(entry.seq)) {
                entry.add(row);
            }
            if row.done {
                key.iter().for_each(|key| _ = self.0.remove(key));
                let owns_id = key.is_some() && !row.is_apart() && !self.0.contains_key(&task.id);
                let audience = row.is_private().then_some("owner");
                summaries.push(Finished { summary: summary(row, task, &entry), audience, owns_id });
            } else if let (Some(key), Ok(entry)) = (key, to_raw_value(&entry)) {
                self.0.insert(key, entry);
            }
        }
        summaries
    }
}

/// The rows of `row`'s task that come before it in the log.
fn earlier<'a>(row: &Row, log: &'a [Row]) -> Vec<&'a Row> {
    let before = &log[..log.iter().rposition(|other| other.seq == row.seq).unwrap_or(0)];
    let is_near = |other: &&Row| {
        other.room == row.room || !row.is_apart() && (row.room.is_none() || other.room.is_none())
    };
    before.iter().filter(|other| other.task_id() == row.task_id()).filter(is_near).collect()
}

/// The totals of those rows, since the last done row among them.
fn recount(row: &Row, log: &[Row]) -> Entry {
    let (own, mut entry) = (earlier(row, log), Entry::starting_at(row.ts));
    own.rsplit(|other| other.done).next().into_iter().flatten().for_each(|other| entry.add(other));
    entry
}

fn summary(done: &Row, task: &Task, entry: &Entry) -> Summary {
    // A summary that its room may read counts only the rows that the room could.
    let withheld = if done.is_private() { 0 } else { entry.private };
    Summary {
        ts: done.ts,
        started: entry.started,
        rows: entry.rows.saturating_sub(withheld),
        days: days_between(entry.started, done.ts),
        line: done.line.clone(),
        task: task.clone(),
        room: done.room.clone(),
    }
}

/// Appends `summaries`; if this is being done `again`, only those that are not there yet.
pub(super) fn write_summaries(
    journal: &Journal,
    summaries: &[Finished],
    again: bool,
) -> Result<()> {
    let path = journal.file(SUMMARIES);
    let mut missing: Vec<_> = summaries.iter().collect();
    if again && !missing.is_empty() {
        let mut lines = LinesBack::open(path.clone(), u64::MAX)?;
        while let Some(line) = lines.previous()? {
            if let Some(old) = Summary::parse(&line) {
                missing.retain(|Finished { summary: new, .. }| {
                    (new.ts, &new.task.id, &new.room) != (old.ts, &old.task.id, &old.room)
                });
            }
        }
    }
    let lines: String = missing.into_iter().map(files::json_line).collect();
    if lines.is_empty() { Ok(()) } else { files::append_lines(&path, lines.as_bytes()) }
}
