//! Where a server keeps its activities: in memory alone, on disk, or with other servers.
//!
//! A store implements [`Store`]. The rules that stores share are here too, and do no I/O.

#![forbid(unsafe_code)]

mod kept;
mod pass;
mod replay;
mod search;
mod turns;

use std::ops::Range;
use std::sync::Arc;
use std::task::Waker;

use async_trait::async_trait;
pub use kept::{Kept, Text};
pub use pass::Pass;
pub use porthole_core::Caps;
use porthole_core::events::{BareEvent, Event};
use porthole_core::frames::Fault;
use porthole_core::invite::Invite;
use porthole_core::{
    Additions, Annotated, Caller, Dates, Deletion, OpenSpec, Registry, RegistryError, Row, Scope,
    Source, Status, Subscription, Window, Write,
};
pub use replay::{Checkpoint, Replay};
pub use search::Search;
pub use turns::{erase_step, fold_turn};

type Result<T> = std::result::Result<T, RegistryError>;

/// How many of the newest successes with a label are looked through for those of one place.
pub const LIKE_ROWS: usize = 200;

/// Keeps activities. Each method's default uses the registry alone, and keeps nothing more.
///
/// Callers have checked the fence, except where a `caller` is passed.
#[async_trait]
pub trait Store: Send + Sync {
    /// The roster, which the server lists and listens to. It writes through the other methods.
    fn registry(&self) -> &Arc<dyn Registry>;

    /// Opens an activity, and makes its session live.
    async fn open(&self, spec: OpenSpec) -> Result<Row> {
        open_in(&**self.registry(), spec.into())
    }

    /// The same, with additions to its row. The default keeps none.
    async fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Result<Row> {
        self.open(spec.value).await
    }

    /// The additions to the row with this key, even if it has left the roster.
    async fn additions(&self, key: &str) -> Additions {
        self.registry().additions(key)
    }

    /// Brings the additions to a row up to date, also after its activity's end.
    async fn annotate(&self, key: &str, news: Additions) -> Result<()> {
        self.registry().handle(key, &Caller::Everyone).map(|activity| activity.annotate(news))
    }

    /// The latest successes of the same command in the same place that `caller` may see, newest first.
    async fn runs_like(&self, row: &Annotated<Row>, caller: &Caller) -> Result<Vec<Row>> {
        let (caller, correlation, label) =
            (caller.clone(), Default::default(), row.value.label.clone());
        let search = Search {
            caller,
            correlation,
            label,
            status: Some(Status::Completed),
            before: None,
            limit: LIKE_ROWS,
        };
        let mut runs = Vec::new();
        for value in self.search(search).await? {
            let other = Annotated { additions: self.additions(&value.key).await, value };
            runs.extend(row.is_like(&other).then_some(other.value));
        }
        Ok(runs)
    }

    /// Whether other servers write to its registry too.
    fn is_shared(&self) -> bool {
        false
    }

    /// A session's turns that began at `since` or later, in any order. No other list has them.
    async fn turns(&self, session: &str, since: u64) -> Result<Vec<Annotated<Row>>> {
        let mut turns = self.registry().turns(session);
        turns.retain(|turn| turn.value.started_at >= since);
        Ok(turns)
    }

    /// Makes a write, and gives the row once it is stored. After the end it changes nothing.
    async fn write(&self, key: &str, write: Write) -> Result<Row> {
        write_to(&**self.registry(), key, &write, &Dates::default())
    }

    /// The same for a write with these times. The default keeps none, and takes an ending to be now.
    async fn write_dated(&self, key: &str, write: Write, _dates: Dates) -> Result<Row> {
        self.write(key, write).await
    }

    /// As [`Activity::connect`](porthole_core::Activity::connect).
    fn connect(&self, key: &str, grace_ms: u64) -> Subscription {
        let activity = self.registry().handle(key, &Caller::Everyone);
        activity.map_or(Subscription::none(), |activity| activity.connect(grace_ms))
    }

    /// The row with this id or key, even if it has left the roster.
    async fn find(&self, name: &str, caller: &Caller) -> Result<Row> {
        self.registry().get(name, caller)
    }

    /// A reader of all the output that is kept, as [`Registry::attach`].
    async fn attach(&self, name: &str, caller: &Caller, waker: Waker) -> Result<Box<dyn Source>> {
        self.registry().attach(name, caller, waker)
    }

    /// For a [shared](Self::is_shared) store, the start of `range` if this server has only just written
    /// it, and so need not fetch it.
    fn just_written(&self, _key: &str, _range: Range<u64>, _max_bytes: usize) -> Option<Window> {
        None
    }

    /// The rows that match, newest first, whether or not they are in the roster.
    async fn search(&self, search: Search) -> Result<Vec<Row>> {
        Ok(search.among(self.registry().list(&search.caller)))
    }

    /// The same with their additions and their stored text, and with turns among them.
    async fn kept(&self, search: Search) -> Result<Vec<Kept>> {
        let mut rows = self.search(search.clone()).await?;
        for session in self.registry().sessions(&search.caller) {
            rows.extend(self.turns(&session.id, 0).await?.into_iter().map(|turn| turn.value));
        }
        let mut kept = Vec::new();
        for value in search.among(rows) {
            kept.push(Annotated { additions: self.additions(&value.key).await, value }.into());
        }
        Ok(kept)
    }

    /// The last terminal checkpoint at or before an offset.
    async fn checkpoint(&self, _key: &str, _before: u64) -> Option<Checkpoint> {
        None
    }

    /// Names a session, and makes it live. An empty title removes the name.
    async fn rename(&self, session: &str, title: &str) -> Result<()> {
        self.registry().add_owner(session, &Scope::global())?;
        self.registry().set_title(session, title)
    }

    /// Kills and deletes all of a session. False if there was none.
    async fn dispose(&self, session: &str) -> Result<bool> {
        Ok(self.registry().dispose_owner(session))
    }

    /// Ends and deletes the activity with this key, which cannot be opened again. It may be repeated.
    async fn erase(&self, key: &str) -> Result<()> {
        self.registry().dispose_activity(key);
        match self.find(key, &Caller::Everyone).await {
            Ok(_) => {
                Err(RegistryError::Failed("this store cannot delete a single activity".into()))
            }
            Err(_) => Ok(()),
        }
    }

    /// Whether this server is the one to do the deed called `name`, such as sending an alert.
    /// Of servers that act as one, only the first to ask is told yes.
    async fn claim(&self, _name: &str) -> bool {
        true
    }

    /// The journal that servers which act as one have in common, in place of the workspace's.
    fn journal(&self) -> Option<Arc<dyn SharedJournal>> {
        None
    }

    /// The invites that servers which act as one have in common, in place of the workspace's.
    fn invites(&self) -> Option<Arc<dyn Invites>> {
        None
    }

    /// How the store is doing.
    fn health(&self) -> Health {
        Health::default()
    }

    /// Finishes what it was doing, because the server stops.
    async fn close(&self) {}
}

/// A journal that several servers write, of which each reads its own copy.
#[async_trait]
pub trait SharedJournal: Send + Sync {
    /// Reads this server's copy.
    fn reader(&self) -> Arc<porthole_eventlog::Reader>;

    /// Waits, for a short while at most, until the copy has what is in this server's workspace.
    async fn take_own(&self);

    /// Waits until the copy has every event that is stored now.
    async fn catch_up(&self) -> Result<()>;

    /// Tells every server of a deletion, and has its events erased from what they share.
    async fn announce(&self, _deletion: &Deletion) -> Result<()> {
        Err(RegistryError::Failed("this store cannot erase events".into()))
    }

    /// Erases the events from before this time, in seconds since the epoch. The default keeps them.
    async fn expire(&self, _before: f64) -> Result<()> {
        Ok(())
    }

    /// Stores events, and gives them with their numbers once the copy has them.
    async fn post(&self, rows: Vec<BareEvent>) -> Result<Vec<BareEvent>>;

    /// The same with their typed fields. The default drops those, and so refuses a private event.
    async fn post_events(&self, events: Vec<Event>) -> Result<Vec<Event>> {
        if events.iter().any(Event::is_private) {
            return Err(RegistryError::Failed("this store cannot keep an event's audience".into()));
        }
        let posted = self.post(events.into_iter().map(BareEvent::from).collect()).await?;
        Ok(posted.into_iter().map(Event::from).collect())
    }
}

/// The invites that stand.
#[async_trait]
pub trait Invites: Send + Sync {
    /// The one with this name. It is asked for each frame of an invited producer, so it does no I/O.
    fn get(&self, name: &str) -> Option<Invite>;

    /// All of them, by name.
    async fn list(&self) -> Result<Vec<Invite>>;

    /// Adds one unless its name has one already, and gives the one that stands.
    async fn add(&self, invite: Invite) -> Result<Invite>;

    /// Revokes the one with this name. False if there was none.
    async fn revoke(&self, name: &str) -> Result<bool>;
}

/// The store of a server that has only a registry.
pub struct Transient(pub Arc<dyn Registry>);

#[async_trait]
impl Store for Transient {
    fn registry(&self) -> &Arc<dyn Registry> {
        &self.0
    }

    async fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Result<Row> {
        open_in(&*self.0, spec)
    }

    async fn write_dated(&self, key: &str, write: Write, dates: Dates) -> Result<Row> {
        write_to(&*self.0, key, &write, &dates)
    }
}

fn open_in(registry: &dyn Registry, spec: Annotated<OpenSpec>) -> Result<Row> {
    if let Some(session) = &spec.value.session {
        registry.add_owner(session, &Scope::global())?;
    }
    registry.get(registry.open_annotated(spec)?.key(), &Caller::Everyone)
}

fn write_to(registry: &dyn Registry, key: &str, write: &Write, dates: &Dates) -> Result<Row> {
    write.apply_dated(&*registry.handle(key, &Caller::Everyone)?, dates);
    registry.get(key, &Caller::Everyone)
}

/// How a store is doing. Losses count from the server's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// What is wrong now. Every viewer is told, so it names no activity and no path.
    pub trouble: Option<Fault>,
    /// The space that it takes.
    pub stored_bytes: u64,
    /// Output deleted to keep to a cap on size or age.
    pub expired_bytes: u64,
    /// Output that could not be stored.
    pub unwritten_bytes: u64,
    /// How often a read has met damage.
    pub damaged_reads: u64,
}
