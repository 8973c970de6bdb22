//! Finds what looks like a secret, by trying each rule where its anchor stands.

use std::ops::Range;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::reader::{Reader, Runs};
use super::search::{Findings, Seen, Wait};
use super::shapes::SHAPES;
use super::sieve::{SIEVE_BYTES, Sieve};
use super::{assignments, names, urls};

const SHAPE: u8 = 1;
const NAME: u8 = 2;
const URL: u8 = 4;

static ANCHORS: LazyLock<Sieve> = LazyLock::new(|| {
    let mut sieve = Sieve::new();
    SHAPES.iter().for_each(|shape| sieve.add(shape.prefix.as_bytes(), SHAPE));
    names::STEMS.iter().for_each(|stem| sieve.add(stem.as_bytes(), NAME));
    urls::ANCHORS.iter().for_each(|anchor| sieve.add(anchor.as_bytes(), URL));
    sieve
});

/// The search's place in one stream.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Patterns {
    /// The first anchor whose rule has not had its last word.
    resume: usize,
    runs: Runs,
}

impl Patterns {
    pub fn search(&mut self, seen: Seen, findings: &mut Findings) {
        let (anchors, runs) = (&*ANCHORS, &mut self.runs);
        let mut round = Round { seen, findings, unfinished: None, held_from: usize::MAX };
        let mut at = anchors.next(seen.text, self.resume);
        // Anchors in text that is held back can wait too.
        while at + SIEVE_BYTES <= seen.text.len() && at < round.held_from {
            let tags = anchors.tags(&seen.text[at..]);
            if tags & SHAPE != 0 {
                for shape in super::shapes::beginning_with(seen.text[at]) {
                    round.apply(at, |reader| shape.read(reader, runs));
                }
            }
            if tags & NAME != 0 {
                round.apply(at, |reader| assignments::read(reader, runs));
            }
            if tags & URL != 0 {
                round.apply(at, urls::read);
            }
            at = anchors.next(seen.text, at + 1);
        }
        self.resume = round.unfinished.unwrap_or(at);
    }

    pub fn resume(&self) -> usize {
        self.resume
    }

    pub fn forget(&mut self, bytes: usize) {
        self.resume -= bytes;
        self.runs.forget(bytes);
    }
}

/// One search over the text that has come so far.
struct Round<'a, 'b> {
    seen: Seen<'a>,
    findings: &'b mut Findings,
    unfinished: Option<usize>,
    held_from: usize,
}

impl<'a> Round<'a, '_> {
    /// A `rule` returns what is secret whatever follows. More text may only lengthen that.
    fn apply(&mut self, anchor: usize, rule: impl FnOnce(&mut Reader<'a>) -> Option<Range<usize>>) {
        let mut reader = Reader::new(self.seen, anchor);
        self.findings.hidden.extend(rule(&mut reader).filter(|range| !range.is_empty()));
        if reader.ran_out {
            self.unfinished.get_or_insert(anchor);
            if let Some(from) = reader.suspect {
                self.held_from = self.held_from.min(from);
                self.findings.waits.push(Wait { from, harmless: reader.harmless });
            }
        }
    }
}
