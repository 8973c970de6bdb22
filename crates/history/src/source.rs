//! An activity as a viewer reads it: from its ring where that reaches, and from disk below.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use porthole_core::{
    Progress, RegistryError, RingReader, Row, Source, Timed, TimedFuture, Window, WindowFuture,
};
use porthole_segments::SegmentReader;

use crate::blocking::blocking;

pub enum Top {
    Listed(RingReader),
    /// It has left the roster, so it has settled and has no ring.
    Unlisted(Box<Row>),
}

pub struct Kept {
    pub top: Top,
    pub disk: Arc<Mutex<SegmentReader>>,
}

impl Source for Kept {
    fn row(&self) -> Row {
        match &self.top {
            Top::Listed(ring) => ring.row(),
            Top::Unlisted(row) => (**row).clone(),
        }
    }

    fn progress(&self) -> Progress {
        match &self.top {
            Top::Listed(ring) => ring.progress(),
            Top::Unlisted(row) => Progress { total: row.output_total, ending: row.ending() },
        }
    }

    fn window(&self, range: Range<u64>, max_bytes: usize) -> WindowFuture<'_> {
        let timed = self.timed_window(range, max_bytes);
        Box::pin(async { Ok(timed.await?.value) })
    }

    fn timed_window(&self, range: Range<u64>, max_bytes: usize) -> TimedFuture<'_> {
        let held = match &self.top {
            Top::Listed(ring) => ring.timed_window_now(range.clone(), max_bytes),
            Top::Unlisted(row) => Timed::from(Window {
                chunks: Vec::new(),
                next: range.end.min(row.output_total).max(range.start),
            }),
        };
        // A range may start inside a character, and the rest of that is no reason to read the disk.
        let is_held = matches!(&self.top, Top::Listed(ring) if ring.earliest() < range.start);
        // A ring marks a gap where it had to cut a huge append, of which the disk has all.
        let is_cut = held.value.chunks.first().is_some_and(|first| first.gap_before);
        let below = range.start..if is_cut { held.value.next } else { held.value.start() };
        Box::pin(async move {
            if below.is_empty() || is_held && !is_cut {
                return Ok(held);
            }
            let disk = self.disk.clone();
            let stored = blocking(move || disk.lock().window(below, max_bytes)).await?;
            let unreadable = |it| RegistryError::Unavailable(format!("cannot read history: {it}"));
            let stored = stored.map_err(unreadable)?;
            Ok(stored.filter(|stored| stored.value.start() <= held.value.start()).unwrap_or(held))
        })
    }
}
