//! The last screenful: the only lines that output can still change.

mod control;
mod edit;
mod print;
mod wide;

use std::collections::VecDeque;
use std::ops::Range;

use self::wide::Width;
use crate::cells::{Cells, Stamp};
use crate::joiner::Joiner;
use crate::links::Links;
use crate::scrollback::Scrollback;
use crate::style::{Pen, Style};

/// A shorter time with no output is no pause.
const PAUSE_MS: u64 = 5_000;

/// The size of a screen, in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Its width.
    pub cols: u16,
    /// Its height.
    pub rows: u16,
}

impl Size {
    /// A smaller screen is treated as this one.
    pub const MIN: Self = Self { cols: 2, rows: 2 };
    /// A larger screen is treated as this one.
    pub const MAX: Self = Self { cols: 1000, rows: 500 };

    /// For output from a pipe, whose lines have no width.
    pub const UNKNOWN: Self = Self { cols: 0, rows: 0 };

    /// A terminal that does not know its size reports zero.
    fn usable(self) -> (usize, usize) {
        let fit = |value, default, min, max| match value {
            0 => usize::from(default),
            _ => usize::from(u16::clamp(value, min, max)),
        };
        let (default, min, max) = (Self::default(), Self::MIN, Self::MAX);
        (
            fit(self.cols, default.cols, min.cols, max.cols),
            fit(self.rows, default.rows, min.rows, max.rows),
        )
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 120, rows: 30 }
    }
}

/// What saving the cursor saves.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Caret {
    row: usize,
    /// Equal to the screen's width when the next character wraps.
    col: usize,
    pen: Pen,
    /// Whether each of G0 and G1 is the line-drawing set.
    line_drawing: [bool; 2],
    shifted: bool,
    /// Whether rows count from the top of the scroll region.
    origin: bool,
}

/// The main screen, while the alternate one shows.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Parked {
    rows: VecDeque<Cells>,
    saved: Caret,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Screen {
    rows: VecDeque<Cells>,
    cols: usize,
    cursor: Caret,
    saved: Caret,
    parked: Option<Parked>,
    region: Range<usize>,
    tab_stops: Vec<bool>,
    autowrap: bool,
    inserting: bool,
    /// The character that `CSI b` repeats.
    last_char: Option<char>,
    #[cfg_attr(feature = "serde", serde(default))]
    width: Width,
    /// The cursor was last sent to the top left corner by its address, and not by moving up.
    #[cfg_attr(feature = "serde", serde(default))]
    is_homed: bool,
    /// The time of the output that is being written.
    #[cfg_attr(feature = "serde", serde(default))]
    now: Stamp,
    /// The cursor has gone back up at some time, so a line that has ended may yet change.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub redraws: bool,
    /// The percentage that the output has last reported with OSC 9;4.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub reported: Option<u8>,
    links: Links,
    joiner: Joiner,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub scrollback: Scrollback,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let (cols, rows) = size.usable();
        Self {
            rows: vec![Cells::default(); rows].into(),
            cols,
            cursor: Caret::default(),
            saved: Caret::default(),
            parked: None,
            region: 0..rows,
            tab_stops: default_tab_stops().collect(),
            autowrap: true,
            inserting: false,
            last_char: None,
            width: Width::of(size),
            is_homed: false,
            now: Stamp::default(),
            redraws: false,
            reported: None,
            links: Links::default(),
            joiner: Joiner::default(),
            scrollback: Scrollback::default(),
        }
    }

    /// Rows keep their text and their wrapping: the viewer wraps lines to its own width.
    pub fn resize(&mut self, size: Size) {
        let (cols, rows) = size.usable();
        self.width = Width::of(size);
        if (cols, rows) == (self.cols, self.rows.len()) {
            return;
        }
        let alternate = self.parked.take().map(|main| self.swap_screen(main));
        let row = if alternate.is_some() { self.saved.row } else { self.cursor.row };
        let excess = used(&self.rows).max(row + 1).min(self.rows.len()).saturating_sub(rows);
        for _ in 0..excess {
            self.retire_top_row();
            self.rows.pop_front();
        }
        self.rows.resize(rows, Cells::default());
        self.saved.row = self.saved.row.saturating_sub(excess);
        match alternate {
            Some(alternate) => self.parked = Some(self.swap_screen(alternate)),
            None => self.cursor.row -= excess.min(self.cursor.row),
        }
        self.rows.resize(rows, Cells::default());
        self.cursor.row = self.cursor.row.min(rows - 1);
        self.cursor.col = self.cursor.col.min(cols);
        self.cols = cols;
        self.region = 0..rows;
    }

    pub fn set_time(&mut self, at: u64) {
        let passed = if self.now.is_none() { 0 } else { at.saturating_sub(self.now.at) };
        let pause = self.now.pause.max(if passed >= PAUSE_MS { passed } else { 0 });
        self.now = Stamp { at: at.max(self.now.at), pause };
    }

    /// Whether the cursor's line has anything on it.
    pub fn is_mid_line(&self) -> bool {
        let row = &self.rows[self.cursor.row];
        row.trimmed_len() > 0 || row.joined.is_some()
    }

    #[cfg(feature = "glances")]
    pub fn is_alternate(&self) -> bool {
        self.parked.is_some()
    }

    #[inline]
    pub fn style_mut(&mut self) -> &mut Style {
        &mut self.cursor.pen.style
    }

    fn swap_screen(&mut self, other: Parked) -> Parked {
        Parked {
            rows: std::mem::replace(&mut self.rows, other.rows),
            saved: std::mem::replace(&mut self.saved, other.saved),
        }
    }

    #[inline]
    fn retire_top_row(&mut self) {
        self.joiner.push(&self.rows[0], self.rows[1].joined, &self.links, &mut self.scrollback);
    }

    /// Copies what the screen shows to the end of the scrollback; the alternate screen follows the
    /// main one. The first `at_least` rows count even if they are blank.
    fn copy_out(&mut self, joiner: &mut Joiner, at_least: usize) {
        let main = self.parked.iter().map(|main| (&main.rows, used(&main.rows)));
        for (rows, count) in main.chain([(&self.rows, used(&self.rows).max(at_least))]) {
            push_rows(rows, count, joiner, &self.links, &mut self.scrollback);
        }
    }

    /// Puts the screen's lines at the end of the scrollback until the next write.
    pub fn show(&mut self) {
        if self.scrollback.begin_provisional() {
            let mut joiner = self.joiner.clone();
            self.copy_out(&mut joiner, 0);
            joiner.flush(&self.links, &mut self.scrollback);
        }
    }

    /// What follows a gap knows nothing of this screen, so it must not draw over it.
    pub fn gap(&mut self, bytes: Option<u64>) {
        let mut joiner = std::mem::take(&mut self.joiner);
        self.copy_out(&mut joiner, self.cursor.row);
        joiner.gap(bytes, &self.links, &mut self.scrollback);
        self.joiner = joiner;
        self.reset();
        // What was lost may have filled the time.
        self.now = Stamp::default();
    }

    /// Lets a gap into the scrollback, though no line follows it.
    pub fn settle_gap(&mut self) {
        self.joiner.flush(&self.links, &mut self.scrollback);
    }

    /// Moves the main screen's lines into the scrollback, before it is cleared.
    fn keep_screen(&mut self) {
        let rows = self.parked.as_ref().map_or(&self.rows, |main| &main.rows);
        push_rows(rows, used(rows), &mut self.joiner, &self.links, &mut self.scrollback);
    }

    fn reset(&mut self) {
        self.parked = None;
        self.rows.iter_mut().for_each(Cells::clear);
        self.tab_stops.clear();
        self.tab_stops.extend(default_tab_stops());
        self.cursor = Caret::default();
        self.last_char = None;
        self.soft_reset();
    }

    fn soft_reset(&mut self) {
        self.cursor = Caret { row: self.cursor.row, col: self.cursor.col, ..Caret::default() };
        self.saved = Caret::default();
        self.region = 0..self.rows.len();
        self.autowrap = true;
        self.inserting = false;
    }

    /// Whether the invariants hold, for a screen that came from outside.
    pub fn is_sound(&self) -> bool {
        let (height, max_cols) = (self.rows.len(), usize::from(Size::MAX.cols));
        let fits = |rows: &VecDeque<Cells>, saved: &Caret| {
            rows.len() == height
                && saved.row <= Size::MAX.rows.into()
                && rows.iter().all(|row| row.is_sound() && row.cols <= max_cols)
        };
        (Size::MIN.rows.into()..=Size::MAX.rows.into()).contains(&height)
            && (Size::MIN.cols.into()..=max_cols).contains(&self.cols)
            && fits(&self.rows, &self.saved)
            && self.parked.iter().all(|main| fits(&main.rows, &main.saved))
            && (self.cursor.row < height && self.cursor.col <= self.cols)
            && (self.region.len() >= 2 && self.region.end <= height)
            && self.tab_stops.len() == max_cols
            && self.last_char.is_none_or(|c| !c.is_control())
            && self.joiner.is_sound()
    }
}

fn push_rows(
    rows: &VecDeque<Cells>,
    count: usize,
    joiner: &mut Joiner,
    links: &Links,
    out: &mut Scrollback,
) {
    for index in 0..count {
        let wrapped_at = if index + 1 < count { rows[index + 1].joined } else { None };
        joiner.push(&rows[index], wrapped_at, links, out);
    }
}

fn default_tab_stops() -> impl Iterator<Item = bool> {
    (0..Size::MAX.cols).map(|col| col % 8 == 0)
}

/// The rows up to the last one that shows something.
fn used(rows: &VecDeque<Cells>) -> usize {
    rows.iter().rposition(|row| row.trimmed_len() > 0).map_or(0, |last| last + 1)
}
