//! An asciicast of version 2: a header, and then one JSON array for each piece of output, with its time.

use std::io::{self, Write};

use porthole_term::{Player, Size, gap_notice};
use serde_json::json;

use crate::text::{block, write_turn};
use crate::{Document, Item, Outputs, last_word};

/// For output that came through a pipe, and so has no size.
const USUAL: Size = Size { cols: 120, rows: 30 };
/// A player skips longer pauses in a session.
const LONGEST_PAUSE_SECONDS: u32 = 2;

struct Cast<'a, W> {
    out: &'a mut W,
    document: &'a Document,
    began: u64,
    now: u64,
    /// The size that the header or an event has last given.
    size: Option<Size>,
    /// The text is from a terminal, which has put a return before each newline.
    has_returns: bool,
}

pub fn write(
    document: &Document,
    outputs: &mut impl Outputs,
    out: &mut impl Write,
) -> io::Result<()> {
    let began = document.items.first().map_or(0, Item::started_at);
    let mut cast = Cast { out, document, began, now: began, size: None, has_returns: false };
    let mut play =
        |cast: &mut Cast<_>, key: &str| outputs.play(key, cast).map(|_| cast.has_returns = false);
    for item in &document.items {
        cast.time(item.started_at());
        match item {
            Item::Turn(turn) => write_turn(&mut cast, turn, |cast, _, key| play(cast, key))?,
            Item::Run(row) => {
                document
                    .is_session
                    .then(|| block(&mut cast, "$ ", &row.value.label))
                    .transpose()?;
                play(&mut cast, &row.value.key)?;
                block(&mut cast, "\n", last_word(&row.value).unwrap_or_default())?;
            }
        }
    }
    cast.start(USUAL)
}

impl<W: Write> Cast<'_, W> {
    /// Writes the header, unless that has been done.
    fn start(&mut self, size: Size) -> io::Result<()> {
        if self.size.is_some() {
            return Ok(());
        }
        self.size = Some(size);
        let mut header = json!({ "version": 2, "width": size.cols, "height": size.rows, "timestamp": self.began / 1000, "title": self.document.title });
        if self.document.is_session {
            header["idle_time_limit"] = LONGEST_PAUSE_SECONDS.into();
        }
        writeln!(self.out, "{header}")
    }

    fn event(&mut self, code: &str, data: &str) -> io::Result<()> {
        self.start(USUAL)?;
        writeln!(self.out, "{}", json!([(self.now - self.began) as f64 / 1000.0, code, data]))
    }
}

impl<W: Write> Player for Cast<'_, W> {
    type Error = io::Error;

    fn text(&mut self, text: &str) -> io::Result<()> {
        if self.has_returns {
            self.event("o", text)
        } else {
            self.event("o", &text.replace('\n', "\r\n"))
        }
    }

    fn gap(&mut self, bytes: Option<u64>) -> io::Result<()> {
        self.event("o", &format!("\x1b[m\r\n{}\r\n", gap_notice(bytes)))
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        self.has_returns = size.cols > 0 && size.rows > 0;
        let size = if self.has_returns { size } else { USUAL };
        self.start(size)?;
        match self.size.replace(size) == Some(size) {
            true => Ok(()),
            false => self.event("r", &format!("{}x{}", size.cols, size.rows)),
        }
    }

    fn time(&mut self, at: u64) {
        self.now = at.max(self.now);
    }
}

/// For the words between runs, which come as whole strings.
impl<W: Write> Write for Cast<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text(&String::from_utf8_lossy(bytes)).and(Ok(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
