//! One server's place in the cluster, and its copy of the rows: reading them, and changing one.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use porthole_core::RegistryError::{self, ForeignActivity, UnknownActivity};
use porthole_core::{Caller, Config, Host, MemoryRegistry, Registry, Row};
use porthole_store::Caps;
use tokio::time::Instant;

use crate::Result;
use crate::catalog::Catalog;
use crate::connect::Streams;
use crate::entry::Tip;
use crate::follow::{Follower, Reached};
use crate::note::{self, Activity, Gone, Note, SessionNote};

/// How many rows one deed changes at a time.
pub const AT_ONCE: usize = 32;

/// Does a deed for each item, and gives a failure of NATS if there was one.
pub async fn each<T, F: Future<Output = Result<()>>>(
    items: Vec<T>,
    deed: impl FnMut(T) -> F,
) -> Result<()> {
    let outcomes: Vec<_> = stream::iter(items).map(deed).buffer_unordered(AT_ONCE).collect().await;
    outcomes
        .into_iter()
        .find(|it| matches!(it, Err(RegistryError::Unavailable(_))))
        .unwrap_or(Ok(()))
}

pub struct Node {
    /// A name for this process alone.
    pub id: String,
    pub nats: Streams,
    pub host: Arc<dyn Host>,
    pub caps: Caps,
    pub retention: Config,
    pub grace_ms: u64,
    pub roster: MemoryRegistry,
    pub catalog: Mutex<Catalog>,
    pub reached: Reached,
    /// What last went wrong with NATS, and when.
    pub trouble: Mutex<Option<(RegistryError, Instant)>>,
    pub expired: AtomicU64,
}

impl Node {
    /// Remembers a failure of NATS, for viewers to be told of.
    pub fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Err(error @ RegistryError::Unavailable(_)) = &outcome {
            *self.trouble.lock() = Some((error.clone(), Instant::now()));
        }
        outcome
    }

    /// The most text in an entry. Each waits for the one before it, so a flood needs large ones.
    pub fn entry_bytes(&self) -> usize {
        self.caps.stretch_bytes() as usize
    }

    /// Keeps the catalog a copy of the rows stream.
    pub async fn mirror(self: Arc<Self>) {
        let mut follower = Follower::new(&self.nats.rows, note::ALL.into(), 0);
        loop {
            let (message, _) = follower.next_of_all().await;
            if let Ok(record) = serde_json::from_slice(&message.payload) {
                self.catalog.lock().apply(message.seq, record);
            }
            self.reached.0.send_replace(message.seq);
        }
    }

    /// Waits until the catalog has all that any server had stored when this was called.
    pub async fn catch_up(&self) -> Result<()> {
        self.reached.wait(self.nats.rows.newest().await?).await
    }

    /// Changes a record, as [`Log::update`](crate::log::Log::update), and waits to see it.
    pub async fn update(
        &self,
        subject: &str,
        change: impl FnMut(Option<Note>) -> Option<Note>,
    ) -> Result<(Option<Note>, u64)> {
        let (record, seq) = self.nats.rows.update(subject, change).await?;
        self.reached.wait(seq).await?;
        Ok((record, seq))
    }

    /// Changes an activity's record, and gives it.
    pub async fn amend(&self, key: &str, change: impl Fn(&mut Activity)) -> Result<Activity> {
        let amended = |record| {
            let Some(Note::Activity(old)) = record else { return None };
            let mut new = old.clone();
            change(&mut new);
            (new != old).then_some(Note::Activity(new))
        };
        match self.update(&note::of_activity(key), amended).await?.0 {
            Some(Note::Activity(activity)) => Ok(*activity),
            _ => Err(UnknownActivity(key.to_owned())),
        }
    }

    /// An activity as the catalog has it now.
    pub fn known(&self, name: &str, caller: &Caller) -> Result<Activity> {
        match self.catalog.lock().find(name) {
            Some(it) if caller.may_see(it.row.session_id.as_deref()) => Ok(it.clone()),
            Some(_) => Err(ForeignActivity(name.to_owned())),
            None => Err(UnknownActivity(name.to_owned())),
        }
    }

    /// An activity's row, with every write in it that any server has acknowledged.
    pub async fn find(&self, name: &str, caller: &Caller) -> Result<Row> {
        if let Some(settled) = self.known(name, caller).ok().filter(|it| !it.is_running()) {
            return Ok(settled.row);
        }
        self.catch_up().await?;
        let activity = self.known(name, caller)?;
        let total = Tip::load(&self.nats.output, &activity).await?.mark.next;
        Ok(self.advanced(activity.row, total))
    }

    /// Lets the roster know of output that the row's record will tell of only a moment later.
    pub fn advanced(&self, row: Row, total: u64) -> Row {
        if let Ok(listed) = self.roster.handle(&row.key, &Caller::Everyone) {
            listed.skip_to(total);
        }
        self.roster.get(&row.key, &Caller::Everyone).unwrap_or(row)
    }

    /// Stores a session's title, or with `None` its disposal. Gives the message's number.
    pub async fn describe(&self, session: &str, title: Option<&str>) -> Result<u64> {
        let (id, title, at) = (session.to_owned(), title.map(str::to_owned), self.host.now());
        let record = Note::Session(SessionNote { id, title, at });
        Ok(self.update(&note::of_session(session), |_| Some(record.clone())).await?.1)
    }

    /// Replaces an activity's record by the note that it is gone.
    pub async fn delete(&self, key: &str, disposed: bool, purge_at: u64) -> Result<()> {
        let gone = Note::Gone(Gone { key: key.to_owned(), disposed, purge_at: Some(purge_at) });
        let replace = |old| matches!(old, Some(Note::Activity(_))).then(|| gone.clone());
        if self.update(&note::of_activity(key), replace).await?.0.is_none() {
            // This server was away for so long that it missed the note.
            self.catalog.lock().remove(key);
            self.roster.forget(key);
        }
        Ok(())
    }
}
