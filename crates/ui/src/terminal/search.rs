//! A search through the whole history while output flows. It goes a slice of time at once, and keeps
//! only a count for each chunk, so a query that matches everywhere takes no memory.

use std::ops::Range;

use js_sys::Date;
use porthole_term::{Chunk, Line, Scrollback};

use super::matcher::Matcher;
use super::selection::Point;

const BUDGET_MS: f64 = 8.0;
/// The chunks whose matches are kept: enough for those on screen.
const CACHED_CHUNKS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Which match is the current one, from 1.
    pub current: Option<u64>,
    pub total: u64,
    pub scanning: bool,
    /// The pattern is too slow, so the count is of only a part of the log.
    pub has_given_up: bool,
}

struct Counted {
    entries: Range<u64>,
    matches: u64,
}

struct Cached {
    first: u64,
    /// The version of the log, if the chunk could still change.
    version: Option<u64>,
    matches: Vec<Range<usize>>,
    /// How far it has been scanned.
    scanned: usize,
    /// The frame that last gave it a slice of time.
    frame: u64,
}

pub struct Search {
    matcher: Matcher,
    /// The chunks scanned so far, in order. The last chunk of the log is scanned again each time.
    counted: Vec<Counted>,
    cache: Vec<Cached>,
    version: u64,
    scanning: bool,
    /// Counts the calls of [`work`](Self::work).
    frame: u64,
    /// This frame has needed a chunk that is not yet scanned to its end.
    is_behind: bool,
    /// Earlier output is still to come, and to be scanned.
    partial: bool,
    current: Option<Point>,
    /// A move that waits for the scan: where from, and whether forwards.
    wanted: Option<(Point, bool)>,
}

impl Search {
    /// Goes to the first match at or after `from`, once it is found.
    pub fn new(matcher: Matcher, from: Point) -> Self {
        let (counted, cache, wanted) = (Vec::new(), Vec::new(), Some((from, true)));
        Self {
            matcher,
            counted,
            cache,
            version: 0,
            scanning: true,
            frame: 0,
            is_behind: false,
            partial: false,
            current: None,
            wanted,
        }
    }

    pub fn current(&self) -> Option<Point> {
        self.current
    }

    /// Asks for the next or the previous match. `from` stands in if there is no current one.
    pub fn step(&mut self, forwards: bool, from: Point) {
        let after = |at: Point| Point { byte: at.byte + usize::from(forwards), ..at };
        self.wanted = Some((self.current.map_or(from, after), forwards));
    }

    /// Scans for a while. Returns the match that it moved to, if it did.
    pub fn work(&mut self, history: &Scrollback, version: u64, partial: bool) -> Option<Point> {
        let deadline = Date::now() + BUDGET_MS;
        let held = history.range();
        (self.version, self.partial) = (version, partial);
        (self.frame, self.is_behind) = (self.frame + 1, false);
        if self.counted.first().is_some_and(|first| first.entries.start > held.start) {
            self.counted.clear();
        }
        self.counted
            .drain(..self.counted.partition_point(|chunk| chunk.entries.start < held.start));
        if !self.scanning {
            self.counted.pop();
        }
        self.scanning = false;
        while let Some(chunk) =
            history.chunk(self.counted.last().map_or(held.start, |last| last.entries.end))
        {
            let matches = self.matches(history, chunk).len() as u64;
            if self.is_behind {
                self.scanning = true;
                break;
            }
            self.counted.push(Counted { entries: chunk.indices(), matches });
            if is_final(history, chunk) && Date::now() >= deadline {
                self.scanning = true;
                break;
            }
        }
        let (from, forwards) = self.wanted?;
        let was_behind = std::mem::take(&mut self.is_behind);
        let found = self.nearest(history, from, forwards).filter(|_| !self.is_behind);
        self.is_behind |= was_behind;
        if found.is_some() || !(self.scanning || partial || self.is_behind) {
            (self.current, self.wanted) = (found, None);
        }
        found
    }

    fn nearest(&mut self, history: &Scrollback, from: Point, forwards: bool) -> Option<Point> {
        let before = self.count_before(history, from);
        let total: u64 = self.counted.iter().map(|chunk| chunk.matches).sum();
        let reached = self.counted.last().is_some_and(|last| from.index < last.entries.end);
        let nth = match forwards {
            true if before < total => before,
            false if before > 0 && (reached || !self.scanning) => before - 1,
            _ if self.scanning || self.partial => return None,
            true => 0,
            false => total.checked_sub(1)?,
        };
        self.nth(history, nth)
    }

    fn count_before(&mut self, history: &Scrollback, at: Point) -> u64 {
        let whole = self.counted.partition_point(|chunk| chunk.entries.end <= at.index);
        let earlier: u64 = self.counted[..whole].iter().map(|chunk| chunk.matches).sum();
        let Some(chunk) = history.chunk(at.index).filter(|_| whole < self.counted.len()) else {
            return earlier;
        };
        let byte = chunk.offset(at.index) + at.byte;
        earlier + self.matches(history, chunk).partition_point(|found| found.start < byte) as u64
    }

    fn nth(&mut self, history: &Scrollback, mut nth: u64) -> Option<Point> {
        let counted = self
            .counted
            .iter()
            .find(|chunk| nth.checked_sub(chunk.matches).inspect(|&later| nth = later).is_none())?;
        let chunk = history.chunk(counted.entries.start)?;
        let (index, byte) = chunk.locate(self.matches(history, chunk).get(nth as usize)?.start);
        Some(Point { index, byte })
    }

    pub fn progress(&mut self, history: &Scrollback) -> Progress {
        // A redraw can take the current match away.
        let current = self.current.and_then(|at| {
            let before = self.count_before(history, at);
            (self.nth(history, before) == Some(at)).then_some(before + 1)
        });
        let total = self.counted.iter().map(|chunk| chunk.matches).sum();
        Progress {
            current,
            total,
            scanning: self.scanning || self.partial || self.is_behind,
            has_given_up: self.matcher.has_given_up(),
        }
    }

    /// The matched bytes of one entry, each with whether it is the current match.
    pub fn marks(&mut self, history: &Scrollback, line: &Line) -> Vec<(Range<usize>, bool)> {
        let Some(chunk) = history.chunk(line.index) else { return Vec::new() };
        let start = chunk.offset(line.index);
        let end = start + line.text.len();
        let current = self.current.filter(|at| chunk.indices().contains(&at.index));
        let current = current.map(|at| chunk.offset(at.index) + at.byte);
        let matches = self.matches(history, chunk);
        let within = matches[matches.partition_point(|found| found.end <= start)..].iter();
        let clip =
            |found: &Range<usize>| found.start.max(start) - start..found.end.min(end) - start;
        let within = within.take_while(|found| found.start < end);
        let mut marks: Vec<(Range<usize>, bool)> = Vec::new();
        for (bytes, is_current) in within.map(|found| (clip(found), Some(found.start) == current)) {
            // Matches that touch look like one, and one is cheaper to draw.
            match marks.last_mut() {
                Some((last, false)) if last.end == bytes.start && !is_current => {
                    last.end = bytes.end
                }
                _ => marks.push((bytes, is_current)),
            }
        }
        marks
    }

    /// The matches that are known so far. Each frame scans a little more.
    fn matches(&mut self, history: &Scrollback, chunk: Chunk) -> &[Range<usize>] {
        let (first, text) = (chunk.indices().start, chunk.text());
        let version = (!is_final(history, chunk)).then_some(self.version);
        let known = self.cache.iter().position(|old| (old.first, old.version) == (first, version));
        let mut cached = match known {
            Some(at) => self.cache.remove(at),
            None => Cached { first, version, matches: Vec::new(), scanned: 0, frame: 0 },
        };
        if cached.scanned < text.len()
            && std::mem::replace(&mut cached.frame, self.frame) != self.frame
        {
            let deadline = Date::now() + BUDGET_MS;
            cached.scanned = self.matcher.find(text, cached.scanned, deadline, &mut cached.matches);
        }
        self.is_behind |= cached.scanned < text.len();
        self.cache.truncate(CACHED_CHUNKS - 1);
        self.cache.insert(0, cached);
        &self.cache[0].matches
    }
}

fn is_final(history: &Scrollback, chunk: Chunk) -> bool {
    chunk.indices().end < history.range().end
}
