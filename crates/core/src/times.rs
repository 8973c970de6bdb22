//! When output was written: sparse marks that travel and are stored beside the text.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_FRAME_MARKS, MAX_RING_MARKS, TIME_GRAIN_MS};

/// The text from `offset` up to the next mark was written at `at`, or within
/// [`TIME_GRAIN_MS`] after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeMark {
    /// The offset of the first byte.
    pub offset: u64,
    /// Milliseconds since the epoch.
    pub at: u64,
}

/// Some output, with the marks that hold for it. Output that has no times has no marks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timed<T> {
    /// The output.
    #[serde(flatten)]
    pub value: T,
    /// The marks, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<TimeMark>,
}

impl<T> From<T> for Timed<T> {
    fn from(value: T) -> Self {
        Self { value, times: Vec::new() }
    }
}

impl<T> Timed<T> {
    /// The same marks, on another form of the same output.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Timed<U> {
        Timed { value: change(self.value), times: self.times }
    }
}

/// When the things that a write tells of happened, as far as its producer says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dates {
    /// When the work ended.
    pub ended_at: Option<u64>,
    /// When the text was written.
    pub times: Vec<TimeMark>,
}

/// The marks of one output. Offsets and times both only grow, whatever a clock does.
#[derive(Clone, Debug, Default)]
pub struct Times(VecDeque<TimeMark>);

impl Times {
    /// Keeps `mark` if it tells something new. Safe to repeat.
    pub fn note(&mut self, mark: TimeMark) {
        let last = self.0.back().copied();
        if last.is_some_and(|last| {
            mark.offset < last.offset || mark.at < last.at.saturating_add(TIME_GRAIN_MS)
        }) {
            return;
        }
        // A mark that no text came after has nothing to tell.
        self.0
            .truncate(self.0.len() - usize::from(last.is_some_and(|it| it.offset == mark.offset)));
        self.0.push_back(mark);
    }

    /// When the byte at `offset` was written, if that is known.
    pub fn at(&self, offset: u64) -> Option<u64> {
        Some(self.0[self.count_to(offset).checked_sub(1)?].at)
    }

    /// The marks that hold for `range`. The first is moved up to its start.
    pub fn within(&self, range: Range<u64>) -> Vec<TimeMark> {
        let marks = self.0.range(self.count_to(range.start).saturating_sub(1)..);
        let moved = marks.map(|mark| TimeMark { offset: mark.offset.max(range.start), ..*mark });
        moved.take_while(|mark| mark.offset < range.end).collect()
    }

    /// Where a frame that begins at `offset` must end, to have no more marks than a frame may.
    pub(crate) fn frame_end(&self, offset: u64) -> u64 {
        let first = self.count_to(offset).saturating_sub(1);
        self.0.get(first + MAX_FRAME_MARKS).map_or(u64::MAX, |mark| mark.offset)
    }

    /// Drops the marks of the text before `offset`.
    pub(crate) fn forget_before(&mut self, offset: u64) {
        while self.0.get(1).is_some_and(|next| next.offset <= offset)
            || self.0.len() > MAX_RING_MARKS
        {
            self.0.pop_front();
        }
    }

    fn count_to(&self, offset: u64) -> usize {
        self.0.partition_point(|mark| mark.offset <= offset)
    }
}

impl Extend<TimeMark> for Times {
    fn extend<Marks: IntoIterator<Item = TimeMark>>(&mut self, marks: Marks) {
        marks.into_iter().for_each(|mark| self.note(mark));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_sparse_and_never_go_backwards() {
        let mut times = Times::default();
        let marks =
            [(5, 1000), (9, 1099), (12, 1100), (20, 400), (30, 1300), (30, 1500), (5, 9000)];
        times.extend(marks.map(|(offset, at)| TimeMark { offset, at }));
        let found = [4, 5, 11, 12, 29, 30].map(|offset| times.at(offset));
        assert_eq!(found, [None, Some(1000), Some(1000), Some(1100), Some(1100), Some(1500)]);
        let within = times.within(8..30).into_iter().map(|mark| (mark.offset, mark.at));
        assert_eq!(within.collect::<Vec<_>>(), [(8, 1000), (12, 1100)]);
    }
}
