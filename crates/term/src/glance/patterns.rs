//! Compiles the tables of patterns. Classes such as `\w` and `\s` are of ASCII alone.

use regex::bytes::{Regex, RegexBuilder};

/// Matches where any of `patterns` does.
pub fn any_of<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Regex {
    compiled(
        &patterns.into_iter().map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|"),
    )
}

pub fn compiled(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the tables' patterns are valid")
}
