//! Finds a query in text. The browser's regular expressions are quick at literal text, and can
//! backtrack for ever on a pattern, so patterns go to an engine that cannot.

use std::cell::Cell;
use std::ops::Range;

use js_sys::{Date, JsString};
use regex_lite::{Regex, RegexBuilder};
use wasm_bindgen::prelude::*;

/// A pattern costs its size for each byte of text. This is some hundreds of characters.
const MAX_COMPILED_BYTES: usize = 16 << 10;
/// A search can pause only between matches and lines. A pattern that needs this long for one is given up.
const PATIENCE_MS: f64 = 250.0;

#[wasm_bindgen]
extern "C" {
    // Unlike js-sys's binding, this one reports a bad pattern and copies a text only once.
    pub type RegExp;
    #[wasm_bindgen(constructor, catch)]
    fn new(pattern: &str, flags: &str) -> Result<RegExp, JsValue>;
    #[wasm_bindgen(method)]
    fn exec(this: &RegExp, text: &JsString) -> Option<Found>;
    #[wasm_bindgen(method, getter, js_name = lastIndex)]
    fn last_index(this: &RegExp) -> usize;

    type Found;
    #[wasm_bindgen(method, getter)]
    fn index(this: &Found) -> usize;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    pub text: String,
    pub match_case: bool,
    pub regex: bool,
}

pub enum Matcher {
    Literal(RegExp),
    Pattern { regex: Regex, match_case: bool, has_given_up: Cell<bool> },
}

/// The engine ignores the case of ASCII letters only. No offset changes.
fn with_small_letters(text: &str) -> String {
    let small = |c: char| {
        c.to_lowercase().next().filter(|small| !c.is_ascii() && small.len_utf8() == c.len_utf8())
    };
    text.chars().map(|c| small(c).unwrap_or(c)).collect()
}

impl Matcher {
    /// The matcher, or why the query is refused.
    pub fn new(&Query { ref text, match_case, regex }: &Query) -> Result<Self, String> {
        if regex {
            let mut builder = RegexBuilder::new(&if match_case {
                text.clone()
            } else {
                with_small_letters(text)
            });
            let built =
                builder.case_insensitive(!match_case).size_limit(MAX_COMPILED_BYTES).build();
            return Ok(Self::Pattern {
                regex: built.map_err(|it| it.to_string())?,
                match_case,
                has_given_up: Cell::new(false),
            });
        }
        let escaped =
            String::from_iter(text.chars().flat_map(|c| {
                r"\^$.*+?()[]{}|".contains(c).then_some('\\').into_iter().chain([c])
            }));
        RegExp::new(&escaped, if match_case { "g" } else { "gi" })
            .map(Self::Literal)
            .map_err(|_| "it is too long".into())
    }

    /// Whether it has been too slow, and so finds nothing more.
    pub fn has_given_up(&self) -> bool {
        matches!(self, Self::Pattern { has_given_up, .. } if has_given_up.get())
    }

    /// Adds the bytes of each match from `from` on to `found`, until the deadline, and returns where
    /// to go on. Empty matches do not count.
    pub fn find(
        &self,
        text: &str,
        from: usize,
        deadline: f64,
        found: &mut Vec<Range<usize>>,
    ) -> usize {
        match self {
            Self::Literal(pattern) => {
                let (subject, mut offsets) = (JsString::from(text), Utf16Offsets::new(text));
                while let Some(one) = pattern.exec(&subject) {
                    found.push(offsets.byte(one.index())..offsets.byte(pattern.last_index()));
                }
                text.len()
            }
            Self::Pattern { regex, match_case, has_given_up } => {
                let folded = (!match_case && !text.is_ascii()).then(|| with_small_letters(text));
                let (text, mut at, mut now) =
                    (folded.as_deref().unwrap_or(text), from, Date::now());
                // A pattern could match a newline, so it sees one line at a time.
                let mut line = line_around(text, at);
                while at < text.len() && now < deadline && !has_given_up.get() {
                    line = if at > line.end { line_around(text, at) } else { line };
                    at = find_next(regex, text, line.clone(), at, found);
                    let before = std::mem::replace(&mut now, Date::now());
                    has_given_up.set(now - before > PATIENCE_MS);
                }
                if has_given_up.get() { text.len() } else { at.min(text.len()) }
            }
        }
    }
}

fn line_around(text: &str, at: usize) -> Range<usize> {
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    start..text[at..].find('\n').map_or(text.len(), |newline| at + newline)
}

/// Looks from `at` to the end of the line, and returns where to go on.
fn find_next(
    regex: &Regex,
    text: &str,
    Range { start, end }: Range<usize>,
    at: usize,
    found: &mut Vec<Range<usize>>,
) -> usize {
    match regex.find_at(&text[start..end], at - start) {
        None => end + 1,
        Some(one) if one.is_empty() => text.ceil_char_boundary(start + one.end() + 1),
        Some(one) => {
            found.push(start + one.start()..start + one.end());
            start + one.end()
        }
    }
}

/// Turns JavaScript's offsets in a text, given in ascending order, into bytes.
pub struct Utf16Offsets<'a> {
    rest: std::str::Chars<'a>,
    units: usize,
    bytes: usize,
}

impl<'a> Utf16Offsets<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.chars(), units: 0, bytes: 0 }
    }

    pub fn byte(&mut self, units: usize) -> usize {
        while self.units < units
            && let Some(c) = self.rest.next()
        {
            self.units += c.len_utf16();
            self.bytes += c.len_utf8();
        }
        self.bytes
    }
}
