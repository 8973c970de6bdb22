//! Output from a pipe has no width. Its long lines are held in several rows all the same, so here
//! the cursor moves by lines and by their columns, and not by rows and cells.

use super::{Screen, Size, used};
use crate::cells::Cells;

/// What is known of the width that the output was written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Width {
    /// It is the screen's.
    #[default]
    Known,
    /// There is none.
    None,
    /// The last line ended in CR LF, so it has come through a terminal, as with `ssh -t`. Such a
    /// program may count on its lines being wrapped, and the screen's width is the best guess.
    Guessed,
}

impl Width {
    pub fn of(size: Size) -> Self {
        if size.cols == 0 { Self::None } else { Self::Known }
    }
}

impl Screen {
    /// A program that sets a region, or takes the alternate screen, is drawing on a terminal too.
    #[inline]
    pub(super) fn is_wide(&self) -> bool {
        self.width == Width::None && self.parked.is_none() && self.region.len() == self.rows.len()
    }

    /// Comes before a line feed.
    #[inline]
    pub(super) fn end_line(&mut self) {
        if self.width != Width::Known {
            let (col, is_blank) = (self.cursor.col, self.rows[self.cursor.row].cols == 0);
            if self.rows[self.cursor.row].joined.is_none() && self.last_row() == self.cursor.row {
                self.shorten_screen();
            }
            if self.is_wide() {
                self.cursor.row = self.last_row();
            }
            if !is_blank {
                self.width = if col == 0 { Width::Guessed } else { Width::None };
            }
        }
    }

    /// The first row of the cursor's line that is still on the screen.
    fn first_row(&self) -> usize {
        (1..=self.cursor.row).rfind(|&row| self.rows[row].joined.is_none()).unwrap_or(0)
    }

    #[inline]
    fn last_row(&self) -> usize {
        let below = self.rows.range(self.cursor.row + 1..);
        self.cursor.row + below.take_while(|row| row.joined.is_some()).count()
    }

    /// The cursor's column in its line.
    pub(super) fn column(&self) -> usize {
        if !self.is_wide() {
            return self.col();
        }
        let wraps = self.rows.range(self.first_row() + 1..self.cursor.row + 1);
        wraps.flat_map(|row| row.joined).map(usize::from).sum::<usize>() + self.cursor.col
    }

    /// Moves the cursor to a column of its line.
    #[inline]
    pub(super) fn set_column(&mut self, mut column: usize) {
        if !self.is_wide() {
            return self.set_col(column);
        }
        self.cursor.row = self.first_row();
        while let Some(wrap) = self.rows.get(self.cursor.row + 1).and_then(|row| row.joined)
            && column >= wrap.into()
        {
            (self.cursor.row, column) = (self.cursor.row + 1, column - usize::from(wrap));
        }
        self.cursor.col = column.min(self.cols);
    }

    pub(super) fn move_by_lines(&mut self, count: usize, is_up: bool) {
        let column = self.column();
        for _ in 0..count.min(self.rows.len()) {
            self.cursor.row = match is_up {
                true => self.first_row().saturating_sub(1),
                false => (self.last_row() + 1).min(self.rows.len() - 1),
            };
        }
        self.set_column(column);
    }

    /// A tab never stops short at the end of a row.
    pub(super) fn tab_on(&mut self) {
        if self.cursor.col == self.cols {
            self.make_room(1);
        }
        let mut stops = (self.cursor.col + 1..self.cols).filter(|&col| self.tab_stops[col]);
        self.cursor.col = stops.next().unwrap_or(self.cols);
    }

    /// Gives the cursor's line one more row, where it would run into the next line.
    pub(super) fn lengthen_line(&mut self) {
        if self.cursor.row + 1 == self.rows.len() && self.first_row() == 0 {
            return self.lengthen_screen();
        }
        let used = used(&self.rows);
        if self.cursor.row + 1 >= used || self.rows[self.cursor.row + 1].joined.is_some() {
            return;
        }
        if used == self.rows.len() && self.cursor.row > 0 {
            self.scroll_up();
            self.cursor.row -= 1;
        }
        if super::used(&self.rows) < self.rows.len() {
            self.insert_rows(self.cursor.row + 1, 1);
        }
    }

    /// The screen grows under a line that fills it, so that a redraw can still reach its start.
    fn lengthen_screen(&mut self) {
        if self.rows[0].joined.is_none() && self.rows.len() < Size::MAX.rows.into() {
            self.rows.push_back(Cells::default());
            self.region.end += 1;
        } else {
            self.shorten_screen();
        }
    }

    #[inline]
    fn shorten_screen(&mut self) {
        if self.rows.len() > Size::default().rows.into() {
            let width = self.width;
            self.resize(Size::UNKNOWN);
            self.width = width;
        }
    }

    /// Erases what the cursor's line has in other rows, as `CSI K` does in this one.
    pub(super) fn erase_other_rows(&mut self, scope: usize) {
        if scope == 1 || scope == 2 {
            (self.first_row()..self.cursor.row).for_each(|row| self.erase_cells(row, 0..self.cols));
        }
        let later = self.last_row() - self.cursor.row;
        if (scope == 0 || scope == 2) && later > 0 {
            self.delete_rows(self.cursor.row + 1, later);
        }
    }
}
