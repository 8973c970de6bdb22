//! What each control character and escape sequence does. Unknown ones do nothing.

use super::Screen;
use crate::links::MAX_LINK_BYTES;
use crate::sgr;

impl Screen {
    #[inline]
    pub fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' | 0x0b | 0x0c => self.new_line(),
            b'\r' => self.set_column(0),
            b'\t' if self.is_wide() => self.tab_on(),
            b'\t' => self.tab_forward(1),
            0x08 => self.set_column(self.column().saturating_sub(1)),
            0x0e => self.cursor.shifted = true,
            0x0f => self.cursor.shifted = false,
            _ => {}
        }
    }

    pub fn escape(&mut self, intermediates: &[u8], byte: u8) {
        let col = self.col();
        match (intermediates, byte) {
            ([], b'7') => self.saved = self.cursor,
            ([], b'8') => self.restore_cursor(),
            ([], b'D') => {
                self.cursor.col = col;
                self.index();
            }
            ([], b'E') => self.new_line(),
            ([], b'H') => self.tab_stops[col] = true,
            ([], b'M') => self.reverse_index(),
            ([], b'c') => {
                self.keep_screen();
                self.reset();
            }
            ([b'('], set) => self.cursor.line_drawing[0] = set == b'0',
            ([b')'], set) => self.cursor.line_drawing[1] = set == b'0',
            _ => {}
        }
    }

    #[inline]
    pub fn csi(&mut self, params: &vte::Params, intermediates: &[u8], action: char) {
        match (intermediates, action) {
            ([], 'm') => sgr::apply(&mut self.cursor.pen.style, params),
            ([], 'h' | 'l') if params.iter().any(|mode| mode == [4]) => {
                self.inserting = action == 'h';
            }
            ([b'?'], 'h' | 'l') => {
                params.iter().flatten().for_each(|&mode| self.private_mode(mode, action == 'h'));
            }
            ([b'!'], 'p') => self.soft_reset(),
            ([], _) | ([b'?'], 'J' | 'K') => {
                let mut values = params.iter().map(|param| param.first().map_or(0, |&n| n.into()));
                self.command(action, values.next().unwrap_or(0), values.next().unwrap_or(0));
            }
            _ => {}
        }
    }

    fn command(&mut self, action: char, first: usize, second: usize) {
        let (count, row, col) = (first.max(1), self.cursor.row, self.col());
        self.redraws |= matches!(action, 'A' | 'F' | 'H' | 'f' | 'd' | 'u');
        let was_homed = std::mem::replace(&mut self.is_homed, matches!(action, 'H' | 'f'));
        match action {
            // Erasing all below the corner is how `clear` does it on some terminals.
            'J' if first == 2 || first == 0 && was_homed && (row, col) == (0, 0) => self.clear(),
            'A' => self.move_up(count),
            'B' | 'e' => self.move_down(count),
            'C' | 'a' => self.set_column(self.column() + count),
            'D' => self.set_column(self.column().saturating_sub(count)),
            'E' => {
                self.move_down(count);
                self.set_column(0);
            }
            'F' => {
                self.move_up(count);
                self.set_column(0);
            }
            'G' | '`' => self.set_column(count - 1),
            'H' | 'f' => self.move_to(count - 1, second.max(1) - 1),
            'd' => self.set_row(count - 1),
            'I' => self.tab_forward(count),
            'Z' => self.tab_back(count),
            'J' => self.erase_in_display(first),
            'K' => {
                if self.is_wide() {
                    self.erase_other_rows(first);
                }
                self.erase_in_line(first);
            }
            'L' if self.region.contains(&row) => {
                self.insert_rows(row, count);
                self.set_col(0);
            }
            'M' if self.region.contains(&row) => {
                self.delete_rows(row, count);
                self.set_col(0);
            }
            'S' => (0..count.min(self.region.len())).for_each(|_| self.scroll_up()),
            'T' => self.insert_rows(self.region.start, count),
            '@' | 'P' | 'X' => self.edit_cells(action, count.min(self.cols - col)),
            'b' => self.repeat(count),
            'g' if first == 0 => self.tab_stops[col] = false,
            'g' if first == 3 => self.tab_stops.fill(false),
            'r' => {
                let end = if second == 0 { self.rows.len() } else { second.min(self.rows.len()) };
                if count < end {
                    self.region = count - 1..end;
                    self.move_to(0, 0);
                }
            }
            's' => self.saved = self.cursor,
            'u' => self.restore_cursor(),
            _ => {}
        }
    }

    fn edit_cells(&mut self, action: char, count: usize) {
        let (row, col) = (self.cursor.row, self.col());
        self.cursor.col = col;
        match action {
            '@' => self.rows[row].insert(col, count, self.cols, self.cursor.pen.eraser()),
            'P' => {
                self.rows[row].delete(col, count);
                self.erase_cells(row, self.cols - count..self.cols);
            }
            _ => self.erase_cells(row, col..col + count),
        }
    }

    fn private_mode(&mut self, mode: u16, on: bool) {
        match (mode, on) {
            (6, _) => {
                self.cursor.origin = on;
                self.move_to(0, 0);
            }
            (7, _) => self.autowrap = on,
            (47 | 1047, _) => self.use_alternate_screen(on),
            (1048, true) => self.saved = self.cursor,
            (1048, false) => self.restore_cursor(),
            (1049, true) => {
                self.saved = self.cursor;
                self.use_alternate_screen(true);
            }
            (1049, false) => {
                self.use_alternate_screen(false);
                self.restore_cursor();
            }
            _ => {}
        }
    }

    /// Only links and progress count: titles and the clipboard are not the output's.
    pub fn osc(&mut self, params: &[&[u8]]) {
        if let [b"9", b"4", rest @ ..] = params {
            let percent =
                |digits: &[u8]| str::from_utf8(digits).ok()?.parse().ok().filter(|it| *it <= 100);
            self.reported = match rest {
                [b"1" | b"2" | b"4", digits] => percent(digits),
                // It has failed or paused where it was.
                [b"2" | b"4"] => self.reported,
                _ => None,
            };
        }
        if let [b"8", _, url @ ..] = params {
            // The parser splits at every semicolon, and keeps 16 parts: a 16th may have been cut.
            let url = url.join(&b';');
            let whole = params.len() < 16 && params[1].len() + url.len() <= MAX_LINK_BYTES;
            self.cursor.pen.link = match str::from_utf8(&url) {
                Ok(url) if whole && !url.is_empty() => self.links.intern(url),
                _ => 0,
            };
        }
    }
}
