//! Moving the cursor, scrolling and erasing.

use std::ops::Range;

use super::{Caret, Parked, Screen};
use crate::cells::Cells;

impl Screen {
    /// The cursor's column, which a pending wrap leaves in the last cell.
    pub(super) fn col(&self) -> usize {
        self.cursor.col.min(self.cols - 1)
    }

    pub(super) fn set_col(&mut self, col: usize) {
        self.cursor.col = col.min(self.cols - 1);
    }

    pub(super) fn set_row(&mut self, row: usize) {
        let within = if self.cursor.origin { self.region.clone() } else { 0..self.rows.len() };
        self.cursor.row = (within.start + row).min(within.end - 1);
        self.cursor.col = self.col();
    }

    pub(super) fn move_to(&mut self, row: usize, col: usize) {
        self.set_row(row);
        self.set_col(col);
    }

    pub(super) fn move_up(&mut self, count: usize) {
        if self.is_wide() {
            return self.move_by_lines(count, true);
        }
        let top = if self.cursor.row >= self.region.start { self.region.start } else { 0 };
        self.cursor.row = self.cursor.row.saturating_sub(count).max(top);
        self.cursor.col = self.col();
    }

    pub(super) fn move_down(&mut self, count: usize) {
        if self.is_wide() {
            return self.move_by_lines(count, false);
        }
        let end = if self.cursor.row < self.region.end { self.region.end } else { self.rows.len() };
        self.cursor.row = (self.cursor.row + count).min(end - 1);
        self.cursor.col = self.col();
    }

    pub(super) fn tab_forward(&mut self, count: usize) {
        if self.cursor.col < self.cols {
            let mut stops = (self.cursor.col + 1..self.cols).filter(|&col| self.tab_stops[col]);
            self.cursor.col = stops.nth(count - 1).unwrap_or(self.cols - 1);
        }
    }

    pub(super) fn tab_back(&mut self, count: usize) {
        let mut stops = (0..self.col()).rev().filter(|&col| self.tab_stops[col]);
        self.cursor.col = stops.nth(count - 1).unwrap_or(0);
    }

    pub(super) fn restore_cursor(&mut self) {
        let (row, col) =
            (self.saved.row.min(self.rows.len() - 1), self.saved.col.min(self.cols - 1));
        let link = self.cursor.pen.link;
        self.cursor = Caret { row, col, ..self.saved };
        self.cursor.pen.link = link;
    }

    /// Output from a pipe has no carriage returns, so a line feed implies one.
    #[inline]
    pub(super) fn new_line(&mut self) {
        self.now.give(&mut self.rows[self.cursor.row]);
        self.end_line();
        self.cursor.col = 0;
        self.index();
        self.rows[self.cursor.row].joined = None;
    }

    #[inline]
    pub(super) fn index(&mut self) {
        if self.cursor.row + 1 == self.region.end {
            self.scroll_up();
        } else if self.cursor.row + 1 < self.rows.len() {
            self.cursor.row += 1;
        }
    }

    pub(super) fn reverse_index(&mut self) {
        self.cursor.col = self.col();
        if self.cursor.row == self.region.start {
            self.insert_rows(self.region.start, 1);
        } else {
            self.cursor.row = self.cursor.row.saturating_sub(1);
        }
    }

    /// A row that leaves the top of the main screen becomes scrollback.
    #[inline]
    pub(super) fn scroll_up(&mut self) {
        if self.region.start > 0 || self.parked.is_some() {
            return self.delete_rows(self.region.start, 1);
        }
        self.retire_top_row();
        if let Some(mut row) = self.rows.pop_front() {
            row.clear();
            if self.region.end > self.rows.len() {
                self.rows.push_back(row);
            } else {
                self.rows.insert(self.region.end - 1, row);
                self.unjoin(self.region.end);
            }
        }
    }

    pub(super) fn insert_rows(&mut self, at: usize, count: usize) {
        let rows = &mut self.rows.make_contiguous()[at..self.region.end];
        let count = count.min(rows.len());
        rows.rotate_right(count);
        rows[..count].iter_mut().for_each(Cells::clear);
        self.unjoin(at + count);
        self.unjoin(self.region.end);
    }

    pub(super) fn delete_rows(&mut self, at: usize, count: usize) {
        let rows = &mut self.rows.make_contiguous()[at..self.region.end];
        let count = count.min(rows.len());
        rows[..count].iter_mut().for_each(Cells::clear);
        rows.rotate_left(count);
        self.unjoin(at);
        self.unjoin(self.region.end);
    }

    fn unjoin(&mut self, row: usize) {
        if let Some(row) = self.rows.get_mut(row) {
            row.joined = None;
        }
    }

    pub(super) fn erase_cells(&mut self, row: usize, cols: Range<usize>) {
        let row = &mut self.rows[row];
        row.truncate(self.cols);
        row.erase(cols.start..cols.end.min(self.cols), self.cursor.pen.eraser());
    }

    fn erase_rows(&mut self, rows: Range<usize>) {
        let eraser = self.cursor.pen.eraser();
        for row in self.rows.range_mut(rows) {
            row.clear();
            row.erase(0..self.cols, eraser);
        }
    }

    pub(super) fn erase_in_line(&mut self, scope: usize) {
        let Caret { row, col, .. } = self.cursor;
        match (scope, col) {
            (0, 0) | (2, _) => {
                let joined = self.rows[row].joined.filter(|_| self.is_wide());
                self.erase_rows(row..row + 1);
                self.rows[row].joined = joined;
            }
            (0, _) => self.erase_cells(row, col..self.cols),
            (1, _) => self.erase_cells(row, 0..col + 1),
            _ => {}
        }
    }

    /// What the main screen showed stays in the log.
    pub(super) fn clear(&mut self) {
        if self.parked.is_none() {
            self.keep_screen();
        }
        self.erase_rows(0..self.rows.len());
    }

    /// Scope 3, which erases the scrollback, does nothing: a log keeps what has scrolled by.
    pub(super) fn erase_in_display(&mut self, scope: usize) {
        let row = self.cursor.row;
        match scope {
            0 => {
                self.erase_in_line(0);
                self.erase_rows(row + 1..self.rows.len());
            }
            1 => {
                self.erase_in_line(1);
                self.erase_rows(0..row);
                self.unjoin(row);
            }
            _ => {}
        }
    }

    pub(super) fn use_alternate_screen(&mut self, on: bool) {
        match (on, self.parked.take()) {
            (true, None) => {
                let rows = vec![Cells::default(); self.rows.len()].into();
                self.parked = Some(self.swap_screen(Parked { rows, saved: Caret::default() }));
            }
            (false, Some(main)) => drop(self.swap_screen(main)),
            (_, parked) => self.parked = parked,
        }
    }
}
