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
use crate::layout::{SUMMARIES, day_of};
use crate::{Journal, Result};

const INDEX: &str = "index.json";
const DAY_SECONDS: f64 = 86_400.0;
/// The most days that a summary lists, counted back from its end: ten years.
const MAX_DAYS: i64 = 3_660;

/// Entries by task id. Only those in use are parsed.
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
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Entry {
    fn starting_at(started: f64) -> Self {
        Self { started, rows: 0, task: Map::new(), room: None, seq: 0, unknown: Map::new() }
    }

    fn add(&mut self, row: &Row) {
        self.started = self.started.min(row.ts);
        self.rows = self.rows.saturating_add(1);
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

    /// Counts each of `rows` once, and returns the summaries of the tasks that they finish.
    /// A task that the index has lost, or never had, is counted afresh from `log`.
    pub(super) fn count(&mut self, rows: &[Row], log: impl FnOnce() -> Vec<Row>) -> Vec<Summary> {
        let log = LazyCell::new(log);
        let newest = rows.last().and_then(|row| row.seq);
        let mut summaries = Vec::new();
        for row in rows {
            let Some(task) = &row.task else { continue };
            let mut entry = self.entry(&task.id).unwrap_or_else(|| recount(row, &log));
            if !(row.seq..=newest).contains(&Some(entry.seq)) {
                entry.add(row);
            }
            if row.done {
                self.0.remove(&task.id);
                summaries.push(summary(row, task, &entry));
            } else if let Ok(entry) = to_raw_value(&entry) {
                self.0.insert(task.id.clone(), entry);
            }
        }
        summaries
    }
}

/// The totals of the rows of `row`'s task that come before it in the log, since its last done row.
fn recount(row: &Row, log: &[Row]) -> Entry {
    let before = &log[..log.iter().rposition(|other| other.seq == row.seq).unwrap_or(0)];
    let own: Vec<_> = before.iter().filter(|other| other.task_id() == row.task_id()).collect();
    let mut entry = Entry::starting_at(row.ts);
    own.rsplit(|other| other.done).next().into_iter().flatten().for_each(|other| entry.add(other));
    entry
}

fn summary(done: &Row, task: &Task, entry: &Entry) -> Summary {
    let [first, last] = [entry.started, done.ts].map(|ts| (ts / DAY_SECONDS) as i64);
    let days = first.max(last.saturating_sub(MAX_DAYS - 1))..=last;
    Summary {
        ts: done.ts,
        started: entry.started,
        rows: entry.rows,
        days: days.map(|day| day_of(day as f64 * DAY_SECONDS)).collect(),
        line: done.line.clone(),
        task: task.clone(),
        room: done.room.clone(),
    }
}

/// Appends `summaries`; if this is being done `again`, only those that are not there yet.
pub(super) fn write_summaries(journal: &Journal, summaries: &[Summary], again: bool) -> Result<()> {
    let path = journal.file(SUMMARIES);
    let mut missing: Vec<_> = summaries.iter().collect();
    if again && !missing.is_empty() {
        let mut lines = LinesBack::open(path.clone(), u64::MAX)?;
        while let Some(line) = lines.previous()? {
            if let Some(old) = Summary::parse(&line) {
                missing.retain(|new| (new.ts, &new.task.id) != (old.ts, &old.task.id));
            }
        }
    }
    let lines: String = missing.into_iter().map(files::json_line).collect();
    if lines.is_empty() { Ok(()) } else { files::append_lines(&path, lines.as_bytes()) }
}
