//! Reading history backwards, a page at a time.

use std::collections::HashSet;

use porthole_core::events::{Fence, Filter, Page, Row};

use super::Reader;
use super::snapshot::Snapshot;
use crate::layout::day_of;
use crate::{Error, Result};

/// A page is full at this many rows. The first also holds all that match in the log.
const PAGE_ROWS: usize = 200;
/// The most archived rows that one request looks at.
const SCANNED_ROWS: usize = 50_000;

impl Reader {
    /// The newest rows that match, or those `before` an earlier page.
    pub fn page(&self, filter: &Filter, fence: &Fence, before: Option<&str>) -> Result<Page> {
        let place = before.map(parse_place).transpose()?;
        let snapshot = Snapshot::take(&self.journal)?;
        let wanted = |rows: Vec<Row>| -> Result<Vec<Row>> {
            let known = self.known()?;
            let admitted = rows.into_iter().filter_map(|row| known.catalog.admit(row, fence));
            Ok(admitted.filter(|row| filter.matches(row)).collect())
        };
        // Newest first, until the end.
        let mut rows = match place {
            None => wanted(snapshot.log().iter().rev().cloned().collect())?,
            Some(_) => Vec::new(),
        };
        let first_day = filter.since.map(day_of).unwrap_or_default();
        let mut days = snapshot.days()?;
        days.retain(|day| *day >= first_day && place.is_none_or(|(last, _)| day.as_str() <= last));

        let (mut scanned, mut earlier) = (0, None);
        'days: for day in days.iter().rev() {
            // The next page has another snapshot, so `earlier` must lie before this one's log.
            let resumed = place.filter(|(last, _)| last == day);
            let end = resumed.map_or_else(|| snapshot.archive_end(day), |(_, end)| Ok(end))?;
            let mut archive = snapshot.archive_back(day, end)?;
            while archive.offset() > 0 {
                if rows.len() >= PAGE_ROWS || scanned >= SCANNED_ROWS {
                    earlier = Some(format!("{day}.{}", archive.offset()));
                    break 'days;
                }
                let batch = std::iter::from_fn(|| archive.previous().transpose()).take(PAGE_ROWS);
                let mut batch = batch.collect::<Result<Vec<_>>>()?;
                batch.retain(|row| !snapshot.was_in_log(row));
                scanned += PAGE_ROWS;
                rows.extend(wanted(batch)?);
            }
        }
        let mut seen = HashSet::new();
        rows.reverse();
        rows.retain(|row| seen.insert(row.row_id.clone()));
        Ok(Page { rows, earlier })
    }
}

/// An archive's day, and an offset in it.
fn parse_place(text: &str) -> Result<(&str, u64)> {
    let place = text.split_once('.').and_then(|(day, end)| Some((day, end.parse().ok()?)));
    place.ok_or_else(|| Error::Invalid("`before` must be the `earlier` of a page".into()))
}
