//! Activities that live in this process and are shipped to a server by a thread of their own.
//!
//! A write only ever touches the local ring, so no state of the server can hold the job.

mod bell;
mod local;
mod remote;
mod worker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bell::Bell;
use parking_lot::{Condvar, Mutex};
use porthole_core::limits::{MAX_DETAIL_BYTES, MAX_LABEL_BYTES, clip};
use porthole_core::{
    Caller, Config, Handle, MemoryRegistry, OpenSpec, Opener, Owner, Registry, RegistryError,
    Scope, Shipment, Subscription,
};

use crate::{Address, ConnectError, SystemHost};

/// [`Uplink::finish`] gives up when the server has taken nothing for this long,
const STALL: Duration = Duration::from_millis(190);
/// or when it has waited this long in all.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// The time that the thread then gets to send the endings alone.
const LAST_WORD: Duration = Duration::from_millis(15);

/// A writer that can afford to wait stays within this much of the server,
const PACED_BACKLOG_BYTES: u64 = 4 << 20;
/// unless the server has taken nothing for this long.
const PACED_STALL: Duration = Duration::from_secs(1);

/// An [`Opener`] whose activities appear on a server. It connects when the first one opens,
/// reconnects for as long as it lives, and resumes by key and offset.
///
/// A handle's `id` is local to this process; its `key` is the same everywhere.
pub struct Uplink {
    registry: MemoryRegistry,
    shared: Arc<Shared>,
    _on_changed: Subscription,
}

/// What the producer's threads and the uplink's thread share.
struct Shared {
    state: Mutex<State>,
    /// Signals a change of `state` to [`Uplink::finish`].
    changed: Condvar,
    bell: Arc<Bell>,
}

#[derive(Default)]
struct State {
    /// Opened, and not yet taken by the thread.
    arrivals: Vec<Shipment>,
    /// Opened, and neither delivered nor refused, by key.
    ledger: HashMap<String, Account>,
    last_progress: Option<Instant>,
    /// Someone has waited in vain since then.
    stalled: bool,
    /// A writer has waited for the server to catch up, so it can afford to at the end too.
    paced: bool,
    /// Why the last connection failed, or an activity was refused.
    fault: Option<ConnectError>,
    /// Someone is waiting: connect now, whatever the back-off says.
    hurry: bool,
    /// An attempt that was made in a hurry has failed.
    hopeless: bool,
    /// Send the endings without the output before them.
    skip_backlog: bool,
    closed: bool,
}

struct Account {
    /// How much of the output the destination has.
    delivered: u64,
    /// Means something only to a registry in this process.
    owner: Option<Owner>,
}

impl State {
    fn note_progress(&mut self) {
        (self.last_progress, self.stalled) = (Some(Instant::now()), false);
    }

    /// Drops the oldest settled activities from a list that has grown too long.
    fn shed(&mut self, shipments: &mut Vec<Shipment>) {
        while shipments.len() > Shipment::MAX_WAITING
            && let Some(oldest) = shipments.iter().position(Shipment::has_ended)
        {
            self.ledger.remove(shipments.remove(oldest).key());
        }
    }
}

impl Uplink {
    /// Ships to the server that the `porthole` command would use.
    pub fn discover() -> Self {
        Self::in_workspace(crate::default_workspace())
    }

    /// Ships to the server of `workspace`, or the one that `PORTHOLE_URL` names. It looks again
    /// at each attempt, so a server that starts later is found.
    pub fn in_workspace(workspace: impl Into<PathBuf>) -> Self {
        let workspace = workspace.into();
        Self::start(move |shared| remote::run(shared, &|| Address::find(&workspace)))
    }

    /// Ships to this server.
    pub fn to(address: Address) -> Self {
        Self::start(move |shared| remote::run(shared, &|| Ok(address.clone())))
    }

    /// Ships to a registry in this process, which is as harmless as a server whatever it does.
    pub fn to_registry(registry: Arc<dyn Opener>) -> Self {
        Self::start(move |shared| local::run(shared, &*registry))
    }

    fn start(ship: impl FnOnce(&Shared) + Send + 'static) -> Self {
        let registry = MemoryRegistry::new(Config::for_producer(), Arc::new(SystemHost));
        let bell = Arc::new(Bell::new());
        let shared = Arc::new(Shared { state: Mutex::default(), changed: Condvar::new(), bell });
        let bell = shared.bell.clone();
        let ring_bell = Arc::new(move |_: Option<&str>| {
            bell.ring_if_armed();
            Ok(())
        });
        let _on_changed = registry.on_changed(&Scope::global(), ring_bell);
        let for_thread = shared.clone();
        let thread = std::thread::Builder::new().name("porthole-uplink".into());
        if let Err(error) = thread.spawn(move || ship(&for_thread)) {
            let mut state = shared.state.lock();
            state.fault = Some(ConnectError::BadAddress(format!("cannot start a thread: {error}")));
            state.closed = true;
        }
        Self { registry, shared, _on_changed }
    }

    /// Waits while an activity that has come to `total` is far ahead of a server that is taking it.
    pub(crate) fn keep_pace(&self, key: &str, total: u64) {
        let mut state = self.shared.state.lock();
        let is_behind =
            |account: &Account| account.delivered.saturating_add(PACED_BACKLOG_BYTES) < total;
        while state.ledger.get(key).is_some_and(is_behind) && !state.stalled {
            state.paced = true;
            state.stalled |= self.shared.changed.wait_for(&mut state, PACED_STALL).timed_out();
        }
    }

    /// Whether every activity has ended, and the server has taken or refused all of it.
    pub fn is_delivered(&self) -> bool {
        self.shared.state.lock().ledger.is_empty()
    }

    /// Waits for the server to have everything, but only while it keeps taking more: a frozen
    /// or absent server costs under a quarter of a second, and a slow one three seconds.
    /// A pump that has been keeping the server's pace allows it a second's pause here as well.
    /// Call it after the activities have ended and before the process exits.
    pub fn finish(&self) -> Result<(), ConnectError> {
        let Shared { state, changed, bell } = &*self.shared;
        let began = Instant::now();
        let mut state = state.lock();
        (state.hurry, state.hopeless) = (true, false);
        let stall = if state.paced && !state.stalled { PACED_STALL } else { STALL };
        bell.ring();
        while !state.ledger.is_empty() && !state.hopeless && !state.closed {
            let progress = state.last_progress.map_or(began, |at| at.max(began));
            let deadline = (progress + stall).min(began + LONGEST_WAIT);
            if Instant::now() >= deadline {
                state.skip_backlog = true;
                bell.ring();
                changed.wait_while_for(&mut state, |state| state.skip_backlog, LAST_WORD);
                return Err(ConnectError::Stalled);
            }
            changed.wait_until(&mut state, deadline);
        }
        state.fault.take().map_or(Ok(()), Err)
    }
}

impl Opener for Uplink {
    fn open(&self, mut spec: OpenSpec) -> Result<Handle, RegistryError> {
        // A long script is still worth watching.
        spec.label = clip(&spec.label, MAX_LABEL_BYTES);
        spec.detail = spec.detail.map(|detail| clip(&detail, MAX_DETAIL_BYTES));
        let owner = spec.owner.take();
        if let Some(session) = &spec.session {
            self.registry.add_owner(session, &Scope::global())?;
        }
        let everyone = &Caller::Everyone;
        let known = spec.key.as_ref().is_some_and(|key| self.registry.get(key, everyone).is_ok());
        let activity = self.registry.open(spec)?;
        if !known {
            let reader =
                self.registry.reader(activity.key(), everyone, self.shared.bell.clone().into())?;
            let mut state = self.shared.state.lock();
            state.ledger.insert(activity.key().to_owned(), Account { delivered: 0, owner });
            let mut arrivals = std::mem::take(&mut state.arrivals);
            arrivals.push(Shipment::new(reader, Shipment::PACE));
            // The thread may be stuck in a registry that hangs.
            state.shed(&mut arrivals);
            state.arrivals = arrivals;
            self.shared.bell.ring();
        }
        Ok(activity)
    }
}

impl Drop for Uplink {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.bell.ring();
    }
}
