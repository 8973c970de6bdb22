//! What a reader holds of the journal: all of it, or its recent end, which costs the same at any age.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::ControlFlow;
use std::sync::Arc;

use porthole_core::events::{Catalog, Event, Summary, Typed};
use porthole_core::{Deletion, stable_hash};

use super::Bookmark;
use super::snapshot::{Place, Snapshot};
use crate::deletions::Deletions;
use crate::error::Result;
use crate::files::{self, LinesBack, Stamp};
use crate::layout::{Journal, SUMMARIES, day_of, now};
use crate::writer::Index;

/// The recent end has so many archived events, and more to reach back to yesterday's start.
const RECENT_EVENTS: usize = 10_000;
const MAX_RECENT_EVENTS: usize = 50_000;
const MAX_RECENT_BYTES: usize = 32 << 20;
const DAY_SECONDS: f64 = 86_400.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Recent,
    All,
}

/// What the journal held up to `cursor`.
#[derive(Default)]
pub(crate) struct Known {
    pub catalog: Catalog,
    /// Of the events that were posted with a key.
    pub posted: HashSet<u64>,
    pub deletions: Vec<Deletion>,
    /// It lacks the journal's start.
    pub is_partial: bool,
    pub(super) cursor: Option<Bookmark>,
    /// For some rooms, all that the journal had of each when it was asked for.
    pub(super) excerpts: HashMap<String, Arc<Catalog>>,
    /// The ids of the tasks whose rooms have been looked up in the index.
    recalled: HashSet<String>,
    events: usize,
    /// Of the log, the summaries and the deletions, taken before they were last read.
    stamps: [Option<Stamp>; 3],
    summaries_read: u64,
}

impl Known {
    /// Takes in what is new.
    pub fn refresh(&mut self, journal: &Journal, depth: Depth) -> Result<()> {
        let stamps =
            [journal.stamp(), Stamp::of(&journal.file(SUMMARIES)), Deletions::stamp(journal)];
        if self.cursor.is_none() || self.stamps != stamps {
            // Only summaries whose done events have been read: the event says whose a summary is.
            let end = fs::metadata(journal.file(SUMMARIES)).map_or(0, |meta| meta.len());
            self.read_events(journal, depth)?;
            self.read_summaries(journal, end)?;
            if self.stamps[2] != stamps[2] {
                self.deletions = Deletions::read(journal).all();
            }
            self.stamps = stamps;
        }
        Ok(())
    }

    fn add(&mut self, event: Event, journal: &Journal) {
        self.cursor.get_or_insert_default().advance(&event);
        // The event that gave its task a room may be older than all that is held.
        if let Some(id) = event.task_id().filter(|_| self.is_partial && event.room.is_none())
            && self.recalled.insert(id.to_owned())
            && let Some(room) = Index::read(journal, [id]).latest_event(id).and_then(|it| it.room)
        {
            self.catalog.recall(id, room);
        }
        // A retry may be given the room that this event only takes from its task.
        let room = self.catalog.room_of(event.room.as_deref(), event.task_id());
        self.posted.extend(identity(&event));
        self.posted.extend(identity_in(room, &event));
        self.catalog.add(event);
        self.events += 1;
    }

    fn read_events(&mut self, journal: &Journal, depth: Depth) -> Result<()> {
        let snapshot = Snapshot::take(journal)?;
        let has_outgrown = depth == Depth::Recent && self.events > 2 * MAX_RECENT_EVENTS;
        if let Some(cursor) =
            self.cursor.as_ref().filter(|it| !has_outgrown && it.erasures == snapshot.erasures)
            && let Some(events) = cursor.events_after(&snapshot)?
        {
            events.into_iter().for_each(|event| self.add(event, journal));
            return Ok(());
        }
        // Built aside, so that a failure leaves nothing half-known.
        let (mut fresh, mut since) = (Self::default(), None);
        fresh.cursor.get_or_insert_default().erasures = snapshot.erasures;
        let from = if depth == Depth::Recent { recent_start(journal)? } else { Place::default() };
        fresh.is_partial = from != Place::default();
        snapshot.for_each_event(
            &from,
            |_| true,
            |event| {
                since.get_or_insert(event.ts);
                fresh.add(event, journal);
            },
        )?;
        if depth == Depth::Recent {
            fresh.summaries_read = recent_summaries(journal, since.filter(|_| fresh.is_partial))?;
            fresh.is_partial |= fresh.summaries_read > 0;
        }
        *self = fresh;
        Ok(())
    }

    /// Reads up to offset `end`.
    fn read_summaries(&mut self, journal: &Journal, end: u64) -> Result<()> {
        let path = journal.file(SUMMARIES);
        if fs::metadata(&path).is_ok_and(|meta| meta.len() < self.summaries_read) {
            self.summaries_read = 0;
        }
        files::for_each_line(&path, self.summaries_read, |line| {
            if self.summaries_read + line.len() as u64 > end {
                return ControlFlow::Break(());
            }
            add_summary(&mut self.catalog, line);
            self.summaries_read += if line.ends_with(b"\n") { line.len() as u64 } else { 0 };
            ControlFlow::Continue(())
        })
    }
}

pub(super) fn add_summary(catalog: &mut Catalog, line: &[u8]) {
    if let Some(summary) = Summary::parse(line) {
        let fact = Event::parse(line).and_then(|done| done.fact);
        catalog.add_summary_as(Typed { item: summary, fact }, says_private(line));
    }
}

fn recent_start(journal: &Journal) -> Result<Place> {
    let (yesterday, mut count, mut bytes) = (day_of(now() - DAY_SECONDS), 0, 0);
    for day in journal.archive_days()?.into_iter().rev() {
        let most = if day >= yesterday { MAX_RECENT_EVENTS } else { RECENT_EVENTS };
        let mut lines = LinesBack::open(journal.archive(&day), u64::MAX)?;
        while lines.offset() > 0 {
            if count >= most || bytes >= MAX_RECENT_BYTES {
                return Ok(Place { day, offset: lines.offset() });
            }
            (count, bytes) = (count + 1, bytes + lines.previous()?.map_or(0, |line| line.len()));
        }
    }
    Ok(Place::default())
}

/// The offset of the first of the recent summaries, which go back no further than `since`.
fn recent_summaries(journal: &Journal, since: Option<f64>) -> Result<u64> {
    let mut lines = LinesBack::open(journal.file(SUMMARIES), u64::MAX)?;
    let mut start = lines.offset();
    for _ in 0..if since.is_some() { MAX_RECENT_EVENTS } else { RECENT_EVENTS } {
        let is_old = |line: &[u8]| {
            since.is_some_and(|since| Summary::parse(line).is_some_and(|it| it.ts < since))
        };
        if lines.previous()?.is_none_or(|line| is_old(&line)) {
            break;
        }
        start = lines.offset();
    }
    Ok(start)
}

/// What a retry of a posted event has in common with it. Each room, task and audience has its own keys.
pub(crate) fn identity(event: &Event) -> Option<u64> {
    identity_in(event.room.as_deref(), event)
}

fn identity_in(room: Option<&str>, event: &Event) -> Option<u64> {
    event.key.as_ref().map(|key| stable_hash((key, room, event.task_id(), event.is_private())))
}

/// A summary has an event's `ts`, `line` and `audience`, so it can be read as one.
pub(super) fn says_private(summary: &[u8]) -> bool {
    Event::parse(summary).is_none_or(|event| event.is_private())
}
