//! The end of a producer: how long it waits for the server, and what becomes of the rest.

use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::{PACED_STALL, State, Uplink};
use crate::{ConnectError, Spool};

/// The time that the thread gets to send the endings alone, when their output must be given up.
const LAST_WORD: Duration = Duration::from_millis(15);

/// Who delivers the spool once the producer has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Afterwards {
    /// A process that the producer starts, which calls [`Spool::carry`](crate::Spool::carry).
    Courier,
    /// The workspace's server, if the work is for that one. Otherwise perhaps nobody.
    Server,
}

/// A wait ends when nothing has moved for `stall`, or after `longest` in all.
#[derive(Clone, Copy)]
pub struct Patience {
    pub stall: Duration,
    pub longest: Duration,
}

impl Patience {
    /// Long enough for a server on this machine, also a busy one, or for its disk.
    const NEAR: Self = Self::of_millis(190, 3_000);
    /// For a server elsewhere, when this is the last chance to reach it.
    const FAR: Self = Self::of_millis(2_000, 60_000);
    /// For a server that is elsewhere or frozen, when a courier can take over.
    const HANDING_OVER: Self = Self::of_millis(25, 25);

    pub const fn of_millis(stall: u64, longest: u64) -> Self {
        Self { stall: Duration::from_millis(stall), longest: Duration::from_millis(longest) }
    }
}

impl Uplink {
    /// Waits for the server to have everything, but only while it keeps taking more: a frozen
    /// or absent server costs under a quarter of a second, and a slow one three seconds.
    /// A pump that has been keeping the server's pace allows it a second's pause here as well.
    /// Call it after the activities have ended and before the process exits.
    ///
    /// An uplink that is [`spooling`](Self::spooling) then leaves the rest in the spool. Where that
    /// cannot be, or nobody would deliver it, it gives a server on another machine up to a minute.
    pub fn finish(&self) -> Result<(), ConnectError> {
        let finished = self.deliver_or_spool();
        if self.afterwards == Some(Afterwards::Server) {
            self.spool().into_iter().for_each(Spool::prune_if_due);
        }
        finished
    }

    fn deliver_or_spool(&self) -> Result<(), ConnectError> {
        let (began, mut state) = (Instant::now(), self.shared.state.lock());
        let is_far = self.spool().is_some_and(|spool| spool.is_remote());
        let near = match state.paced && !state.stalled {
            true => Patience { stall: PACED_STALL, ..Patience::NEAR },
            false => Patience::NEAR,
        };
        let is_collected = match self.afterwards {
            Some(Afterwards::Courier) => true,
            Some(Afterwards::Server) => self.spool().is_some_and(|spool| spool.is_own()),
            None => false,
        };
        self.hurry(&mut state);
        if is_collected {
            let is_slow = is_far || state.is_frozen;
            self.wait(&mut state, began, if is_slow { Patience::HANDING_OVER } else { near });
            if !state.ledger.is_empty() && self.spool_the_rest(&mut state) {
                let fault = state.fault.take().unwrap_or(ConnectError::Stalled);
                return Err(ConnectError::Spooled(fault.into()));
            }
        }
        let is_in_time = self.wait(&mut state, began, if is_far { Patience::FAR } else { near });
        if !is_in_time {
            state.skip_backlog = true;
            self.shared.bell.ring();
            self.shared.changed.wait_while_for(&mut state, |state| state.skip_backlog, LAST_WORD);
        }
        if !is_collected && !state.ledger.is_empty() {
            self.spool_the_rest(&mut state);
        }
        if is_in_time { state.fault.take().map_or(Ok(()), Err) } else { Err(ConnectError::Stalled) }
    }

    pub(crate) fn expect_no_answer(&self) {
        self.shared.state.lock().is_frozen = true;
    }

    pub(crate) fn spool_now(&self) -> bool {
        self.spool_the_rest(&mut self.shared.state.lock())
    }

    pub(super) fn hurry(&self, state: &mut State) {
        (state.hurry, state.hopeless) = (true, false);
        self.shared.bell.ring();
    }

    /// Waits until all is delivered, or it is plain that it will not be. False if time ran out.
    pub(super) fn wait(
        &self,
        state: &mut MutexGuard<State>,
        began: Instant,
        patience: Patience,
    ) -> bool {
        while !state.ledger.is_empty() && !state.hopeless && !state.closed {
            let progress = state.last_progress.map_or(began, |at| at.max(began));
            let deadline = (progress + patience.stall).min(began + patience.longest);
            if Instant::now() >= deadline {
                return false;
            }
            self.shared.changed.wait_until(state, deadline);
        }
        true
    }

    /// Whether the spool now has all that the server has not.
    fn spool_the_rest(&self, state: &mut MutexGuard<State>) -> bool {
        let Some(alarm) = self.alarm.as_ref().filter(|_| !state.closed) else { return false };
        let (Patience { stall, longest }, began) = (Patience::NEAR, Instant::now());
        state.spool_all = true;
        alarm.sound();
        while state.spool_all {
            if self.shared.changed.wait_for(state, stall).timed_out() || began.elapsed() > longest {
                return false;
            }
        }
        !state.spool_fails
    }
}
