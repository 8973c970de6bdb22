//! Walks over text for a rule, and notes whether the answer could change with more text.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::search::Seen;

/// The longest secret that is known by its look. It bounds what a stream holds back.
pub(super) const MAX_BODY_BYTES: usize = 16 * 1024;

pub(super) struct Reader<'a> {
    pub seen: Seen<'a>,
    pub at: usize,
    /// Whether a step met the end of the text, and more may come.
    pub ran_out: bool,
    /// Where a secret would begin. A rule sets this before it reads on from there.
    pub suspect: Option<usize>,
    /// Whether what is suspected reads as ordinary text so far.
    pub harmless: bool,
}

impl<'a> Reader<'a> {
    pub fn new(seen: Seen<'a>, at: usize) -> Self {
        Self { seen, at, ran_out: false, suspect: None, harmless: false }
    }

    /// Says that a secret may begin here, and returns the place.
    pub fn suspect_here(&mut self) -> usize {
        *self.suspect.insert(self.at)
    }

    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.seen.text[start..self.at]
    }

    pub fn peek(&mut self) -> Option<u8> {
        self.peek_ahead(0)
    }

    pub fn peek_ahead(&mut self, bytes: usize) -> Option<u8> {
        let byte = self.seen.text.get(self.at + bytes).copied();
        self.ran_out |= byte.is_none() && !self.seen.last;
        byte
    }

    /// Passes `bytes` that have been peeked at, and returns `answer`.
    pub fn skip<T>(&mut self, bytes: usize, answer: T) -> T {
        self.at += bytes;
        answer
    }

    /// Whether one of `texts` comes next.
    pub fn is_at(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|it| it.bytes().enumerate().all(|(n, b)| self.peek_ahead(n) == Some(b)))
    }

    /// Passes `text` if it comes next.
    pub fn take(&mut self, text: &str) -> bool {
        self.is_at(&[text]) && self.skip(text.len(), true)
    }

    /// The same in either letter case, for a `text` in lower case.
    pub fn take_any_case(&mut self, text: &str) -> bool {
        let fits = |(n, byte)| self.peek_ahead(n).map(|it| it.to_ascii_lowercase()) == Some(byte);
        text.bytes().enumerate().all(fits) && self.skip(text.len(), true)
    }

    pub fn take_if(&mut self, fits: impl Fn(u8) -> bool) -> bool {
        self.peek().is_some_and(fits) && self.skip(1, true)
    }

    /// Passes the bytes that fit, `most` of them at most.
    pub fn take_while(&mut self, most: usize, fits: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.at;
        while self.at - start < most && self.take_if(&fits) {}
        self.since(start)
    }

    /// Passes the bytes of an alphabet, up to [`MAX_BODY_BYTES`]. `known` is the last run of the
    /// same alphabet: with it no byte is measured twice, however many rules and writes ask.
    pub fn take_run(&mut self, known: &mut Range<usize>, fits: fn(u8) -> bool) -> &'a [u8] {
        let (start, text) = (self.at, self.seen.text);
        if !(known.start..=known.end).contains(&start) {
            *known = start..start;
        }
        let limit = start + MAX_BODY_BYTES;
        let unmeasured = text.get(known.end..limit.min(text.len())).unwrap_or_default();
        known.end += unmeasured.iter().take_while(|&&byte| fits(byte)).count();
        self.at = known.end.min(limit);
        if self.at < limit {
            self.peek();
        }
        self.since(start)
    }
}

/// What a run may be made of.
#[derive(Clone, Copy)]
pub(super) enum Alphabet {
    Upper,
    Alphanumeric,
    Word,
    UrlSafe,
    Dotted,
    Base64,
    Path,
    Credential,
    /// The two later parts of a JSON Web Token. They are `UrlSafe`, and are remembered apart.
    Claims,
    Signature,
    /// All but spacing, quotes and the marks that end a value.
    Unbroken,
}

/// The last run that was measured of each alphabet.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Runs([Range<usize>; Alphabet::Unbroken as usize + 1]);

impl Runs {
    pub fn take<'a>(&mut self, reader: &mut Reader<'a>, alphabet: Alphabet) -> &'a [u8] {
        fn alphanumeric_or(byte: u8, marks: &[u8]) -> bool {
            byte.is_ascii_alphanumeric() || marks.contains(&byte)
        }
        let fits: fn(u8) -> bool = match alphabet {
            Alphabet::Upper => |b| b.is_ascii_uppercase() || b.is_ascii_digit(),
            Alphabet::Alphanumeric => |b| alphanumeric_or(b, b""),
            Alphabet::Word => |b| alphanumeric_or(b, b"_"),
            Alphabet::UrlSafe | Alphabet::Claims | Alphabet::Signature => {
                |b| alphanumeric_or(b, b"_-")
            }
            Alphabet::Dotted => |b| alphanumeric_or(b, b"_-."),
            Alphabet::Base64 => |b| alphanumeric_or(b, b"+/="),
            Alphabet::Path => |b| alphanumeric_or(b, b"_-/"),
            Alphabet::Credential => |b| alphanumeric_or(b, b"_-.+/=~"),
            Alphabet::Unbroken => |b| b.is_ascii_graphic() && !b"\"'`\\&,;<>".contains(&b),
        };
        reader.take_run(&mut self.0[alphabet as usize], fits)
    }

    pub fn forget(&mut self, bytes: usize) {
        for run in &mut self.0 {
            *run = run.start.saturating_sub(bytes)..run.end.saturating_sub(bytes);
        }
    }
}
