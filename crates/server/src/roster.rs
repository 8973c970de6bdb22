//! Tells each open stream which sessions have changed since it last looked.
//!
//! A stream holds a set of sessions, not a queue of changes, so a stalled one cannot pile up.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use porthole_core::{Caller, Registry, Row, Scope, Subscription};
use tokio::sync::Notify;
use tokio::time::Instant;

/// How often rows with new output are sent again, so that a collapsed row shows signs of life.
const REFRESH: Duration = Duration::from_secs(1);

type Watchers = Mutex<HashMap<u64, Arc<Inbox>>>;

pub struct Hub {
    watchers: Arc<Watchers>,
    next_watcher: AtomicU64,
    /// Ids of the activities that have had output since the last refresh.
    stirred: Arc<Mutex<HashSet<String>>>,
    next_refresh: Mutex<Instant>,
    _listeners: [Subscription; 2],
}

struct Inbox {
    caller: Caller,
    changed: Mutex<BTreeSet<Option<String>>>,
    notify: Notify,
}

/// One stream's view of the changes.
pub struct Changes {
    inbox: Arc<Inbox>,
    _registration: Subscription,
}

impl Hub {
    pub fn new(registry: &Arc<dyn Registry>) -> Self {
        let watchers = Arc::<Watchers>::default();
        let stirred = Arc::<Mutex<HashSet<String>>>::default();
        let (to_tell, to_note) = (watchers.clone(), stirred.clone());
        let changed = Arc::new(move |session: Option<&str>| {
            tell(&to_tell, session);
            Ok(())
        });
        let output = Arc::new(move |id: &str| {
            to_note.lock().insert(id.to_owned());
            Ok(())
        });
        let everywhere = Scope::global();
        Self {
            watchers,
            next_watcher: AtomicU64::new(0),
            stirred,
            next_refresh: Mutex::new(Instant::now()),
            _listeners: [
                registry.on_changed(&everywhere, changed),
                registry.on_output(&everywhere, output),
            ],
        }
    }

    /// Counts new output as a change, at most once in each [`REFRESH`]. Gives the rows that have had
    /// output or ended since the last time.
    pub fn refresh(&self, registry: &dyn Registry) -> Vec<Row> {
        let mut due = self.next_refresh.lock();
        if Instant::now() < *due || self.stirred.lock().is_empty() {
            return Vec::new();
        }
        *due = Instant::now() + REFRESH;
        let ids = std::mem::take(&mut *self.stirred.lock());
        let rows =
            Vec::from_iter(ids.iter().filter_map(|id| registry.get(id, &Caller::Everyone).ok()));
        let running = rows.iter().filter(|row| row.finished_at.is_none());
        for session in running.map(|row| row.session_id.as_deref()).collect::<HashSet<_>>() {
            tell(&self.watchers, session);
        }
        rows
    }

    /// The changes from now on that `caller` may know of.
    pub fn changes(&self, caller: Caller) -> Changes {
        let inbox = Arc::new(Inbox { caller, changed: Mutex::default(), notify: Notify::new() });
        let (watchers, id) =
            (self.watchers.clone(), self.next_watcher.fetch_add(1, Ordering::Relaxed));
        watchers.lock().insert(id, inbox.clone());
        Changes {
            inbox,
            _registration: Subscription::new(move || drop(watchers.lock().remove(&id))),
        }
    }
}

fn tell(watchers: &Watchers, session: Option<&str>) {
    for inbox in watchers.lock().values().filter(|inbox| inbox.caller.may_see(session)) {
        if inbox.changed.lock().insert(session.map(str::to_owned)) {
            inbox.notify.notify_one();
        }
    }
}

impl Changes {
    /// Waits for a change, and gives every session that has had one; `None` is the unowned group.
    pub async fn next(&self) -> BTreeSet<Option<String>> {
        self.inbox.notify.notified().await;
        std::mem::take(&mut self.inbox.changed.lock())
    }
}
