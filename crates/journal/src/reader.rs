//! Serving the journal to viewers, each inside its fence.

mod cursor;
mod page;
mod post;
mod snapshot;

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use porthole_core::events::{Catalog, EventsFrame, Fence, Room, Row, Summary, TaskState};

pub use self::cursor::Cursor;
pub use self::post::Posted;
use self::snapshot::Snapshot;
pub(crate) use self::snapshot::hash_of;
use crate::error::During;
use crate::files::{self, Stamp, if_present};
use crate::layout::{SUMMARIES, days_between};
use crate::{Journal, Result};

/// The most rows in one frame.
const FRAME_ROWS: usize = 200;
/// The most bytes in one piece of a file, past which only the current line is finished.
const PIECE_BYTES: usize = 256 * 1024;

/// Answers questions about a journal. It reads the archives once, when first asked, and after
/// that only what is new. Its methods block; share one between threads.
pub struct Reader {
    journal: Journal,
    known: Mutex<Known>,
}

/// What the journal held up to `cursor`.
#[derive(Default)]
struct Known {
    catalog: Catalog,
    /// Of the rows that were posted with a key.
    posted: HashSet<u64>,
    cursor: Option<Cursor>,
    /// Of the log and the summaries, taken before they were last read.
    stamps: [Option<Stamp>; 2],
    summaries_read: u64,
}

impl Known {
    fn add(&mut self, row: Row) {
        self.cursor.get_or_insert_default().advance(&row);
        // A retry may be given the room that this row only takes from its task.
        let room = self.catalog.room_of(row.room.as_deref(), row.task_id());
        self.posted.extend(post::identity(&row));
        self.posted.extend(post::identity_in(room, &row));
        self.catalog.add_row(row);
    }

    fn read_rows(&mut self, journal: &Journal) -> Result<()> {
        let snapshot = Snapshot::take(journal)?;
        if let Some(cursor) = &self.cursor
            && let Some(rows) = cursor.rows_after(&snapshot)?
        {
            rows.into_iter().for_each(|row| self.add(row));
            return Ok(());
        }
        // Built aside, so that a failure leaves nothing half-known.
        let mut fresh = Self { cursor: Some(Cursor::default()), ..Self::default() };
        snapshot.for_each_row(|row| fresh.add(row))?;
        *self = fresh;
        Ok(())
    }

    /// Reads up to offset `end`.
    fn read_summaries(&mut self, journal: &Journal, end: u64) -> Result<()> {
        let path = journal.file(SUMMARIES);
        let mut bytes = Vec::new();
        let read = files::open(&path).and_then(|mut file| {
            if file.metadata()?.len() < self.summaries_read {
                self.summaries_read = 0;
            }
            file.seek(SeekFrom::Start(self.summaries_read))?;
            file.take(end.saturating_sub(self.summaries_read)).read_to_end(&mut bytes)
        });
        if_present(read).during("read", &path)?;
        for line in files::lines(&bytes) {
            if let Some(summary) = Summary::parse(line) {
                self.catalog.add_summary_as(summary, says_private(line));
            }
        }
        self.summaries_read += files::line_ends(&bytes).next_back().unwrap_or(0) as u64;
        Ok(())
    }
}

impl Reader {
    /// A reader of `journal`. Nothing is read yet.
    pub fn new(journal: Journal) -> Self {
        Self { journal, known: Mutex::default() }
    }

    /// The journal that it reads.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// What the journal holds now. Rows that were read before this call are all in it.
    fn known(&self) -> Result<MutexGuard<'_, Known>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let stamps = [self.journal.stamp(), Stamp::of(&self.journal.file(SUMMARIES))];
        if known.cursor.is_none() || known.stamps != stamps {
            // Only summaries whose done rows have been read: the row says whose a summary is.
            let end = fs::metadata(self.journal.file(SUMMARIES)).map_or(0, |meta| meta.len());
            known.read_rows(&self.journal)?;
            known.read_summaries(&self.journal, end)?;
            known.stamps = stamps;
        }
        Ok(known)
    }

    /// The frames that bring a viewer at `cursor` up to date, and moves the cursor. They start
    /// with a baseline if there is no cursor, or if the journal no longer has its place.
    pub fn frames(&self, cursor: &mut Option<Cursor>, fence: &Fence) -> Result<Vec<EventsFrame>> {
        if let Some(cursor) = cursor
            && let Some(rows) = cursor.rows_after(&Snapshot::take(&self.journal)?)?
        {
            let known = self.known()?;
            let frames = rows.chunks(FRAME_ROWS).filter_map(|rows| {
                rows.iter().for_each(|row| cursor.advance(row));
                let frame = known.catalog.frame(rows, fence);
                (frame != EventsFrame::default())
                    .then(|| EventsFrame { cursor: Some(cursor.to_string()), ..frame })
            });
            return Ok(frames.collect());
        }
        let known = self.known()?;
        cursor.clone_from(&known.cursor);
        Ok(baseline(&known, fence))
    }

    /// The tasks inside the fence, oldest first; with `event`, only those of that message.
    pub fn tasks(&self, fence: &Fence, event: Option<&str>) -> Result<Vec<TaskState>> {
        Ok(self.known()?.catalog.tasks(fence, event))
    }

    /// The rooms inside the fence, and the newest row of each open task in them.
    pub fn rooms(&self, fence: &Fence) -> Result<(Vec<Room>, Vec<Row>)> {
        let known = self.known()?;
        Ok((known.catalog.rooms(fence), known.catalog.newest_steps(fence)))
    }

    /// The log, the summaries or an archive by file name, in pieces; `None` for any other name
    /// and for a missing file. Lines outside the fence are left out, and so are they from totals.
    pub fn file(
        self: &Arc<Self>,
        name: &str,
        fence: Fence,
    ) -> Result<Option<impl Iterator<Item = Result<Vec<u8>>> + use<>>> {
        let Some(path) = self.journal.public_file(name) else { return Ok(None) };
        let Some(file) = if_present(files::open(&path)).during("read", &path)? else {
            return Ok(None);
        };
        let (mut file, reader) = (BufReader::new(file), self.clone());
        let of_summaries = path == self.journal.file(SUMMARIES);
        let mut next_piece = move || {
            let mut piece = Vec::new();
            while piece.len() < PIECE_BYTES
                && file.read_until(b'\n', &mut piece).during("read", &path)? > 0
            {}
            (!piece.is_empty()).then(|| reader.fenced(piece, of_summaries, &fence)).transpose()
        };
        Ok(Some(std::iter::from_fn(move || next_piece().transpose())))
    }

    fn fenced(&self, lines: Vec<u8>, of_summaries: bool, fence: &Fence) -> Result<Vec<u8>> {
        if *fence == Fence::Workspace {
            return Ok(lines);
        }
        let (known, mut kept) = (self.known()?, Vec::new());
        for line in files::lines(&lines) {
            if of_summaries {
                kept.extend(fenced_summary(line, &known.catalog, fence).unwrap_or_default());
            } else if Row::parse(line).and_then(|row| known.catalog.admit(row, fence)).is_some() {
                kept.extend(line);
            }
        }
        Ok(kept)
    }
}

/// A summary has a row's `ts`, `line` and `audience`, so it can be read as one.
fn says_private(summary: &[u8]) -> bool {
    Row::parse(summary).is_none_or(|row| row.is_private())
}

/// The line itself, unless its totals count rows outside the fence.
fn fenced_summary(line: &[u8], catalog: &Catalog, fence: &Fence) -> Option<Vec<u8>> {
    let written = Summary::parse(line).filter(|_| !says_private(line))?;
    let seen = catalog.admit_summary(written.clone(), fence)?;
    if seen == written {
        return Some(line.to_vec());
    }
    Some(files::json_line(&Summary { days: days_between(seen.started, seen.ts), ..seen }).into())
}

fn baseline(known: &Known, fence: &Fence) -> Vec<EventsFrame> {
    let live = known.catalog.live_rows_inside(fence);
    let mut frames: Vec<_> =
        live.chunks(FRAME_ROWS).map(|rows| known.catalog.frame(rows, fence)).collect();
    let last = frames.pop().unwrap_or_default();
    frames.push(EventsFrame { cursor: known.cursor.as_ref().map(Cursor::to_string), ..last });
    (frames[0].baseline, frames[0].rooms) = (true, known.catalog.rooms(fence));
    frames
}
