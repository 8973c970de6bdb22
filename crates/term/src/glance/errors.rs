//! The errors among the lines that have been seen.

use std::sync::LazyLock;

use porthole_core::glance::Cause;
use regex::bytes::Regex;

use super::causes::{RULES, Verdict};
use super::patterns::{any_of, compiled};
use crate::Line;

/// How many errors after the first have their lines kept.
const MAX_LATER: usize = 99;

/// Most lines match nothing, which one search can tell.
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(RULES.iter().filter(|rule| rule.0 != Verdict::Harmless).map(|rule| rule.1))
});
static EACH: LazyLock<Vec<Regex>> =
    LazyLock::new(|| RULES.iter().map(|rule| compiled(rule.1)).collect());

#[derive(Clone, Default)]
pub struct Errors {
    real: Option<(Cause, Vec<u64>)>,
    hints: Option<(Cause, Vec<u64>)>,
    is_under_heading: bool,
}

impl Errors {
    pub fn see(&mut self, line: &Line) {
        if self.real.as_ref().is_some_and(|(_, later)| later.len() == MAX_LATER) {
            return;
        }
        let verdict = match self.is_under_heading {
            true if line.text.starts_with(' ') => return,
            true => Some(Verdict::Error),
            false => verdict(line.text.as_bytes()),
        };
        self.is_under_heading = verdict == Some(Verdict::Heading);
        let found = match verdict {
            Some(Verdict::Error) => &mut self.real,
            Some(Verdict::Hint) => &mut self.hints,
            _ => return,
        };
        match found {
            Some((_, later)) => later.extend((later.len() < MAX_LATER).then_some(line.number)),
            None => *found = Some((super::quote(line), Vec::new())),
        }
    }

    /// The first error, and the numbers of the later ones' lines.
    pub fn found(self) -> Option<(Cause, Vec<u64>)> {
        self.real.or(self.hints)
    }
}

fn verdict(line: &[u8]) -> Option<Verdict> {
    let rule =
        SUSPECT.is_match(line).then(|| EACH.iter().position(|rule| rule.is_match(line)))??;
    Some(RULES[rule].0)
}
