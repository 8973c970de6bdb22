//! Serving the journal to viewers, each inside its fence.

mod bookmark;
mod page;
mod snapshot;

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use porthole_core::events::{
    BareEvent, Catalog, Event, Fence, Narration, Room, Summary, TaskState, Typed,
};
use porthole_core::stable_hash;

pub use self::bookmark::Bookmark;
use self::snapshot::Snapshot;
use crate::error::{During, Result};
use crate::files::{self, Stamp, if_present};
use crate::layout::{Journal, SUMMARIES, days_between};

/// The most events in one frame.
const FRAME_EVENTS: usize = 200;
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
pub(crate) struct Known {
    pub catalog: Catalog,
    /// Of the events that were posted with a key.
    pub posted: HashSet<u64>,
    cursor: Option<Bookmark>,
    /// Of the log and the summaries, taken before they were last read.
    stamps: [Option<Stamp>; 2],
    summaries_read: u64,
}

impl Known {
    fn add(&mut self, event: Event) {
        self.cursor.get_or_insert_default().advance(&event);
        // A retry may be given the room that this event only takes from its task.
        let room = self.catalog.room_of(event.room.as_deref(), event.task_id());
        self.posted.extend(identity(&event));
        self.posted.extend(identity_in(room, &event));
        self.catalog.add(event);
    }

    fn read_events(&mut self, journal: &Journal) -> Result<()> {
        let snapshot = Snapshot::take(journal)?;
        if let Some(cursor) = &self.cursor
            && let Some(events) = cursor.events_after(&snapshot)?
        {
            events.into_iter().for_each(|event| self.add(event));
            return Ok(());
        }
        // Built aside, so that a failure leaves nothing half-known.
        let mut fresh = Self { cursor: Some(Bookmark::default()), ..Self::default() };
        snapshot.for_each_event(|event| fresh.add(event))?;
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
                let fact = Event::parse(line).and_then(|done| done.fact);
                self.catalog.add_summary_as(Typed { item: summary, fact }, says_private(line));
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

    /// What the journal holds now. Events that were read before this call are all in it.
    pub(crate) fn known(&self) -> Result<MutexGuard<'_, Known>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let stamps = [self.journal.stamp(), Stamp::of(&self.journal.file(SUMMARIES))];
        if known.cursor.is_none() || known.stamps != stamps {
            // Only summaries whose done events have been read: the event says whose a summary is.
            let end = fs::metadata(self.journal.file(SUMMARIES)).map_or(0, |meta| meta.len());
            known.read_events(&self.journal)?;
            known.read_summaries(&self.journal, end)?;
            known.stamps = stamps;
        }
        Ok(known)
    }

    /// The frames that bring a viewer at `cursor` up to date, and moves the cursor. They start
    /// with a baseline if there is no cursor, or if the journal no longer has its place.
    pub fn narrations(
        &self,
        cursor: &mut Option<Bookmark>,
        fence: &Fence,
    ) -> Result<Vec<Narration>> {
        if let Some(cursor) = cursor
            && let Some(events) = cursor.events_after(&Snapshot::take(&self.journal)?)?
        {
            let known = self.known()?;
            let frames = events.chunks(FRAME_EVENTS).filter_map(|events| {
                events.iter().for_each(|event| cursor.advance(event));
                let mut frame = Some(known.catalog.narration(events, fence))
                    .filter(|it| *it != Narration::default())?;
                frame.cursor = Some(cursor.to_string());
                Some(frame)
            });
            return Ok(frames.collect());
        }
        let known = self.known()?;
        cursor.clone_from(&known.cursor);
        Ok(baseline(&known, fence))
    }

    /// The tasks inside the fence, oldest first; with `event`, only those of that message.
    pub fn task_states(&self, fence: &Fence, event: Option<&str>) -> Result<Vec<Typed<TaskState>>> {
        Ok(self.known()?.catalog.task_states(fence, event))
    }

    /// The rooms inside the fence, and the newest event of each open task in them.
    pub fn rooms(&self, fence: &Fence) -> Result<(Vec<Room>, Vec<BareEvent>)> {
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
            } else if Event::parse(line)
                .and_then(|event| known.catalog.admitted(event, fence))
                .is_some()
            {
                kept.extend(line);
            }
        }
        Ok(kept)
    }
}

/// What a retry of a posted event has in common with it. Each room, task and audience has its own keys.
pub(crate) fn identity(event: &Event) -> Option<u64> {
    identity_in(event.room.as_deref(), event)
}

fn identity_in(room: Option<&str>, event: &Event) -> Option<u64> {
    event.key.as_ref().map(|key| stable_hash((key, room, event.task_id(), event.is_private())))
}

/// A summary has an event's `ts`, `line` and `audience`, so it can be read as one.
fn says_private(summary: &[u8]) -> bool {
    Event::parse(summary).is_none_or(|event| event.is_private())
}

/// The line itself, unless its totals count events outside the fence.
fn fenced_summary(line: &[u8], catalog: &Catalog, fence: &Fence) -> Option<Vec<u8>> {
    let written = Summary::parse(line).filter(|_| !says_private(line))?;
    let seen = catalog.admit_summary(written.clone(), fence)?;
    if seen == written {
        return Some(line.to_vec());
    }
    Some(files::json_line(&Summary { days: days_between(seen.started, seen.ts), ..seen }).into())
}

fn baseline(known: &Known, fence: &Fence) -> Vec<Narration> {
    let live = known.catalog.live_events(fence);
    let mut frames: Vec<_> =
        live.chunks(FRAME_EVENTS).map(|events| known.catalog.narration(events, fence)).collect();
    let mut last = frames.pop().unwrap_or_default();
    last.cursor = known.cursor.as_ref().map(Bookmark::to_string);
    frames.push(last);
    (frames[0].baseline, frames[0].rooms) = (true, known.catalog.room_states(fence));
    frames
}
