//! What the memory registry lets go of, and when.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use super::entry::Drain;
use super::state::{Seq, State};
use crate::Ring;
use crate::limits::{DRAIN_MS, MAX_DISPOSED_KEYS, MAX_SETTLED_ROWS};

/// How much a [`MemoryRegistry`](super::MemoryRegistry) keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// Output kept for a running activity.
    pub retain_bytes: usize,
    /// Output kept once it has settled and its readers have drained.
    pub settled_retain_bytes: usize,
    /// Memory for all output together. The oldest settled output goes first.
    pub budget_bytes: usize,
    /// Settled rows kept in each session. The first to settle goes first.
    pub settled_rows: usize,
    /// Store appends with [`Ring::extend`]. Right for a producer's own registry, which only
    /// cursors read and which must bear a byte at a time.
    pub join_appends: bool,
    /// The output is also kept somewhere larger, so rows say that it is there from the start.
    pub kept_elsewhere: bool,
}

impl Config {
    /// For a producer's own registry, which keeps output until a server has it.
    pub fn for_producer() -> Self {
        Self {
            retain_bytes: 16 << 20,
            // The trim waits for the shipment, which is the only reader.
            settled_retain_bytes: 0,
            budget_bytes: 128 << 20,
            join_appends: true,
            ..Self::default()
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            retain_bytes: 262_144,
            settled_retain_bytes: 16_384,
            budget_bytes: 512 << 20,
            settled_rows: 200,
            join_appends: false,
            kept_elsewhere: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Retention {
    /// The cost of all rings.
    cost: usize,
    /// Listed activities, in the order in which they settled.
    settled: BTreeMap<u64, Seq>,
    /// Those that settled before this have already given their output up to the budget.
    evicted_before: u64,
    draining: BTreeSet<Seq>,
    disposed: HashSet<String>,
    disposed_order: VecDeque<String>,
}

impl Retention {
    /// Every change to a ring goes through here, so that the sum stays true.
    pub fn account(&mut self, ring: &mut Ring, change: impl FnOnce(&mut Ring)) {
        self.cost -= ring.cost();
        change(ring);
        self.cost += ring.cost();
    }

    pub fn was_disposed(&self, key: &str) -> bool {
        self.disposed.contains(key)
    }

    fn remember_disposed(&mut self, key: String) {
        self.disposed.insert(key.clone());
        self.disposed_order.push_back(key);
        if self.disposed_order.len() > MAX_DISPOSED_KEYS {
            self.disposed_order.pop_front().map(|oldest| self.disposed.remove(&oldest));
        }
    }
}

impl State {
    /// Files an activity that has just ended, and drops the rows that it pushes out.
    pub(super) fn settle(&mut self, seq: Seq, now: u64) {
        let (order, keep) = (self.count(), self.config.settled_rows);
        let Some(entry) = self.entries.get_mut(&seq) else { return };
        entry.settled = Some(order);
        let (session, is_turn) = (entry.row.session_id.clone(), entry.is_turn());
        self.retention.settled.insert(order, seq);
        self.start_drain(seq, now);

        let oldest_in_group = self.group_mut(session.as_deref(), is_turn).and_then(|group| {
            if group.members.contains(&seq) {
                group.settled.insert(order, seq);
            }
            group.settled.values().next().copied().filter(|_| group.settled.len() > keep)
        });
        if let Some(oldest) = oldest_in_group {
            self.unlist(oldest, now);
        } else if self.retention.settled.len() > MAX_SETTLED_ROWS
            && let Some(&oldest) = self.retention.settled.values().next()
        {
            self.notices.push(self.entries[&oldest].changed());
            self.unlist(oldest, now);
        }
    }

    /// Removes an activity for good: its key cannot be opened again.
    pub(super) fn dispose(&mut self, seq: Seq, now: u64) {
        if let Some(entry) = self.entries.get(&seq).filter(|entry| entry.listed) {
            self.retention.remember_disposed(entry.row.key.clone());
            self.unlist(seq, now);
        }
    }

    /// Hides a settled activity from everyone but the readers that are attached to it.
    pub(super) fn unlist(&mut self, seq: Seq, now: u64) {
        let Some(entry) = self.entries.get_mut(&seq) else { return };
        entry.listed = false;
        self.names.remove(&entry.row.id);
        self.names.remove(&entry.row.key);
        let (session, order) = (entry.row.session_id.clone(), entry.settled.unwrap_or_default());
        let is_turn = entry.is_turn();
        self.retention.settled.remove(&order);
        if let Some(group) = self.group_mut(session.as_deref(), is_turn) {
            group.members.remove(&seq);
            group.settled.remove(&order);
        }
        self.start_drain(seq, now);
    }

    fn start_drain(&mut self, seq: Seq, now: u64) {
        let drain = Drain { readers_before: self.count(), deadline: now.saturating_add(DRAIN_MS) };
        if let Some(entry) = self.entries.get_mut(&seq) {
            entry.drain = Some(drain);
            self.retention.draining.insert(seq);
            self.finish_drain(seq, now);
        }
    }

    pub(super) fn finish_drains(&mut self, now: u64) {
        for seq in self.retention.draining.clone() {
            self.finish_drain(seq, now);
        }
    }

    /// Trims or frees an activity, if the wait for its readers is over.
    pub(super) fn finish_drain(&mut self, seq: Seq, now: u64) {
        let Some(entry) = self.entries.get_mut(&seq) else { return };
        if entry.drain_is_over(now) {
            entry.drain = None;
            self.retention.draining.remove(&seq);
            self.retention.account(&mut entry.ring, |ring| {
                ring.trim(self.config.settled_retain_bytes);
                ring.shrink(if entry.listed { usize::MAX } else { 0 });
            });
        }
        // A reader that overstays keeps the row alone, so that it still learns the ending.
        if !entry.listed && entry.drain.is_none() && entry.readers.is_empty() {
            self.entries.remove(&seq);
        }
    }

    pub(super) fn keep_to_budget(&mut self) {
        let (retention, budget) = (&mut self.retention, self.config.budget_bytes);
        while retention.cost > budget {
            let Some((&order, seq)) = retention.settled.range(retention.evicted_before..).next()
            else {
                break;
            };
            retention.evicted_before = order + 1;
            // Turns give way only with what is running.
            if let Some(entry) = self.entries.get_mut(seq).filter(|it| !it.is_turn()) {
                retention.account(&mut entry.ring, |ring| ring.shrink(0));
            }
        }
        if retention.cost > budget {
            // Equal shares, with a tenth left free so that this pass is rare.
            let holders = self.entries.values().filter(|entry| entry.ring.cost() > 0).count();
            let share = budget / 10 * 9 / holders.max(1);
            for entry in self.entries.values_mut().filter(|entry| entry.ring.cost() > share) {
                retention.account(&mut entry.ring, |ring| ring.shrink(share));
            }
        }
    }
}
