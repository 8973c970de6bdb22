//! What all of history shares, and the deeds that touch both roster and disk. All of it blocks.
//!
//! Locks are taken in this order: `turn`, one activity's state, then `rows` or `live`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use parking_lot::Mutex;
use porthole_core::{
    Caller, Host, MemoryRegistry, OpenSpec, Opener, Registry, RegistryError, Row, Scope,
};
use porthole_server::{Caps, Search};

use crate::Error;
use crate::condition::Condition;
use crate::folder::{Folder, Saved};
use crate::live::Live;
use crate::reader::Reader;
use crate::rows::Rows;
use crate::writer::Writer;

pub struct Archive {
    pub root: PathBuf,
    pub caps: Caps,
    pub host: Arc<dyn Host>,
    pub registry: MemoryRegistry,
    pub rows: Mutex<Rows>,
    pub live: Mutex<HashMap<String, Arc<Live>>>,
    /// Held to open, rename, dispose and expire, which must not overtake each other.
    pub turn: Mutex<()>,
    pub condition: Arc<Condition>,
    pub janitor: Worker,
    pub indexer: Worker,
}

/// A thread that sleeps until it has work.
#[derive(Default)]
pub struct Worker(pub OnceLock<Thread>);

impl Worker {
    pub fn wake(&self) {
        self.0.get().into_iter().for_each(Thread::unpark);
    }
}

impl Archive {
    pub fn folder(&self, key: &str) -> Folder {
        Folder::of(&self.root, key)
    }

    pub fn reader(&self, key: &str) -> Reader {
        Reader::new(self.folder(key), self.condition.clone())
    }

    pub fn all_live(&self) -> Vec<Arc<Live>> {
        self.live.lock().values().cloned().collect()
    }

    pub fn is_over_total(&self) -> bool {
        self.condition.stored.load(Relaxed) > self.caps.total
    }

    pub fn mind_total(&self) {
        if self.is_over_total() {
            self.janitor.wake();
        }
    }

    pub fn open(&self, spec: OpenSpec) -> Result<Row, RegistryError> {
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
            if self.rows.lock().was_disposed(key).unwrap_or(false) {
                return Err(RegistryError::KeyDisposed);
            }
        }
        if let Some(session) = &spec.session {
            self.registry.add_owner(session, &Scope::global())?;
        }
        let (lease_ms, size) = (spec.lease_ms, spec.size);
        let handle = self.registry.open(spec)?;
        let row = self.registry.get(handle.key(), &Caller::Everyone)?;
        if !is_known {
            let writer = (Writer::new(self.folder(&row.key)), None);
            let saved = Saved { row: row.clone(), lease_ms, size };
            let live = Arc::new(Live::new(self, handle, saved, writer)?);
            self.live.lock().insert(row.key.clone(), live.clone());
            live.sync(self);
            self.mind_total();
        }
        Ok(row)
    }

    /// The row of an activity that is not in the roster.
    pub fn unlisted(&self, name: &str) -> Result<Option<Row>, RegistryError> {
        let stored = self.rows.lock().find(name).map_err(|error| self.failure(error))?;
        let live = self.live.lock().get(stored.as_ref().map_or(name, |row| &row.key)).cloned();
        Ok(live.map(|live| live.row()).or(stored))
    }

    pub fn search(&self, search: &Search) -> Result<Vec<Row>, RegistryError> {
        // In this order, an activity that finishes meanwhile is seen twice and not missed.
        let live: Vec<_> = self.all_live().iter().map(|live| live.row()).collect();
        let finished = self.rows.lock().search(search).map_err(|error| self.failure(error))?;
        let rows = live.into_iter().chain(finished).map(|row| (row.key.clone(), row));
        Ok(search.among(rows.collect::<HashMap<_, _>>().into_values()))
    }

    pub fn rename(&self, session: &str, title: &str) -> Result<(), RegistryError> {
        let _turn = self.turn.lock();
        self.registry.add_owner(session, &Scope::global())?;
        self.registry.set_title(session, title)?;
        self.condition.note(self.rows.lock().set_title(session, title, self.host.now()));
        Ok(())
    }

    pub fn dispose(&self, session: &str) -> Result<bool, RegistryError> {
        let _turn = self.turn.lock();
        let was_live = self.registry.dispose_owner(session);
        let delete = || {
            for live in self.all_live() {
                if live.row().session_id.as_deref() == Some(session) {
                    live.abandon(self);
                    live.folder.remove()?;
                }
            }
            // Files first: that makes room for the database's own work on a full disk.
            let stored = self.rows.lock().of_session(session)?;
            stored.iter().try_for_each(|(key, _)| self.folder(key).remove())?;
            self.rows.lock().dispose(session)?;
            self.condition.stored.fetch_sub(stored.iter().map(|it| it.1).sum(), Relaxed);
            Ok(was_live || !stored.is_empty())
        };
        delete().map_err(|error| self.failure(error))
    }

    fn failure(&self, error: Error) -> RegistryError {
        if error.is_damage() {
            self.condition.note_damage();
        }
        RegistryError::Unavailable(format!("history has a fault: {error}"))
    }
}
