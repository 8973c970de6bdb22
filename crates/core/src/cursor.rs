//! A reader's place in an activity, and the rule for when it gets its next frame.

use std::ops::Range;
use std::pin::Pin;

use crate::frames::{Opened, Output};
use crate::{Chunk, Ending, Piece, RegistryError, Row, Timed};

/// An activity's output as one attached reader sees it: a ring, or anything slower.
///
/// While it lives, settlement and disposal hold back for this reader.
pub trait Source: Send + Sync {
    /// The activity's state now.
    fn row(&self) -> Row;

    /// How far the output has come.
    fn progress(&self) -> Progress;

    /// The next run of text in `range`, as [`Ring::window`](crate::Ring::window) defines it.
    fn window(&self, range: Range<u64>, max_bytes: usize) -> WindowFuture<'_>;

    /// The same with its times. The default knows none.
    fn timed_window(&self, range: Range<u64>, max_bytes: usize) -> TimedFuture<'_> {
        let window = self.window(range, max_bytes);
        Box::pin(async { Ok(window.await?.into()) })
    }
}

/// What [`Source::window`] returns.
pub type WindowFuture<'a> =
    Pin<Box<dyn Future<Output = Result<Window, RegistryError>> + Send + 'a>>;

/// What [`Source::timed_window`] returns.
pub type TimedFuture<'a> =
    Pin<Box<dyn Future<Output = Result<Timed<Window>, RegistryError>> + Send + 'a>>;

/// How far an activity's output has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The offset after the last byte.
    pub total: u64,
    /// Present once no more can come.
    pub ending: Option<Ending>,
}

/// An unbroken run of text. With no chunks, everything up to `next` is gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// The text, with no hole between chunks.
    pub chunks: Vec<Chunk>,
    /// The offset after it.
    pub next: u64,
}

impl Window {
    /// The offset of its first byte. What a reader wanted before this is gone.
    pub fn start(&self) -> u64 {
        self.chunks.first().map_or(self.next, |first| first.at)
    }

    /// Walks it as a reader at `from` meets it, naming every loss on the way.
    pub fn walk<'a>(&'a self, from: u64, visit: impl FnMut(Piece<'a>)) {
        crate::ring::walk(self.chunks.iter(), from..self.next, visit);
    }
}

impl From<Window> for Output {
    fn from(Window { chunks, next }: Window) -> Self {
        Self { chunks, next, lossy: false }
    }
}

/// How a cursor gathers output into frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// The least time between two frames that are not full.
    pub flush_ms: u64,
    /// The most text in a frame.
    pub max_frame_bytes: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self { flush_ms: 100, max_frame_bytes: 65_536 }
    }
}

/// What a cursor's driver does next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Get this window from the source and hand it to [`Cursor::advance`].
    Read {
        /// The offsets wanted.
        range: Range<u64>,
        /// The most text to take.
        max_bytes: usize,
    },
    /// Ask again at this time, or sooner if the source wakes.
    WaitUntil(u64),
    /// Ask again when the source wakes.
    Idle,
    /// Everything is sent.
    Done(Ending),
}

/// Turns "what is new since my offset" into coalesced, capped frames. It never moves backwards.
#[derive(Clone, Debug)]
pub struct Cursor {
    offset: u64,
    pace: Pace,
    /// Until this time, less than a frame's worth waits for more.
    quiet_until: u64,
    /// The reader joined after the head was dropped, and has not been told.
    head_lost: bool,
}

impl Cursor {
    /// A cursor at `offset`.
    pub fn new(offset: u64, pace: Pace) -> Self {
        Self { offset, pace, quiet_until: 0, head_lost: false }
    }

    /// A viewer's cursor, at `from` or else at the earliest output held, and its first frame.
    pub fn open(row: Row, from: Option<u64>, pace: Pace) -> (Self, Opened) {
        let offset = from.unwrap_or(row.output_earliest);
        let cursor = Self { head_lost: from.is_none() && offset > 0, ..Self::new(offset, pace) };
        let opened = Opened {
            activity_id: row.id,
            key: Some(row.key),
            from: offset,
            earliest: row.output_earliest,
            total: row.output_total,
            status: row.status,
            detail: row.detail,
        };
        (cursor, opened)
    }

    /// The offset of the next byte to send.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// An idle stream, a full frame and the last of the output go at once; only a trickle waits.
    pub fn step(&self, progress: Progress, now: u64) -> Step {
        let pending = progress.total.saturating_sub(self.offset);
        let max_bytes = self.pace.max_frame_bytes;
        match progress.ending {
            Some(ending) if pending == 0 => Step::Done(ending),
            None if pending == 0 => Step::Idle,
            None if pending < max_bytes as u64 && now < self.quiet_until => {
                Step::WaitUntil(self.quiet_until)
            }
            _ => Step::Read { range: self.offset..progress.total, max_bytes },
        }
    }

    /// Makes the frame for a window that [`step`](Self::step) asked for, and moves past it.
    pub fn advance(&mut self, range: &Range<u64>, window: Window, now: u64) -> Output {
        let lossy = window.start() > self.offset;
        let Window { mut chunks, next } = window;
        if let Some(first) = chunks.first_mut() {
            first.gap_before |= self.head_lost;
        }
        self.head_lost = false;
        self.offset = self.offset.max(next);
        // A frame that stopped at a hole or at its cap leaves a backlog, which is no trickle.
        self.quiet_until =
            if next < range.end { 0 } else { now.saturating_add(self.pace.flush_ms) };
        Output { chunks, next, lossy }
    }
}
