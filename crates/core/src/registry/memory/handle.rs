//! The writing side of an activity in the memory registry.

use std::sync::Arc;

use super::MemoryRegistry;
use super::state::{Notice, Seq, State};
use crate::limits::{MAX_DETAIL_BYTES, clip};
use crate::{
    Activity, Additions, Channel, Chunk, Handle, Ring, Row, Size, Status, Subscription, TimeMark,
};

pub(super) struct MemoryHandle {
    registry: MemoryRegistry,
    seq: Seq,
    id: String,
    key: String,
}

impl MemoryHandle {
    pub fn to(registry: &MemoryRegistry, seq: Seq, row: &Row) -> Handle {
        Arc::new(Self { registry: registry.clone(), seq, id: row.id.clone(), key: row.key.clone() })
    }

    /// Makes a write, and warns if it came after the end.
    fn write(&self, what: &str, write: impl FnOnce(&mut State, u64) -> bool) {
        self.registry.change(|state, now| {
            if !write(state, now) {
                let warning = format!("{what} dropped: activity {} has ended", self.id);
                state.notices.push(Notice::Warning(warning));
            }
        });
    }
}

impl Activity for MemoryHandle {
    fn id(&self) -> &str {
        &self.id
    }

    fn key(&self) -> &str {
        &self.key
    }

    fn append(&self, text: &str, channel: Option<Channel>, gap_before: bool) {
        self.write("output", |state, now| {
            let store = if state.config.join_appends { Ring::extend } else { Ring::append };
            state.write(self.seq, now, |ring| store(ring, text, channel, gap_before))
        });
    }

    fn merge(&self, chunk: &Chunk) {
        self.write("output", |state, now| state.write(self.seq, now, |ring| ring.merge(chunk)));
    }

    // These two carry no text, so there is nothing to warn of when they come late.
    fn skip_to(&self, total: u64) {
        self.registry.change(|state, now| state.write(self.seq, now, |ring| ring.skip_to(total)));
    }

    fn note_times(&self, marks: &[TimeMark]) {
        if let Some(entry) =
            self.registry.state().entries.get_mut(&self.seq).filter(|it| it.is_running())
        {
            entry.ring.note_times(marks);
        }
    }

    fn annotate(&self, news: Additions) {
        self.registry.change(|state, _| {
            // Also after the end, since the cause of a failure may take a while to find.
            let Some(entry) = state.entries.get_mut(&self.seq) else { return };
            let before = entry.additions.clone();
            entry.additions.update(news);
            if entry.additions != before {
                state.notices.push(entry.changed());
            }
        });
    }

    fn resize(&self, size: Size) {
        self.registry.change(|state, now| state.write(self.seq, now, |ring| ring.resize(size)));
    }

    fn update_detail(&self, detail: &str) {
        self.write("detail", |state, now| {
            state.update(self.seq, |entry| {
                entry.row.detail = Some(clip(detail, MAX_DETAIL_BYTES));
                entry.presence.renew(&mut entry.row, now);
                true
            })
        });
    }

    fn end(&self, status: Status, detail: Option<&str>) {
        self.end_dated(status, detail, None);
    }

    fn end_dated(&self, status: Status, detail: Option<&str>, at: Option<u64>) {
        self.registry.change(|state, now| state.end_dated(self.seq, status, detail, at, now));
    }

    fn connect(&self, grace_ms: u64) -> Subscription {
        let (registry, seq) = (self.registry.clone(), self.seq);
        registry.change(|state, _| {
            state.update(seq, |entry| {
                entry.connections += 1;
                entry.presence.arrive(&mut entry.row)
            })
        });
        Subscription::new(move || {
            registry.change(|state, now| {
                state.update(seq, |entry| {
                    entry.connections -= 1;
                    if entry.connections == 0 {
                        entry.presence.leave(&mut entry.row, now, grace_ms);
                    }
                    entry.row.disconnected
                })
            });
        })
    }
}
