//! What all of history shares, and the deeds that touch both roster and disk. All of it blocks.
//!
//! Locks are taken in this order: `turn`, one activity's state, then `rows` or `live`.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use parking_lot::Mutex;
use porthole_core::{
    Additions, Annotated, Caller, Handle, Host, MemoryRegistry, OpenSpec, Opener, Registry,
    RegistryError, Row, Scope, Size,
};
use porthole_segments::{Saved, Segments};
use porthole_store::Search;

use crate::disk::Disk;
use crate::error::Error;
use crate::recording::Recording;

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

    pub fn search(&self, search: &Search) -> Result<Vec<Row>, RegistryError> {
        // In this order, an activity that finishes meanwhile is seen twice and not missed.
        let live: Vec<_> =
            self.all_live().iter().filter(|it| !it.is_turn()).map(|live| live.row()).collect();
        let finished = self.disk.rows.lock().search(search).map_err(|error| self.failure(error))?;
        let rows = live.into_iter().chain(finished).map(|row| (row.key.clone(), row));
        Ok(search.among(rows.collect::<HashMap<_, _>>().into_values()))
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
            for live in self.all_live() {
                if live.row().session_id.as_deref() == Some(session) {
                    live.abandon(&self.disk);
                    self.retire(&live);
                    live.folder.remove()?;
                }
            }
            // Files first: that makes room for the database's own work on a full disk.
            let stored = self.disk.rows.lock().of_session(session)?;
            stored.iter().try_for_each(|(key, _)| self.disk.folder(key).remove())?;
            self.disk.rows.lock().dispose(session)?;
            self.disk.condition.stored.fetch_sub(stored.iter().map(|it| it.1).sum(), Relaxed);
            Ok(was_live || !stored.is_empty())
        };
        delete().map_err(|error| self.failure(error))
    }

    fn failure(&self, error: Error) -> RegistryError {
        if error.is_damage() {
            self.disk.condition.note_damage();
        }
        RegistryError::Unavailable(format!("history has a fault: {error}"))
    }
}
