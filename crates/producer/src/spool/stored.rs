//! One activity as a courier finds it in the spool.

use std::ops::Range;

use porthole_core::presence::PRODUCER_LOST;
use porthole_core::{Additions, Load, Progress, Row, Status, Timed, Window};
use porthole_segments::{Folder, SegmentReader, Segments};

pub struct Stored {
    row: Row,
    additions: Additions,
    output: SegmentReader,
}

impl Stored {
    /// `None` while a producer is writing it, or if nothing says what it is.
    pub(super) fn open(folder: Folder) -> Option<Self> {
        let saved = super::is_left(&folder).then(|| folder.copied_row())??;
        let mut row = Some(saved.row).filter(|row| folder.path().ends_with(&row.key))?;
        if row.finished_at.is_none() {
            // Its producer was killed, or its machine went down.
            let (segments, _) = Segments::resume(folder.clone()).ok()?;
            let at = segments.written_at().unwrap_or(row.started_at);
            row.output_total = row.output_total.max(segments.written);
            row.settle(row.ending_at(Status::Killed, Some(PRODUCER_LOST), at));
        }
        Some(Self { row, additions: saved.additions, output: SegmentReader::new(folder, || {}) })
    }

    pub(super) fn started_at(&self) -> u64 {
        self.row.started_at
    }
}

impl Load for Stored {
    fn row(&self) -> Row {
        self.row.clone()
    }

    fn progress(&self) -> Progress {
        Progress { total: self.row.output_total, ending: self.row.ending() }
    }

    fn additions(&self) -> Additions {
        self.additions.clone()
    }

    fn window(&mut self, range: Range<u64>, max_bytes: usize) -> Timed<Window> {
        let gone = Window { chunks: Vec::new(), next: range.end };
        self.output.window(range, max_bytes).ok().flatten().unwrap_or(gone.into())
    }
}
