//! Output as it is shown, in pages of plain numbered lines, to be searched.

use std::convert::Infallible;

use crate::playback::Player;
use crate::screen::Size;
use crate::scrollback::{Kind, Retention, Scrollback};
use crate::terminal::{Checkpoint, Terminal};

/// Input is taken in slices, so that the lines that wait stay few.
const SLICE_BYTES: usize = 16 << 10;
/// A page ends with the first line that ends past this size.
const PAGE_BYTES: usize = 512 << 10;
/// A line that goes on past this size is cut.
const MAX_PAGE_BYTES: usize = 4 << 20;
/// The next page then repeats so much of it, so that no shorter match falls between the two.
const OVERLAP_BYTES: usize = 16 << 10;

/// Lines with consecutive numbers. They are [`Format::Text`](crate::Format::Text)'s, without the marks of gaps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// The number of the first, as a viewer shows it.
    pub first: u64,
    /// UTF-8, with a newline after each line.
    pub text: Vec<u8>,
}

/// A [`Player`] that makes pages. The same output gives the same pages, however it is cut.
pub struct Pager {
    terminal: Terminal,
    book: Book,
    /// The number of the line after the next gap, if that is known.
    after_gap: Option<u64>,
}

#[derive(Default)]
struct Book {
    pages: Vec<Page>,
    open: Page,
    /// The number of the line that would follow on the open page.
    next: u64,
    /// What is added to the terminal's numbers, which do not count lost lines.
    shift: u64,
}

impl Default for Pager {
    fn default() -> Self {
        let terminal =
            Terminal::new(Size::UNKNOWN, Retention { lines: u64::MAX, bytes: usize::MAX });
        Self { terminal, book: Book::default(), after_gap: None }
    }
}

impl Pager {
    /// Numbers what follows the next gap as a viewer does who starts from `checkpoint`, at that gap's end.
    pub fn number_after_gap(&mut self, checkpoint: Checkpoint) {
        self.after_gap = Terminal::restore(checkpoint, Retention::default())
            .map(|mut it| line_of_cursor(&mut it));
    }

    /// The pages that have been finished since the last call.
    pub fn take(&mut self) -> Vec<Page> {
        std::mem::take(&mut self.book.pages)
    }

    /// The rest, with what is still on the screen.
    pub fn finish(mut self) -> Vec<Page> {
        self.book.copy(self.terminal.lines());
        let text = &mut self.book.open.text;
        text.truncate(
            text.iter().rposition(|byte| !b"\n ".contains(byte)).map_or(0, |last| last + 1),
        );
        text.extend((!text.is_empty()).then_some(b'\n'));
        self.book.turn();
        self.book.pages
    }

    fn drain(&mut self) -> Result<(), Infallible> {
        let lines = self.terminal.settled();
        self.book.copy(lines);
        lines.forget();
        Ok(())
    }
}

fn line_of_cursor(terminal: &mut Terminal) -> u64 {
    let is_mid_line = terminal.screen().is_mid_line();
    let lines = terminal.lines();
    match lines.range().next_back().and_then(|index| lines.get(index)) {
        Some(last) if last.ends && !is_mid_line && !matches!(last.kind, Kind::Gap(_)) => {
            last.number + 1
        }
        Some(last) => last.number,
        None => lines.lines_before() + 1,
    }
}

impl Book {
    fn copy(&mut self, lines: &Scrollback) {
        for line in lines.iter(0..u64::MAX).filter(|line| !matches!(line.kind, Kind::Gap(_))) {
            let number = line.number + self.shift;
            if number != self.next {
                self.turn();
                (self.open.first, self.next) = (number, number);
            }
            let text = &mut self.open.text;
            text.extend_from_slice(line.text.as_bytes());
            if line.ends {
                text.truncate(
                    text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1),
                );
                text.push(b'\n');
                self.next += 1;
                if text.len() >= PAGE_BYTES {
                    self.turn();
                }
            } else if text.len() >= MAX_PAGE_BYTES {
                let is_start = |byte: &u8| byte & 0xc0 != 0x80;
                let end = &text[text.len() - OVERLAP_BYTES..];
                let overlap = end[end.iter().position(is_start).unwrap_or(0)..].to_vec();
                self.turn();
                self.open.text = overlap;
            }
        }
    }

    fn turn(&mut self) {
        let page = std::mem::replace(&mut self.open, Page { first: self.next, text: Vec::new() });
        self.pages.extend(Some(page).filter(|page| !page.text.is_empty()));
    }
}

impl Player for Pager {
    type Error = Infallible;

    fn text(&mut self, mut text: &str) -> Result<(), Infallible> {
        while !text.is_empty() {
            let slice;
            (slice, text) = text.split_at(text.ceil_char_boundary(SLICE_BYTES));
            self.terminal.write(slice);
            self.drain()?;
        }
        Ok(())
    }

    fn gap(&mut self, bytes: Option<u64>) -> Result<(), Infallible> {
        self.terminal.gap(bytes);
        self.drain()?;
        if let Some(number) = self.after_gap.take() {
            self.book.shift =
                number.saturating_sub(line_of_cursor(&mut self.terminal)).max(self.book.shift);
        }
        Ok(())
    }

    fn resize(&mut self, size: Size) -> Result<(), Infallible> {
        self.terminal.resize(size);
        self.drain()
    }
}
