//! Holds output back, and keeps only its last lines, until it is told that the backlog is over.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Stdout, Write};

use crate::console::warn;

pub struct LastLines {
    out: BufWriter<Stdout>,
    /// How many are wanted, while output is held back.
    wanted: Option<usize>,
    held: VecDeque<Held>,
    lines: usize,
}

enum Held {
    Line(Vec<u8>),
    /// For stderr.
    Notice(String),
}

impl LastLines {
    /// With no number, nothing is held back.
    pub fn new(wanted: Option<usize>) -> Self {
        Self { out: BufWriter::new(io::stdout()), wanted, held: VecDeque::new(), lines: 0 }
    }

    /// Puts a line on stderr, in its place among the output.
    pub fn notice(&mut self, words: String) -> io::Result<()> {
        match self.wanted {
            Some(_) => self.held.push_back(Held::Notice(words)),
            None => self.out.flush().map(|()| warn(words))?,
        }
        Ok(())
    }

    /// Prints what is held, and from now on all that comes.
    pub fn release(&mut self) -> io::Result<()> {
        self.wanted = None;
        while let Some(held) = self.held.pop_front() {
            match held {
                Held::Line(line) => self.out.write_all(&line)?,
                Held::Notice(words) => self.notice(words)?,
            }
        }
        self.out.flush()
    }
}

impl Write for LastLines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(wanted) = self.wanted else { return self.out.write(bytes) };
        let parts: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        // With more than one to spare, all that is held is pushed out anyway.
        for part in &parts[parts.len().saturating_sub(wanted.saturating_add(2))..] {
            match self.held.back_mut() {
                Some(Held::Line(open)) if !open.ends_with(b"\n") => open.extend_from_slice(part),
                _ => {
                    self.held.push_back(Held::Line(part.to_vec()));
                    self.lines += 1;
                }
            }
            while self.lines > wanted {
                self.lines -= usize::from(matches!(self.held.pop_front(), Some(Held::Line(_))));
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
