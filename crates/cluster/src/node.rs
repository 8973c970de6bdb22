//! One server's place in the cluster, and what it does to rows: opening, finding and disposing.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use porthole_core::RegistryError::{self, ForeignActivity, UnknownActivity};
use porthole_core::limits::DRAIN_MS;
use porthole_core::{
    Caller, Config, Host, MemoryRegistry, OpenSpec, Registry, Row, Scope, Status, Write,
};
use porthole_server::Caps;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Result;
use crate::catalog::Catalog;
use crate::connect::Streams;
use crate::entry::Tip;
use crate::feed::Feed;
use crate::follow::{Follower, Reached};
use crate::record::{self, Activity, Gone, Record, Session};
use crate::writer::Writer;

/// How many rows one deed changes at a time.
pub const AT_ONCE: usize = 32;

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
    pub writers: Mutex<HashMap<String, Arc<Writer>>>,
    /// Has what the writers know stored now.
    pub flush: Notify,
    pub feeds: Mutex<HashMap<String, Weak<Feed>>>,
    /// Opens on one server take turns at the counter, so that only servers compete for it.
    pub counting: tokio::sync::Mutex<()>,
    /// What last went wrong with NATS, and when.
    pub trouble: Mutex<Option<(RegistryError, Instant)>>,
    pub expired: AtomicU64,
}

impl Node {
    /// Keeps the catalog a copy of the rows stream.
    pub async fn mirror(self: Arc<Self>) {
        let mut follower = Follower::new(&self.nats.rows, record::ALL.into(), 0);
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
        change: impl FnMut(Option<Record>) -> Option<Record>,
    ) -> Result<(Option<Record>, u64)> {
        let (record, seq) = self.nats.rows.update(subject, change).await?;
        self.reached.wait(seq).await?;
        Ok((record, seq))
    }

    /// Changes an activity's record, and gives it.
    pub async fn amend(&self, key: &str, change: impl Fn(&mut Activity)) -> Result<Activity> {
        let amended = |record| {
            let Some(Record::Activity(old)) = record else { return None };
            let mut new = old.clone();
            change(&mut new);
            (new != old).then_some(Record::Activity(new))
        };
        match self.update(&record::of_activity(key), amended).await?.0 {
            Some(Record::Activity(activity)) => Ok(*activity),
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

    pub async fn open(self: &Arc<Self>, spec: OpenSpec) -> Result<Row> {
        spec.check()?;
        if let Some(session) = &spec.session {
            self.roster.add_owner(session, &Scope::global())?;
        }
        let key = spec.key.clone().unwrap_or_else(|| self.host.new_key()).to_ascii_lowercase();
        let subject = record::of_activity(&key);
        let is_free = |record: &Option<Record>| {
            matches!(
                record,
                None | Some(Record::Gone(Gone { disposed: false, purge_at: None, .. }))
            )
        };
        let (mut record, _) = self.update(&subject, |_| None).await?;
        if is_free(&record) {
            let new = Record::Activity(Box::new(self.create(&spec, &key).await?));
            (record, _) = self.update(&subject, |old| is_free(&old).then(|| new.clone())).await?;
            if let Some(Record::Activity(created)) = record.take_if(|record| *record == new) {
                self.writer(&key).begin(&created);
                return Ok(created.row);
            }
        }
        match record {
            Some(Record::Activity(it)) if it.row.session_id == spec.session => {
                self.reopen(*it).await
            }
            Some(Record::Activity(_)) => Err(RegistryError::KeyInUse),
            _ => Err(RegistryError::KeyDisposed),
        }
    }

    async fn create(&self, spec: &OpenSpec, key: &str) -> Result<Activity> {
        self.roster.check_room_for(spec)?;
        let (kind, mut number) = (&spec.kind, 0);
        let count = |record| {
            number = if let Some(Record::Kind { last, .. }) = record { last + 1 } else { 1 };
            Some(Record::Kind { kind: kind.clone(), last: number })
        };
        let turn = self.counting.lock().await;
        let (_, opened) = self.nats.rows.update(&record::of_kind(kind), count).await?;
        drop(turn);
        let now = self.host.now();
        Ok(Activity {
            row: Row::opened(spec.clone(), key.to_owned(), number, now),
            opened,
            size: spec.size,
            lease_ms: spec.lease_ms,
            holders: BTreeSet::new(),
            deadline: now.saturating_add(spec.lease_ms.unwrap_or(self.grace_ms.max(DRAIN_MS))),
            stored: 0,
            dropped: 0,
            indexed: 0,
        })
    }

    /// Ends what runs in a session, takes the session off every roster, and deletes its rows.
    pub async fn dispose(self: &Arc<Self>, session: &str) -> Result<bool> {
        self.catch_up().await?;
        let members = |before: u64| -> Vec<_> {
            let catalog = self.catalog.lock();
            let is_member = |it: &&Activity| {
                it.row.session_id.as_deref() == Some(session) && it.opened < before
            };
            catalog.activities.values().filter(is_member).map(|it| it.row.key.clone()).collect()
        };
        let kill = |key: String| async move {
            let detail = Some("owner disposed".to_owned());
            match self.write(&key, Write::End { status: Status::Killed, detail, total: 0 }).await {
                Ok(_) | Err(UnknownActivity(_)) => Ok(key),
                Err(error) => Err(error),
            }
        };
        let killed = stream::iter(members(u64::MAX)).map(kill).buffer_unordered(AT_ONCE);
        let is_live = !self.roster.sessions(&Caller::owner(session)).is_empty();
        if killed.try_collect::<Vec<_>>().await?.is_empty() && !is_live {
            return Ok(false);
        }
        let seq = self.describe(session, None).await?;
        // Attached viewers get the last of the output before it goes.
        let purge_at = self.host.now() + DRAIN_MS;
        let delete = |key| async move { self.delete(&kill(key).await?, true, purge_at).await };
        stream::iter(members(seq))
            .map(delete)
            .buffer_unordered(AT_ONCE)
            .try_collect::<()>()
            .await?;
        Ok(true)
    }

    /// Stores a session's title, or with `None` its disposal. Gives the message's number.
    pub async fn describe(&self, session: &str, title: Option<&str>) -> Result<u64> {
        let (id, title, at) = (session.to_owned(), title.map(str::to_owned), self.host.now());
        let record = Record::Session(Session { id, title, at });
        Ok(self.update(&record::of_session(session), |_| Some(record.clone())).await?.1)
    }

    /// Replaces an activity's record by the note that it is gone.
    pub async fn delete(&self, key: &str, disposed: bool, purge_at: u64) -> Result<()> {
        let gone = Record::Gone(Gone { key: key.to_owned(), disposed, purge_at: Some(purge_at) });
        let replace = |old| matches!(old, Some(Record::Activity(_))).then(|| gone.clone());
        if self.update(&record::of_activity(key), replace).await?.0.is_none() {
            // This server was away for so long that it missed the note.
            self.catalog.lock().remove(key);
            self.roster.forget(key);
        }
        Ok(())
    }
}
