//! One server's writes to one activity, and what it knows that the activity's record may not.

use std::ops::Range;

use parking_lot::Mutex;
use porthole_core::{Dates, Ring, Window, Write};
use porthole_store::Caps;

use crate::Result;
use crate::entry::{Body, Mark, Tip};
use crate::node::Node;
use crate::note::Activity;

/// Enough for a glance to keep up with all but a flood.
const WRITTEN_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Scribe {
    /// The end of what this server has stored, with no other's entry in between.
    written: Mutex<Option<Ring>>,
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
            activity.presence.arrive(&mut activity.row);
        } else if let Some(at) = self.left_at {
            activity.release(&node.id, at, node.grace_ms);
        } else {
            activity.holders.remove(&node.id);
        }
        if let Some(at) = self.written_at {
            activity.presence.renew(&mut activity.row, at);
        }
        if let Some((mark, at)) = self.output.filter(|(it, _)| it.stored > activity.stored) {
            (activity.stored, activity.row.output_total) = (mark.stored, mark.next);
            activity.row.last_output_at = Some(at);
        }
    }
}

impl Scribe {
    /// A new activity has no entries to ask for.
    pub fn begin(&self, activity: &Activity) {
        if let Ok(mut tip) = self.tip.try_lock() {
            tip.get_or_insert_default().size = activity.size;
        }
    }

    /// Another server may have written since.
    pub async fn forget_tip(&self) {
        *self.tip.lock().await = None;
    }

    pub fn just_written(&self, range: Range<u64>, max_bytes: usize) -> Option<Window> {
        let has_start = |ring: &&Ring| (ring.earliest()..ring.total()).contains(&range.start);
        self.written.lock().as_ref().filter(has_start).map(|ring| ring.window(range, max_bytes))
    }

    pub fn note_arrival(&self) {
        self.note(|news| (news.connections, news.left_at) = (news.connections + 1, None));
    }

    pub fn note_leaving(&self, now: u64) {
        self.note(|news| {
            news.connections -= 1;
            if news.connections == 0 {
                (news.left_at, news.written_at) = (Some(now), None);
            }
        });
    }

    /// Notes a write that renews a lease, and says whether its producer had left.
    pub fn note_write(&self, now: u64) -> bool {
        let mut had_left = false;
        self.note(|news| (news.written_at, had_left) = (Some(now), news.left_at.take().is_some()));
        had_left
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
            change(activity);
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
    pub async fn store(
        &self,
        node: &Node,
        activity: &Activity,
        write: &Write,
        dates: &Dates,
    ) -> Result<Tip> {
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
                let frames =
                    write.timed_frames(dates, tip.mark.next, &mut tip.size, node.entry_bytes());
                let end = match write {
                    Write::End { status, detail, .. } => {
                        Some(Body::End(activity.row.dated_ending(
                            *status,
                            detail.as_deref(),
                            dates.ended_at,
                            node.host.now(),
                        )))
                    }
                    _ => None,
                };
                for body in frames.into_iter().map(Body::Output).chain(end) {
                    let from = tip.mark.next;
                    if !tip.push(log, key, &body, head_cap).await? {
                        continue 'again;
                    }
                    if let Body::Output(output) = &body {
                        let mut written = self.written.lock();
                        written.take_if(|ring| ring.total() != from);
                        written.get_or_insert_with(|| Ring::new(WRITTEN_BYTES)).merge_frame(output);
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
