//! An activity's output on a server that shows it: taken from NATS once, for all its viewers.
//!
//! What is new arrives in a ring. What is older is fetched in blocks, when a viewer asks.

mod blocks;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::Waker;

use blocks::{Block, Blocks};
use parking_lot::Mutex;
use porthole_core::{
    Caller, Ending, Progress, Ring, Row, Source, Status, Timed, TimedFuture, Window, WindowFuture,
};
use tokio::sync::{Notify, OnceCell};
use tokio_util::task::AbortOnDropHandle;

use crate::Result;
use crate::entry::{self, Body, Mark, Tip, absorb};
use crate::follow::Follower;
use crate::log::patiently;
use crate::node::Node;

/// However many activities share the budget, each ring holds two entries.
const LEAST_RING_BYTES: usize = 1 << 20;

/// The activities that this server is showing.
pub struct Showings {
    pub node: Arc<Node>,
    open: Mutex<HashMap<String, Weak<Showing>>>,
}

pub struct Showing {
    showings: Arc<Showings>,
    key: String,
    live: Arc<Newest>,
    /// The task that follows the activity. It ends with the last viewer.
    following: OnceCell<AbortOnDropHandle<()>>,
    blocks: tokio::sync::Mutex<Blocks>,
    viewers: AtomicU64,
    /// Held to build checkpoints.
    pub indexing: tokio::sync::Mutex<()>,
}

struct Newest {
    state: Mutex<State>,
    advanced: Notify,
}

struct State {
    ring: Ring,
    ending: Option<Ending>,
    /// The number of the last entry taken.
    seq: u64,
    wakers: HashMap<u64, Waker>,
}

impl Newest {
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.wakers.values().for_each(Waker::wake_by_ref);
        self.advanced.notify_waiters();
    }

    fn progress(&self) -> Progress {
        let state = self.state.lock();
        Progress { total: state.ring.total(), ending: state.ending.clone() }
    }
}

async fn follow(showings: Arc<Showings>, key: String, live: Arc<Newest>) {
    let (node, after) = (&showings.node, live.state.lock().seq);
    let mut follower = Follower::new(&node.nats.output, entry::subject(&key, "*"), after);
    let mut was_behind = false;
    while live.state.lock().ending.is_none() {
        let Some((message, _)) = follower.next().await else {
            let row = node.known(&key, &Caller::Everyone).map(|activity| activity.row);
            let is_behind = row.as_ref().is_ok_and(|row| {
                row.finished_at.is_some() || row.output_total > live.progress().total
            });
            if row.is_err() && !node.catalog.lock().unpurged.contains_key(&key) {
                let ending = Ending { status: Status::Killed, detail: None, finished_at: None };
                live.change(|state| state.ending = Some(ending));
            } else if std::mem::replace(&mut was_behind, is_behind) && is_behind {
                follower.restart();
            }
            continue;
        };
        let (body, cap) = (Body::of(&message), showings.ring_bytes());
        was_behind = false;
        live.change(|state| {
            state.ending = absorb(&mut state.ring, Mark::of(&message), body);
            state.seq = message.seq;
            state.ring.trim(cap);
        });
    }
}

impl Showings {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, open: Mutex::default() }
    }

    /// What one showing may hold in its ring, and as much again in blocks.
    fn ring_bytes(&self) -> usize {
        let share = self.node.retention.budget_bytes / 2 / self.open.lock().len().max(1);
        share.min(self.node.retention.retain_bytes).max(LEAST_RING_BYTES)
    }

    /// A reader of an activity. While NATS is away it waits, as does every read.
    pub async fn attach(
        self: &Arc<Self>,
        name: &str,
        caller: &Caller,
        waker: Waker,
    ) -> Result<Viewer> {
        if self.node.known(name, caller).is_err() {
            patiently(|| self.node.catch_up()).await?;
        }
        let activity = self.node.known(name, caller)?;
        let showing = self.showing(&activity.row.key);
        let start = || async {
            let tip = patiently(|| Tip::load(&self.node.nats.output, &activity)).await?;
            showing.live.change(|state| {
                state.ring.skip_to(tip.mark.next);
                (state.seq, state.ending) = (tip.seq, tip.ending);
            });
            let task =
                tokio::spawn(follow(self.clone(), showing.key.clone(), showing.live.clone()));
            Result::Ok(AbortOnDropHandle::new(task))
        };
        showing.following.get_or_try_init(start).await?;
        let number = showing.viewers.fetch_add(1, Relaxed);
        showing.live.state.lock().wakers.insert(number, waker);
        Ok(Viewer { showing, number, row: activity.row, block: Mutex::default() })
    }

    fn showing(self: &Arc<Self>, key: &str) -> Arc<Showing> {
        let mut showings = self.open.lock();
        if let Some(showing) = showings.get(key).and_then(Weak::upgrade) {
            return showing;
        }
        let state =
            State { ring: Ring::new(usize::MAX), ending: None, seq: 0, wakers: HashMap::new() };
        let showing = Arc::new(Showing {
            showings: self.clone(),
            key: key.to_owned(),
            live: Arc::new(Newest { state: Mutex::new(state), advanced: Notify::new() }),
            following: OnceCell::new(),
            blocks: Blocks::new(self.node.nats.output.clone(), key).into(),
            viewers: AtomicU64::new(0),
            indexing: Default::default(),
        });
        showings.insert(key.to_owned(), Arc::downgrade(&showing));
        showing
    }
}

impl Drop for Showing {
    fn drop(&mut self) {
        let mut showings = self.showings.open.lock();
        if showings.get(&self.key).is_some_and(|showing| showing.strong_count() == 0) {
            showings.remove(&self.key);
        }
    }
}

pub struct Viewer {
    pub showing: Arc<Showing>,
    number: u64,
    /// For when the catalog no longer has it.
    row: Row,
    /// The block that it is in, kept so that viewers elsewhere in the log cannot push it out.
    block: Mutex<Option<Arc<Block>>>,
}

impl Viewer {
    async fn read(&self, range: Range<u64>, max_bytes: usize) -> Result<Timed<Window>> {
        let (showing, live) = (&self.showing, &self.showing.live);
        // A reader that has its total from the row may be a moment ahead of the showing.
        let (held, seq) = loop {
            let advanced = live.advanced.notified();
            if let state = live.state.lock()
                && (state.ring.total() > range.start || state.ending.is_some())
            {
                // Past the last entry of an ended activity, nothing is left.
                let held = match state.ring.total() > range.start {
                    true => state.ring.timed_window(range.clone(), max_bytes),
                    false => Window { chunks: Vec::new(), next: range.end }.into(),
                };
                break (held, state.seq);
            }
            advanced.await;
        };
        let mut from = range.start;
        while from < held.value.start() {
            let (wanted, room) = (from..held.value.start(), showing.showings.ring_bytes());
            let block = showing.blocks.lock().await.at(wanted, seq, room).await?;
            let stored = block.ring.timed_window(from..held.value.start(), max_bytes);
            *self.block.lock() = Some(block);
            if !stored.value.chunks.is_empty() {
                return Ok(stored);
            }
            from = stored.value.next;
        }
        *self.block.lock() = None;
        Ok(held)
    }
}

impl Source for Viewer {
    fn row(&self) -> Row {
        let known = self.showing.showings.node.known(&self.showing.key, &Caller::Everyone);
        let row = known.map_or_else(|_| self.row.clone(), |activity| activity.row);
        Row { output_total: row.output_total.max(self.progress().total), ..row }
    }

    fn progress(&self) -> Progress {
        self.showing.live.progress()
    }

    fn window(&self, range: Range<u64>, max_bytes: usize) -> WindowFuture<'_> {
        Box::pin(async move { Ok(self.read(range, max_bytes).await?.value) })
    }

    fn timed_window(&self, range: Range<u64>, max_bytes: usize) -> TimedFuture<'_> {
        Box::pin(self.read(range, max_bytes))
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.showing.live.state.lock().wakers.remove(&self.number);
    }
}
