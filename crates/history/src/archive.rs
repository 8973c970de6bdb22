//! What all of history shares, and the deeds that touch both roster and disk. All of it blocks.
//!
//! Locks are taken in this order: `turn`, `settled_files`, one activity's state, then `rows` or `live`.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use parking_lot::Mutex;
use porthole_core::{
    Additions, Annotated, Caller, Handle, Host, MemoryRegistry, OpenSpec, Opener, Registry,
    RegistryError, Row, Scope, Size,
};
use porthole_segments::{Saved, Segments, unless_missing};
use porthole_store::Search;

use crate::disk::Disk;
use crate::error::Error;
use crate::recording::Recording;

/// Where a database that cannot be read is moved to.
pub const DAMAGED: &str = "damaged.sqlite";

/// A row, with how many pages of its text are stored.
pub type Listed = (Annotated<Row>, Option<u64>);

pub struct Archive {
    pub disk: Disk,
    pub host: Arc<dyn Host>,
    pub registry: MemoryRegistry,
    pub live: Mutex<HashMap<String, Arc<Recording>>>,
    /// Held to open, rename, dispose and expire, which must not overtake each other.
    pub turn: Mutex<()>,
}

impl Archive {
    pub fn all_live(&self) -> Vec<Arc<Recording>> {
        self.live.lock().values().cloned().collect()
    }

    /// Takes charge of a listed activity, whose output so far `writer` has.
    pub fn record(
        &self,
        handle: Handle,
        saved: Saved,
        writer: (Segments, Option<Size>),
    ) -> Result<Arc<Recording>, RegistryError> {
        let key = handle.key().to_owned();
        let ring = self.registry.reader(&key, &Caller::Everyone, Waker::noop().clone())?;
        let live = Arc::new(Recording::new(&self.disk, handle, ring, saved, writer));
        self.live.lock().insert(key, live.clone());
        Ok(live)
    }

    /// Stores whatever of an activity has yet to be. False if the disk failed.
    pub fn sync(&self, live: &Arc<Recording>) -> bool {
        let is_stored = live.sync(&self.disk);
        self.retire(live);
        is_stored
    }

    /// Lets go of an activity if nothing more of it is to be written.
    pub fn retire(&self, live: &Arc<Recording>) {
        if live.is_closed() {
            let mut all = self.live.lock();
            if all.get(live.key()).is_some_and(|listed| Arc::ptr_eq(listed, live)) {
                all.remove(live.key());
            }
        }
    }

    pub fn open(&self, spec: Annotated<OpenSpec>) -> Result<Row, RegistryError> {
        let Annotated { value: spec, additions } = spec;
        let _turn = self.turn.lock();
        spec.check()?;
        let listed = |key: &str| self.registry.get(key, &Caller::Everyone).is_ok();
        let is_known = spec.key.as_deref().is_some_and(listed);
        if let Some(key) = spec.key.as_deref().filter(|_| !is_known) {
            // If the database cannot say, the job is still worth watching.
            if let Ok(Some(row)) = self.unlisted(key) {
                return (row.session_id == spec.session)
                    .then_some(row)
                    .ok_or(RegistryError::KeyInUse);
            }
            if self.disk.rows.lock().was_disposed(key).unwrap_or(false) {
                return Err(RegistryError::KeyDisposed);
            }
        }
        if let Some(session) = &spec.session {
            self.registry.add_owner(session, &Scope::global())?;
        }
        let (lease_ms, size) = (spec.lease_ms, spec.size);
        let handle = self
            .registry
            .open_annotated(Annotated { value: spec, additions: additions.clone() })?;
        let row = self.registry.get(handle.key(), &Caller::Everyone)?;
        if !is_known {
            let writer = (Segments::new(self.disk.folder(&row.key)), None);
            let saved = Saved { row: row.clone(), lease_ms, size, additions };
            self.sync(&self.record(handle, saved, writer)?);
            self.disk.mind_total();
        } else if let Some(live) =
            row.is_lost().then(|| self.live.lock().get(&row.key).cloned()).flatten()
        {
            // Its producer is about to go on in another activity, so this ending must outlast a crash.
            self.sync(&live);
        }
        Ok(row)
    }

    /// The row of an activity that is not in the roster.
    pub fn unlisted(&self, name: &str) -> Result<Option<Row>, RegistryError> {
        let stored = self.disk.rows.lock().find(name).map_err(|error| self.failure(error))?;
        let stored = stored.map(|saved| saved.row);
        let live = self.live.lock().get(stored.as_ref().map_or(name, |row| &row.key)).cloned();
        Ok(live.map(|live| live.row()).or(stored))
    }

    /// The additions to a row that is not in the roster.
    pub fn additions(&self, key: &str) -> Additions {
        let stored = self.disk.rows.lock().find(key).ok().flatten();
        stored.map(|saved| saved.additions).unwrap_or_default()
    }

    /// Stores news of an activity that has ended.
    pub fn amend(&self, key: &str, news: Additions) -> Result<(), RegistryError> {
        let _turn = self.turn.lock();
        let live = self.live.lock().get(key).cloned();
        live.iter().for_each(|live| live.annotate(&self.disk, news.clone()));
        let amend = || {
            let rows = self.disk.rows.lock();
            let Some(mut saved) = rows.find(key)? else { return Ok(()) };
            saved.additions.update(news);
            rows.replace(&saved)
        };
        amend().map_err(|error| self.failure(error))
    }

    pub fn runs_like(
        &self,
        row: &Annotated<Row>,
        caller: &Caller,
    ) -> Result<Vec<Row>, RegistryError> {
        let found = self
            .disk
            .rows
            .lock()
            .successes(&row.value.label)
            .map_err(|error| self.failure(error))?;
        let is_wanted =
            |it: &Annotated<Row>| row.is_like(it) && caller.may_see(it.value.session_id.as_deref());
        Ok(found.iter().map(Saved::annotated).filter(is_wanted).map(|it| it.value).collect())
    }

    pub fn search(&self, search: &Search, with_turns: bool) -> Result<Vec<Listed>, RegistryError> {
        // In this order, an activity that finishes meanwhile is seen twice and not missed.
        let live = self.all_live().into_iter().map(|live| (live.annotated(), None));
        let live =
            Vec::from_iter(live.filter(|(row, _)| with_turns || row.additions.turn.is_none()));
        let finished = self
            .disk
            .rows
            .lock()
            .search(search, with_turns)
            .map_err(|error| self.failure(error))?;
        let finished = finished.into_iter().map(|(saved, pages)| (saved.annotated(), pages));
        let by_key: HashMap<_, _> =
            live.into_iter().chain(finished).map(|it| (it.0.value.key.clone(), it)).collect();
        Ok(search.among_by(by_key.into_values(), |(row, _)| &row.value))
    }

    pub fn turns(&self, session: &str, since: u64) -> Result<Vec<Annotated<Row>>, RegistryError> {
        let listed =
            self.registry.turns(session).into_iter().filter(|it| it.value.started_at >= since);
        let stored =
            self.disk.rows.lock().turns(session, since).map_err(|error| self.failure(error))?;
        let turns = stored.iter().map(Saved::annotated).chain(listed);
        Ok(turns
            .map(|it| (it.value.key.clone(), it))
            .collect::<HashMap<_, _>>()
            .into_values()
            .collect())
    }

    pub fn rename(&self, session: &str, title: &str) -> Result<(), RegistryError> {
        let _turn = self.turn.lock();
        self.registry.add_owner(session, &Scope::global())?;
        self.registry.set_title(session, title)?;
        self.disk.condition.note(self.disk.rows.lock().set_title(session, title, self.host.now()));
        Ok(())
    }

    pub fn dispose(&self, session: &str) -> Result<bool, RegistryError> {
        let _turn = self.turn.lock();
        let was_live = self.registry.dispose_owner(session);
        let delete = || {
            let mut keys = self.disk.rows.lock().of_session(session)?;
            let live = self.all_live().into_iter().map(|live| live.row());
            keys.extend(
                live.filter(|row| row.session_id.as_deref() == Some(session)).map(|row| row.key),
            );
            self.delete(&keys, Some(session))?;
            Ok(was_live || !keys.is_empty())
        };
        delete().map_err(|error| self.failure(error))
    }

    pub fn erase(&self, key: &str) -> Result<(), RegistryError> {
        let _turn = self.turn.lock();
        self.registry.dispose_activity(key);
        self.delete(&[key.to_owned()], None).map_err(|error| self.failure(error))
    }

    /// Deletes activities, and the title of their session if that goes too. The caller holds `turn`.
    fn delete(&self, keys: &[String], session: Option<&str>) -> Result<(), Error> {
        let _files = self.disk.settled_files.lock();
        // Files first: that makes room for the database's own work on a full disk.
        for key in keys {
            let live = self.live.lock().remove(key);
            live.iter().for_each(|live| live.abandon(&self.disk));
            self.disk.folder(key).remove()?;
        }
        // It may hold their rows, and cannot be edited.
        unless_missing(std::fs::remove_file(self.disk.root.join(DAMAGED)))?;
        let rows = self.disk.rows.lock();
        session.map(|session| rows.set_title(session, "", 0)).transpose()?;
        self.disk.condition.stored.fetch_sub(rows.dispose(keys)?, Relaxed);
        Ok(())
    }

    fn failure(&self, error: Error) -> RegistryError {
        if error.is_damage() {
            self.disk.condition.note_damage();
        }
        RegistryError::Unavailable(format!("history has a fault: {error}"))
    }
}
