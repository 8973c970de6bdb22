//! Writing events.
//!
//! An event exists once it is in the log. All that follows from it (totals, summary, rotation) can
//! be done again safely, and the next writer does so if this one is killed half-way.

mod bindings;
mod index;
mod rotation;
mod totals;

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use porthole_core::events::{BareEvent, Event};
use porthole_core::stable_hash;

pub use self::bindings::Bindings;
pub(crate) use self::index::Index;
pub(crate) use self::rotation::day_of_line;
pub(crate) use self::totals::{Brief, Totals};
use crate::error::{During, Result};
use crate::files;
use crate::layout::{COUNTER, Journal, LOG, SUMMARIES};
use crate::lock::{self, Patience};
use crate::outbox::Outbox;

/// How much of the summaries' end is searched for a task: some 50,000 of them.
const SUMMARY_BYTES: u64 = 16 * 1024 * 1024;
const BOOKKEEPING: [&str; 4] =
    ["task-cron-", "task-bench-", "task-workstream-", "task-project-grouping-"];

/// Whether the id is that of a chore which no user asked for. Such tasks have no events.
pub fn is_bookkeeping(task_id: &str) -> bool {
    BOOKKEEPING.iter().any(|prefix| task_id.starts_with(prefix))
}

impl Journal {
    /// Appends `events` and returns them as written, each with its `seq`.
    /// Events of bookkeeping tasks are left out.
    pub fn write(&self, events: Vec<Event>, patience: Patience) -> Result<Vec<Event>> {
        Writer::lock(self, patience)?.append(events)
    }

    /// Whether a task with this id has finished lately, other than one that a room keeps apart.
    pub fn has_summary(&self, id: &str) -> bool {
        let (tail, _) = files::tail_of(&self.file(SUMMARIES), SUMMARY_BYTES).unwrap_or_default();
        let quoted = serde_json::Value::from(id).to_string();
        let finder = memchr::memmem::Finder::new(&quoted);
        let likely = files::lines(&tail).into_iter().filter(|line| finder.find(line).is_some());
        likely
            .filter_map(Event::parse)
            .any(|summary| summary.task_id() == Some(id) && !summary.apart)
    }
}

/// The journal, locked.
pub struct Writer<'a> {
    journal: &'a Journal,
    /// The log's content, ending in a newline.
    log: Vec<u8>,
    counter: File,
    seq: u64,
    _locks: [File; 2],
}

impl<'a> Writer<'a> {
    /// Takes the locks, and finishes what a killed writer left.
    pub fn lock(journal: &'a Journal, patience: Patience) -> Result<Self> {
        let locks = lock::exclude_writers(journal, patience)?;
        let mut log = files::read(&journal.file(LOG))?;
        if log.last().is_some_and(|byte| *byte != b'\n') {
            log.push(b'\n');
        }
        let path = journal.file(COUNTER);
        let counter = files::private().open(&path).during("write", &path)?;
        let mut writer = Self { journal, log, counter, seq: 0, _locks: locks };
        writer.recover()?;
        Ok(writer)
    }

    /// The log's events that a hook may go by. It knows a task by its id alone, so an event that is
    /// [apart](Event::apart) could finish its task, or draw it into another room.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = Event> {
        self.all_events().filter(|event| !event.apart)
    }

    /// The log's events, oldest first. Each is parsed only when it is taken.
    fn all_events(&self) -> impl DoubleEndedIterator<Item = Event> {
        files::lines(&self.log).into_iter().filter_map(Event::parse)
    }

    /// Stands in for the latest event of an open task whose events have all left the log.
    pub fn rotated(&self, tasks: &[&str]) -> Option<BareEvent> {
        let index = Index::read(self.journal, tasks.iter().copied());
        let rotated = tasks.iter().filter_map(|id| index.latest_event(id));
        rotated.max_by(|a, b| a.seq.cmp(&b.seq).then(a.ts.total_cmp(&b.ts)))
    }

    /// As [`append`](Self::append), without those that an earlier try, which failed half-way, left in the log.
    pub fn append_again(&mut self, mut events: Vec<Event>) -> Result<Vec<Event>> {
        let written: Vec<_> = self.all_events().collect();
        events.retain(|event| !written.iter().any(|it| it.room == event.room && it.repeats(event)));
        self.append(events)
    }

    /// As [`Journal::write`].
    pub fn append(&mut self, mut events: Vec<Event>) -> Result<Vec<Event>> {
        events.retain(|event| !event.task_id().is_some_and(is_bookkeeping));
        events.iter_mut().for_each(|event| event.seq = None);
        self.append_numbered(events)
    }

    /// An event keeps its `seq` if that is higher than any so far.
    pub(crate) fn append_numbered(&mut self, mut events: Vec<Event>) -> Result<Vec<Event>> {
        if events.is_empty() {
            return Ok(events);
        }
        let mut lines = String::new();
        for event in &mut events {
            self.seq = self.seq.saturating_add(1).max(event.seq.unwrap_or(0));
            event.seq = Some(self.seq);
            if self.journal.destination.is_some() {
                // The destination may turn out to serve this very journal, and must know the event.
                event.key = Some(format!("{:016x}", stable_hash(files::json_line(event))));
            }
            lines += &files::json_line(event);
        }
        files::append_lines(&self.journal.file(LOG), lines.as_bytes())?;
        self.log.extend(lines.as_bytes());
        Outbox::add(self.journal, lines.as_bytes());
        self.settle(&events, false)?;
        rotation::rotate(self.journal, &mut self.log, events.len())?;
        Ok(events)
    }

    /// Finds the last `seq`, and settles the events that a killed writer did not.
    fn recover(&mut self) -> Result<()> {
        let mut text = String::new();
        let settled = self.counter.read_to_string(&mut text).ok().and(text.trim().parse().ok());
        let Some(settled) = settled else {
            self.seq = self.all_events().filter_map(|event| event.seq).max().unwrap_or(0);
            return self.save_counter();
        };
        let numbered = self.all_events().rev().filter(|event| event.seq.is_some());
        let mut unsettled: Vec<_> =
            numbered.take_while(|event| event.seq > Some(settled)).collect();
        self.seq = unsettled.first().and_then(|event| event.seq).unwrap_or(settled);
        unsettled.reverse();
        if unsettled.is_empty() { Ok(()) } else { self.settle(&unsettled, true) }
    }

    /// Writes what follows from events that are in the log. `again` if some of it may be there.
    fn settle(&self, events: &[Event], again: bool) -> Result<()> {
        if events.iter().any(|event| event.task.is_some()) {
            let mut index =
                Index::read(self.journal, events.iter().filter_map(|event| event.task_id()));
            let summaries = index.count(events, || self.all_events().collect());
            index::write_summaries(self.journal, &summaries, again)?;
            index.save(self.journal)?;
            if !summaries.is_empty() {
                let finished: Vec<_> = summaries.iter().filter_map(|it| it.binding()).collect();
                Bindings::release(self.journal, &finished);
            }
        }
        self.save_counter()
    }

    /// One small write in place, which a kill cannot tear.
    fn save_counter(&self) -> Result<()> {
        let text = format!("{:<20}\n", self.seq);
        self.counter.write_all_at(text.as_bytes(), 0).during("write", &self.journal.file(COUNTER))
    }
}
