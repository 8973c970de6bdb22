//! A place in the journal that survives rotation and restarts.

use std::collections::HashSet;
use std::fmt;

use porthole_core::events::Event;

use super::snapshot::Snapshot;
use crate::error::Result;
use crate::layout::day_of;

/// The most events that a cursor catches up on. One further behind starts from a baseline.
const CATCH_UP_EVENTS: usize = 50_000;

/// Says which events have been read. `seq` alone would not do: other writers' events have none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// The highest `seq` read.
    seq: u64,
    /// The id of the last event read.
    last: String,
    /// The latest day of any event read, and the id of the last event read of that day.
    day: String,
    last_of_day: String,
    /// How often events had been erased. After another time, what has been read may be gone.
    pub(super) erasures: u64,
}

impl fmt::Display for Bookmark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.seq, self.last, self.day, self.last_of_day)?;
        if self.erasures > 0 { write!(f, ".{}", self.erasures) } else { Ok(()) }
    }
}

impl Bookmark {
    /// Reads a cursor as frames spell it.
    pub fn parse(text: &str) -> Option<Self> {
        let [seq, last, day, last_of_day, ref later @ ..] = text.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let [last, day, last_of_day] = [last, day, last_of_day].map(str::to_owned);
        let erasures = later.first().map_or(Ok(0), |count| count.parse()).ok()?;
        Some(Self { seq: seq.parse().ok()?, last, day, last_of_day, erasures })
    }

    /// Whether this event of Porthole's writer has been read.
    pub(super) fn has_passed(&self, event: &Event) -> bool {
        event.seq.is_some_and(|seq| seq <= self.seq)
    }

    pub(super) fn advance(&mut self, event: &Event) {
        self.seq = self.seq.max(event.seq.unwrap_or(0));
        self.last.clone_from(&event.row_id);
        let day = day_of(event.ts);
        if day >= self.day {
            (self.day, self.last_of_day) = (day, event.row_id.clone());
        }
    }

    /// The events that are new, in order. `None` if that cannot be told, or if they are too many.
    pub(super) fn events_after(&self, snapshot: &Snapshot) -> Result<Option<Vec<Event>>> {
        if self.erasures != snapshot.erasures && !self.last.is_empty() {
            return Ok(None);
        }
        if let Some(events) = snapshot.log_after(&self.last) {
            return Ok(Some(events));
        }
        // Rotation has overtaken the cursor, so the whole log is new, and the end of some archives.
        let days = snapshot.days()?;
        if !self.last.is_empty() && !days.contains(&self.day) {
            return Ok(None);
        }
        let mut archived = Vec::new();
        let mut seq = self.seq;
        for day in days {
            let room = CATCH_UP_EVENTS - archived.len();
            let Some(events) = self.new_in_archive(snapshot, &day, room)? else { return Ok(None) };
            // Archives are split by `ts`, and `seq` puts them in order again. An event without one
            // stays behind the event before it.
            if day <= self.day {
                seq = self.seq;
            }
            for event in events {
                seq = event.seq.unwrap_or(seq);
                archived.push((seq, event));
            }
        }
        archived.sort_by_key(|(seq, _)| *seq);
        let archived = archived.into_iter().map(|(_, event)| event);
        let mut seen = HashSet::new();
        let events = archived.chain(snapshot.log().iter().cloned());
        Ok(Some(events.filter(|event| seen.insert(event.row_id.clone())).collect()))
    }

    /// The new events at the end of one archive, oldest first, if they are at most `room`.
    fn new_in_archive(
        &self,
        snapshot: &Snapshot,
        day: &str,
        room: usize,
    ) -> Result<Option<Vec<Event>>> {
        let is_anchored = day == self.day && !self.last.is_empty();
        let is_old = |event: &Event| match day < self.day.as_str() {
            // Other writers stamp events with the present, so only Porthole adds to past days.
            true => event.seq.is_none_or(|seq| seq <= self.seq),
            false => is_anchored && event.row_id == self.last_of_day,
        };
        let mut archive = snapshot.archive_back(day, u64::MAX)?;
        let mut events = Vec::new();
        loop {
            match archive.previous()? {
                None if is_anchored => return Ok(None),
                None => break,
                Some(event) if is_old(&event) => break,
                Some(event) if snapshot.is_later(&event) => events.clear(),
                Some(_) if events.len() == room => return Ok(None),
                Some(event) => events.push(event),
            }
        }
        events.reverse();
        Ok(Some(events))
    }
}
