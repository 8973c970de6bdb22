//! The registry that holds everything in memory: locking and signalling around [`State`].

mod adoption;
mod entry;
mod handle;
mod reader;
mod retention;
mod state;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use handle::MemoryHandle;
pub use reader::RingReader;
pub use retention::Config;
use state::{Notice, Seq, State};

use super::listeners::{ChangedFn, Listeners, OutputFn, lock};
use super::{
    Caller, ChangedListener, Handle, Host, Opener, OutputListener, Owner, Registry, Scope,
    Subscription,
};
use crate::limits::MAX_OFFSET;
use crate::{Additions, Annotated, OpenSpec, Read, RegistryError, Row, Session, Source, Status};

/// A [`Registry`] in memory. Clones are the same registry.
#[derive(Clone)]
pub struct MemoryRegistry(Arc<Shared>);

struct Shared {
    host: Arc<dyn Host>,
    state: Mutex<State>,
    changed: Listeners<ChangedFn>,
    output: Listeners<OutputFn>,
}

impl MemoryRegistry {
    /// An empty registry.
    pub fn new(config: Config, host: Arc<dyn Host>) -> Self {
        let state = Mutex::new(State::new(config));
        Self(Arc::new(Shared { host, state, changed: Listeners::new(), output: Listeners::new() }))
    }

    /// [`Registry::attach`], for a reader that has no use for futures.
    pub fn reader(
        &self,
        name: &str,
        caller: &Caller,
        waker: Waker,
    ) -> Result<RingReader, RegistryError> {
        RingReader::attach(self, name, caller, waker)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    /// Makes a change under the lock, then tells the listeners with the lock released.
    fn change<T>(&self, change: impl FnOnce(&mut State, u64) -> T) -> T {
        let host = &*self.0.host;
        let now = host.now();
        let (result, notices) = {
            let mut state = self.state();
            (change(&mut state, now), std::mem::take(&mut state.notices))
        };
        for notice in notices {
            match notice {
                Notice::Changed(scope, session) => {
                    self.0.changed.notify(&scope, host, |listener| listener(session.as_deref()));
                }
                Notice::Output(scope, id) => {
                    self.0.output.notify(&scope, host, |listener| listener(&id));
                }
                Notice::Warning(message) => host.warn(&message),
            }
        }
        result
    }

    /// One at a time, so that listeners can read each as it ends.
    fn kill_and_remove(&self, activities: &[Seq], detail: &str) {
        for &seq in activities {
            self.change(|state, now| state.end(seq, Status::Killed, Some(detail), now));
            self.change(|state, now| state.dispose(seq, now));
        }
    }
}

impl Opener for MemoryRegistry {
    fn open(&self, spec: OpenSpec) -> Result<Handle, RegistryError> {
        self.open_annotated(spec.into())
    }

    fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Result<Handle, RegistryError> {
        spec.check()?;
        let Annotated { value: mut spec, additions } = spec;
        let key = spec.key.take().unwrap_or_else(|| self.0.host.new_key()).to_ascii_lowercase();
        self.change(|state, now| {
            let seq = state.open(spec, additions, key, now)?;
            Ok(MemoryHandle::to(self, seq, &state.entries[&seq].row))
        })
    }
}

impl Registry for MemoryRegistry {
    fn get(&self, name: &str, caller: &Caller) -> Result<Row, RegistryError> {
        Ok(self.state().find(name, caller)?.1.snapshot())
    }

    fn additions(&self, key: &str) -> Additions {
        let state = self.state();
        state
            .find(key, &Caller::Everyone)
            .map(|(_, entry)| entry.additions.clone())
            .unwrap_or_default()
    }

    fn list(&self, caller: &Caller) -> Vec<Row> {
        self.state().list(caller)
    }

    fn group(&self, session: Option<&str>) -> Vec<Row> {
        let state = self.state();
        state.members(session).iter().map(|seq| state.entries[seq].snapshot()).collect()
    }

    fn turns(&self, session: &str) -> Vec<Annotated<Row>> {
        let state = self.state();
        let turns = state.owners.get(session).into_iter().flat_map(|owner| &owner.turns.members);
        let entries = turns.map(|seq| &state.entries[seq]);
        entries
            .map(|it| Annotated { value: it.snapshot(), additions: it.additions.clone() })
            .collect()
    }

    fn latest_turn(&self, session: &str) -> Option<Annotated<Row>> {
        let state = self.state();
        let turns = state.owners.get(session)?.turns.members.iter().map(|seq| &state.entries[seq]);
        let latest = turns.max_by_key(|it| it.row.started_at)?;
        Some(Annotated { value: latest.snapshot(), additions: latest.additions.clone() })
    }

    fn read(&self, name: &str, range: Range<u64>, caller: &Caller) -> Result<Read, RegistryError> {
        let state = self.state();
        let (_, entry) = state.find(name, caller)?;
        if range.start > MAX_OFFSET {
            return Err(RegistryError::InvalidOffset);
        }
        Ok(entry.ring.read(range))
    }

    fn attach(
        &self,
        name: &str,
        caller: &Caller,
        waker: Waker,
    ) -> Result<Box<dyn Source>, RegistryError> {
        Ok(Box::new(self.reader(name, caller, waker)?))
    }

    fn handle(&self, name: &str, caller: &Caller) -> Result<Handle, RegistryError> {
        self.state().find(name, caller).map(|(seq, entry)| MemoryHandle::to(self, seq, &entry.row))
    }

    fn add_owner(&self, id: &str, scope: &Scope) -> Result<Owner, RegistryError> {
        self.state().add_owner(id, scope)
    }

    fn sessions(&self, caller: &Caller) -> Vec<Session> {
        self.state().sessions(caller)
    }

    fn set_title(&self, id: &str, title: &str) -> Result<(), RegistryError> {
        self.change(|state, _| state.set_title(id, title))
    }

    fn dispose_owner(&self, id: &str) -> bool {
        let Some(owner) = self.state().owners.remove(id) else { return false };
        let activities: Vec<_> = owner.group.members.union(&owner.turns.members).copied().collect();
        self.kill_and_remove(&activities, crate::presence::OWNER_DISPOSED);
        // A session with a title and no activities is on viewers' screens too.
        if !activities.is_empty() || owner.title.is_some() {
            let notice = Notice::Changed(owner.scope, Some(id.to_owned()));
            self.change(|state, _| state.notices.push(notice));
        }
        true
    }

    fn dispose_activity(&self, key: &str) -> bool {
        let Some(seq) = self.state().names.get(key).copied() else { return false };
        let notice = self.state().entries.get(&seq).map(|entry| entry.changed());
        self.kill_and_remove(&[seq], crate::presence::DELETED);
        self.change(|state, _| state.notices.extend(notice));
        true
    }

    fn dispose(&self) {
        let (activities, farewells) = self.state().close();
        self.kill_and_remove(&activities, "activity registry disposed");
        self.change(|state, _| {
            state.owners.clear();
            state.notices.extend(farewells);
        });
    }

    fn on_changed(&self, scope: &Scope, listener: ChangedListener) -> Subscription {
        self.0.changed.add(scope, listener)
    }

    fn on_output(&self, scope: &Scope, listener: OutputListener) -> Subscription {
        self.0.output.add(scope, listener)
    }

    fn tick(&self) {
        self.change(State::expire);
    }
}
