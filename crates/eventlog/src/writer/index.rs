//! Running totals of open tasks, which keep summaries exact after rotation.
//!
//! Sutando's writer keeps the same file, so whatever is not understood here is left as it is.

use std::cell::LazyCell;

use porthole_core::events::{Audience, BareEvent, Event, Fact, Summary, Task};
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use serde_json::{Map, Value};

use super::totals::Totals;
use crate::error::Result;
use crate::files::{self, LinesBack};
use crate::layout::{Journal, SUMMARIES, days_between};

/// Entries by task id, or by [`key_in`] a room where the id alone is not theirs to take. Only
/// those in use are parsed.
pub(crate) struct Index(Totals);

#[derive(Serialize, Deserialize)]
struct Entry {
    started: f64,
    rows: u64,
    task: Map<String, Value>,
    room: Option<String>,
    /// The last of Porthole's events that `rows` includes.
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

/// A task that an event has finished, as a line of the summaries file.
#[derive(Serialize)]
pub(super) struct Finished {
    #[serde(flatten)]
    summary: Summary,
    /// These three are its done event's.
    #[serde(skip_serializing_if = "Audience::is_room")]
    audience: Audience,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    apart: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    fact: Option<Fact>,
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

    fn add(&mut self, event: &Event) {
        self.started = self.started.min(event.ts);
        self.rows = self.rows.saturating_add(1);
        self.private = self.private.saturating_add(event.is_private().into());
        self.seq = event.seq.unwrap_or(self.seq);
        self.room = event.room.clone().or(self.room.take());
        if let Ok(Value::Object(task)) = serde_json::to_value(&event.task) {
            self.task.extend(task);
        }
    }
}

impl Index {
    /// It has all that is known of the tasks with these ids.
    pub fn read<'a>(journal: &Journal, ids: impl IntoIterator<Item = &'a str>) -> Self {
        Self(Totals::read(journal, ids))
    }

    pub(super) fn save(self, journal: &Journal) -> Result<()> {
        self.0.save(journal)
    }

    fn entry(&self, id: &str) -> Option<Entry> {
        serde_json::from_str(self.0.entries.get(id)?.get()).ok()
    }

    pub fn latest_event(&self, id: &str) -> Option<BareEvent> {
        let Entry { started, task, room, seq, .. } = self.entry(id)?;
        let task = serde_json::from_value(Value::Object(task)).unwrap_or_else(|_| Task::new(id));
        Some(BareEvent {
            ts: started,
            task: Some(task),
            room,
            seq: Some(seq),
            ..BareEvent::default()
        })
    }

    /// The key of the entry that an event of task `id` counts towards; `None` if it may be of several.
    fn key_of(&self, event: &Event, id: &str, is_first: impl FnOnce() -> bool) -> Option<String> {
        let (plain, prefix) = (self.entry(id), key_in("", id));
        let in_rooms = self.0.entries.range(prefix.clone()..).map(|(key, _)| key.as_str());
        let in_rooms = in_rooms.take_while(|key| key.starts_with(&prefix));
        let open: Vec<_> = plain.iter().map(|_| id).chain(in_rooms).take(2).collect();
        let only = (open.len() < 2).then(|| open.first().copied().unwrap_or(id).to_owned());
        let Some(room) = &event.room else { return only };
        let own = key_in(room, id);
        if self.0.entries.contains_key(&own) {
            return Some(own);
        }
        let is_plain = match plain.and_then(|entry| entry.room) {
            Some(taken) => taken == *room,
            None => !event.apart && only.as_deref() == Some(id),
        };
        if is_plain {
            return Some(id.to_owned());
        }
        // As in the catalog, a done event with no task of its own finishes the only open one.
        only.filter(|_| event.done && !event.apart && is_first()).or(Some(own))
    }

    /// Counts each of `events` once, and returns the summaries of the tasks that they finish.
    /// A task that the index has lost, or never had, is counted afresh from `log`.
    pub(super) fn count(
        &mut self,
        events: &[Event],
        log: impl FnOnce() -> Vec<Event>,
    ) -> Vec<Finished> {
        let log = LazyCell::new(log);
        let newest = events.last().and_then(|event| event.seq);
        let mut summaries = Vec::new();
        for event in events {
            let Some(task) = &event.task else { continue };
            let key = self.key_of(event, &task.id, || earlier(event, &log).is_empty());
            let entry = key.as_ref().and_then(|key| self.entry(key));
            let mut entry = entry.unwrap_or_else(|| recount(event, &log));
            if !(event.seq..=newest).contains(&Some(entry.seq)) {
                entry.add(event);
            }
            if event.done {
                key.iter().for_each(|key| _ = self.0.entries.remove(key));
                let owns_id =
                    key.is_some() && !event.apart && !self.0.entries.contains_key(&task.id);
                let (summary, Event { audience, apart, fact, .. }) =
                    (summary(event, task, &entry), event.clone());
                summaries.push(Finished { summary, audience, apart, fact, owns_id });
            } else if let (Some(key), Ok(entry)) = (key, to_raw_value(&entry)) {
                self.0.entries.insert(key, entry);
            }
        }
        summaries
    }
}

/// The events of `event`'s task that come before it in the log.
fn earlier<'a>(event: &Event, log: &'a [Event]) -> Vec<&'a Event> {
    let before = &log[..log.iter().rposition(|other| other.seq == event.seq).unwrap_or(0)];
    let is_near = |other: &&Event| {
        other.room == event.room || !event.apart && (event.room.is_none() || other.room.is_none())
    };
    before.iter().filter(|other| other.task_id() == event.task_id()).filter(is_near).collect()
}

/// The totals of those events, since the last done event among them.
fn recount(event: &Event, log: &[Event]) -> Entry {
    let (own, mut entry) = (earlier(event, log), Entry::starting_at(event.ts));
    own.rsplit(|other| other.done).next().into_iter().flatten().for_each(|other| entry.add(other));
    entry
}

fn summary(done: &Event, task: &Task, entry: &Entry) -> Summary {
    // A summary that its room may read counts only the events that the room could.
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
