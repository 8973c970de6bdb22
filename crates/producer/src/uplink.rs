//! Activities that live in this process and are shipped to a server by a thread of their own.
//!
//! A write only ever touches the local ring, so no state of the server can hold the job.

mod bell;
mod courier;
mod finish;
mod local;
mod remote;
mod spooler;
mod stand_in;
mod worker;

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bell::Bell;
pub use finish::Afterwards;
use parking_lot::{Condvar, Mutex};
use porthole_core::limits::{MAX_DETAIL_BYTES, MAX_LABEL_BYTES, clip};
use porthole_core::{
    Annotated, Caller, Config, Handle, MemoryRegistry, OpenSpec, Opener, Owner, Registry,
    RegistryError, RingReader, Row, Scope, Shipment, Subscription,
};
use spooler::{Alarm, Overflowing};

use crate::{Address, ConnectError, Spool, SystemHost};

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
    /// Wakes the thread that fills the spool, if there is one.
    alarm: Option<Arc<Alarm>>,
    /// `None` for an uplink that was not asked to spool.
    pub(crate) afterwards: Option<Afterwards>,
    _on_changed: Subscription,
}

/// What the producer's threads and the uplink's thread share.
struct Shared {
    state: Mutex<State>,
    /// Signals a change of `state` to [`Uplink::finish`].
    changed: Condvar,
    bell: Arc<Bell>,
    spool: Option<Spool>,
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
    /// The server is known to be in no state to answer.
    is_frozen: bool,
    /// Send the endings without the output before them.
    skip_backlog: bool,
    /// Opened, and not yet taken by the spooler.
    to_spool: Vec<RingReader>,
    /// Someone waits for the spooler to store all that is not delivered.
    spool_all: bool,
    /// The spooler's last try failed, or someone has waited for it in vain.
    spool_fails: bool,
    closed: bool,
}

#[derive(Default)]
struct Account {
    /// How much of the output the destination has.
    delivered: u64,
    /// How far the spool reaches, if it has the activity at all.
    spooled: Option<u64>,
    /// The lock on its folder in the spool, once there is one.
    lock: Option<Arc<File>>,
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

    /// The same, and what the server cannot take in time goes to the workspace's [`Spool`].
    pub fn spooling(workspace: impl Into<PathBuf>, afterwards: Afterwards) -> Self {
        let workspace = workspace.into();
        let spool = Spool::of(&workspace);
        let ship = move |shared: &Shared| remote::run(shared, &|| Address::find(&workspace));
        let mut uplink = Self::start_with(Some(spool), ship);
        (uplink.alarm, uplink.afterwards) = (spooler::start(&uplink.shared), Some(afterwards));
        uplink
    }

    /// The spool of an uplink that is [`spooling`](Self::spooling).
    pub(crate) fn spool(&self) -> Option<&Spool> {
        self.shared.spool.as_ref()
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
        Self::start_with(None, ship)
    }

    fn start_with(spool: Option<Spool>, ship: impl FnOnce(&Shared) + Send + 'static) -> Self {
        let registry = MemoryRegistry::new(Config::for_producer(), Arc::new(SystemHost));
        let bell = Arc::new(Bell::new());
        let shared =
            Arc::new(Shared { state: Mutex::default(), changed: Condvar::new(), bell, spool });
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
        Self { registry, shared, alarm: None, afterwards: None, _on_changed }
    }

    /// Waits while an activity that has come to `total` is far ahead of a server that is taking it.
    pub(crate) fn wait_for_server(&self, key: &str, total: u64) {
        let mut state = self.shared.state.lock();
        let is_behind =
            |account: &Account| account.delivered.saturating_add(PACED_BACKLOG_BYTES) < total;
        while state.ledger.get(key).is_some_and(is_behind) && !state.stalled {
            state.paced = true;
            state.stalled |= self.shared.changed.wait_for(&mut state, PACED_STALL).timed_out();
        }
    }

    /// Waits up to `patience` for this machine's server, and says whether it is still far behind but
    /// catching up. A distant one may be slow for hours, which is for the spool to bear.
    pub(crate) fn is_ahead_of_server(&self, key: &str, total: u64, patience: Duration) -> bool {
        let mut state = self.shared.state.lock();
        let is_ahead = |state: &mut State| {
            state
                .ledger
                .get(key)
                .is_some_and(|it| it.delivered.saturating_add(PACED_BACKLOG_BYTES) < total)
                && state.last_progress.is_some_and(|at| at.elapsed() < PACED_STALL)
                && !state.stalled
        };
        self.spool().is_some_and(|spool| !spool.is_remote())
            && self.shared.changed.wait_while_for(&mut state, is_ahead, patience).timed_out()
    }

    /// Waits while it is far ahead of a spool that is taking it.
    pub(crate) fn wait_for_spool(&self, key: &str, total: u64) {
        let mut state = self.shared.state.lock();
        let is_unkept = |account: &Account| {
            let kept = account.spooled.unwrap_or(0).max(account.delivered);
            kept.saturating_add(2 * PACED_BACKLOG_BYTES) < total
        };
        while let Some(alarm) = &self.alarm
            && state.ledger.get(key).is_some_and(is_unkept)
            && !state.spool_fails
        {
            alarm.sound();
            state.spool_fails |= self.shared.changed.wait_for(&mut state, PACED_STALL).timed_out();
        }
    }

    pub(crate) fn has_delivered(&self, key: &str) -> bool {
        !self.shared.state.lock().ledger.contains_key(key)
    }

    /// Whether every activity has ended, and the server has taken or refused all of it.
    pub fn is_delivered(&self) -> bool {
        self.shared.state.lock().ledger.is_empty()
    }

    /// Spools all that is not delivered. Gives an activity's row, and the lock on its folder.
    pub(crate) fn set_aside(&self, key: &str) -> Option<(Annotated<Row>, Arc<File>)> {
        let lock =
            self.spool_now().then(|| self.shared.state.lock().ledger.get(key)?.lock.clone())??;
        let value = self.registry.get(key, &Caller::Everyone).ok()?;
        Some((Annotated { value, additions: self.registry.additions(key) }, lock))
    }

    /// Goes on with an activity that another process has [`set_aside`](Self::set_aside).
    pub(crate) fn resume(&self, row: Annotated<Row>, lock: File) -> Result<Handle, RegistryError> {
        let (spooled, lock) = (Some(row.value.output_total), Some(Arc::new(lock)));
        let activity = self.registry.adopt_annotated(row, None)?;
        self.ship(activity.key(), Account { spooled, lock, ..Account::default() })?;
        Ok(activity)
    }

    fn ship(&self, key: &str, account: Account) -> Result<(), RegistryError> {
        let everyone = &Caller::Everyone;
        let ring = self.registry.reader(key, everyone, self.shared.bell.clone().into())?;
        let to_spool = self.alarm.clone().map(|it| self.registry.reader(key, everyone, it.into()));
        let start = if account.spooled.is_some() { Shipment::resuming } else { Shipment::of };
        let shipment = match &self.shared.spool {
            Some(spool) => start(Box::new(Overflowing::new(ring, spool)), Shipment::PACE),
            None => Shipment::new(ring, Shipment::PACE),
        };
        let mut state = self.shared.state.lock();
        state.ledger.insert(key.to_owned(), account);
        state.to_spool.extend(to_spool.transpose()?);
        self.alarm.iter().for_each(|alarm| alarm.sound());
        let mut arrivals = std::mem::take(&mut state.arrivals);
        arrivals.push(shipment);
        // The thread may be stuck in a registry that hangs.
        state.shed(&mut arrivals);
        state.arrivals = arrivals;
        self.shared.bell.ring();
        Ok(())
    }

    /// Stops shipping and spooling.
    pub(crate) fn close(&self) {
        self.shared.state.lock().closed = true;
        self.shared.bell.ring();
        self.alarm.iter().for_each(|alarm| alarm.sound());
    }
}

impl Opener for Uplink {
    fn open(&self, spec: OpenSpec) -> Result<Handle, RegistryError> {
        self.open_annotated(spec.into())
    }

    fn open_annotated(&self, mut opening: Annotated<OpenSpec>) -> Result<Handle, RegistryError> {
        let spec = &mut opening.value;
        // A long script is still worth watching.
        spec.label = clip(&spec.label, MAX_LABEL_BYTES);
        spec.detail = spec.detail.as_ref().map(|detail| clip(detail, MAX_DETAIL_BYTES));
        let owner = spec.owner.take();
        if let Some(session) = &spec.session {
            self.registry.add_owner(session, &Scope::global())?;
        }
        let known =
            spec.key.as_ref().is_some_and(|key| self.registry.get(key, &Caller::Everyone).is_ok());
        let activity = self.registry.open_annotated(opening)?;
        if !known {
            self.ship(activity.key(), Account { owner, ..Account::default() })?;
        }
        Ok(activity)
    }
}

impl Drop for Uplink {
    fn drop(&mut self) {
        self.close();
    }
}
