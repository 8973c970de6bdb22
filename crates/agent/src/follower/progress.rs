//! A job's latest line of output, as its status line.

use std::time::{Duration, Instant};

use porthole_core::events::first_chars;
use porthole_core::mask::{Masker, Secrets};
use porthole_term::{Format, Renderer, Size};

const EVERY: Duration = Duration::from_millis(500);
const TAIL_BYTES: usize = 4096;
const LINE_CHARS: usize = 120;

pub struct Progress {
    /// A line by itself could be the middle of a secret that only the whole stream shows.
    masker: Masker,
    /// The end of the masked output.
    tail: String,
    changed: bool,
    told: Option<Instant>,
}

impl Progress {
    pub fn new(secrets: Secrets) -> Self {
        Self { masker: Masker::new(secrets), tail: String::new(), changed: false, told: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.changed |= !bytes.is_empty();
        self.tail.push_str(self.masker.push(&String::from_utf8_lossy(bytes)));
        self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len().saturating_sub(TAIL_BYTES)));
    }

    /// The last line that a terminal would show, if there is news and it is time to tell it.
    pub fn due(&mut self) -> Option<String> {
        if !self.changed || self.told.is_some_and(|when| when.elapsed() < EVERY) {
            return None;
        }
        (self.changed, self.told) = (false, Some(Instant::now()));
        let mut screen = Renderer::new(Format::Text, Size { cols: 500, rows: 30 }, Vec::new());
        screen.write(&self.tail).ok()?;
        let text = String::from_utf8(screen.finish().ok()?).ok()?;
        let line = text.lines().map(str::trim).rfind(|line| !line.is_empty())?;
        Some(first_chars(line, LINE_CHARS).to_owned())
    }
}
