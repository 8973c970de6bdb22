//! The thread that copies to the spool what the server is slow to take. Only this thread writes
//! there, so a disk that stalls costs a gap, and never holds the job.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::Wake;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use porthole_core::{Additions, Load, Progress, RingReader, Row, Source, Timed, Window};
use porthole_segments::SegmentReader;

use super::{PACED_BACKLOG_BYTES, Shared};
use crate::Spool;
use crate::spool::Deposit;

/// An activity is spooled once it is this far ahead of the server. That is more than a writer who
/// keeps the server's pace gets, and much less than its ring holds.
const BACKLOG_BYTES: u64 = PACED_BACKLOG_BYTES + (1 << 20);
/// Or once the server has lacked something of it for this long.
const BACKLOG_TIME: Duration = Duration::from_secs(1);
/// The thread looks after this many writes, which are far less than a ring.
const WRITES_UNSEEN: u32 = 16;

/// Wakes the thread.
#[derive(Default)]
pub struct Alarm {
    thread: OnceLock<Thread>,
    /// How many more writes it sleeps through.
    writes_left: AtomicU32,
}

impl Alarm {
    pub fn sound(&self) {
        self.thread.get().into_iter().for_each(Thread::unpark);
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.writes_left.fetch_sub(1, SeqCst) == 1 {
            self.sound();
        }
    }
}

/// `None` if there is no thread to be had.
pub fn start(shared: &Arc<Shared>) -> Option<Arc<Alarm>> {
    let (spool, alarm) = (shared.spool.clone()?, Arc::<Alarm>::default());
    let (shared, own) = (shared.clone(), alarm.clone());
    let builder = thread::Builder::new().name("porthole-spool".into());
    let thread = builder.spawn(move || run(&shared, &spool, &own)).ok()?;
    alarm.thread.get_or_init(|| thread.thread().clone());
    Some(alarm)
}

fn run(shared: &Shared, spool: &Spool, alarm: &Alarm) {
    let (mut parcels, mut is_busy) = (Vec::new(), false);
    let had_workspace = spool.workspace().exists();
    loop {
        // Set before looking, so that no write falls between the look and the sleep.
        alarm.writes_left.store(if is_busy { WRITES_UNSEEN } else { 1 }, SeqCst);
        let mut state = shared.state.lock();
        if state.closed {
            return;
        }
        parcels.extend(state.to_spool.drain(..).map(Parcel::new));
        let is_wanted = state.spool_all;
        drop(state);
        // Spooling would bring back a workspace that has been deleted.
        let is_deleted = had_workspace && !spool.workspace().exists();
        parcels.retain_mut(|parcel| !is_deleted && parcel.tend(shared, spool, is_wanted));
        let mut state = shared.state.lock();
        state.spool_all &= !is_wanted;
        state.spool_fails = is_deleted || parcels.iter().any(|parcel| parcel.has_failed);
        drop(state);
        shared.changed.notify_all();
        let was_busy = is_busy;
        is_busy = parcels.iter().any(|parcel| parcel.behind_since.is_some());
        match (was_busy, is_busy) {
            (_, true) => {
                alarm.writes_left.store(WRITES_UNSEEN, SeqCst);
                thread::park_timeout(BACKLOG_TIME / 4);
            }
            (true, false) => {}
            (false, false) => thread::park(),
        }
    }
}

/// An activity that may need spooling.
struct Parcel {
    ring: RingReader,
    key: String,
    deposit: Option<Deposit>,
    /// Since when something of it has been neither delivered nor spooled.
    behind_since: Option<Instant>,
    has_failed: bool,
}

impl Parcel {
    fn new(ring: RingReader) -> Self {
        Self { key: ring.row().key, ring, deposit: None, behind_since: None, has_failed: false }
    }

    /// Spools what is due. False once nothing more will be.
    fn tend(&mut self, shared: &Shared, spool: &Spool, is_wanted: bool) -> bool {
        let row = self.ring.row();
        let state = shared.state.lock();
        let Some(delivered) = state.ledger.get(&self.key).map(|it| it.delivered) else {
            drop(state);
            self.deposit.iter().for_each(|_| spool.discard(&self.key));
            return false;
        };
        let (is_away, has_connected) = (state.stalled, state.last_progress.is_some());
        drop(state);
        let (has_ended, spooled) =
            (row.finished_at.is_some(), self.deposit.as_ref().map(Deposit::written));
        // Until it ends, a turn is in a file of its own, from which another process may go on.
        if !has_ended && self.ring.additions().turn.is_some() {
            return true;
        }
        let is_known = spooled.is_some() || has_connected && !is_away;
        if is_known
            && !has_ended
            && !is_wanted
            && spooled.unwrap_or(0).max(delivered) >= row.output_total
        {
            self.behind_since = None;
            return true;
        }
        let is_late = self.behind_since.get_or_insert_with(Instant::now).elapsed() >= BACKLOG_TIME;
        let is_urgent =
            row.output_total.saturating_sub(delivered) > BACKLOG_BYTES || has_ended && is_away;
        if !(is_wanted || is_late || is_urgent && !self.has_failed) {
            return true;
        }
        self.has_failed = self.store(&row, delivered, shared, spool).is_err();
        self.behind_since = Some(Instant::now());
        self.has_failed || !has_ended
    }

    fn store(
        &mut self,
        row: &Row,
        delivered: u64,
        shared: &Shared,
        spool: &Spool,
    ) -> io::Result<()> {
        let deposit = match &mut self.deposit {
            Some(deposit) => deposit,
            none => {
                let lock = shared.state.lock().ledger.get(&self.key).and_then(|it| it.lock.clone());
                none.insert(spool.deposit(row, self.ring.additions(), lock)?)
            }
        };
        deposit.drop_before(delivered)?;
        loop {
            let from = deposit.written().max(delivered);
            if let Some(account) = shared.state.lock().ledger.get_mut(&self.key) {
                // Once the activity has ended, the lock must go with the deposit, for a courier to come.
                let lock = row.finished_at.is_none().then(|| deposit.lock.clone());
                (account.spooled, account.lock) = (Some(from), lock);
            }
            shared.changed.notify_all();
            if from >= row.output_total {
                return deposit.settle(row, self.ring.additions());
            }
            deposit
                .append(self.ring.timed_window_now(from..row.output_total, Deposit::FRAME_BYTES))?;
        }
    }
}

/// An activity as the uplink reads it: from its ring where that reaches, and from the spool below.
pub struct Overflowing {
    ring: RingReader,
    spooled: SegmentReader,
}

impl Overflowing {
    pub fn new(ring: RingReader, spool: &Spool) -> Self {
        Self { spooled: spool.reader(&ring.row().key), ring }
    }
}

impl Load for Overflowing {
    fn row(&self) -> Row {
        self.ring.row()
    }

    fn progress(&self) -> Progress {
        self.ring.progress()
    }

    fn additions(&self) -> Additions {
        self.ring.additions()
    }

    fn window(&mut self, range: Range<u64>, max_bytes: usize) -> Timed<Window> {
        let held = self.ring.timed_window_now(range.clone(), max_bytes);
        let below = Some(range.start..held.value.start()).filter(|below| !below.is_empty());
        let spooled = below.and_then(|below| self.spooled.window(below, Spool::READ_BYTES).ok()?);
        spooled.unwrap_or(held)
    }
}
