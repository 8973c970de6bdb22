//! Finds known values in base64 that a tool has wrapped over several lines.
//!
//! A line never waits for the next. The part of a value that ends a line is hidden by itself, and
//! the rest is then expected on the next line, after whatever prefix that has.

use serde::{Deserialize, Serialize};

use super::forms::Forms;
use super::search::{Findings, Seen, is_base64};

/// Tools wrap at 60, 64 or 76 columns.
const MIN_LINE_BYTES: usize = 60;
/// Fewer characters than this end some line of any base64 by chance.
const MIN_HIDDEN_BYTES: usize = 4;
/// The longest prefix before a line's base64.
const MAX_PREFIX_BYTES: usize = 256;
/// How many different rests are expected at once. The longest beginnings come first.
const MAX_RESTS: usize = 64;

/// The search's place in one stream.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Wrapped {
    /// `None` until the first search, which never comes if no value is known.
    resume: Option<usize>,
    /// How far `resume` is into its line, or past the short words that were skipped.
    column: usize,
    /// What may go on in this line, and in the next.
    rests: Vec<Box<[u8]>>,
    next_rests: Vec<Box<[u8]>>,
}

impl Wrapped {
    pub fn search(&mut self, forms: &Forms, seen: Seen, findings: &mut Findings) {
        let mut at = self.resume.unwrap_or(0);
        loop {
            if self.column == 0 && self.rests.is_empty() {
                at = skip_short_words(seen.text, at);
            }
            let line_end = memchr::memchr2(b'\r', b'\n', &seen.text[at..]).map(|it| at + it);
            let end = line_end.unwrap_or(seen.text.len());
            let stop = self.find_rests(seen, at, end, findings).unwrap_or(end);
            self.column = self.column.saturating_add(stop - at);
            if line_end.is_none() {
                self.resume = Some(stop);
                return;
            }
            // The two halves of a CRLF are one line end.
            if self.column > 0 {
                self.find_beginnings(forms, seen, end, findings);
                self.rests = std::mem::take(&mut self.next_rests);
            }
            (at, self.column) = (end + 1, 0);
        }
    }

    /// Looks for the rests in `from..end` of a line. Returns the place where one is unfinished.
    fn find_rests(
        &mut self,
        seen: Seen,
        from: usize,
        end: usize,
        findings: &mut Findings,
    ) -> Option<usize> {
        if self.rests.is_empty() {
            return None;
        }
        for at in from..end.min(from + MAX_PREFIX_BYTES.saturating_sub(self.column)) {
            if seen.before(at).last().is_some_and(u8::is_ascii_alphanumeric) {
                continue;
            }
            let (line, mut unfinished) = (&seen.text[at..end], false);
            for rest in self.rests.iter().filter(|rest| rest.first() == line.first()) {
                if line.starts_with(rest) {
                    findings.hidden.push(at..at + rest.len());
                } else if let Some(more) = rest.strip_prefix(line) {
                    if end == seen.text.len() && !seen.last {
                        unfinished = true;
                    } else if line.len() >= MIN_LINE_BYTES && self.next_rests.len() < MAX_RESTS {
                        findings.hidden.push(at..end);
                        self.next_rests.push(more.into());
                    }
                }
            }
            if unfinished {
                findings.wait(at);
                return Some(at);
            }
        }
        None
    }

    /// Looks for values that are cut short by the line end at `end`. Until that came, the search
    /// for whole values held them back.
    fn find_beginnings(&mut self, forms: &Forms, seen: Seen, end: usize, findings: &mut Findings) {
        let length = seen.before(end).iter().rev().take_while(|&&byte| is_base64(byte)).count();
        if length < MIN_LINE_BYTES {
            return;
        }
        let mut from = end - length;
        while let Some(at) = forms.base64.next(&seen.text[..end], from) {
            let unfinished = forms.base64.at_start_of(&seen.text[at..end]).unfinished;
            if !unfinished.is_empty() && end - at >= MIN_HIDDEN_BYTES {
                findings.hidden.push(at..end);
            }
            let room = MAX_RESTS - self.next_rests.len();
            self.next_rests.extend(unfinished.iter().take(room).map(|it| it[end - at..].into()));
            from = at + 1;
        }
    }

    pub fn resume(&self) -> Option<usize> {
        self.resume
    }

    pub fn forget(&mut self, bytes: usize) {
        self.resume = self.resume.map(|at| at - bytes);
    }
}

/// Passes over text with no word as long as a wrapped line, looking at little of it. No word goes
/// on across `from`, or across the place that is returned.
fn skip_short_words(text: &[u8], mut from: usize) -> usize {
    while let Some(block) = text[from..].first_chunk::<MIN_LINE_BYTES>()
        && let Some(gap) = block.iter().rposition(|&byte| !is_base64(byte))
    {
        from += gap + 1;
    }
    from
}
