//! Streams what a terminal would show, in bounded memory.

mod formats;

use std::io::{self, Write};

use formats::Encoder;

use crate::screen::Size;
use crate::scrollback::{Kind, Line, Retention, Scrollback, Span};
use crate::style::Style;
use crate::terminal::Terminal;

/// Input is taken in slices, so that the lines waiting to be written stay few.
const SLICE_BYTES: usize = 8 << 10;
/// Trailing spaces in more styles than this are written rather than held.
const MAX_HELD_RUNS: usize = 4096;

/// What a [`Renderer`] writes. Each drops the spaces that end a line and the blank lines that end
/// the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Plain text, every line ended by a newline.
    Text,
    /// A JSON array with, for each line, the array of its styled runs.
    Spans,
    /// A page that needs nothing else.
    Html,
}

/// The line that ends a log whose producer was lost.
pub const UNKNOWN_ENDING_NOTICE: &str = "[porthole: ending unknown; more output may be missing]";

/// The line that stands for a gap in rendered or copied text.
pub fn gap_notice(bytes: Option<u64>) -> String {
    match bytes {
        Some(1) => "[porthole: 1 byte lost]".to_owned(),
        Some(bytes) => format!("[porthole: {bytes} bytes lost]"),
        None => "[porthole: output lost]".to_owned(),
    }
}

/// Writes each line to `W` once it can no longer change.
///
/// ```
/// use porthole_term::{Format, Renderer, Size};
///
/// let mut renderer = Renderer::new(Format::Text, Size::default(), Vec::new());
/// renderer.write("10%\r99%\n")?;
/// renderer.gap(Some(512))?;
/// let mut text = std::mem::take(renderer.get_mut()); // the lines finished so far
/// text.extend(renderer.finish()?);
/// assert_eq!(text, b"99%\n[porthole: 512 bytes lost]\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Renderer<W> {
    terminal: Terminal,
    trimmer: Trimmer<W>,
}

impl<W: Write> Renderer<W> {
    /// Renders on a screen of this size. It makes many small writes, so buffer a file.
    pub fn new(format: Format, size: Size, out: W) -> Self {
        Self {
            terminal: Terminal::new(size, Retention { lines: u64::MAX, bytes: usize::MAX }),
            trimmer: Trimmer {
                encoder: Encoder::new(format, out),
                newlines: 0,
                spaces: Vec::new(),
                prefix: None,
                next: 0,
            },
        }
    }

    /// Starts each line that has a time with what `prefix` makes of it.
    pub fn with_times(mut self, prefix: fn(u64) -> String) -> Self {
        self.trimmer.prefix = Some(prefix);
        self
    }

    /// Writes HTML as one `<pre>`, for a page of the caller's own.
    pub fn into_fragment(mut self) -> Self {
        self.trimmer.encoder.is_fragment = true;
        self
    }

    /// As [`Terminal::set_time`].
    pub fn set_time(&mut self, at: u64) {
        self.terminal.set_time(at);
    }

    /// For a reader of live text: writes the lines that have ended, though they are still on the
    /// screen. Once the output has redrawn a line, it waits for them to leave the screen again.
    pub fn write_ended_lines(&mut self) -> io::Result<()> {
        let (screen, trimmer) = (self.terminal.screen(), &mut self.trimmer);
        if screen.redraws || trimmer.encoder.format != Format::Text {
            return Ok(());
        }
        let is_mid_line = screen.is_mid_line();
        let lines = self.terminal.lines();
        let last = lines.range().end.checked_sub(1).and_then(|index| lines.get(index));
        let open =
            last.filter(|_| is_mid_line).map(|line| lines.index_of(line.number).unwrap_or(0));
        trimmer.lines(lines, open.unwrap_or(u64::MAX))?;
        if trimmer.newlines > 0 && trimmer.encoder.end_line()? {
            trimmer.newlines -= 1;
        }
        trimmer.encoder.out.flush()
    }

    /// Takes the next output.
    pub fn write(&mut self, mut text: &str) -> io::Result<()> {
        while !text.is_empty() {
            let end = (SLICE_BYTES..text.len()).find(|&end| text.is_char_boundary(end));
            let slice;
            (slice, text) = text.split_at(end.unwrap_or(text.len()));
            self.terminal.write(slice);
            self.drain()?;
        }
        Ok(())
    }

    /// Marks lost output with a line of its own.
    pub fn gap(&mut self, bytes: Option<u64>) -> io::Result<()> {
        self.terminal.gap(bytes);
        self.drain()
    }

    /// Changes the screen's size for the output that follows.
    pub fn resize(&mut self, size: Size) -> io::Result<()> {
        self.terminal.resize(size);
        self.drain()
    }

    /// The destination, to take what has been written so far.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.trimmer.encoder.out
    }

    /// Writes what is still on the screen, and returns the destination.
    pub fn finish(mut self) -> io::Result<W> {
        self.trimmer.lines(self.terminal.lines(), u64::MAX)?;
        self.trimmer.encoder.finish()
    }

    fn drain(&mut self) -> io::Result<()> {
        let lines = self.terminal.settled();
        let written = self.trimmer.lines(lines, u64::MAX);
        lines.forget();
        written
    }
}

/// Holds blank lines and spaces back until something visible follows them.
struct Trimmer<W> {
    encoder: Encoder<W>,
    newlines: u64,
    spaces: Vec<(Style, Option<String>, usize)>,
    prefix: Option<fn(u64) -> String>,
    /// The index of the first entry that is not yet written.
    next: u64,
}

impl<W: Write> Trimmer<W> {
    fn lines(&mut self, lines: &Scrollback, end: u64) -> io::Result<()> {
        for line in lines.iter(self.next..end) {
            self.next = line.index + 1;
            if let Some(prefix) = self.prefix.filter(|_| !line.continued)
                && let Some(at) = lines.time(line.index)
            {
                self.release()?;
                self.encoder.span(Span {
                    text: &prefix(at),
                    style: Style::default(),
                    link: None,
                })?;
            }
            self.line(line)?;
        }
        Ok(())
    }

    fn line(&mut self, line: Line) -> io::Result<()> {
        let plain = |text| Span { text, style: Style::default(), link: None };
        match line.kind {
            Kind::Gap(bytes) => self.span(Span { text: &gap_notice(bytes), ..plain("") })?,
            _ if self.encoder.format == Format::Text => self.span(plain(line.text))?,
            _ => line.spans().try_for_each(|span| self.span(span))?,
        }
        if line.ends {
            self.spaces.clear();
            self.newlines += 1;
        }
        Ok(())
    }

    fn span(&mut self, span: Span) -> io::Result<()> {
        let text = span.text.trim_end_matches(' ');
        if !text.is_empty() || self.spaces.len() > MAX_HELD_RUNS {
            self.release()?;
            self.encoder.span(Span { text, ..span })?;
        }
        match (span.text.len() - text.len(), self.spaces.last_mut()) {
            (0, _) => {}
            (count, Some(held)) if (held.0, held.1.as_deref()) == (span.style, span.link) => {
                held.2 += count;
            }
            (count, _) => self.spaces.push((span.style, span.link.map(str::to_owned), count)),
        }
        Ok(())
    }

    fn release(&mut self) -> io::Result<()> {
        const SPACES: &str = "                                ";
        (0..std::mem::take(&mut self.newlines)).try_for_each(|_| self.encoder.newline())?;
        for (style, link, count) in self.spaces.drain(..) {
            for done in (0..count).step_by(SPACES.len()) {
                let text = &SPACES[..SPACES.len().min(count - done)];
                self.encoder.span(Span { text, style, link: link.as_deref() })?;
            }
        }
        Ok(())
    }
}
