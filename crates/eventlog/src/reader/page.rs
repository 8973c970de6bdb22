//! Reading the journal backwards, a page at a time.

use std::collections::HashSet;

use porthole_core::events::{Event, Fence, Filter, PageOf};

use super::Reader;
use super::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::layout::day_of;

/// A page is full at this many events. The first also holds all that match in the log.
const PAGE_EVENTS: usize = 200;
/// The most archived events that one request looks at.
const SCANNED_EVENTS: usize = 50_000;

impl Reader {
    /// The newest events that match, or those `before` an earlier page.
    pub fn events_page(
        &self,
        filter: &Filter,
        fence: &Fence,
        before: Option<&str>,
    ) -> Result<PageOf<Event>> {
        let place = before.map(parse_place).transpose()?;
        let snapshot = Snapshot::take(&self.journal)?;
        let wanted = |events: Vec<Event>| -> Result<Vec<Event>> {
            let known = self.known_of(&events)?;
            let admitted =
                events.into_iter().filter_map(|event| known.catalog.admitted(event, fence));
            Ok(admitted.filter(|event| filter.matches(event)).collect())
        };
        // Newest first, until the end.
        let mut events = match place {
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
                if events.len() >= PAGE_EVENTS || scanned >= SCANNED_EVENTS {
                    earlier = Some(format!("{day}.{}", archive.offset()));
                    break 'days;
                }
                let batch = std::iter::from_fn(|| archive.previous().transpose()).take(PAGE_EVENTS);
                let mut batch = batch.collect::<Result<Vec<_>>>()?;
                batch.retain(|event| !snapshot.was_in_log(event));
                scanned += PAGE_EVENTS;
                events.extend(wanted(batch)?);
            }
        }
        let mut seen = HashSet::new();
        events.reverse();
        events.retain(|event| seen.insert(event.row_id.clone()));
        Ok(PageOf { rows: events, earlier })
    }
}

/// An archive's day, and an offset in it.
fn parse_place(text: &str) -> Result<(&str, u64)> {
    let place = text.split_once('.').and_then(|(day, end)| Some((day, end.parse().ok()?)));
    place.ok_or_else(|| Error::Invalid("`before` must be the `earlier` of a page".into()))
}
