//! The line store: blocks of text with style runs, addressed by an index that never shifts.

mod block;

use std::collections::VecDeque;
use std::ops::Range;

use block::Block;
pub use block::{Chunk, Kind, Line, Span};

use crate::cells::{Cells, Stamp};
use crate::links::Links;

/// How much scrollback to keep. Past either limit the oldest block goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// At least this many lines stay, if they fit in `bytes`.
    pub lines: u64,
    /// The most memory for text, styles and their index.
    pub bytes: usize,
}

impl Retention {
    /// Room for all of the longest log that a server keeps by default.
    pub const WHOLE_LOG: Self = Self { lines: u64::MAX, bytes: 768 << 20 };
}

impl Default for Retention {
    fn default() -> Self {
        Self { lines: 2_000_000, bytes: 256 << 20 }
    }
}

/// The lines from a `::group::` to its `::endgroup::`, or to the next `::group::`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The index of the heading.
    pub heading: u64,
    /// The index of the line that ends the group, once there is one.
    pub end: Option<u64>,
    /// Whether that line is an `::endgroup::`.
    pub has_end_marker: bool,
}

/// Where the next line goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Position {
    index: u64,
    /// Lines that have ended.
    ended: u64,
    mid_line: bool,
}

impl Position {
    pub fn is_sound(self) -> bool {
        self.ended <= self.index && self.index < u64::MAX / 2
    }
}

/// What to return to when the screen's lines are taken out again.
#[derive(Clone, Debug)]
struct Settled {
    next: Position,
    block: block::Extent,
    groups: usize,
    last_group: Option<Group>,
    latest: u64,
}

/// Lines in order. An index counts entries from the start of the output: lines, pieces of very
/// long lines, and gaps.
#[derive(Clone, Debug, Default)]
pub struct Scrollback {
    sealed: VecDeque<Block>,
    sealed_bytes: usize,
    open: Block,
    next: Position,
    groups: VecDeque<Group>,
    /// Set while the screen's lines stand at the end.
    settled: Option<Settled>,
    /// The index of the output's first entry: 0, unless its head was joined across a loss.
    origin: u64,
    /// The newest entry's time. A line that is drawn again must not be later than those below it.
    latest: u64,
    pub(crate) retention: Retention,
}

impl Scrollback {
    pub(crate) fn starting_at(next: Position) -> Self {
        Self { open: Block::starting_at(next), next, ..Self::default() }
    }

    /// The indices held.
    pub fn range(&self) -> Range<u64> {
        self.first_block().start.index..self.next.index
    }

    /// Whether there are entries before those held.
    pub fn is_cut(&self) -> bool {
        self.range().start > self.origin
    }

    /// The index from which lines may still change.
    pub fn settled_end(&self) -> u64 {
        self.position().index
    }

    /// How many lines came before the first one held.
    pub fn lines_before(&self) -> u64 {
        self.first_block().start.ended
    }

    /// The memory that the lines take.
    pub fn bytes(&self) -> usize {
        self.sealed_bytes + self.open.bytes()
    }

    /// The entry at `index`, if it is held.
    pub fn get(&self, index: u64) -> Option<Line<'_>> {
        self.block_at(index).get(index)
    }

    /// When an entry was begun, in milliseconds since the epoch, if its output came with times.
    pub fn time(&self, index: u64) -> Option<u64> {
        Some(self.block_at(index).stamp(index)?.at)
    }

    /// How many milliseconds passed with no output just before an entry, if that was five seconds or more.
    pub fn pause_before(&self, index: u64) -> Option<u64> {
        Some(self.block_at(index).stamp(index)?.pause).filter(|pause| *pause > 0)
    }

    /// How many milliseconds the group with this heading took, or has taken so far.
    pub fn group_length(&self, heading: u64) -> Option<u64> {
        let group =
            self.groups.get(self.groups.binary_search_by_key(&heading, |it| it.heading).ok()?)?;
        self.time(group.end.unwrap_or(self.next.index - 1))?.checked_sub(self.time(heading)?)
    }

    /// The entries held within `range`.
    pub fn iter(&self, range: Range<u64>) -> impl Iterator<Item = Line<'_>> {
        let held = self.range();
        (range.start.max(held.start)..range.end.min(held.end)).filter_map(|index| self.get(index))
    }

    /// The index at which the line with this number starts, if it is held.
    pub fn index_of(&self, number: u64) -> Option<u64> {
        let after = self.sealed.partition_point(|block| block.start.ended < number);
        let mut blocks = self.sealed.range(after.saturating_sub(1)..).chain([&self.open]);
        let mut line = blocks.find_map(|block| block.find(number))?;
        while line.continued
            && let Some(earlier) = self.get(line.index - 1)
        {
            line = earlier;
        }
        Some(line.index)
    }

    /// The stretch of text that holds `index`, for searching in bulk.
    pub fn chunk(&self, index: u64) -> Option<Chunk<'_>> {
        self.range().contains(&index).then(|| Chunk(self.block_at(index)))
    }

    /// The groups whose headings are held, in order.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Group> {
        self.groups.iter().copied()
    }

    fn first_block(&self) -> &Block {
        self.sealed.front().unwrap_or(&self.open)
    }

    fn block_at(&self, index: u64) -> &Block {
        if index >= self.open.start.index {
            return &self.open;
        }
        let after = self.sealed.partition_point(|block| block.start.index <= index);
        self.sealed.get(after.saturating_sub(1)).unwrap_or(&self.open)
    }

    pub(crate) fn position(&self) -> Position {
        self.settled.as_ref().map_or(self.next, |settled| settled.next)
    }

    #[inline]
    pub(crate) fn push(&mut self, row: &Cells, ends: bool, links: &Links) {
        self.latest = self.latest.max(row.stamp.at);
        self.open.note(Stamp { at: self.latest, ..row.stamp });
        let kind = self.open.push(row, self.next, ends, links);
        if let Kind::GroupStart { .. } | Kind::GroupEnd = kind {
            self.note_group(self.next.index, kind == Kind::GroupEnd);
        }
        self.next.ended += u64::from(ends);
        self.next.mid_line = !ends;
        self.advance();
    }

    pub(crate) fn push_gap(&mut self, bytes: Option<u64>) {
        self.open.note(Stamp { at: self.latest, pause: 0 });
        self.open.push_gap(bytes, self.next);
        self.advance();
    }

    fn note_group(&mut self, index: u64, is_end: bool) {
        if let Some(group) = self.groups.back_mut().filter(|group| group.end.is_none()) {
            group.end = Some(index);
            group.has_end_marker = is_end;
        }
        if !is_end {
            self.groups.push_back(Group { heading: index, end: None, has_end_marker: false });
        }
    }

    #[inline]
    fn advance(&mut self) {
        self.next.index += 1;
        if self.open.is_full(self.next.mid_line) && self.settled.is_none() {
            self.seal();
            self.trim();
        }
    }

    /// The copy is exactly as large as its content, and the open block keeps its buffers.
    fn seal(&mut self) {
        if self.open.start != self.next {
            self.sealed_bytes += self.open.bytes();
            self.sealed.push_back(self.open.clone());
            self.open.restart(self.next);
        }
    }

    fn trim(&mut self) {
        while let Some(oldest) = self.sealed.front()
            && (self.sealed_bytes > self.retention.bytes
                || self.next.index - oldest.indices().end >= self.retention.lines)
        {
            self.sealed_bytes -= oldest.bytes();
            self.sealed.pop_front();
        }
        let first = self.range().start;
        self.groups.drain(..self.groups.partition_point(|group| group.heading < first));
    }

    /// Forgets every line, and keeps counting.
    pub(crate) fn forget(&mut self) {
        self.sealed.clear();
        self.sealed_bytes = 0;
        self.groups.clear();
        self.open.restart(self.next);
    }

    /// Starts lines that [`Self::retract`] takes out again. False if they already stand.
    pub(crate) fn begin_provisional(&mut self) -> bool {
        if self.settled.is_some() {
            return false;
        }
        self.settled = Some(Settled {
            next: self.next,
            block: self.open.extent(),
            groups: self.groups.len(),
            last_group: self.groups.back().copied(),
            latest: self.latest,
        });
        true
    }

    pub(crate) fn retract(&mut self) {
        if let Some(settled) = self.settled.take() {
            (self.next, self.latest) = (settled.next, settled.latest);
            self.open.truncate(settled.block);
            self.groups.truncate(settled.groups.saturating_sub(1));
            self.groups.extend(settled.last_group);
        }
    }

    /// Like [`Self::prepend`], but moves the indices of `earlier` so that the two meet, and its
    /// line numbers too unless they are `numbered` already. False if there is no room before.
    pub(crate) fn prepend_moved(&mut self, mut earlier: Self, numbered: bool) -> bool {
        earlier.seal();
        let (start, end, seam) =
            (earlier.first_block().start, earlier.next, self.first_block().start);
        if end.index - start.index > seam.index || !numbered && end.ended > seam.ended {
            return false;
        }
        let moved = |index: u64| seam.index - (end.index - index);
        if numbered && !earlier.is_cut() {
            self.origin = moved(start.index);
        }
        for Block { start, .. } in &mut earlier.sealed {
            start.index = moved(start.index);
            start.ended += if numbered { 0 } else { seam.ended - end.ended };
        }
        for group in &mut earlier.groups {
            (group.heading, group.end) = (moved(group.heading), group.end.map(moved));
        }
        earlier.next = seam;
        earlier.open.restart(seam);
        self.prepend(earlier)
    }

    pub(crate) fn prepend(&mut self, mut earlier: Self) -> bool {
        self.retract();
        earlier.retract();
        if earlier.next != self.first_block().start {
            return false;
        }
        earlier.seal();
        // A group that was open at the seam ends at the first marker after it.
        if earlier.groups.back().is_some_and(|group| group.end.is_none()) {
            let is_marker = |kind| matches!(kind, Kind::GroupStart { .. } | Kind::GroupEnd);
            if let (Some(marker), Some(group)) = (
                self.iter(self.range()).find(|line| is_marker(line.kind)),
                earlier.groups.back_mut(),
            ) {
                group.end = Some(marker.index);
                group.has_end_marker = marker.kind == Kind::GroupEnd;
            }
        }
        earlier.sealed.into_iter().rev().for_each(|block| self.sealed.push_front(block));
        earlier.groups.into_iter().rev().for_each(|group| self.groups.push_front(group));
        self.sealed_bytes += earlier.sealed_bytes;
        self.trim();
        true
    }
}
