//! A place in the journal that survives rotation and restarts.

use std::collections::HashSet;
use std::fmt;

use porthole_core::events::Row;

use super::snapshot::Snapshot;
use crate::Result;
use crate::layout::day_of;

/// The most rows that a cursor catches up on. One further behind starts from a baseline.
const CATCH_UP_ROWS: usize = 50_000;

/// Says which rows have been read. `seq` alone would not do: other writers' rows have none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The highest `seq` read.
    seq: u64,
    /// The id of the last row read.
    last: String,
    /// The latest day of any row read, and the id of the last row read of that day.
    day: String,
    last_of_day: String,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.seq, self.last, self.day, self.last_of_day)
    }
}

impl Cursor {
    /// Reads a cursor as frames spell it.
    pub fn parse(text: &str) -> Option<Self> {
        let [seq, last, day, last_of_day] = text.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [last, day, last_of_day] = [last, day, last_of_day].map(str::to_owned);
        Some(Self { seq: seq.parse().ok()?, last, day, last_of_day })
    }

    pub(super) fn advance(&mut self, row: &Row) {
        self.seq = self.seq.max(row.seq.unwrap_or(0));
        row.id().clone_into(&mut self.last);
        let day = day_of(row.ts);
        if day >= self.day {
            (self.day, self.last_of_day) = (day, row.id().to_owned());
        }
    }

    /// The rows that are new, in order. `None` if that cannot be told, or if they are too many.
    pub(super) fn rows_after(&self, snapshot: &Snapshot) -> Result<Option<Vec<Row>>> {
        if let Some(rows) = snapshot.log_after(&self.last) {
            return Ok(Some(rows));
        }
        // Rotation has overtaken the cursor, so the whole log is new, and the end of some archives.
        let days = snapshot.days()?;
        if !self.last.is_empty() && !days.contains(&self.day) {
            return Ok(None);
        }
        let mut archived = Vec::new();
        let mut seq = self.seq;
        for day in days {
            let room = CATCH_UP_ROWS - archived.len();
            let Some(rows) = self.new_in_archive(snapshot, &day, room)? else { return Ok(None) };
            // Archives are split by `ts`, and `seq` puts them in order again. A row without one
            // stays behind the row before it.
            if day <= self.day {
                seq = self.seq;
            }
            for row in rows {
                seq = row.seq.unwrap_or(seq);
                archived.push((seq, row));
            }
        }
        archived.sort_by_key(|(seq, _)| *seq);
        let archived = archived.into_iter().map(|(_, row)| row);
        let mut seen = HashSet::new();
        let rows = archived.chain(snapshot.log().iter().cloned());
        Ok(Some(rows.filter(|row| seen.insert(row.row_id.clone())).collect()))
    }

    /// The new rows at the end of one archive, oldest first, if they are at most `room`.
    fn new_in_archive(
        &self,
        snapshot: &Snapshot,
        day: &str,
        room: usize,
    ) -> Result<Option<Vec<Row>>> {
        let is_anchored = day == self.day && !self.last.is_empty();
        let is_old = |row: &Row| match day < self.day.as_str() {
            // Other writers stamp rows with the present, so only Porthole adds to past days.
            true => row.seq.is_none_or(|seq| seq <= self.seq),
            false => is_anchored && row.id() == self.last_of_day,
        };
        let mut archive = snapshot.archive_back(day, u64::MAX)?;
        let mut rows = Vec::new();
        loop {
            match archive.previous()? {
                None if is_anchored => return Ok(None),
                None => break,
                Some(row) if is_old(&row) => break,
                Some(row) if snapshot.is_later(&row) => rows.clear(),
                Some(_) if rows.len() == room => return Ok(None),
                Some(row) => rows.push(row),
            }
        }
        rows.reverse();
        Ok(Some(rows))
    }
}
