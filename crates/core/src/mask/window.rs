//! The undecided end of a stream: runs the searches on its text, and gives it out with masks.

use serde::{Deserialize, Serialize};

use super::keys::Keys;
use super::patterns::Patterns;
use super::search::{Findings, LOOK_BEHIND_BYTES, Seen};
use super::values::Values;
use super::wrapped::Wrapped;
use super::{MASK, Secrets};

/// The most that a pause shows of what may be a secret.
const MAX_RELEASED_BYTES: usize = 3;
/// Decided text is dropped once there is this much, so that small writes move no memory.
const FORGET_BYTES: usize = 4096;

/// Every position here is in `text`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Window {
    /// The recent text, without escape sequences.
    text: Vec<u8>,
    moves: Vec<usize>,
    held: Held,
    /// Where the last mask ends. A secret that begins before this joins that mask.
    mask_end: usize,
    findings: Findings,
    values: Values,
    wrapped: Wrapped,
    patterns: Patterns,
    keys: Keys,
}

impl Window {
    /// For a stream that may begin among the lines of a private key.
    pub fn inside_key() -> Self {
        Self { keys: Keys::inside(), ..Self::default() }
    }

    /// Adds to the stream as it was written. Each part of it is also noted, as text or as escape.
    pub fn append(&mut self, written: &str) {
        self.held.written.push_str(written);
    }

    #[inline]
    pub fn note_text(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    #[inline]
    pub fn note_escape(&mut self, length: usize, moves: bool) {
        let at = self.text.len();
        match self.held.escapes.last_mut() {
            Some(last) if last.at == at => last.length += length,
            _ => self.held.escapes.push(Escape { at, length }),
        }
        if moves && self.moves.last() != Some(&at) {
            self.moves.push(at);
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.held.written.len()
    }

    /// Adds what is now decided to `shown`. After the `last` text, a new stream begins.
    pub fn give(&mut self, secrets: &Secrets, last: bool, shown: &mut String) {
        let (seen, findings) =
            (Seen { text: &self.text, moves: &self.moves, last }, &mut self.findings);
        findings.waits.clear();
        if !seen.text.is_empty() {
            if let Some(forms) = secrets.forms() {
                self.values.search(forms, seen, findings);
                self.wrapped.search(forms, seen, findings);
            }
            self.patterns.search(seen, findings);
            self.keys.search(seen, findings);
        }
        let undecided = findings.waits.iter().map(|wait| wait.from).min();
        self.give_until(undecided.unwrap_or(self.text.len()), shown);
        if last { self.restart() } else { self.forget_decided() }
    }

    /// Gives out what is held back, if little of it could be a secret.
    pub fn release(&mut self, shown: &mut String) {
        let suspect = self.findings.waits.iter().filter(|wait| !wait.harmless);
        let from = suspect.map(|wait| wait.from.max(self.held.from)).min();
        if from.is_none_or(|from| self.text.len() - from <= MAX_RELEASED_BYTES) {
            self.give_all(shown);
        }
    }

    /// Stops waiting. What is known to be secret is still masked.
    pub fn give_all(&mut self, shown: &mut String) {
        self.give_until(self.text.len(), shown);
    }

    fn give_until(&mut self, end: usize, shown: &mut String) {
        let hidden = &mut self.findings.hidden;
        hidden.sort_unstable_by_key(|range| (range.start, range.end));
        hidden.dedup();
        let ready = hidden.partition_point(|range| range.start <= end);
        let mut giver = Giver { held: &mut self.held, written: 0, escapes: 0, shown };
        for range in hidden.drain(..ready) {
            if range.end <= giver.held.from {
                continue;
            }
            if range.start >= self.mask_end {
                giver.show(range.start);
                giver.shown.push_str(MASK);
            }
            giver.hide(range.end);
            self.mask_end = range.end;
        }
        giver.show(end);
        let Giver { written, escapes, .. } = giver;
        self.held.written.drain(..written);
        self.held.escapes.drain(..escapes);
    }

    fn forget_decided(&mut self) {
        let resumes = [self.patterns.resume(), self.keys.resume(), self.held.from];
        let resumes = resumes.into_iter().chain(self.values.resume()).chain(self.wrapped.resume());
        let cut = resumes.min().unwrap_or(0).saturating_sub(LOOK_BEHIND_BYTES);
        if cut < FORGET_BYTES {
            return;
        }
        self.text.drain(..cut);
        self.moves.retain(|&at| at >= cut);
        let Findings { hidden, waits } = &mut self.findings;
        let positions = (hidden.iter_mut().flat_map(|range| [&mut range.start, &mut range.end]))
            .chain(waits.iter_mut().map(|wait| &mut wait.from))
            .chain(self.held.escapes.iter_mut().map(|escape| &mut escape.at))
            .chain(&mut self.moves)
            .chain([&mut self.held.from, &mut self.mask_end]);
        positions.for_each(|at| *at = at.saturating_sub(cut));
        self.values.forget(cut);
        self.wrapped.forget(cut);
        self.patterns.forget(cut);
        self.keys.forget(cut);
    }

    fn restart(&mut self) {
        self.text.clear();
        self.moves.clear();
        (self.held.from, self.mask_end) = (0, 0);
        (self.values, self.wrapped, self.patterns, self.keys) = Default::default();
    }
}

/// What has not been given out yet, as it was written.
#[derive(Default, Serialize, Deserialize)]
struct Held {
    /// Where it begins in the window's text.
    from: usize,
    written: String,
    escapes: Vec<Escape>,
}

/// The escape sequences that stand before one byte of the text.
#[derive(Serialize, Deserialize)]
struct Escape {
    at: usize,
    length: usize,
}

/// Walks along what is held.
struct Giver<'a> {
    held: &'a mut Held,
    /// How much of `held.written` and of `held.escapes` is done.
    written: usize,
    escapes: usize,
    shown: &'a mut String,
}

impl Giver<'_> {
    /// Gives out the text before `end`, and the escapes within and directly after it.
    fn show(&mut self, end: usize) {
        let end = end.max(self.held.from);
        let mut length = end - self.held.from;
        for escape in self.held.escapes[self.escapes..].iter().take_while(|it| it.at <= end) {
            length += escape.length;
            self.escapes += 1;
        }
        self.shown.push_str(&self.held.written[self.written..][..length]);
        self.written += length;
        self.held.from = end;
    }

    /// Drops the text before `end`. Its escapes stay, so that colours and links still end.
    fn hide(&mut self, end: usize) {
        while self.held.from < end {
            let next = self.held.escapes.get(self.escapes).map_or(end, |it| it.at.min(end));
            self.written += next - self.held.from;
            self.held.from = next;
            self.show(next);
        }
    }
}
