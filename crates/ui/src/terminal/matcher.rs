//! Finds a query in text with the browser's own regular expressions, which cost no download.

use std::ops::Range;

use js_sys::JsString;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    // Unlike js-sys's binding, this one reports a bad pattern and copies a text only once.
    type RegExp;
    #[wasm_bindgen(constructor, catch)]
    fn new(pattern: &str, flags: &str) -> Result<RegExp, JsValue>;
    #[wasm_bindgen(method)]
    fn exec(this: &RegExp, text: &JsString) -> Option<Found>;
    #[wasm_bindgen(method, getter, js_name = lastIndex)]
    fn last_index(this: &RegExp) -> usize;
    #[wasm_bindgen(method, setter, js_name = lastIndex)]
    fn set_last_index(this: &RegExp, index: usize);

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

pub struct Matcher {
    pattern: RegExp,
    /// A pattern could match a newline, so it sees one line at a time. Literal text cannot.
    by_line: bool,
}

impl Matcher {
    /// `None` if the query is not a valid regular expression.
    pub fn new(query: &Query) -> Option<Self> {
        let mut source = String::new();
        for c in query.text.chars() {
            if !query.regex && r"\^$.*+?()[]{}|".contains(c) {
                source.push('\\');
            }
            source.push(c);
        }
        let pattern = RegExp::new(&source, if query.match_case { "g" } else { "gi" }).ok()?;
        Some(Self { pattern, by_line: query.regex })
    }

    /// The bytes of each match, in order. Empty matches do not count.
    pub fn find_all(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.by_line {
            let mut base = 0;
            for line in text.split_terminator('\n') {
                self.find_in(line, base, &mut found);
                base += line.len() + 1;
            }
        } else {
            self.find_in(text, 0, &mut found);
        }
        found
    }

    fn find_in(&self, text: &str, base: usize, found: &mut Vec<Range<usize>>) {
        let subject = JsString::from(text);
        let mut offsets = Utf16Offsets::new(text);
        while let Some(start) = self.pattern.exec(&subject).map(|found| found.index()) {
            let end = self.pattern.last_index();
            if start == end {
                self.pattern.set_last_index(end + 1);
                continue;
            }
            let bytes = base + offsets.byte(start)..base + offsets.byte(end);
            // A pattern can match the two halves of one character apart.
            if !bytes.is_empty() {
                found.push(bytes);
            }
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
