//! The journal at one moment, read without a lock.
//!
//! The log is read first. Every older event is in an archive by then, and stays there; but the
//! archives go on growing, so what they hold from the log's first event on must be passed over.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::ControlFlow;

use porthole_core::events::Event;
use porthole_core::stable_hash;

use crate::error::Result;
use crate::files::{self, LinesBack};
use crate::layout::{ERASURES, Journal, LOG};

/// Rotation moves lines unchanged, so an event's bytes name it wherever it is, whoever wrote it.
/// Equal lines, down to the microsecond of `ts`, are one event: a crash can leave such a pair.
pub fn id_of(line: &[u8]) -> String {
    format!("{:016x}", stable_hash(line.trim_ascii()))
}

fn parse(line: &[u8]) -> Option<Event> {
    let mut event = Event::parse(line)?;
    event.row_id = id_of(line);
    Some(event)
}

pub struct Snapshot<'a> {
    journal: &'a Journal,
    /// How often events had been erased before it.
    pub erasures: u64,
    log: Vec<u8>,
    events: OnceCell<LogEvents>,
}

struct LogEvents {
    events: Vec<Event>,
    ids: HashSet<String>,
}

impl<'a> Snapshot<'a> {
    pub fn take(journal: &'a Journal) -> Result<Self> {
        let erasures = journal.count(ERASURES);
        Ok(Self {
            journal,
            erasures,
            log: files::read(&journal.file(LOG))?,
            events: OnceCell::new(),
        })
    }

    /// The log's events after the one with this id, if that is in the log. Only they are parsed.
    pub fn log_after(&self, id: &str) -> Option<Vec<Event>> {
        let lines = files::lines(&self.log);
        let mut seen = HashSet::new();
        let mut distinct = lines.into_iter().filter(|line| seen.insert(line.trim_ascii()));
        distinct.find(|line| id_of(line) == id)?;
        Some(distinct.filter_map(parse).collect())
    }

    fn parsed(&self) -> &LogEvents {
        self.events.get_or_init(|| {
            let mut ids = HashSet::new();
            let events = files::lines(&self.log).into_iter().filter_map(parse);
            LogEvents {
                events: events.filter(|event| ids.insert(event.row_id.clone())).collect(),
                ids,
            }
        })
    }

    /// The log's events, oldest first.
    pub fn log(&self) -> &[Event] {
        &self.parsed().events
    }

    /// Whether an archived event was still in the log at this moment. If so, neither it nor what
    /// follows it in its archive had been archived.
    pub fn was_in_log(&self, event: &Event) -> bool {
        self.parsed().ids.contains(&event.row_id)
    }

    /// Whether an event was archived after this moment.
    pub fn is_later(&self, event: &Event) -> bool {
        let newest = self.log().iter().rev().find_map(|event| event.seq).unwrap_or(u64::MAX);
        self.was_in_log(event) || event.seq > Some(newest)
    }

    /// The offset in an archive at which the log's events begin, or else its length.
    pub fn archive_end(&self, day: &str) -> Result<u64> {
        let mut archive = self.archive_back(day, u64::MAX)?;
        let mut end = archive.offset();
        while let Some(event) = archive.previous()?.filter(|event| self.is_later(event)) {
            if self.was_in_log(&event) {
                end = archive.offset();
            }
        }
        Ok(end)
    }

    /// The days that have an archive, oldest first.
    pub fn days(&self) -> Result<Vec<String>> {
        self.journal.archive_days()
    }

    /// The events of an archive before offset `end`, newest first.
    pub fn archive_back(&self, day: &str, end: u64) -> Result<EventsBack> {
        LinesBack::open(self.journal.archive(day), end).map(EventsBack)
    }

    /// Visits the events from a place in the archives on, day by day, and the log's last. Only the
    /// archived lines that `may_matter` are parsed.
    pub fn for_each_event(
        &self,
        from: &Place,
        may_matter: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(Event),
    ) -> Result<()> {
        for day in self.journal.archive_days()?.into_iter().filter(|day| *day >= from.day) {
            let (start, mut seen) = (if day == from.day { from.offset } else { 0 }, HashSet::new());
            files::for_each_line(&self.journal.archive(&day), start, |line| {
                match may_matter(line).then(|| parse(line)).flatten() {
                    Some(event) if self.was_in_log(&event) => return ControlFlow::Break(()),
                    Some(event) if seen.insert(stable_hash(&event.row_id)) => visit(event),
                    _ => {}
                }
                ControlFlow::Continue(())
            })?;
        }
        self.log().iter().cloned().for_each(visit);
        Ok(())
    }
}

/// An offset in a day's archive. The default is the start of all.
#[derive(Default, PartialEq)]
pub struct Place {
    pub day: String,
    pub offset: u64,
}

pub struct EventsBack(LinesBack);

impl EventsBack {
    pub fn previous(&mut self) -> Result<Option<Event>> {
        while let Some(line) = self.0.previous()? {
            if let Some(event) = parse(&line) {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// The offset of the event that was taken last.
    pub fn offset(&self) -> u64 {
        self.0.offset()
    }
}
