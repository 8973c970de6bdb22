//! Writes to activities, from whichever server their producers have reached.
//!
//! Output and the ending go to the output stream at once. The row's record follows: at once for
//! what people wait for, and once a second for the totals.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use porthole_core::frames::Output;
use porthole_core::{Caller, Dates, Row, Subscription, Write};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::Result;
use crate::entry::Tip;
use crate::log::PATIENCE;
use crate::node::{Node, each};
use crate::note::Activity;
use crate::scribe::Scribe;

const ROUND: Duration = Duration::from_secs(1);

/// This server's scribe of each running activity that it has been sent something of.
pub struct Scribes {
    node: Arc<Node>,
    all: Mutex<HashMap<String, Arc<Scribe>>>,
    /// Has what the writers know stored now.
    due: Notify,
}

impl Scribes {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, all: Mutex::default(), due: Notify::new() }
    }

    pub fn of(&self, key: &str) -> Arc<Scribe> {
        self.all.lock().entry(key.to_owned()).or_default().clone()
    }

    pub fn find(&self, key: &str) -> Option<Arc<Scribe>> {
        self.all.lock().get(key).cloned()
    }

    pub async fn write(&self, key: &str, write: Write) -> Result<Row> {
        self.write_dated(key, write, Dates::default()).await
    }

    pub async fn write_dated(&self, key: &str, write: Write, dates: Dates) -> Result<Row> {
        let mut activity = self.node.known(key, &Caller::Everyone)?;
        if !activity.is_running() {
            return Ok(activity.row);
        }
        let (scribe, now) = (self.of(key), self.node.host.now());
        let has_returned = activity.presence.is_leased() && scribe.note_write(now);
        if let Write::Detail(detail) = &write {
            let describe = |it: &mut Activity| it.row.detail = Some(detail.clone());
            activity = scribe.flush(&self.node, key, while_running(describe)).await?;
            return Ok(self.node.advanced(activity.row, 0));
        }
        let mut total = 0;
        for write in single_entries(write, self.node.entry_bytes()) {
            let tip = scribe.store(&self.node, &activity, &write, &dates).await?;
            if tip.ending.is_some() {
                return self.settle(key, &tip).await;
            }
            total = tip.mark.next;
        }
        // A lease that is about to run out cannot wait for the next round.
        let is_urgent = activity.presence.has_run_out(now + PATIENCE.as_millis() as u64);
        if activity.presence.is_leased() && (is_urgent || has_returned || activity.row.disconnected)
        {
            activity = scribe.flush(&self.node, key, |_| {}).await?;
        }
        Ok(self.node.advanced(activity.row, total))
    }

    /// Gives the record the ending that won in the output stream.
    async fn settle(&self, key: &str, tip: &Tip) -> Result<Row> {
        let settle = |activity: &mut Activity| {
            let (row, Some(ending)) = (&mut activity.row, tip.ending.clone()) else { return };
            if row.output_total < tip.mark.next {
                row.last_output_at = ending.finished_at;
            }
            row.settle_late(ending);
            row.output_total = tip.mark.next;
            activity.stored = tip.mark.stored;
            activity.holders.clear();
        };
        Ok(self.of(key).flush(&self.node, key, while_running(settle)).await?.row)
    }

    /// A producer is back, perhaps from another server: the row says where it is to go on.
    pub async fn reopen(&self, activity: Activity) -> Result<Row> {
        if !activity.is_running() {
            return Ok(activity.row);
        }
        self.of(&activity.row.key).forget_tip().await;
        self.write(&activity.row.key, Write::Merge { chunks: Vec::new(), next: 0 }).await
    }

    pub fn connect(self: &Arc<Self>, key: &str) -> Subscription {
        let (scribes, scribe) = (self.clone(), self.of(key));
        scribe.note_arrival();
        self.due.notify_one();
        Subscription::new(move || {
            scribe.note_leaving(scribes.node.host.now());
            scribes.due.notify_one();
        })
    }

    /// Stores what this server's writers know, once a round and whenever a producer comes or goes.
    pub async fn keep_flushing(self: Arc<Self>) {
        loop {
            let _ = timeout(ROUND, self.due.notified()).await;
            let _ = self.flush_all().await;
            sleep(ROUND / 20).await;
        }
    }

    pub async fn flush_all(&self) -> Result<()> {
        let mut due = Vec::new();
        {
            let (catalog, mut scribes) = (self.node.catalog.lock(), self.all.lock());
            scribes.retain(|key, scribe| {
                let running = catalog.activities.get(key).filter(|it| it.is_running());
                if running.is_some_and(|activity| scribe.has_news(activity, &self.node)) {
                    due.push((key.clone(), scribe.clone()));
                }
                running.is_some()
            });
        }
        each(
            due,
            |(key, scribe)| async move { scribe.flush(&self.node, &key, |_| {}).await.map(drop) },
        )
        .await
    }
}

/// Text that has no offset of its own, as appends of one entry each: a retry then repeats nothing.
fn single_entries(write: Write, max_bytes: usize) -> Vec<Write> {
    if !matches!(write, Write::Append { .. } | Write::Raw(_)) {
        return vec![write];
    }
    let frames = write.additions(0, &mut None, max_bytes).into_iter();
    let chunks = frames.flat_map(|frame: Output| frame.chunks);
    chunks
        .map(|it| Write::Append { text: it.text, channel: it.channel, gap_before: it.gap_before })
        .collect()
}

/// A row that has settled changes no more. Only its additions do, since a cause may be found later.
fn while_running(change: impl Fn(&mut Activity)) -> impl Fn(&mut Activity) {
    move |activity| {
        if activity.is_running() {
            change(activity);
        }
    }
}
