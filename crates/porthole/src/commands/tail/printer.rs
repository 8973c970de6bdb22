//! An activity's output on stdout: as it was written, or as a terminal would show it.

use std::io::{self, BufWriter, Stdout, Write};
use std::time::{Duration, UNIX_EPOCH};

use porthole_core::{Piece, Timed, Window};
use porthole_term::{Format, Playback, Renderer, Size};

use crate::console::warn;

/// The last time that RFC 3339 can write.
const LATEST_MS: u64 = 253_402_300_799_999;

pub struct Printer(Option<Renderer<BufWriter<Stdout>>>);

impl Printer {
    pub fn new(is_plain: bool, has_times: bool) -> Self {
        let time = |at: u64| {
            format!(
                "{} ",
                humantime::format_rfc3339_millis(
                    UNIX_EPOCH + Duration::from_millis(at.min(LATEST_MS))
                )
            )
        };
        let renderer = (is_plain || has_times)
            .then(|| Renderer::new(Format::Text, Size::UNKNOWN, BufWriter::new(io::stdout())));
        Self(renderer.map(|it| if has_times { it.with_times(time) } else { it }))
    }

    /// Prints what a window has from the offset `from` on.
    pub fn print(&mut self, window: &Timed<Window>, from: u64) -> io::Result<()> {
        if let Some(renderer) = &mut self.0 {
            return Playback::at(from).play_timed(window, renderer);
        }
        let (mut pieces, mut out) = (Vec::new(), io::stdout().lock());
        window.value.walk(from, |piece| pieces.push(piece));
        for piece in pieces {
            match piece {
                Piece::Text { text, .. } => out.write_all(text.as_bytes())?,
                // The text goes to stdout as it is, so losses are marked on stderr.
                Piece::Gap(size) => warn(porthole_term::gap_notice(size)),
            }
            out.flush()?;
        }
        Ok(())
    }

    /// Shows what can be shown of work that is still running.
    pub fn keep_up(&mut self) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), Renderer::write_ended_lines)
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.map_or(Ok(()), |renderer| renderer.finish().map(drop))
    }
}
