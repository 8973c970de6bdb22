//! Writes to an activity, from whichever server its producer has reached.
//!
//! Output and the ending go to the output stream at once. The row's record follows: at once for
//! what people wait for, and once a second for the totals.

use std::sync::Arc;

use parking_lot::Mutex;
use porthole_core::frames::Output;
use porthole_core::{Caller, Ending, Row, Subscription, Write};
use porthole_server::Caps;

use crate::Result;
use crate::entry::{Body, Mark, Tip};
use crate::log::PATIENCE;
use crate::node::Node;
use crate::record::Activity;

#[derive(Default)]
pub struct Writer {
    /// The last entry as far as this server knows. If it is stale, the next publish is refused.
    tip: tokio::sync::Mutex<Option<Tip>>,
    news: Mutex<News>,
    /// So that older news cannot overtake newer.
    telling: tokio::sync::Mutex<()>,
}

/// What this server knows that the record may not.
#[derive(Clone, Default)]
struct News {
    /// How many changes there have been, and how many of them the record has.
    count: u64,
    told: u64,
    connections: usize,
    /// When the last connection went, or else when a write renewed the lease: the later of them.
    left_at: Option<u64>,
    written_at: Option<u64>,
    /// The newest entry's mark, and when output last came.
    output: Option<(Mark, u64)>,
}

impl News {
    fn tell(&self, activity: &mut Activity, node: &Node) {
        if !activity.is_running() {
            return;
        }
        if self.connections > 0 {
            activity.holders.insert(node.id.clone());
            activity.row.disconnected = false;
        } else if let Some(at) = self.left_at {
            activity.release(&node.id, at.saturating_add(node.grace_ms));
        } else {
            activity.holders.remove(&node.id);
        }
        if let (Some(lease), Some(at)) = (activity.lease_ms, self.written_at) {
            let renewed = at.saturating_add(lease);
            let was_away = std::mem::take(&mut activity.row.disconnected);
            activity.deadline = if was_away { renewed } else { renewed.max(activity.deadline) };
        }
        if let Some((mark, at)) = self.output.filter(|(it, _)| it.stored > activity.stored) {
            (activity.stored, activity.row.output_total) = (mark.stored, mark.next);
            activity.row.last_output_at = Some(at);
        }
    }
}

impl Writer {
    /// A new activity has no entries to ask for.
    pub fn begin(&self, activity: &Activity) {
        if let Ok(mut tip) = self.tip.try_lock() {
            tip.get_or_insert_default().size = activity.size;
        }
    }

    fn note(&self, change: impl FnOnce(&mut News)) {
        let mut news = self.news.lock();
        news.count += 1;
        change(&mut news);
    }

    /// Whether the record lacks something. It may also have lost this server, if another took it
    /// for dead.
    pub fn has_news(&self, activity: &Activity, node: &Node) -> bool {
        let news = self.news.lock();
        news.count > news.told || (news.connections > 0) != activity.holders.contains(&node.id)
    }

    /// Brings the record up to date, with this further change.
    pub async fn flush(
        &self,
        node: &Node,
        key: &str,
        change: impl Fn(&mut Activity),
    ) -> Result<Activity> {
        let _turn = self.telling.lock().await;
        let news = self.news.lock().clone();
        let tell = |activity: &mut Activity| {
            news.tell(activity, node);
            if activity.is_running() {
                change(activity);
            }
        };
        let activity = node.amend(key, tell).await?;
        let mut latest = self.news.lock();
        latest.told = news.count;
        // Told again later, these would undo what another server has told since.
        latest.left_at.take_if(|at| Some(*at) == news.left_at);
        latest.written_at.take_if(|at| Some(*at) == news.written_at);
        Ok(activity)
    }

    /// Stores what `write` adds, and gives the last entry.
    async fn store(&self, node: &Node, activity: &Activity, write: &Write) -> Result<Tip> {
        let (log, key) = (&node.nats.output, &activity.row.key);
        // The head is full once another entry might not fit.
        let head_cap =
            Caps::head_of(node.caps.activity_bytes()).saturating_sub(node.entry_bytes() as u64);
        let mut held = self.tip.lock().await;
        'again: loop {
            // Taken out, so that a failure or a cancellation leaves no guess behind.
            let mut tip = match held.take() {
                Some(tip) => tip,
                None => Tip::load(log, activity).await?,
            };
            if tip.ending.is_none() {
                let frames = write.additions(tip.mark.next, &mut tip.size, node.entry_bytes());
                let end = ending(write, &activity.row, node.host.now()).map(Body::End);
                for body in frames.into_iter().map(Body::Output).chain(end) {
                    if !tip.push(log, key, body, head_cap).await? {
                        continue 'again;
                    }
                    if tip.ending.is_none() {
                        self.note(|news| news.output = Some((tip.mark, node.host.now())));
                    }
                }
            }
            return Ok(held.insert(tip).clone());
        }
    }
}

fn ending(write: &Write, row: &Row, now: u64) -> Option<Ending> {
    let Write::End { status, detail, .. } = write else { return None };
    let (detail, finished_at) = (detail.clone().or(row.detail.clone()), now.max(row.started_at));
    Some(Ending { status: *status, detail, finished_at: Some(finished_at) })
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

impl Node {
    /// The most text in an entry. Each waits for the one before it, so a flood needs large ones.
    fn entry_bytes(&self) -> usize {
        self.caps.stretch_bytes() as usize
    }

    pub fn writer(&self, key: &str) -> Arc<Writer> {
        self.writers.lock().entry(key.to_owned()).or_default().clone()
    }

    pub async fn write(&self, key: &str, write: Write) -> Result<Row> {
        let mut activity = self.known(key, &Caller::Everyone)?;
        if !activity.is_running() {
            return Ok(activity.row);
        }
        let (writer, now) = (self.writer(key), self.host.now());
        let mut has_returned = false;
        if activity.lease_ms.is_some() {
            writer.note(|news| {
                (news.written_at, has_returned) = (Some(now), news.left_at.take().is_some());
            });
        }
        if let Write::Detail(detail) = &write {
            let describe = |it: &mut Activity| it.row.detail = Some(detail.clone());
            activity = writer.flush(self, key, describe).await?;
            return Ok(self.advanced(activity.row, 0));
        }
        let mut total = 0;
        for write in single_entries(write, self.entry_bytes()) {
            let tip = writer.store(self, &activity, &write).await?;
            if tip.ending.is_some() {
                return self.settle(key, &tip).await;
            }
            total = tip.mark.next;
        }
        // A lease that is about to run out cannot wait for the next round.
        let is_urgent = activity.deadline < now + PATIENCE.as_millis() as u64;
        if activity.lease_ms.is_some() && (is_urgent || has_returned || activity.row.disconnected) {
            activity = writer.flush(self, key, |_| {}).await?;
        }
        Ok(self.advanced(activity.row, total))
    }

    /// Gives the record the ending that won in the output stream.
    async fn settle(&self, key: &str, tip: &Tip) -> Result<Row> {
        let settle = |activity: &mut Activity| {
            let (row, Some(ending)) = (&mut activity.row, tip.ending.clone()) else { return };
            if row.output_total < tip.mark.next {
                row.last_output_at = ending.finished_at;
            }
            (row.status, row.detail, row.finished_at) =
                (ending.status, ending.detail, ending.finished_at);
            (row.output_total, row.disconnected) = (tip.mark.next, false);
            activity.stored = tip.mark.stored;
            activity.holders.clear();
        };
        Ok(self.writer(key).flush(self, key, settle).await?.row)
    }

    /// A producer is back, perhaps from another server: the row says where it is to go on.
    pub async fn reopen(&self, activity: Activity) -> Result<Row> {
        if !activity.is_running() {
            return Ok(activity.row);
        }
        *self.writer(&activity.row.key).tip.lock().await = None;
        self.write(&activity.row.key, Write::Merge { chunks: Vec::new(), next: 0 }).await
    }

    pub fn connect(self: &Arc<Self>, key: &str) -> Subscription {
        let (node, writer) = (self.clone(), self.writer(key));
        writer.note(|news| (news.connections, news.left_at) = (news.connections + 1, None));
        self.flush.notify_one();
        Subscription::new(move || {
            writer.note(|news| {
                news.connections -= 1;
                if news.connections == 0 {
                    (news.left_at, news.written_at) = (Some(node.host.now()), None);
                }
            });
            node.flush.notify_one();
        })
    }
}
