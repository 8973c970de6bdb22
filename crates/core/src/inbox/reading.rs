//! What one reader has seen, and so on which shelf each line of their inbox stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Item, Phase};
use crate::board::STALE_MS;

/// How many single marks are kept of each sort. What is older than all of them counts as seen.
const MAX_MARKS: usize = 2_000;

/// A part of the inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shelf {
    /// It waits, has failed or is silent.
    NeedsYou,
    /// It is at work.
    Running,
    /// It has finished, and has not been opened since.
    Unread,
    /// The rest.
    Earlier,
}

/// A reader's marks. Each holds until its work has news.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    read: Marks,
    dismissed: Marks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Marks {
    /// Everything up to this time has the mark.
    until: u64,
    /// So has each of these, up to its time.
    each: BTreeMap<String, u64>,
}

impl Marks {
    fn has(&self, id: &str, since: u64) -> bool {
        since <= self.until || self.each.get(id).is_some_and(|marked| since <= *marked)
    }

    fn add(&mut self, id: &str, since: u64) {
        if !self.has(id, since) {
            self.each.insert(id.to_owned(), since);
        }
        if self.each.len() > MAX_MARKS {
            self.extend_to(self.each.values().copied().min().unwrap_or(0));
        }
    }

    fn extend_to(&mut self, time: u64) {
        self.until = self.until.max(time);
        self.each.retain(|_, since| *since > self.until);
    }
}

impl Reading {
    /// For a reader who first looks `now`, and to whom the last day is news.
    pub fn new(now: u64) -> Self {
        let marks = Marks { until: now.saturating_sub(STALE_MS), each: BTreeMap::new() };
        Self { read: marks.clone(), dismissed: marks }
    }

    /// Where a line stands for this reader.
    pub fn shelf(&self, item: &Item, now: u64) -> Shelf {
        let (id, since) = (item.id(), item.since);
        let (is_read, is_dismissed) = (self.read.has(id, since), self.dismissed.has(id, since));
        let is_stale = now.saturating_sub(since) > STALE_MS;
        match item.phase {
            Phase::Waiting | Phase::Input => Shelf::NeedsYou,
            Phase::Silent if !is_dismissed && !is_stale => Shelf::NeedsYou,
            Phase::Silent | Phase::Running => Shelf::Running,
            Phase::Failed if is_dismissed => Shelf::Earlier,
            // One that nobody has looked at still needs them after a weekend.
            Phase::Failed if !(item.is_outdated || is_read && is_stale) => Shelf::NeedsYou,
            _ if is_read => Shelf::Earlier,
            _ => Shelf::Unread,
        }
    }

    /// Whether the reader has opened the work since it came to stand so.
    pub fn has_read(&self, id: &str, since: u64) -> bool {
        self.read.has(id, since)
    }

    /// The reader has opened this work, which stands as it has `since` then.
    pub fn read(&mut self, id: &str, since: u64) {
        self.read.add(id, since);
    }

    /// The reader wants to hear no more of this failure or silence.
    pub fn dismiss(&mut self, id: &str, since: u64) {
        self.dismissed.add(id, since);
    }

    /// All that had ended by this time counts as opened.
    pub fn read_all(&mut self, until: u64) {
        self.read.extend_to(until);
    }
}
