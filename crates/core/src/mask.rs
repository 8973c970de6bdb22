//! Keeps secrets out of text that leaves a producer.
//!
//! [`Secrets`] knows what to hide: given values, and tokens of well-known shapes. It masks whole
//! strings itself; a [`Masker`] does the same for a stream that may be cut anywhere.
//!
//! ```
//! use porthole_core::mask::Secrets;
//!
//! let secrets = Secrets::from_environment([("DB_PASSWORD", "hunter2"), ("USER", "hunter")], &[]);
//! assert_eq!(secrets.mask("hunter logs in with hunter2"), "hunter logs in with [masked]");
//! ```

mod shapes;
mod stream;
#[cfg(test)]
mod tests;
mod values;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};

use shapes::SHAPES;
pub use stream::Masker;

/// What stands in a secret's place.
pub const MASK: &str = "[masked]";

/// What to hide. The default hides well-known token shapes only. Clones are cheap.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Patterns>);

#[derive(Default)]
struct Patterns {
    values: Vec<String>,
    /// Finds the values, then the shapes' prefixes. Built late: a silent job never pays for it.
    finder: OnceLock<Option<AhoCorasick>>,
}

/// A secret, or the start of what may become one.
struct Finding {
    /// Where the pattern begins, which for a token is its public prefix.
    anchor: usize,
    /// What is known to be secret. It is empty while that depends on text yet to come.
    hidden: Range<usize>,
    /// Whether more text could extend `hidden`.
    open: bool,
}

impl Secrets {
    /// Hides `values`, except those under six bytes, and well-known token shapes.
    pub fn new(values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut values: Vec<String> =
            values.into_iter().flat_map(|value| values::printed_forms(value.as_ref())).collect();
        values.sort();
        values.dedup();
        Self(Arc::new(Patterns { values, finder: OnceLock::new() }))
    }

    /// Hides the values of the `variables` that are named like secrets or listed in `also`, and
    /// well-known token shapes.
    pub fn from_environment<N: AsRef<str>, V: AsRef<str>>(
        variables: impl IntoIterator<Item = (N, V)>,
        also: &[String],
    ) -> Self {
        let is_secret = |name: &str| values::names_a_secret(name) || also.iter().any(|n| n == name);
        let secret = variables.into_iter().filter(|(name, _)| is_secret(name.as_ref()));
        Self::new(secret.map(|(_, value)| value))
    }

    /// `text` with each secret replaced by [`MASK`].
    pub fn mask(&self, text: &str) -> String {
        Masker::new(self.clone()).push_last(text).to_owned()
    }

    /// Adds the secrets in `text` that begin at or after `from`, complete or not.
    fn find(&self, text: &[u8], from: usize, findings: &mut Vec<Finding>) {
        let values = &self.0.values;
        let Some(finder) = self.finder() else {
            // Gigabytes of values overflow the automaton. Hiding all is the safe answer.
            return findings.push(Finding { anchor: from, hidden: from..text.len(), open: false });
        };
        let (mut at, mut token_end) = (from, 0);
        while let Some(hit) = finder.find(&text[at..]) {
            let anchor = at + hit.start();
            if hit.pattern().as_usize() < values.len() {
                findings.push(Finding { anchor, hidden: anchor..at + hit.end(), open: false });
            }
            // A prefix inside a token starts no other, so no byte is measured twice.
            if anchor >= token_end {
                for finding in shapes::find_at(text, anchor) {
                    token_end = token_end.max(finding.hidden.end);
                    findings.push(finding);
                }
            }
            // Secrets may overlap, so the search goes on inside this one.
            at = anchor + 1;
        }
        for value in values {
            if let Some(anchor) = values::unfinished(value.as_bytes(), text, from) {
                findings.push(Finding { anchor, hidden: anchor..anchor, open: true });
            }
        }
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        let build = || {
            let values = self.0.values.iter().map(String::as_str);
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA))
                .build(values.chain(SHAPES.iter().map(|shape| shape.prefix)))
                .ok()
        };
        self.0.finder.get_or_init(build).as_ref()
    }
}

/// Shows no value.
impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
