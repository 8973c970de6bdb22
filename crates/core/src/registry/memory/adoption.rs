//! Rows that are kept elsewhere, on disk or by other servers, and only listed here.

use super::MemoryRegistry;
use super::entry::Entry;
use super::handle::MemoryHandle;
use super::state::{Seq, State};
use crate::{Additions, Annotated, Handle, OpenSpec, RegistryError, Row, Scope, Status};

impl MemoryRegistry {
    /// Lists `row` with its own id, key and times, or brings the listed one up to date. The ring
    /// holds none of its output so far. Its session becomes live.
    pub fn adopt(&self, row: Row, lease_ms: Option<u64>) -> Result<Handle, RegistryError> {
        self.adopt_annotated(row.into(), lease_ms)
    }

    /// The same, with the row's additions.
    pub fn adopt_annotated(
        &self,
        row: Annotated<Row>,
        lease_ms: Option<u64>,
    ) -> Result<Handle, RegistryError> {
        let Annotated { value: row, additions } = row;
        self.change(|state, now| {
            let seq = match state.names.get(&row.key) {
                Some(&seq) => seq,
                None => state.list_as_running(&row, &additions, lease_ms, now)?,
            };
            let handle = MemoryHandle::to(self, seq, &row);
            state.update(seq, |entry| {
                entry.ring.skip_to(row.output_total);
                entry.additions = additions;
                entry.row = Row { status: Status::Running, finished_at: None, ..row.clone() };
                row.status == Status::Running
            });
            state.end(seq, row.status, None, row.finished_at.unwrap_or(now));
            Ok(handle)
        })
    }

    /// Refuses an activity that would pass a limit, as opening it here would.
    pub fn check_room_for(&self, spec: &OpenSpec) -> Result<(), RegistryError> {
        self.state().check_room_for(spec)
    }

    /// Makes the next id of `kind` count on from `last`, at least.
    pub fn reserve_ids(&self, kind: &str, last: u64) {
        let mut state = self.state();
        let known = state.last_of_kind.entry(kind.to_owned()).or_default();
        *known = last.max(*known);
    }

    /// Takes an activity off the list, because it is no longer kept.
    pub fn forget(&self, key: &str) {
        self.change(|state, now| {
            if let Some(&seq) = state.names.get(key) {
                state.notices.push(state.entries[&seq].changed());
                state.end(seq, Status::Killed, None, now);
            }
            // Its end may have pushed it out already.
            if let Some(&seq) = state.names.get(key) {
                state.unlist(seq, now);
            }
        });
    }
}

impl State {
    fn list_as_running(
        &mut self,
        row: &Row,
        additions: &Additions,
        lease_ms: Option<u64>,
        now: u64,
    ) -> Result<Seq, RegistryError> {
        let mut scope = Scope::global();
        if let Some(id) = &row.session_id {
            self.add_owner(id, &scope)?;
            scope = self.owners[id].scope.clone();
        }
        let row = Row { status: Status::Running, finished_at: None, ..row.clone() };
        let mut entry = Entry::new(row, scope, &self.config, lease_ms, now);
        entry.additions.clone_from(additions);
        Ok(self.insert(entry))
    }
}
