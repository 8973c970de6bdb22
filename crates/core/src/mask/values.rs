//! Finds the forms of known values.

use serde::{Deserialize, Serialize};

use super::forms::{Forms, MIN_VALUE_BYTES};
use super::search::{Findings, Seen};
use super::sieve::{SIEVE_BYTES, Sieve};

/// One look at the sieve serves this many places, since every text has as many groups of bytes.
const STRIDE: usize = MIN_VALUE_BYTES - SIEVE_BYTES + 1;
const BEGINS: u8 = 1;
const NEAR_BEGINNING: u8 = 2;

/// Texts to look for. They are sorted, so that those with one beginning lie together.
pub(super) struct Texts {
    sorted: Vec<Box<[u8]>>,
    sieve: Sieve,
    first_bytes: [bool; 256],
}

/// How [`Texts`] compare with what stands at one place.
#[derive(Default)]
pub(super) struct Match<'a> {
    /// The length of the longest text that is there whole, or zero.
    pub whole: usize,
    /// The texts that are there as far as the input goes, and are longer.
    pub unfinished: &'a [Box<[u8]>],
}

impl Texts {
    /// Leaves out texts that are shorter than a value may be.
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let texts = texts.filter(|text| text.len() >= MIN_VALUE_BYTES);
        let mut sorted: Vec<Box<[u8]>> = texts.map(|text| text.as_bytes().into()).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let (mut sieve, mut first_bytes) = (Sieve::new(), [false; 256]);
        for text in &sorted {
            sieve.add(text, BEGINS);
            (0..STRIDE).for_each(|skip| sieve.add(&text[skip..], NEAR_BEGINNING));
            first_bytes[usize::from(text[0])] = true;
        }
        Self { sorted, sieve, first_bytes }
    }

    /// The next place, at or after `from`, where a text may begin.
    pub fn next(&self, input: &[u8], mut from: usize) -> Option<usize> {
        let may_begin = |&at: &usize| match input.len() - at {
            SIEVE_BYTES.. => self.sieve.tags(&input[at..]) & BEGINS != 0,
            _ => self.first_bytes[usize::from(input[at])],
        };
        while let Some(block) = input[from..].first_chunk::<{ STRIDE + SIEVE_BYTES }>() {
            if self.sieve.tags(&block[STRIDE - 1..]) & NEAR_BEGINNING != 0
                && let Some(at) = (from..from + STRIDE).find(may_begin)
            {
                return Some(at);
            }
            from += STRIDE;
        }
        (from..input.len()).find(may_begin)
    }

    pub fn at_start_of(&self, input: &[u8]) -> Match<'_> {
        let (mut whole, mut texts, mut depth) = (0, &self.sorted[..], 0);
        // Every one of `texts` begins with `input[..depth]`.
        while let (Some(first), Some(last)) = (texts.first(), texts.last()) {
            let shared = first[depth..].iter().zip(&last[depth..]).zip(&input[depth..]);
            depth += shared.take_while(|((a, b), c)| a == b && a == c).count();
            if first.len() == depth {
                (whole, texts) = (depth, &texts[1..]);
            }
            let Some(byte) = input.get(depth) else { break };
            texts = &texts[texts.partition_point(|text| text[depth] < *byte)..];
            texts = &texts[..texts.partition_point(|text| text[depth] == *byte)];
            depth += 1;
        }
        Match { whole, unfinished: texts }
    }
}

/// The search's place in one stream.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Values {
    /// `None` until the first search, which never comes if no value is known.
    resume: Option<usize>,
}

impl Values {
    pub fn search(&mut self, forms: &Forms, seen: Seen, findings: &mut Findings) {
        let mut from = self.resume.unwrap_or(0);
        while let Some(at) = forms.all.next(seen.text, from) {
            let found = forms.all.at_start_of(&seen.text[at..]);
            // The sign of `40%` also begins encoded text. It tells nothing, so it need not wait.
            let is_percentage =
                seen.text[at] == b'%' && seen.before(at).last().is_some_and(u8::is_ascii_digit);
            let start = at + usize::from(is_percentage);
            if found.whole > 0 {
                findings.hidden.push(start..at + found.whole);
            }
            if !found.unfinished.is_empty() && !seen.last {
                self.resume = Some(at);
                return findings.wait(start);
            }
            // Secrets may overlap, so the search goes on inside this one.
            from = at + 1;
        }
        self.resume = Some(seen.text.len());
    }

    pub fn resume(&self) -> Option<usize> {
        self.resume
    }

    pub fn forget(&mut self, bytes: usize) {
        self.resume = self.resume.map(|at| at - bytes);
    }
}
