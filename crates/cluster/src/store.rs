//! The cluster as the server's [`Store`].

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use porthole_core::events::{BareEvent, Event};
use porthole_core::frames::Fault;
use porthole_core::{
    Additions, Annotated, Caller, Config, Dates, Deletion, Host, MemoryRegistry, OpenSpec,
    Registry, Row, Scope, Source, Subscription, Window, Write,
};
use porthole_eventlog::Reader;
use porthole_store::{Caps, Checkpoint, Health, Kept, Search, SharedJournal, Store};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::connect::not_ready;
use crate::events::Events;
use crate::janitor::{Janitor, roll_call};
use crate::log::{PATIENCE, patiently};
use crate::node::Node;
use crate::registrar::Registrar;
use crate::scribes::Scribes;
use crate::showing::Showings;
use crate::{Error, Options, Result, note};

/// How long a starting server has to read all the rows and events.
const LOADING: Duration = Duration::from_secs(300);
/// How long a stopping server tries to leave its rows up to date.
const FAREWELL: Duration = Duration::from_secs(1);

/// One of any number of servers that keep everything in the same NATS account.
pub struct Cluster {
    node: Arc<Node>,
    registrar: Registrar,
    scribes: Arc<Scribes>,
    showings: Arc<Showings>,
    roster: Arc<dyn Registry>,
    events: Arc<Events>,
    _tasks: JoinSet<()>,
}

impl Cluster {
    /// Connects, and reads the rows and the events. Rows that are written to the journal in
    /// `workspace` are passed on to the other servers.
    pub async fn join(
        options: &Options,
        workspace: &Path,
        caps: Caps,
        retention: Config,
        producer_grace: Duration,
        host: Arc<dyn Host>,
    ) -> Result<Self, Error> {
        let nats = options.connect(caps).await?;
        let events = Arc::new(Events::new(nats.events.clone(), workspace).map_err(Error::Replica)?);
        let listing = Config { kept_elsewhere: true, ..retention.clone() };
        let node = Arc::new(Node {
            id: host.new_key(),
            nats,
            roster: MemoryRegistry::new(listing, host.clone()),
            host,
            caps,
            retention,
            grace_ms: producer_grace.as_millis() as u64,
            catalog: Default::default(),
            reached: Default::default(),
            trouble: Default::default(),
            expired: Default::default(),
        });
        let mut tasks = JoinSet::new();
        let client = node.nats.client.clone();
        let mut calls = client.subscribe(roll_call(&node.id)).await.map_err(not_ready)?;
        tasks.spawn(async move {
            while let Some(call) = calls.next().await {
                if let Some(reply) = call.reply {
                    let _ = client.publish(reply, Bytes::new()).await;
                }
            }
        });
        tasks.spawn(node.clone().mirror());
        tasks.spawn(events.clone().replicate());
        let load = patiently(|| async { node.catch_up().await.and(events.catch_up().await) });
        timeout(LOADING, load).await.map_err(not_ready)?.map_err(not_ready)?;
        node.catalog.lock().fill(&node.roster, node.retention.settled_rows);
        let scribes = Arc::new(Scribes::new(node.clone()));
        tasks.spawn(scribes.clone().keep_flushing());
        tasks.spawn(Janitor { node: node.clone(), scribes: scribes.clone() }.keep_tidy());
        tasks.spawn(events.clone().keep_shipping());
        Ok(Self {
            roster: Arc::new(node.roster.clone()),
            registrar: Registrar::new(node.clone(), scribes.clone()),
            showings: Arc::new(Showings::new(node.clone())),
            node,
            scribes,
            events,
            _tasks: tasks,
        })
    }
}

#[async_trait]
impl Store for Cluster {
    fn registry(&self) -> &Arc<dyn Registry> {
        &self.roster
    }

    async fn open(&self, spec: OpenSpec) -> Result<Row> {
        self.open_annotated(spec.into()).await
    }

    async fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Result<Row> {
        self.node.note(self.registrar.open(spec).await)
    }

    async fn additions(&self, key: &str) -> Additions {
        self.node.known(key, &Caller::Everyone).map(|it| it.additions).unwrap_or_default()
    }

    async fn annotate(&self, key: &str, news: Additions) -> Result<()> {
        let update = |activity: &mut note::Activity| activity.additions.update(news.clone());
        self.node.note(self.scribes.of(key).flush(&self.node, key, update).await).map(drop)
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn turns(&self, session: &str, since: u64) -> Result<Vec<Annotated<Row>>> {
        self.node.catch_up().await?;
        let catalog = self.node.catalog.lock();
        let turns =
            catalog.activities.values().filter(|it| it.is_turn() && it.row.started_at >= since);
        Ok(turns
            .filter(|it| it.row.session_id.as_deref() == Some(session))
            .map(|it| it.annotated())
            .collect())
    }

    async fn write(&self, key: &str, write: Write) -> Result<Row> {
        self.write_dated(key, write, Dates::default()).await
    }

    async fn write_dated(&self, key: &str, write: Write, dates: Dates) -> Result<Row> {
        self.node.note(self.scribes.write_dated(key, write, dates).await)
    }

    fn connect(&self, key: &str, _grace_ms: u64) -> Subscription {
        self.scribes.connect(key)
    }

    async fn find(&self, name: &str, caller: &Caller) -> Result<Row> {
        self.node.find(name, caller).await
    }

    async fn attach(&self, name: &str, caller: &Caller, waker: Waker) -> Result<Box<dyn Source>> {
        Ok(Box::new(self.showings.attach(name, caller, waker).await?))
    }

    fn just_written(&self, key: &str, range: Range<u64>, max_bytes: usize) -> Option<Window> {
        self.scribes.find(key)?.just_written(range, max_bytes)
    }

    async fn search(&self, search: Search) -> Result<Vec<Row>> {
        self.node.catch_up().await?;
        let catalog = self.node.catalog.lock();
        let rows =
            catalog.activities.values().filter(|it| !it.is_turn()).map(|activity| &activity.row);
        Ok(search.among(rows.filter(|row| search.matches(row)).cloned()))
    }

    async fn kept(&self, search: Search) -> Result<Vec<Kept>> {
        self.node.catch_up().await?;
        let catalog = self.node.catalog.lock();
        let found = search.among_by(catalog.activities.values(), |activity| &activity.row);
        Ok(found.into_iter().map(|activity| activity.annotated().into()).collect())
    }

    async fn checkpoint(&self, key: &str, before: u64) -> Option<Checkpoint> {
        self.showings.checkpoint(key, before).await.ok()?
    }

    async fn rename(&self, session: &str, title: &str) -> Result<()> {
        self.roster.add_owner(session, &Scope::global())?;
        self.node.describe(session, Some(title)).await.map(drop)
    }

    async fn dispose(&self, session: &str) -> Result<bool> {
        self.registrar.dispose(session).await
    }

    async fn erase(&self, key: &str) -> Result<()> {
        self.node.note(self.registrar.erase(key).await)
    }

    async fn claim(&self, name: &str) -> bool {
        // The ticket tells this very claim from others, if the answer to a first try is lost.
        let (subject, ticket) =
            (format!("porthole.claims.{}", note::token(name)), self.node.host.new_key());
        let take = |holder: Option<String>| holder.is_none().then(|| ticket.clone());
        let outcome = patiently(|| self.node.nats.claims.update(&subject, take)).await;
        outcome.is_ok_and(|(holder, _)| holder.as_ref() == Some(&ticket))
    }

    fn journal(&self) -> Option<Arc<dyn SharedJournal>> {
        Some(self.events.clone())
    }

    fn invites(&self) -> Option<Arc<dyn porthole_store::Invites>> {
        Some(self.node.clone())
    }

    fn health(&self) -> Health {
        let recent =
            self.node.trouble.lock().clone().filter(|(_, at)| at.elapsed() < PATIENCE * 3 / 2);
        let error = self.node.nats.rows.check().err().or(recent.map(|(error, _)| error));
        Health {
            trouble: error.map(|error| Fault::new("cluster_unavailable", error.to_string())),
            stored_bytes: self.node.catalog.lock().charge,
            expired_bytes: self.node.expired.load(Relaxed),
            ..Health::default()
        }
    }

    async fn close(&self) {
        let _ = timeout(FAREWELL, self.scribes.flush_all()).await;
    }
}

#[async_trait]
impl SharedJournal for Events {
    fn reader(&self) -> Arc<Reader> {
        self.replica.clone()
    }

    async fn take_own(&self) {
        Events::take_own(self).await;
    }

    async fn catch_up(&self) -> Result<()> {
        Events::catch_up(self).await
    }

    async fn announce(&self, deletion: &Deletion) -> Result<()> {
        Events::announce(self, deletion).await
    }

    async fn expire(&self, before: f64) -> Result<()> {
        Events::expire(self, before).await
    }

    async fn post(&self, rows: Vec<BareEvent>) -> Result<Vec<BareEvent>> {
        let posted = Events::post(self, rows.into_iter().map(Event::from).collect()).await?;
        Ok(posted.into_iter().map(BareEvent::from).collect())
    }

    async fn post_events(&self, events: Vec<Event>) -> Result<Vec<Event>> {
        Events::post(self, events).await
    }
}
