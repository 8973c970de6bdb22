//! The registry as programs see it: traits, so that another implementation, or none, can stand in.

mod listeners;
mod memory;
mod none;

use std::ops::Range;
use std::sync::Arc;
use std::task::Waker;

pub use listeners::{ChangedListener, ListenerResult, OutputListener, Scope, Subscription};
pub use memory::{Config, MemoryRegistry, RingReader};
pub use none::NoRegistry;

use crate::{
    Additions, Annotated, Channel, Chunk, OpenSpec, Read, RegistryError, Row, Session, Size,
    Source, Status, TimeMark,
};

/// What a registry needs from the program around it.
pub trait Host: Send + Sync {
    /// Milliseconds since the epoch.
    fn now(&self) -> u64;

    /// A new random UUID, in lower case.
    fn new_key(&self) -> String;

    /// Logs something that went wrong and was contained.
    fn warn(&self, message: &str);
}

/// All that a producer needs: somewhere to open activities.
pub trait Opener: Send + Sync {
    /// Opens an activity. Opening again with the same key and session gives the same one.
    fn open(&self, spec: OpenSpec) -> Result<Handle, RegistryError>;

    /// The same, with additions to its row. The default keeps none.
    fn open_annotated(&self, spec: Annotated<OpenSpec>) -> Result<Handle, RegistryError> {
        self.open(spec.value)
    }
}

/// A producer's hold on an activity. Dropping it does not end the activity.
pub type Handle = Arc<dyn Activity>;

/// The writing side of an activity. No write fails or waits for a reader; after the end, writes
/// are dropped with a warning.
pub trait Activity: Send + Sync {
    /// The `<kind>-N` name.
    fn id(&self) -> &str;

    /// The UUID.
    fn key(&self) -> &str;

    /// Stores `text` as one chunk. `gap_before` says that the producer lost output before it.
    fn append(&self, text: &str, channel: Option<Channel>, gap_before: bool);

    /// Stores a chunk that already has its offset. Safe to repeat.
    fn merge(&self, chunk: &Chunk);

    /// Notes that the producer has reached `total`; what did not arrive is a gap.
    fn skip_to(&self, total: u64);

    /// Takes the times of text, before the text itself. The default keeps none.
    fn note_times(&self, _marks: &[TimeMark]) {}

    /// Brings the additions to its row up to date. The default keeps none.
    fn annotate(&self, _news: Additions) {}

    /// Sets the terminal size for the output that follows.
    fn resize(&self, size: Size);

    /// Replaces the short status line.
    fn update_detail(&self, detail: &str);

    /// Settles the activity. The first call wins; `Running` is no ending and is ignored.
    fn end(&self, status: Status, detail: Option<&str>);

    /// The same, for work that ended at this earlier time. The default takes it to end now.
    fn end_dated(&self, status: Status, detail: Option<&str>, _at: Option<u64>) {
        self.end(status, detail);
    }

    /// Notes a live connection to the producer. Once the last is dropped the row is marked
    /// `disconnected`, and it settles as lost if none comes within `grace_ms`.
    fn connect(&self, _grace_ms: u64) -> Subscription {
        Subscription::none()
    }
}

/// One registration of an owner. A later one with the same id is a different owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    /// The session id.
    pub id: String,
    /// Tells registrations of one id apart.
    pub instance: u64,
}

/// Who is asking. Every caller sees unowned activities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    /// One who may see every session.
    Everyone,
    /// One who may see these sessions.
    Sessions(Vec<String>),
}

impl Caller {
    /// A caller with no session.
    pub fn anonymous() -> Self {
        Self::Sessions(Vec::new())
    }

    /// The owner with this id.
    pub fn owner(id: impl Into<String>) -> Self {
        Self::Sessions(vec![id.into()])
    }

    /// Whether this caller may see all that `other` may.
    pub fn covers(&self, other: &Self) -> bool {
        match other {
            Self::Everyone => *self == Self::Everyone,
            Self::Sessions(ids) => ids.iter().all(|id| self.may_see(Some(id))),
        }
    }

    /// The fence: whether this caller may see what `session` owns.
    pub fn may_see(&self, session: Option<&str>) -> bool {
        match (self, session) {
            (Self::Sessions(own), Some(session)) => own.iter().any(|id| id == session),
            _ => true,
        }
    }
}

/// Holds activities for viewers. Wherever a `name` is taken, it is an id or a key.
pub trait Registry: Opener {
    /// One activity's row.
    fn get(&self, name: &str, caller: &Caller) -> Result<Row, RegistryError>;

    /// The additions to the row with this key. The default has none.
    fn additions(&self, _key: &str) -> Additions {
        Additions::default()
    }

    /// The rows that `caller` may see, in opening order.
    fn list(&self, caller: &Caller) -> Vec<Row>;

    /// The rows of one session, or the unowned ones, in opening order.
    fn group(&self, session: Option<&str>) -> Vec<Row>;

    /// One session's turns, which no other list has, in opening order. The default has none.
    fn turns(&self, _session: &str) -> Vec<Annotated<Row>> {
        Vec::new()
    }

    /// The one of them that began last.
    fn latest_turn(&self, session: &str) -> Option<Annotated<Row>> {
        self.turns(session).into_iter().max_by_key(|turn| turn.value.started_at)
    }

    /// The chunks held that overlap `range`.
    fn read(&self, name: &str, range: Range<u64>, caller: &Caller) -> Result<Read, RegistryError>;

    /// Attaches a reader. `waker` is woken by this activity's output and end, and by no other's;
    /// it must not call the registry.
    fn attach(
        &self,
        name: &str,
        caller: &Caller,
        waker: Waker,
    ) -> Result<Box<dyn Source>, RegistryError>;

    /// Another handle to an open activity.
    fn handle(&self, name: &str, caller: &Caller) -> Result<Handle, RegistryError>;

    /// Makes an owner live in `scope`, or gives the one that is live under that id.
    fn add_owner(&self, id: &str, scope: &Scope) -> Result<Owner, RegistryError>;

    /// The live owners that `caller` may see.
    fn sessions(&self, caller: &Caller) -> Vec<Session>;

    /// Names a live owner; an empty title removes the name.
    fn set_title(&self, id: &str, title: &str) -> Result<(), RegistryError>;

    /// Kills and removes an owner's activities, and the owner. False if it was not live.
    fn dispose_owner(&self, id: &str) -> bool;

    /// The same for the one activity with this key. False if it is not listed, or, as by default, if
    /// the registry cannot do that.
    fn dispose_activity(&self, _key: &str) -> bool {
        false
    }

    /// Kills and removes everything. Nothing can be opened afterwards.
    fn dispose(&self);

    /// Calls `listener` with the owner whenever a row in `scope` is opened, changed or removed.
    fn on_changed(&self, scope: &Scope, listener: ChangedListener) -> Subscription;

    /// Calls `listener` with the id whenever an activity in `scope` has output or ends.
    fn on_output(&self, scope: &Scope, listener: OutputListener) -> Subscription;

    /// Acts on deadlines that have passed: leases, lost producers, readers that did not drain.
    /// Call it a few times a second.
    fn tick(&self);
}
