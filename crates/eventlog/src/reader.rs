//! Serving the journal to viewers, each inside its fence.

mod bookmark;
mod known;
mod page;
mod snapshot;
mod tasks;

use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use porthole_core::events::{BareEvent, Catalog, Event, Fence, Filter, Narration, Room, Summary};

pub use self::bookmark::Bookmark;
pub(crate) use self::known::identity;
use self::known::{Depth, Known, says_private};
use self::snapshot::Snapshot;
pub(crate) use self::snapshot::id_of;
pub(crate) use self::tasks::may_be_in;
use crate::error::{During, Result};
use crate::files::{self, if_present};
use crate::layout::{Journal, SUMMARIES, days_between};

/// The most events in one frame.
const FRAME_EVENTS: usize = 200;
/// The most bytes in one piece of a file, past which only the current line is finished.
const PIECE_BYTES: usize = 256 * 1024;

/// Answers questions about a journal. It reads the recent end once, when first asked, and after
/// that only what is new. It reads the rest for a question that needs it. Its methods block; share
/// one between threads.
pub struct Reader {
    journal: Journal,
    recent: Mutex<Known>,
    all: Mutex<Known>,
}

impl Reader {
    /// A reader of `journal`. Nothing is read yet.
    pub fn new(journal: Journal) -> Self {
        Self { journal, recent: Mutex::default(), all: Mutex::default() }
    }

    /// The journal that it reads.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// What the journal's recent end holds now. Events that were read before this call are all in it.
    pub(crate) fn known(&self) -> Result<MutexGuard<'_, Known>> {
        let mut known = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        known.refresh(&self.journal, Depth::Recent).map(|()| known)
    }

    /// The same of all the journal.
    pub(crate) fn known_in_full(&self) -> Result<MutexGuard<'_, Known>> {
        if let Some(recent) = Some(self.known()?).filter(|recent| !recent.is_partial) {
            return Ok(recent);
        }
        let mut known = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        known.refresh(&self.journal, Depth::All).map(|()| known)
    }

    /// As much as it takes to tell the rooms of these events.
    pub(crate) fn known_of<'a>(
        &self,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Result<MutexGuard<'_, Known>> {
        match events.into_iter().any(|event| event.room.is_none() && event.task.is_some()) {
            true => self.known_in_full(),
            false => self.known(),
        }
    }

    /// The frames that bring a viewer at `cursor` up to date, and moves the cursor. They start
    /// with a baseline if there is no cursor, or if the journal no longer has its place.
    pub fn narrations(
        &self,
        cursor: &mut Option<Bookmark>,
        fence: &Fence,
    ) -> Result<Vec<Narration>> {
        let snapshot = Snapshot::take(&self.journal)?;
        if let Some(cursor) = cursor
            && let Some(events) = cursor.events_after(&snapshot)?
        {
            cursor.erasures = snapshot.erasures;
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

    /// The same for a reader that passes events on, and so needs no baseline after an erasure, but
    /// only what it has not had.
    pub fn sequel(&self, cursor: &mut Option<Bookmark>) -> Result<Vec<Narration>> {
        let (before, frames) = (cursor.clone(), self.narrations(cursor, &Fence::Workspace)?);
        let is_overtaken = |before: &Bookmark| {
            frames.first().is_some_and(|it| it.baseline)
                && cursor.as_ref().is_some_and(|it| it.erasures != before.erasures)
        };
        let Some(before) = before.filter(is_overtaken) else { return Ok(frames) };
        let mut frame = Narration::default();
        frame.events = self.events_page(&Filter::default(), &Fence::Workspace, None)?.rows;
        frame.events.retain(|event| !before.has_passed(event));
        frame.cursor = cursor.as_ref().map(Bookmark::to_string);
        Ok(vec![frame])
    }

    /// The rooms inside the fence that have recent events, and the newest event of each open task in them.
    pub fn rooms(&self, fence: &Fence) -> Result<(Vec<Room>, Vec<BareEvent>)> {
        Ok(rooms_of(&self.known()?.catalog, fence))
    }

    /// The same for every room that has ever had an event.
    pub fn all_rooms(&self, fence: &Fence) -> Result<(Vec<Room>, Vec<BareEvent>)> {
        Ok(rooms_of(&self.known_in_full()?.catalog, fence))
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
        let (known, mut kept) = (self.known_in_full()?, Vec::new());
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

fn rooms_of(catalog: &Catalog, fence: &Fence) -> (Vec<Room>, Vec<BareEvent>) {
    (catalog.rooms(fence), catalog.newest_steps(fence))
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
