//! One stage's bounded copy of an activity's output.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::chunk::Frontier;
use crate::frames::Output;
use crate::limits::{MAX_FRAME_CHUNKS, MAX_OFFSET, PIECE_BYTES};
use crate::{Channel, Chunk, Size, TimeMark, Timed, Times, Window, pieces};

/// What a chunk costs beyond its text: its slot in the ring and its allocation's header.
const CHUNK_OVERHEAD: usize = 64;

/// The newest output, up to a cap. Offsets are absolute and never decrease. A ring that is fed
/// by [`merge`](Self::merge) may have holes.
#[derive(Debug)]
pub struct Ring {
    chunks: VecDeque<Chunk>,
    total: u64,
    held: usize,
    cap: usize,
    size: Option<Size>,
    /// The last chunk is one whole `append`, which is marked as a gap if trimming cuts it. Text
    /// that is only passing through is not: a reader may hold all that came before the cut.
    marks_cut: bool,
    times: Times,
}

/// The answer to [`Ring::read`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    /// Whole chunks, so the first may start before the offset that was asked for.
    pub chunks: Vec<Chunk>,
    /// Where the next read should start.
    pub next: u64,
    /// Some of what was asked for is gone.
    pub lossy: bool,
}

/// What a reader meets as it walks a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Lost output, with its size in bytes where that is known.
    Gap(Option<u64>),
    /// Text, never empty.
    Text {
        /// The text.
        text: &'a str,
        /// Where it came from.
        channel: Option<Channel>,
        /// The terminal's size when it was written.
        size: Option<Size>,
    },
}

impl Ring {
    /// An empty ring that keeps `cap` bytes of text.
    pub fn new(cap: usize) -> Self {
        let (chunks, times) = Default::default();
        Self { chunks, total: 0, held: 0, cap, size: None, marks_cut: false, times }
    }

    /// The offset after the last byte.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The offset of the first byte held.
    pub fn earliest(&self) -> u64 {
        self.chunks.front().map_or(self.total, |chunk| chunk.at)
    }

    /// About how much memory the chunks take.
    pub fn cost(&self) -> usize {
        self.held + self.chunks.len() * CHUNK_OVERHEAD
    }

    /// When its text was written.
    pub fn times(&self) -> &Times {
        &self.times
    }

    /// Takes the times of text, before the text itself. Safe to repeat.
    pub fn note_times(&mut self, marks: &[TimeMark]) {
        self.times.forget_before(self.earliest());
        self.times.extend(marks.iter().copied());
    }

    /// Takes a frame from upstream, with its times.
    pub fn merge_frame(&mut self, Timed { value: frame, times }: &Timed<Output>) {
        self.note_times(times);
        frame.chunks.iter().for_each(|chunk| self.merge(chunk));
        self.skip_to(frame.next);
    }

    /// Sets the terminal size for all that is appended from here on.
    pub fn resize(&mut self, size: Size) {
        self.size = Some(size);
    }

    /// Stores `text` as one chunk at the end. Empty text does nothing, even with `gap_before`.
    pub fn append(&mut self, text: &str, channel: Option<Channel>, gap_before: bool) {
        if !text.is_empty() {
            self.marks_cut = true;
            self.push(text, channel, gap_before);
        }
    }

    /// Like [`append`](Self::append), but cuts bulk text and joins slivers, so that memory
    /// follows bytes and not writes. For rings that only cursors read: the last chunk may grow.
    pub fn extend(&mut self, text: &str, channel: Option<Channel>, mut gap_before: bool) {
        self.marks_cut = false;
        for piece in pieces(text) {
            let room = PIECE_BYTES.min(self.cap);
            let last = self.chunks.back_mut().filter(|last| {
                (last.end(), last.channel, last.size) == (self.total, channel, self.size)
                    && !gap_before
                    && last.text.len() + piece.len() <= room
            });
            if let Some(last) = last {
                last.text.push_str(piece);
                self.grow(piece.len());
            } else {
                self.push(piece, channel, std::mem::take(&mut gap_before));
            }
        }
    }

    /// Takes a chunk from upstream: overlap is dropped, and a jump forward leaves a hole.
    pub fn merge(&mut self, chunk: &Chunk) {
        let mut frontier = Frontier { total: self.total, size: self.size };
        let Some((head, text)) = frontier.take(chunk, &chunk.text) else { return };
        (self.total, self.size, self.marks_cut) = (head.at, head.size, false);
        for (index, piece) in pieces(text).enumerate() {
            self.push(piece, head.channel, head.gap_before && index == 0);
        }
    }

    /// Notes that upstream has reached `total`; what did not arrive is a hole.
    pub fn skip_to(&mut self, total: u64) {
        self.total = self.total.max(total.min(MAX_OFFSET));
    }

    fn push(&mut self, text: &str, channel: Option<Channel>, gap_before: bool) {
        let (at, size) = (self.total, self.size);
        self.chunks.push_back(Chunk { at, text: text.to_owned(), channel, gap_before, size });
        self.grow(text.len());
    }

    fn grow(&mut self, added: usize) {
        self.total += added as u64;
        self.held += added;
        self.trim(self.cap);
    }

    /// Drops the oldest chunks whole until `cap` bytes are held; only a lone chunk is cut.
    pub fn trim(&mut self, cap: usize) {
        while self.held > cap && self.chunks.len() > 1 {
            self.drop_oldest();
        }
        if let Some(lone) = self.chunks.front_mut().filter(|_| self.held > cap) {
            let (at, tail) = lone.text_from(lone.end() - cap as u64);
            *lone = Chunk { gap_before: self.marks_cut, ..lone.part(at, tail) };
            self.held = lone.text.len();
        }
        self.times.forget_before(self.earliest());
    }

    /// Drops the oldest chunks until [`cost`](Self::cost) is at most `cost`, and frees their slots.
    pub fn shrink(&mut self, cost: usize) {
        while self.cost() > cost {
            self.drop_oldest();
        }
        self.chunks.shrink_to_fit();
        self.times.forget_before(self.earliest());
    }

    fn drop_oldest(&mut self) {
        self.held -= self.chunks.pop_front().map_or(0, |chunk| chunk.text.len());
    }

    fn chunks_after(&self, from: u64) -> impl Iterator<Item = &Chunk> {
        self.chunks.range(self.chunks.partition_point(|chunk| chunk.end() <= from)..)
    }

    /// Every chunk held that overlaps `range`, uncut.
    pub fn read(&self, range: Range<u64>) -> Read {
        let to = range.end.min(self.total);
        let wanted = |chunk: &&Chunk| chunk.at.max(range.start) < range.end;
        let chunks: Vec<_> = self.chunks_after(range.start).take_while(wanted).cloned().collect();
        let (mut reached, mut lossy) = (range.start, false);
        for chunk in &chunks {
            lossy |= chunk.at > reached;
            reached = chunk.end();
        }
        let next = chunks.last().map_or(to, |last| last.end().max(to));
        Read { chunks, next, lossy: lossy || reached < to }
    }

    /// The first unbroken run of text at or after `range.start`, cut to `range` and to
    /// `max_bytes`, with like neighbours joined. It holds at least one character if any is there.
    pub fn window(&self, range: Range<u64>, max_bytes: usize) -> Window {
        let to = range.end.min(self.total);
        let mut chunks: Vec<Chunk> = Vec::new();
        let mut room = max_bytes;
        for chunk in self.chunks_after(range.start) {
            let (at, rest) = chunk.text_from(range.start);
            let after_hole = chunks.last().is_some_and(|last| last.end() != at);
            if at >= to || after_hole || chunks.len() == MAX_FRAME_CHUNKS {
                break;
            }
            let wanted = (to - at).min(room as u64) as usize;
            let least = if chunks.is_empty() { rest.ceil_char_boundary(1) } else { 0 };
            let text = &rest[..rest.floor_char_boundary(wanted).max(least)];
            let joins = |last: &&mut Chunk| {
                !chunk.gap_before && (last.channel, last.size) == (chunk.channel, chunk.size)
            };
            if let Some(last) = chunks.last_mut().filter(joins) {
                last.text.push_str(text);
            } else if !text.is_empty() {
                chunks.push(chunk.part(at, text));
            }
            room = room.saturating_sub(text.len());
            if text.len() < rest.len() {
                break;
            }
        }
        let next = chunks.last().map_or(to.max(range.start), Chunk::end);
        Window { chunks, next }
    }

    /// [`window`](Self::window) with its times. It ends sooner if those would be too many for a frame.
    pub fn timed_window(&self, range: Range<u64>, max_bytes: usize) -> Timed<Window> {
        let first = self.chunks_after(range.start).next().map_or(self.total, |chunk| chunk.at);
        let end = range.end.min(self.times.frame_end(first.max(range.start)));
        let value = self.window(range.start..end, max_bytes);
        Timed { times: self.times.within(value.start()..value.next), value }
    }

    /// Walks from `from` to the end, without copying, naming every loss on the way.
    pub fn walk<'a>(&'a self, from: u64, visit: impl FnMut(Piece<'a>)) {
        walk(self.chunks_after(from), from..self.total, visit);
    }
}

pub(crate) fn walk<'a>(
    chunks: impl Iterator<Item = &'a Chunk>,
    range: Range<u64>,
    mut visit: impl FnMut(Piece<'a>),
) {
    let mut reached = range.start;
    for chunk in chunks {
        let (at, text) = chunk.text_from(reached);
        if text.is_empty() {
            continue;
        }
        if at > reached {
            visit(Piece::Gap(Some(at - reached)));
        } else if chunk.gap_before && at == chunk.at {
            visit(Piece::Gap(None));
        }
        visit(Piece::Text { text, channel: chunk.channel, size: chunk.size });
        reached = chunk.end();
    }
    if reached < range.end {
        visit(Piece::Gap(Some(range.end - reached)));
    }
}
