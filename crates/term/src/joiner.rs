//! Turns the rows that leave the screen into lines: soft-wrapped rows join, and gaps merge.

use crate::cells::Cells;
use crate::links::Links;
use crate::scrollback::Scrollback;
use crate::style::Pen;

/// A line heavier than this is stored in pieces, so that drawing any one of them is cheap.
const PIECE_WEIGHT: usize = 2048;
/// What a change of style weighs, beside a byte of text.
const RUN_WEIGHT: usize = 8;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Gap {
    bytes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Joiner {
    /// The start of a line whose end is still on the screen.
    open: Cells,
    is_open: bool,
    /// Held until a line follows it, so that the next gap can merge with it.
    gap: Option<Gap>,
}

impl Joiner {
    /// Takes a row. `wrapped_at` is the `joined` of the row below it.
    #[inline]
    pub fn push(
        &mut self,
        row: &Cells,
        wrapped_at: Option<u16>,
        links: &Links,
        out: &mut Scrollback,
    ) {
        if row.joined.is_none() && (self.is_open || self.gap.is_some()) {
            self.flush(links, out);
        }
        if !self.is_open && wrapped_at.is_none() {
            return out.push(row, true, links);
        }
        if self.open.text.len() + self.open.runs.len() * RUN_WEIGHT >= PIECE_WEIGHT {
            out.push(&self.open, false, links);
            self.open.clear();
        }
        let start = self.open.cols;
        self.open.append(row);
        self.is_open = true;
        match wrapped_at {
            Some(col) => self.open.pad(start + usize::from(col), Pen::PLAIN),
            None => self.flush(links, out),
        }
    }

    pub fn gap(&mut self, bytes: Option<u64>, links: &Links, out: &mut Scrollback) {
        let earlier = self.gap.take().map_or(Some(0), |gap| gap.bytes);
        self.flush(links, out);
        self.gap = Some(Gap { bytes: earlier.zip(bytes).map(|(a, b)| a.saturating_add(b)) });
    }

    pub fn flush(&mut self, links: &Links, out: &mut Scrollback) {
        if let Some(gap) = self.gap.take() {
            out.push_gap(gap.bytes);
        }
        if std::mem::take(&mut self.is_open) {
            out.push(&self.open, true, links);
            self.open.clear();
        }
    }

    pub fn is_sound(&self) -> bool {
        self.open.is_sound()
    }
}
