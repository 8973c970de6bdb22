//! Keeps a flood from taking the whole of a page that has other output to show.
//!
//! Such a flood is read in short turns, and so falls behind. It stays near its end by leaping to the
//! server's newest checkpoint. Both need a server that keeps what the page has not read.

use std::cell::Cell;
use std::rc::Rc;

use gloo_timers::future::TimeoutFuture;
use js_sys::Date;
use porthole_client::{Observation, Start};
use porthole_core::feed::Allowance;
use porthole_core::limits::MAX_OFFSET;
use porthole_term::Checkpoint;
use wasm_bindgen_futures::spawn_local;

use super::Output;

/// The time between two questions for the newest checkpoint.
const ASKING_MS: u32 = 1000;
/// A checkpoint that is nearer than this is reached by reading.
const LEAP_BYTES: u64 = 8 << 20;
/// No pause is longer, whatever happens to the clock.
const LONGEST_PAUSE_MS: f64 = 400.0;
/// What the server had on its way has come by then.
const SHORTEST_PAUSE_MS: u32 = 50;

#[derive(Default)]
pub struct GivingWay {
    allowance: Cell<Allowance>,
    /// The server has given a checkpoint, so it has history.
    is_kept: Cell<bool>,
    is_asking: Cell<bool>,
    is_paused: Cell<bool>,
}

impl Output {
    /// Follows each frame, which has taken the log this many bytes further.
    pub(super) fn give_way(self: &Rc<Self>, observation: &Observation, bytes: u64) {
        let GivingWay { allowance, is_kept, is_asking, is_paused } = &self.giving_way;
        let (mut left, now) = (allowance.get(), Date::now());
        left.spend(bytes, now);
        allowance.set(left);
        let has_company = self.client.streaming() > 1;
        let runs_in_company = has_company && self.is_running();
        self.log.set_company(runs_in_company);
        if left.overdrawn_ms(now).is_none() || !has_company {
            return;
        }
        if self.log.is_pinned() {
            // The tail that earlier output waits for is a long way off.
            self.earlier.borrow().iter().for_each(|earlier| earlier.allow());
        }
        if !is_asking.replace(true) {
            self.seek_newest();
        }
        if is_kept.get() && runs_in_company && !is_paused.replace(true) {
            self.pause(observation);
        }
    }

    /// The rest of work that has ended is wanted at once.
    fn is_running(&self) -> bool {
        let key = self.key.borrow();
        self.client.roster(|roster| roster.find(&key).is_some_and(|row| row.finished_at.is_none()))
    }

    fn pause(self: &Rc<Self>, observation: &Observation) {
        let (pause, output) = (observation.pause(), Rc::downgrade(self));
        spawn_local(async move {
            TimeoutFuture::new(SHORTEST_PAUSE_MS).await;
            let owed = output
                .upgrade()
                .and_then(|it| it.giving_way.allowance.get().overdrawn_ms(Date::now()));
            TimeoutFuture::new(owed.unwrap_or(0.0).min(LONGEST_PAUSE_MS) as u32).await;
            output.upgrade().inspect(|it| it.giving_way.is_paused.set(false));
            drop(pause);
        });
    }

    fn seek_newest(self: &Rc<Self>) {
        let (client, key, output) =
            (self.client.clone(), self.key.borrow().clone(), Rc::downgrade(self));
        spawn_local(async move {
            if let Ok(Start { at, state: Some(state) }) = client.checkpoint(&key, MAX_OFFSET).await
            {
                output
                    .upgrade()
                    .filter(|it| *it.key.borrow() == key)
                    .inspect(|it| it.leap(at, state));
            }
            TimeoutFuture::new(ASKING_MS).await;
            output.upgrade().inspect(|it| it.giving_way.is_asking.set(false));
        });
    }

    fn leap(self: &Rc<Self>, at: u64, state: Checkpoint) {
        self.giving_way.is_kept.set(true);
        // A later part's checkpoints know nothing of the parts before it.
        let may_leap = !self.log.is_pinned()
            && !self.is_later_part.get()
            && at > self.playback.get().offset() + LEAP_BYTES;
        let stream = self.stream.borrow().upgrade();
        if let Some(stream) = stream.filter(|_| may_leap) {
            self.move_to(at, state);
            self.giving_way.is_paused.set(false);
            self.start(&stream);
        }
    }
}
