//! Which entries of the history show, once groups are folded. A slot counts the ones that do.

use std::ops::Range;

use porthole_term::Scrollback;

/// Which groups the reader has folded.
#[derive(Default)]
pub struct Folds {
    all: bool,
    /// The headings, in order, of the groups that differ from `all`.
    exceptions: Vec<u64>,
}

impl Folds {
    pub fn is_folded(&self, heading: u64) -> bool {
        self.all != self.exceptions.binary_search(&heading).is_ok()
    }

    pub fn toggle(&mut self, heading: u64) {
        match self.exceptions.binary_search(&heading) {
            Ok(at) => drop(self.exceptions.remove(at)),
            Err(at) => self.exceptions.insert(at, heading),
        }
    }

    pub fn set_all(&mut self, folded: bool) {
        *self = Self { all: folded, exceptions: Vec::new() };
    }

    /// Opens the group that hides an entry.
    pub fn reveal(&mut self, history: &Scrollback, index: u64) {
        let group = history.groups().take_while(|group| group.heading < index).last();
        if let Some(group) = group
            && group.end.is_none_or(|end| index < end)
            && self.is_folded(group.heading)
        {
            self.toggle(group.heading);
        }
    }
}

struct Hidden {
    entries: Range<u64>,
    /// The slot of the first entry after them.
    slot: u64,
}

pub struct Slots {
    /// The first index; when lines were dropped, the one before those held, for a notice.
    first: u64,
    hidden: Vec<Hidden>,
    pub count: u64,
}

impl Slots {
    pub fn new(history: &Scrollback, folds: &Folds) -> Self {
        let held = history.range();
        let first = held.start - u64::from(history.is_cut());
        let (mut hidden, mut skipped) = (Vec::new(), 0);
        for group in history.groups() {
            let body_end = group.end.unwrap_or(held.end);
            let start = if folds.is_folded(group.heading) { group.heading + 1 } else { body_end };
            let end = body_end + u64::from(group.has_end_marker);
            if start < end {
                hidden.push(Hidden { entries: start..end, slot: start - first - skipped });
                skipped += end - start;
            }
        }
        Self { first, hidden, count: held.end - first - skipped }
    }

    pub fn index_at(&self, slot: u64) -> u64 {
        match self.hidden[..self.hidden.partition_point(|hidden| hidden.slot <= slot)].last() {
            Some(hidden) => hidden.entries.end + (slot - hidden.slot),
            None => self.first + slot,
        }
    }

    /// The slot of an entry, or of the nearest one before it that shows.
    pub fn slot_of(&self, index: u64) -> u64 {
        let before = self.hidden.partition_point(|hidden| hidden.entries.start <= index);
        let slot = match self.hidden[..before].last() {
            Some(hidden) if index < hidden.entries.end => hidden.slot - 1,
            Some(hidden) => hidden.slot + (index - hidden.entries.end),
            None => index.saturating_sub(self.first),
        };
        slot.min(self.count.saturating_sub(1))
    }
}
