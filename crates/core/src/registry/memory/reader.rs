//! The reading side of an activity in the memory registry.

use std::ops::Range;
use std::task::Waker;

use super::MemoryRegistry;
use super::entry::Entry;
use super::state::Seq;
use crate::{
    Additions, Caller, Progress, RegistryError, Row, Source, Timed, TimedFuture, Window,
    WindowFuture,
};

/// A reader attached to one activity of a [`MemoryRegistry`]. Dropping it says that it has drained.
pub struct RingReader {
    registry: MemoryRegistry,
    seq: Seq,
    number: u64,
}

impl RingReader {
    pub(super) fn attach(
        registry: &MemoryRegistry,
        name: &str,
        caller: &Caller,
        waker: Waker,
    ) -> Result<Self, RegistryError> {
        let mut state = registry.state();
        let (seq, _) = state.find(name, caller)?;
        let number = state.count();
        state.entries.entry(seq).and_modify(|entry| drop(entry.readers.insert(number, waker)));
        Ok(Self { registry: registry.clone(), seq, number })
    }

    /// [`Source::window`], at once.
    pub fn window_now(&self, range: Range<u64>, max_bytes: usize) -> Window {
        self.with_entry(|entry| entry.ring.window(range, max_bytes))
    }

    /// [`Source::timed_window`], at once.
    pub fn timed_window_now(&self, range: Range<u64>, max_bytes: usize) -> Timed<Window> {
        self.with_entry(|entry| entry.ring.timed_window(range, max_bytes))
    }

    /// The offset of the first byte that its ring holds.
    pub fn earliest(&self) -> u64 {
        self.with_entry(|entry| entry.ring.earliest())
    }

    /// The additions to its row.
    pub fn additions(&self) -> Additions {
        self.with_entry(|entry| entry.additions.clone())
    }

    /// An entry stays in the table for as long as it has a reader.
    fn with_entry<T>(&self, read: impl FnOnce(&Entry) -> T) -> T {
        read(&self.registry.state().entries[&self.seq])
    }
}

impl Source for RingReader {
    fn row(&self) -> Row {
        self.with_entry(Entry::snapshot)
    }

    fn progress(&self) -> Progress {
        self.with_entry(|entry| Progress { total: entry.ring.total(), ending: entry.row.ending() })
    }

    fn window(&self, range: Range<u64>, max_bytes: usize) -> WindowFuture<'_> {
        Box::pin(std::future::ready(Ok(self.window_now(range, max_bytes))))
    }

    fn timed_window(&self, range: Range<u64>, max_bytes: usize) -> TimedFuture<'_> {
        Box::pin(std::future::ready(Ok(self.timed_window_now(range, max_bytes))))
    }
}

impl Drop for RingReader {
    fn drop(&mut self) {
        self.registry.change(|state, now| {
            state.entries.entry(self.seq).and_modify(|it| drop(it.readers.remove(&self.number)));
            state.finish_drain(self.seq, now);
        });
    }
}
