//! The journal across servers.
//!
//! Events that are posted to a server, or written in its workspace, go to the events stream. Each
//! server replays that stream into a journal of its own, the replica, and serves viewers from it.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use porthole_core::Deletion;
use porthole_core::events::Event;
use porthole_core::frames::to_json;
use porthole_eventlog::{Bookmark, Deletions, Erased, Journal, Reader, Stage, Stamp};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::Result;
use crate::follow::{Follower, Reached};
use crate::log::{Log, PATIENCE, patiently, unavailable};
use crate::node::each;

const SUBJECT: &str = "porthole.events.rows";
/// How often the workspace's own journal is looked at.
const POLL: Duration = Duration::from_millis(100);
/// The pause after a journal has failed to be read or written.
const RETRY: Duration = Duration::from_secs(1);
/// How long a request waits for the replica to have its events, or to erase them. The work goes on after that.
const COPYING: Duration = Duration::from_secs(30);
/// The most events in one write to the replica.
const BATCH_EVENTS: usize = 1_000;
/// A longer event would not fit in a NATS message, so it is cut.
const LINE_BYTES: usize = 64 << 10;

pub struct Events {
    log: Log,
    pub replica: Arc<Reader>,
    reached: Reached,
    own: Arc<Reader>,
    /// Holds the place in the workspace's journal up to which NATS has the events.
    place: PathBuf,
    shipped: Mutex<Shipped>,
}

/// A message of the stream that is no event.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Order {
    Delete(Deletion),
    /// Erase what is from before this time.
    Expire(f64),
    /// A server that starts reads up to the newest message, so that one must never be erased.
    Stay(()),
}

/// How much of the workspace's journal NATS has.
struct Shipped {
    cursor: Option<Bookmark>,
    /// The journal when all of it was last sent.
    stamp: Option<Stamp>,
}

impl Events {
    /// Starts from an empty replica: NATS has all that matters.
    pub fn new(log: Log, workspace: &Path) -> io::Result<Self> {
        let folder = workspace.join("state/cluster");
        let replica = folder.join("replica");
        DirBuilder::new().recursive(true).mode(0o700).create(&replica)?;
        // An earlier release made it readable by all.
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        fs::remove_dir_all(&replica)?;
        let place = folder.join("shipped");
        let saved = fs::read_to_string(&place).ok().and_then(|it| Bookmark::parse(it.trim()));
        Ok(Self {
            log,
            replica: Arc::new(Reader::new(Journal::new(replica))),
            reached: Reached::default(),
            own: Arc::new(Reader::new(Journal::new(workspace))),
            place,
            shipped: Mutex::new(Shipped { cursor: Some(saved.unwrap_or_default()), stamp: None }),
        })
    }

    /// Waits until the replica has all that any server had stored when this was called.
    pub async fn catch_up(&self) -> Result<()> {
        self.reached.wait(self.log.newest().await?).await
    }

    async fn publish(&self, message: &impl Serialize) -> Result<u64> {
        self.log.check()?;
        let sent = self.log.context.publish(SUBJECT, to_json(message).into()).await;
        Ok(sent.map_err(unavailable)?.await.map_err(unavailable)?.sequence)
    }

    /// The message is stored already, so a refusal would only have its sender send it again.
    async fn until_copied(&self, seq: u64) -> Result<()> {
        timeout(COPYING, patiently(|| self.reached.wait(seq))).await.map_err(unavailable)?
    }

    /// Stores events, and gives them with their numbers once the replica has them.
    pub async fn post(&self, mut events: Vec<Event>) -> Result<Vec<Event>> {
        for event in &mut events {
            // One at a time: of several on their way, a later one could be stored without an earlier.
            event.seq = Some(self.publish(event).await?);
        }
        self.until_copied(events.last().and_then(|event| event.seq).unwrap_or(0)).await?;
        Ok(events)
    }

    /// Has every server erase a deletion's events, and waits until this one has.
    pub async fn announce(&self, deletion: &Deletion) -> Result<()> {
        self.take_own().await;
        let seq = self.publish(&Order::Delete(deletion.clone())).await?;
        self.until_copied(seq).await
    }

    /// The same for old events, if there are any.
    pub async fn expire(&self, before: f64) -> Result<()> {
        let replica = self.replica.clone();
        if persist("read the copy of the events", move || {
            replica.journal().has_events_before(before)
        })
        .await
        {
            self.publish(&Order::Expire(before)).await?;
        }
        Ok(())
    }

    pub async fn replicate(self: Arc<Self>) {
        let (mut follower, mut deletions) =
            (Follower::new(&self.log, SUBJECT.into(), 0), Vec::<Deletion>::new());
        loop {
            let (mut events, mut order, mut more, mut seq) = (Vec::new(), None, true, 0);
            while more && order.is_none() && events.len() < BATCH_EVENTS {
                let message;
                (message, more) = follower.next_of_all().await;
                seq = message.seq;
                match Event::parse(&message.payload) {
                    // It was on its way when its work was deleted.
                    Some(event) if deletions.iter().any(|deletion| deletion.bars(&event)) => {
                        let _ = patiently(|| self.erase_late(seq)).await;
                    }
                    Some(mut event) => {
                        // The stream's numbers are the same on every server, and so then are viewers' cursors.
                        event.seq = Some(seq);
                        events.push(event);
                    }
                    None => order = serde_json::from_slice(&message.payload).ok(),
                }
            }
            let replica = self.replica.clone();
            persist("write the copy of the events", move || {
                replica.replicate_events(events.clone())
            })
            .await;
            if let Some(Order::Delete(deletion)) = &order {
                deletions.push(deletion.clone());
            }
            if let Some(order) = order {
                self.obey(order, seq).await;
            }
            self.reached.0.send_replace(seq);
        }
    }

    async fn erase_late(&self, seq: u64) -> Result<()> {
        self.publish(&Order::Stay(())).await?;
        self.log.erase(SUBJECT, seq).await
    }

    /// Erases from the replica, and then the same from the stream. So a server that starts finishes
    /// what a killed one has left.
    async fn obey(&self, order: Order, seq: u64) {
        let replica = self.replica.clone();
        let erase = move || match &order {
            Order::Delete(deletion) => Deletions::record(replica.journal(), deletion, Stage::Done)
                .and_then(|()| replica.erase(deletion)),
            Order::Expire(before) => replica.journal().expire(*before),
            Order::Stay(()) => Ok(Erased::default()),
        };
        let erased = persist("erase from the copy of the events", erase).await;
        let scrub = || async {
            // A message cannot be changed, so these go to the end, for the servers that start later.
            for event in &erased.unquoted {
                self.publish(event).await?;
            }
            let mut doomed = Vec::new();
            let is_erased =
                |payload: &[u8]| Event::parse(payload).is_some_and(|event| erased.has(&event));
            self.log
                .scan(SUBJECT, seq, |message| {
                    doomed.extend(is_erased(&message.payload).then_some(message.seq))
                })
                .await?;
            each(doomed, |seq| self.log.erase(SUBJECT, seq)).await
        };
        if !erased.is_empty() {
            let _ = patiently(scrub).await;
        }
    }

    pub async fn keep_shipping(self: Arc<Self>) {
        loop {
            self.ship().await;
            sleep(POLL).await;
        }
    }

    /// Ships now, for a reader that is waiting. With NATS away, the copy is served as it is.
    pub async fn take_own(&self) {
        if self.log.check().is_ok() {
            let _ = timeout(PATIENCE, self.ship()).await;
        }
    }

    /// Sends on what is new in this workspace. It may be given up half way, since sending an event
    /// twice is harmless: it has a key.
    async fn ship(&self) {
        let mut shipped = self.shipped.lock().await;
        let stamp = self.own.journal().stamp();
        if stamp == shipped.stamp {
            return;
        }
        let (own, cursor) = (self.own.clone(), shipped.cursor.clone());
        let read = move || {
            let mut moved = cursor.clone();
            Ok((own.sequel(&mut moved)?, moved))
        };
        let (frames, cursor) = persist("read the journal", read).await;
        for frame in frames {
            let events: Vec<_> = frame.events.into_iter().map(for_shipping).collect();
            let _ = patiently(|| self.post(events.clone())).await;
            if let Some(place) = frame.cursor {
                let mut options = File::options();
                let file = options.write(true).create(true).truncate(true).mode(0o600);
                let _ = file.open(&self.place).and_then(|mut it| it.write_all(place.as_bytes()));
            }
        }
        *shipped = Shipped { cursor, stamp };
    }
}

fn for_shipping(mut event: Event) -> Event {
    let id = std::mem::take(&mut event.row_id);
    event.key.get_or_insert(id);
    event.line = porthole_core::limits::clip(&event.line, LINE_BYTES);
    event
}

/// Does a job on a journal's files, off the runtime, again and again until it succeeds.
async fn persist<T: Send + 'static>(
    what: &str,
    job: impl Fn() -> porthole_eventlog::Result<T> + Send + Sync + 'static,
) -> T {
    let (job, mut has_failed) = (Arc::new(job), false);
    loop {
        let job = job.clone();
        match spawn_blocking(move || job()).await {
            Ok(Ok(done)) => return done,
            Ok(Err(error)) if !std::mem::replace(&mut has_failed, true) => {
                tracing::warn!("cannot {what}, and will keep trying: {error}");
            }
            _ => {}
        }
        sleep(RETRY).await;
    }
}
