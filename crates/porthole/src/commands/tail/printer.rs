//! An activity's output on stdout: as it was written, or as a terminal would show it.

use std::io::{self, Write};

use porthole_core::{Piece, Timed, Window};
use porthole_term::{Format, Playback, Renderer, Size};

use super::last_lines::LastLines;

pub enum Printer {
    Raw(LastLines),
    Plain(Box<Renderer<LastLines>>),
}

impl Printer {
    /// With `lines`, it prints only so many of the backlog.
    pub fn new(is_plain: bool, has_times: bool, lines: Option<usize>) -> Self {
        let time =
            |at| format!("{} ", humantime::format_rfc3339_millis(porthole_export::time_of(at)));
        let renderer = |out| Renderer::new(Format::Text, Size::UNKNOWN, out);
        match LastLines::new(lines) {
            out if has_times => Self::Plain(renderer(out).with_times(time).into()),
            out if is_plain => Self::Plain(renderer(out).into()),
            out => Self::Raw(out),
        }
    }

    /// Prints what a window has from the offset `from` on.
    pub fn print(&mut self, window: &Timed<Window>, from: u64) -> io::Result<()> {
        let out = match self {
            Self::Plain(renderer) => return Playback::at(from).play_timed(window, &mut **renderer),
            Self::Raw(out) => out,
        };
        let mut pieces = Vec::new();
        window.value.walk(from, |piece| pieces.push(piece));
        for piece in pieces {
            match piece {
                Piece::Text { text, .. } => out.write_all(text.as_bytes())?,
                // The text goes to stdout as it is, so losses are marked on stderr.
                Piece::Gap(size) => out.notice(porthole_term::gap_notice(size))?,
            }
        }
        out.flush()
    }

    /// Shows what can be shown of work that is still running.
    pub fn keep_up(&mut self) -> io::Result<()> {
        match self {
            Self::Raw(out) => out.release(),
            Self::Plain(renderer) => {
                renderer.write_ended_lines().and_then(|()| renderer.get_mut().release())
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Raw(mut out) => out.release(),
            Self::Plain(renderer) => renderer.finish()?.release(),
        }
    }
}
