//! Earlier output, parsed by itself, to be put before what a terminal holds.

use crate::{Checkpoint, Kind, Retention, Size, Terminal};

/// The output from a checkpoint, or from the start, up to where another terminal begins.
///
/// It may have lost text that the later terminal's line numbers still count, as when a log keeps
/// only its head and its tail. So the lines before its first loss are numbered from the stretch's
/// start, and those after a loss from its end.
pub struct Stretch {
    /// The parts that a loss has ended.
    ended: Vec<Terminal>,
    last: Terminal,
    size: Option<Size>,
}

impl Default for Stretch {
    fn default() -> Self {
        Self::starting(Terminal::new(Size::UNKNOWN, Retention::WHOLE_LOG))
    }
}

impl Stretch {
    /// The losses that are told apart. After so many, lines are numbered as if none were lost.
    const MAX_PARTS: usize = 256;

    /// A stretch that starts at a checkpoint. `None` if that was damaged on its way here.
    pub fn after(checkpoint: Checkpoint) -> Option<Self> {
        Terminal::restore(checkpoint, Retention::WHOLE_LOG).map(Self::starting)
    }

    fn starting(last: Terminal) -> Self {
        Self { ended: Vec::new(), last, size: None }
    }

    /// Takes the next output, written on a terminal of this size if that is known.
    pub fn write(&mut self, text: &str, size: Option<Size>) {
        if let Some(size) = size.filter(|size| self.size.replace(*size) != Some(*size)) {
            self.last.resize(size);
        }
        self.last.write(text);
    }

    /// As [`Terminal::set_time`].
    pub fn set_time(&mut self, at: u64) {
        self.last.set_time(at);
    }

    /// Marks lost output, of this many bytes if known.
    pub fn gap(&mut self, bytes: Option<u64>) {
        if let Some(ended) = self.ended.last_mut().filter(|_| self.last.lines().range().is_empty())
        {
            return ended.gap(bytes);
        }
        self.last.gap(bytes);
        if bytes.is_some() && self.ended.len() < Self::MAX_PARTS {
            let next = Terminal::new(self.size.unwrap_or(Size::UNKNOWN), Retention::WHOLE_LOG);
            self.ended.push(std::mem::replace(&mut self.last, next));
        }
    }

    /// Puts the stretch before `later`, which from now on keeps a whole log. False if some of it
    /// does not fit there.
    #[must_use]
    pub fn join(mut self, later: &mut Terminal) -> bool {
        // A checkpoint that was made just after a loss brings the mark along.
        let first = later.lines().iter(0..u64::MAX).next();
        let is_marked = first.is_some_and(|line| matches!(line.kind, Kind::Gap(_)))
            && self.last.settled().range().is_empty();
        self.ended.iter_mut().rev().skip(is_marked.into()).for_each(Terminal::settle_gap);
        let later = later.settled();
        later.retention = Retention::WHOLE_LOG;
        let mut parts = self.ended;
        parts.push(self.last);
        parts.into_iter().enumerate().rev().all(|(number, mut part)| {
            later.prepend_moved(std::mem::take(part.settled()), number == 0)
        })
    }
}
