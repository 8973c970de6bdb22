//! One pass over an activity's output, for what its row tells at a glance.

mod causes;
mod errors;
mod pace;
mod patterns;
mod progress;
mod question;
mod readings;

use std::convert::Infallible;

use porthole_core::Channel;
use porthole_core::conversation::one_line;
use porthole_core::glance::Cause;

use self::errors::Errors;
pub use self::pace::Pace;
use self::progress::Tally;
use crate::{Kind, Line, Player, Retention, Scrollback, Size, Terminal};

/// The longest line that a glance quotes.
pub const LINE_CHARS: usize = 240;
/// Text is taken in slices, so that the lines waiting to be read stay few.
const SLICE_BYTES: usize = 8 << 10;
/// How many of a bar's latest redraws are looked at, to see which way it counts.
const REDRAWS_SEEN: usize = 3;

/// Plays output, and keeps no more of it than a screenful.
pub struct Glancer {
    terminal: Terminal,
    /// Of the lines that have left the screen.
    errors: Errors,
    settled: Tally,
    last_settled: Option<Cause>,
    /// With the screen's lines too, as they were last seen.
    seen: Tally,
    /// The text that is being played may be of stderr, and has something to show.
    is_complaint: bool,
    has_complained: bool,
    last_complaint: Option<Cause>,
}

impl Default for Glancer {
    fn default() -> Self {
        let (errors, settled, last_settled, seen, last_complaint) = Default::default();
        let terminal =
            Terminal::new(Size::UNKNOWN, Retention { lines: u64::MAX, bytes: usize::MAX });
        Self {
            terminal,
            errors,
            settled,
            last_settled,
            seen,
            is_complaint: true,
            has_complained: false,
            last_complaint,
        }
    }
}

impl Glancer {
    /// The last line that shows anything.
    pub fn last_line(&mut self) -> Option<String> {
        Some(self.last_shown()?.text)
    }

    /// The number of that line.
    pub fn lines(&mut self) -> Option<u64> {
        Some(self.last_shown()?.line)
    }

    /// How far the work is, from 0 to 1, if the output says so beyond doubt.
    pub fn progress(&mut self) -> Option<f64> {
        self.look_at_screen();
        let reported = self.terminal.screen().reported.map(|percent| f64::from(percent) / 100.0);
        reported.or(self.seen.outer())
    }

    /// Whether the screen ends in a question, and is no full-screen program's or shell's prompt.
    pub fn shows_question(&mut self) -> bool {
        let screen = self.terminal.screen();
        let (is_mid_line, is_alternate) = (screen.is_mid_line(), screen.is_alternate());
        let lines: Vec<_> = starts(self.terminal.lines()).map(|line| line.text).collect();
        !is_alternate && question::is_asked(&lines, is_mid_line)
    }

    /// For work that has failed: its first real error, and the numbers of the later ones' lines.
    /// With none that is known, it is the last line of stderr.
    pub fn cause(&mut self) -> Option<(Cause, Vec<u64>)> {
        self.note_complaint();
        let mut errors = self.errors.clone();
        starts(self.terminal.lines()).for_each(|line| errors.see(&line));
        errors.found().or_else(|| Some((self.last_complaint.clone()?, Vec::new())))
    }

    fn last_shown(&mut self) -> Option<Cause> {
        starts(self.terminal.lines())
            .last()
            .map(|line| quote(&line))
            .or_else(|| self.last_settled.clone())
    }

    fn note_complaint(&mut self) {
        if std::mem::take(&mut self.has_complained) {
            self.last_complaint = self.last_shown();
        }
    }

    fn look_at_screen(&mut self) {
        let mut now = self.settled.clone();
        // What a full-screen program shows is a place in a file, or a machine's load.
        if !self.terminal.screen().is_alternate() {
            starts(self.terminal.lines()).for_each(|line| now.see(line.text));
        }
        self.seen = now.after(&self.seen);
    }

    fn write(&mut self, mut text: &str) {
        while !text.is_empty() {
            let slice;
            (slice, text) = text.split_at(text.ceil_char_boundary(SLICE_BYTES));
            self.terminal.write(slice);
            self.read_settled();
        }
    }

    fn read_settled(&mut self) {
        let (lines, mut last) = (self.terminal.settled(), None);
        for line in starts(lines) {
            self.errors.see(&line);
            self.settled.see(line.text);
            last = Some(line);
        }
        self.last_settled = last.map(|line| quote(&line)).or(self.last_settled.take());
        lines.forget();
    }
}

/// The lines that show anything. Of a very long one, only its start.
fn starts(lines: &Scrollback) -> impl Iterator<Item = Line<'_>> {
    let shows = |line: &Line| {
        !line.continued && line.kind != Kind::GroupEnd && !line.text.trim().is_empty()
    };
    lines.iter(lines.range()).filter(shows)
}

fn quote(line: &Line) -> Cause {
    let start = if let Kind::GroupStart { title } = line.kind { title } else { 0 };
    let text = line.text[start..].trim();
    let is_long = text.chars().nth(LINE_CHARS).is_some();
    Cause {
        line: line.number,
        text: if is_long { one_line(text, LINE_CHARS) } else { text.to_owned() },
    }
}

impl Player for Glancer {
    type Error = Infallible;

    fn text(&mut self, text: &str) -> Result<(), Infallible> {
        self.has_complained |= self.is_complaint && !text.trim().is_empty();
        let redraws = text.rmatch_indices('\r').take(REDRAWS_SEEN).map(|(at, _)| at);
        let mut from = 0;
        for at in redraws
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .filter(|at| !text[*at..].starts_with("\r\n"))
        {
            self.write(&text[std::mem::replace(&mut from, at)..at]);
            self.look_at_screen();
        }
        self.write(&text[from..]);
        Ok(())
    }

    fn gap(&mut self, bytes: Option<u64>) -> Result<(), Infallible> {
        self.note_complaint();
        self.terminal.gap(bytes);
        self.read_settled();
        // How they have gone on is lost.
        self.settled = Tally::default();
        Ok(())
    }

    fn resize(&mut self, size: Size) -> Result<(), Infallible> {
        self.terminal.resize(size);
        Ok(())
    }

    fn channel(&mut self, channel: Option<Channel>) {
        // Where the two are one stream, any line may be of stderr.
        self.is_complaint = channel != Some(Channel::Stdout);
        if !self.is_complaint {
            self.note_complaint();
        }
    }
}
