//! Putting text on the screen, a run at a time.

use super::Screen;
use crate::cells::MAX_MARKS;
use crate::scan::{BAR_BYTES, bar_run, char_width};

/// The most that one `CSI b` repeats.
const MAX_REPEAT: usize = 4096;

/// The DEC special graphics for `_` to `~`.
const LINE_DRAWING: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─',
    '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

impl Screen {
    #[inline]
    fn draws_lines(&self) -> bool {
        self.cursor.line_drawing[usize::from(self.cursor.shifted)]
    }

    /// Prints printable ASCII.
    #[inline]
    pub fn print_ascii(&mut self, mut text: &str) {
        if self.draws_lines() {
            return text.chars().for_each(|c| self.print_char(c));
        }
        self.last_char = text.as_bytes().last().map(|&byte| char::from(byte));
        while self.cursor.col + text.len() > self.cols {
            let (fits, rest) = text.split_at(self.cols - self.cursor.col);
            if !fits.is_empty() {
                self.put(fits, fits.len());
            }
            self.make_room(1);
            // Without wrapping, each character replaces the one before in the last column.
            text = if self.autowrap { rest } else { &rest[rest.len() - 1..] };
        }
        self.put(text, text.len());
    }

    /// Prints some of `text`, up to a control character at most, and returns how many bytes it took.
    pub fn print_unicode(&mut self, text: &str) -> usize {
        let room = if self.draws_lines() { 0 } else { self.cols - self.cursor.col };
        // The last of a bar is left to the loop, which then knows the last character.
        let mut width = bar_run(text.as_bytes(), room).saturating_sub(1);
        let (mut marks, mut last) = (MAX_MARKS, None);
        let mut chars = text[width * BAR_BYTES..].chars();
        let mut rest = text.len();
        while let Some(c) = chars.next() {
            let cells = char_width(c);
            marks = if cells == 0 { marks + 1 } else { 0 };
            if c.is_control() || width + cells > room || marks > MAX_MARKS {
                break;
            }
            width += cells;
            last = Some(c);
            rest = chars.as_str().len();
        }
        if last.is_some() {
            self.last_char = last;
            self.put(&text[..text.len() - rest], width);
            return text.len() - rest;
        }
        text.chars().next().map_or(0, |c| {
            self.print_char(c);
            c.len_utf8()
        })
    }

    pub fn print_char(&mut self, c: char) {
        let c = match c {
            '_'..='~' if self.draws_lines() => LINE_DRAWING[c as usize - '_' as usize],
            _ if c.is_control() => return,
            _ => c,
        };
        self.last_char = Some(c);
        let width = char_width(c);
        if width == 0 {
            return self.rows[self.cursor.row].attach(self.cursor.col, c);
        }
        if self.cursor.col + width > self.cols {
            self.make_room(width);
        }
        self.put(c.encode_utf8(&mut [0; 4]), width);
    }

    pub(super) fn repeat(&mut self, count: usize) {
        if let Some(c) = self.last_char.filter(|&c| char_width(c) > 0) {
            let text = c.encode_utf8(&mut [0; 4]).repeat(count.min(MAX_REPEAT));
            if c.is_ascii() {
                return self.print_ascii(&text);
            }
            let mut at = 0;
            while at < text.len() {
                at += self.print_unicode(&text[at..]);
            }
        }
    }

    /// Writes text that fits in the row.
    #[inline]
    fn put(&mut self, text: &str, width: usize) {
        let cursor = &mut self.cursor;
        let row = &mut self.rows[cursor.row];
        self.now.give(row);
        if self.inserting {
            row.insert(cursor.col, width, self.cols, cursor.pen);
        }
        // A row from a wider screen keeps its text only until it is redrawn.
        if row.cols > self.cols {
            row.truncate(self.cols);
        }
        row.write(cursor.col, text, width, cursor.pen);
        cursor.col += width;
    }

    pub(super) fn make_room(&mut self, width: usize) {
        if !self.autowrap {
            self.cursor.col = self.cols - width;
            return;
        }
        let col = std::mem::take(&mut self.cursor.col);
        if col < self.cols {
            self.rows[self.cursor.row].truncate(col);
        }
        if self.is_wide() {
            self.lengthen_line();
        }
        let stuck = self.cursor.row + 1 == self.rows.len() && self.region.end < self.rows.len();
        self.index();
        if !stuck {
            self.rows[self.cursor.row].joined = Some(col as u16);
        }
    }
}
