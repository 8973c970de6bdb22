//! Terminal checkpoints. They are built when a viewer first asks, since a server takes no output
//! that nobody is watching, and are stored for every server.

use std::sync::Arc;
use std::task::Waker;

use porthole_core::{Caller, Source};
use porthole_store::{Checkpoint, Replay};

use crate::log::Message;
use crate::showing::Showings;
use crate::{Result, entry};

const READ_BYTES: usize = 256 << 10;

fn decode(message: &Message) -> Option<Checkpoint> {
    let (at, state) = message.payload.split_first_chunk()?;
    Some(Checkpoint { at: u64::from_le_bytes(*at), state: String::from_utf8(state.to_vec()).ok()? })
}

impl Showings {
    pub async fn checkpoint(
        self: &Arc<Self>,
        key: &str,
        before: u64,
    ) -> Result<Option<Checkpoint>> {
        // Those of other rules are left to the servers that have them.
        let part = format!("terminal.rules-{}", Checkpoint::RULES);
        let (log, subject) = (&self.node.nats.output, entry::subject(key, &part));
        let viewer = self.attach(key, &Caller::Everyone, Waker::noop().clone()).await?;
        let _turn = viewer.showing.indexing.lock().await;
        let last = log.last(&subject).await?;
        let (mut seq, mut best) =
            (last.as_ref().map_or(0, |it| it.seq), last.as_ref().and_then(decode));
        if best.as_ref().is_some_and(|last| last.at > before) {
            let is_past = |message: &Message| decode(message).is_none_or(|it| it.at > before);
            return Ok(log
                .partition(&subject, 1..=seq, is_past)
                .await?
                .0
                .as_ref()
                .and_then(decode));
        }
        // Not at the very end: a viewer that starts there would have nothing to read.
        let until = before.min(viewer.progress().total.saturating_sub(1));
        let (mut replay, stretch, mut stored) =
            (Replay::after(best.clone()), self.node.caps.stretch_bytes(), 0);
        // The place of the first release's last checkpoint gets one again, so a log opens where it did.
        let old = log.last(&entry::subject(key, "terminal.checkpoints")).await?;
        let old = old.as_ref().and_then(decode).map(|it| it.at);
        let goal_after =
            |at: u64| old.filter(|old| *old > at).unwrap_or(u64::MAX).min(at + stretch);
        let mut goal = goal_after(replay.offset());
        while goal <= until {
            let from = replay.offset();
            let window =
                viewer.timed_window(from..until, READ_BYTES.min((goal - from) as usize)).await?;
            replay.feed_timed(&window);
            if replay.offset() < goal {
                continue;
            }
            goal = goal_after(replay.offset());
            let Some(checkpoint) = replay.checkpoint(self.node.caps).filter(|it| it.at <= before)
            else {
                continue;
            };
            // If another server is at the same work, it is left to do the storing.
            let payload = [&checkpoint.at.to_le_bytes(), checkpoint.state.as_bytes()].concat();
            let bytes = payload.len() as u64;
            if let Some(next) = log.put(&subject, seq, payload.into()).await? {
                (seq, stored) = (next, stored + bytes);
            }
            best = Some(checkpoint);
        }
        if stored > 0 {
            self.node.amend(key, |activity| activity.indexed += stored).await?;
        }
        Ok(best)
    }
}
