//! Masking for text that arrives in parts.

use super::shapes::{LOOK_BEHIND_BYTES, MAX_PREFIX_BYTES};
use super::{Finding, MASK, Secrets};

/// The most that [`Masker::release`] shows of what may be a secret.
const MAX_RELEASED_BYTES: usize = 3;

/// Masks one stream. Wherever the stream is cut, the parts that come out join to the same text.
///
/// It holds back only an ending that may turn out to be a secret, never a whole line.
pub struct Masker {
    secrets: Secrets,
    /// The stream's recent text. The three positions below are in it.
    window: String,
    /// Nothing that begins before this is still undecided.
    search_from: usize,
    /// The text before this has been given out, plain or masked.
    given: usize,
    /// Where the last mask ends. A secret that begins before this joins that mask.
    mask_end: usize,
    findings: Vec<Finding>,
    masked: String,
}

impl Masker {
    /// A masker at the start of a stream.
    pub fn new(secrets: Secrets) -> Self {
        Self {
            secrets,
            window: String::new(),
            search_from: 0,
            given: 0,
            mask_end: 0,
            findings: Vec::new(),
            masked: String::new(),
        }
    }

    /// Takes the next part and returns the text that is now safe to show.
    pub fn push(&mut self, text: &str) -> &str {
        self.advance(text, false)
    }

    /// Takes the last part, which may be empty, and returns all the text not yet shown.
    pub fn push_last(&mut self, text: &str) -> &str {
        self.advance(text, true)
    }

    fn can_release(&self) -> bool {
        (1..=MAX_RELEASED_BYTES).contains(&(self.window.len() - self.given))
    }

    /// For a stream that has paused: returns the text held back if it is three bytes or fewer, as
    /// when a prompt happens to end in a secret's first letter. Should the rest of that secret
    /// follow, the rest is masked.
    pub fn release(&mut self) -> &str {
        let from = self.given;
        if self.can_release() {
            self.given = self.window.len();
        }
        &self.window[from..self.given]
    }

    fn advance(&mut self, text: &str, last: bool) -> &str {
        self.forget_decided();
        self.window.push_str(text);
        if self.window.is_empty() {
            return "";
        }
        self.findings.clear();
        self.secrets.find(self.window.as_bytes(), self.search_from, &mut self.findings);
        self.findings.sort_by_key(|finding| finding.hidden.start);

        let end = self.window.len();
        let undecided = self.findings.iter().find(|finding| finding.open && !last);
        let hold_from = undecided.map_or(end, |finding| finding.hidden.start);
        // A prefix may be cut short by the end of the window.
        let mut search_from = end.saturating_sub(MAX_PREFIX_BYTES);
        self.masked.clear();
        let given_before = self.given;
        for Finding { anchor, hidden, open } in &self.findings {
            let must_wait = hidden.start > hold_from;
            if *open || must_wait {
                search_from = search_from.min(*anchor);
            }
            if must_wait || hidden.is_empty() || hidden.end <= self.given {
                continue;
            }
            if hidden.start >= self.mask_end {
                self.masked.push_str(&self.window[self.given..hidden.start.max(self.given)]);
                self.masked.push_str(MASK);
            }
            (self.given, self.mask_end) = (hidden.end, hidden.end);
        }
        self.search_from = if last { end } else { self.search_from.max(search_from) };

        let plain = self.given..hold_from.max(self.given);
        self.given = plain.end;
        if plain.start == given_before {
            return &self.window[plain];
        }
        self.masked.push_str(&self.window[plain]);
        &self.masked
    }

    fn forget_decided(&mut self) {
        let mut cut = self.search_from.saturating_sub(LOOK_BEHIND_BYTES).min(self.given);
        while !self.window.is_char_boundary(cut) {
            cut -= 1;
        }
        self.window.drain(..cut);
        self.search_from -= cut;
        self.given -= cut;
        self.mask_end = self.mask_end.saturating_sub(cut);
    }
}
