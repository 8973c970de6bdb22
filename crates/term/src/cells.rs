//! One row of the screen: text with runs of pens, edited by column.

use std::ops::Range;

use crate::scan::{BAR_BYTES, ascii_run, bar_run, char_width};
use crate::style::Pen;

/// Combining marks on one character; further ones are dropped.
pub(crate) const MAX_MARKS: usize = 16;

/// The pen from this byte up to the next run. Text before the first run is plain.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Run {
    pub start: usize,
    pub pen: Pen,
}

/// When a row was begun, in milliseconds since the epoch. Zero if that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Stamp {
    pub at: u64,
    /// The longest time with no output since the row before was begun, if that was a pause.
    pub pause: u64,
}

impl Stamp {
    #[inline]
    pub fn is_none(&self) -> bool {
        self.at == 0
    }

    /// Gives this to a row that has none. Only the first such row gets the pause.
    #[inline]
    pub fn give(&mut self, row: &mut Cells) {
        if row.stamp.is_none() {
            row.stamp = Self { at: self.at, pause: std::mem::take(&mut self.pause) };
        }
    }
}

/// No run is empty, and neighbours differ.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Cells {
    pub text: String,
    pub runs: Vec<Run>,
    /// The cells that `text` takes. Equal to its length exactly when it is all ASCII.
    pub cols: usize,
    /// Set when this row continues the one above: the column at which that one wrapped.
    pub joined: Option<u16>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Stamp::is_none"))]
    pub stamp: Stamp,
}

impl Cells {
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.runs.clear();
        self.cols = 0;
        self.joined = None;
        self.stamp = Stamp::default();
    }

    #[inline]
    fn last_pen(&self) -> Pen {
        self.runs.last().map_or(Pen::PLAIN, |run| run.pen)
    }

    fn pen_at(&self, byte: usize) -> Pen {
        self.runs.iter().rfind(|run| run.start <= byte).map_or(Pen::PLAIN, |run| run.pen)
    }

    #[inline]
    fn switch_pen(&mut self, start: usize, pen: Pen) {
        if pen != self.last_pen() {
            self.runs.push(Run { start, pen });
        }
    }

    /// Writes `text`, which is not empty and takes `width` cells, over whatever is at `col`.
    #[inline]
    pub fn write(&mut self, col: usize, text: &str, width: usize, pen: Pen) {
        if col != self.cols {
            if col + width < self.cols {
                let bytes = self.cut_range(col..col + width);
                return self.splice(bytes, text, pen);
            }
            self.set_width(col);
        }
        self.switch_pen(self.text.len(), pen);
        self.text.push_str(text);
        self.cols += width;
    }

    /// Adds another row at the end.
    pub fn append(&mut self, other: &Self) {
        let base = self.text.len();
        if self.stamp.is_none() {
            self.stamp = other.stamp;
        }
        if !other.text.is_empty() {
            self.switch_pen(base, other.pen_at(0));
        }
        for run in &other.runs {
            self.switch_pen(base + run.start, run.pen);
        }
        self.text.push_str(&other.text);
        self.cols += other.cols;
    }

    /// Truncates or pads.
    fn set_width(&mut self, cols: usize) {
        self.truncate(cols);
        self.pad(cols, Pen::PLAIN);
    }

    pub fn pad(&mut self, cols: usize, pen: Pen) {
        if cols > self.cols {
            self.switch_pen(self.text.len(), pen);
            self.text.push_str(spaces(cols - self.cols));
            self.cols = cols;
        }
    }

    pub fn truncate(&mut self, cols: usize) {
        if cols < self.cols || cols == 0 {
            let end = self.cut((0, 0), cols);
            self.text.truncate(end);
            while self.runs.pop_if(|run| run.start >= end).is_some() {}
            self.cols = cols;
        }
    }

    pub fn erase(&mut self, cols: Range<usize>, pen: Pen) {
        if cols.end >= self.cols && pen == Pen::PLAIN {
            self.truncate(cols.start);
        } else if !cols.is_empty() {
            self.write(cols.start, spaces(cols.len()), cols.len(), pen);
        }
    }

    /// Pushes the cells from `col` to the right; those past `limit` fall off.
    pub fn insert(&mut self, col: usize, count: usize, limit: usize, pen: Pen) {
        if col >= self.cols {
            return self.erase(col..col + count, pen);
        }
        let at = self.cut((0, 0), col);
        self.splice(at..at, spaces(count), pen);
        self.cols += count;
        self.truncate(limit);
    }

    pub fn delete(&mut self, col: usize, count: usize) {
        if col + count >= self.cols {
            return self.truncate(col);
        }
        let bytes = self.cut_range(col..col + count);
        self.splice(bytes, "", Pen::PLAIN);
        self.cols -= count;
    }

    /// Puts a combining mark on the character before `col`.
    pub fn attach(&mut self, col: usize, mark: char) {
        self.pad(col, Pen::PLAIN);
        let at = if col == self.cols { self.text.len() } else { self.seek((0, 0), col).0 };
        let before = self.text[..at].chars().rev().take_while(|&c| char_width(c) == 0);
        let after = self.text[at..].chars().take_while(|&c| char_width(c) == 0);
        if before.chain(after).count() < MAX_MARKS {
            let pen = self.pen_at(at.saturating_sub(1));
            self.splice(at..at, mark.encode_utf8(&mut [0; 4]), pen);
        }
    }

    /// From a known byte and column, finds the first character that starts at or after `col`.
    #[inline]
    fn seek(&self, (mut byte, mut reached): (usize, usize), col: usize) -> (usize, usize) {
        if col == 0 || self.text.len() == self.cols {
            return (col, col);
        }
        // Text and bars, a cell to each character, are skipped in bulk.
        loop {
            let (rest, left) = (&self.text.as_bytes()[byte..], col.saturating_sub(reached));
            let ascii = ascii_run(rest).min(left);
            let bar = bar_run(&rest[ascii..], left - ascii);
            (byte, reached) = (byte + ascii + bar * BAR_BYTES, reached + ascii + bar);
            if bar == 0 {
                break;
            }
        }
        for (offset, c) in self.text[byte..].char_indices() {
            let width = char_width(c);
            if reached >= col && width > 0 {
                return (byte + offset, reached);
            }
            reached += width;
        }
        (self.text.len(), reached)
    }

    /// The byte at which `col` starts. A wide character across it becomes two spaces.
    fn cut(&mut self, from: (usize, usize), col: usize) -> usize {
        let (end, reached) = self.seek(from, col);
        if reached == col {
            return end;
        }
        let start = self.text[..end].rfind(|c| char_width(c) > 0).unwrap_or(0);
        self.splice(start..end, "  ", self.pen_at(start));
        start + 1
    }

    fn cut_range(&mut self, cols: Range<usize>) -> Range<usize> {
        let start = self.cut((0, 0), cols.start);
        start..self.cut((start, cols.start), cols.end)
    }

    /// Replaces bytes and mends the runs. The caller mends `cols`.
    fn splice(&mut self, bytes: Range<usize>, text: &str, pen: Pen) {
        if !self.runs.is_empty() || pen != Pen::PLAIN {
            self.splice_runs(&bytes, text.len(), pen);
        }
        self.text.replace_range(bytes, text);
    }

    fn splice_runs(&mut self, bytes: &Range<usize>, len: usize, pen: Pen) {
        let after = (bytes.end < self.text.len()).then(|| self.pen_at(bytes.end));
        let mut index = self.runs.partition_point(|run| run.start < bytes.start);
        let end = self.runs.partition_point(|run| run.start <= bytes.end);
        self.runs.drain(index..end);
        for run in &mut self.runs[index..] {
            run.start = run.start + len - bytes.len();
        }
        let mut previous = self.runs[..index].last().map_or(Pen::PLAIN, |run| run.pen);
        for (start, pen) in [(bytes.start, (len > 0).then_some(pen)), (bytes.start + len, after)] {
            if let Some(pen) = pen.filter(|&pen| pen != previous) {
                self.runs.insert(index, Run { start, pen });
                index += 1;
                previous = pen;
            }
        }
    }

    /// The length of the text without the plain spaces at its end.
    #[inline]
    pub fn trimmed_len(&self) -> usize {
        let plain_from = match self.runs.last() {
            Some(run) if run.pen != Pen::PLAIN => return self.text.len(),
            Some(run) => run.start,
            None => 0,
        };
        let tail = &self.text.as_bytes()[plain_from..];
        plain_from + tail.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)
    }

    /// Whether the invariants hold, for a row that came from outside.
    pub fn is_sound(&self) -> bool {
        self.cols == self.text.chars().map(char_width).sum::<usize>()
            && !self.text.contains(char::is_control)
            && self.joined.is_none_or(|col| usize::from(col) <= SPACES.len())
            && self.runs.is_sorted_by(|a, b| a.start < b.start)
            && (self.runs.iter())
                .all(|run| run.start < self.text.len() && self.text.is_char_boundary(run.start))
    }
}

const SPACES: &str = match str::from_utf8(&[b' '; crate::Size::MAX.cols as usize]) {
    Ok(spaces) => spaces,
    Err(_) => unreachable!(),
};

fn spaces(count: usize) -> &'static str {
    &SPACES[..count]
}
