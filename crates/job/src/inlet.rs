//! The job's side of a mirror. It only copies bytes into a queue; decoding and masking happen behind
//! it, from a file with no name when memory is outrun.

mod backlog;
mod handover;
mod masking;
mod spill;

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backlog::{Backlog, Step};
use parking_lot::{Condvar, Mutex, MutexGuard};
use porthole_core::{Channel, Host, Size, Status};
use porthole_producer::{Mirror, Producer, Spool, SystemHost, ending_of};

use crate::signals;

/// Past this much in memory, the oldest goes to disk.
const SPILL_FROM_BYTES: usize = 1 << 20;
/// The most in memory. Past it, the oldest is lost.
const HELD_BYTES: usize = 4 << 20;
/// With no spool, a longer queue would only put off the wait for masking.
const UNSPOOLED_BYTES: usize = 256 << 10;
/// A writer that has filled the memory waits for the copy to disk, but only this long for each MiB
/// that the disk has taken,
const WAIT_PER_MIB: Duration = Duration::from_millis(10);
/// and no longer than this at a stretch, which is all that a stalled disk costs it.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// After the job's end, a backlog that has not moved for this long is given up.
const STALL: Duration = Duration::from_secs(2);

/// Takes what a [`Mirror`] does, in the same order. Clones are the same inlet.
#[derive(Clone)]
pub struct Inlet(Arc<Shared>);

struct Shared {
    mirror: Mirror,
    spool: Option<Spool>,
    state: Mutex<State>,
    /// For the thread that masks, for the one that spills, and for a writer who waits for either.
    has_step: Condvar,
    has_excess: Condvar,
    has_moved: Condvar,
}

#[derive(Default)]
struct State {
    backlog: Backlog,
    disk: Disk,
    has_masker: bool,
    /// A step has left the backlog, and has yet to reach the mirror.
    is_masking: bool,
    /// Masking leaves the processors to the job for a while.
    is_resting: bool,
    /// No step is taken, since the backlog is being handed over.
    is_halted: bool,
    received: usize,
    /// How long a writer may still wait.
    credit: Duration,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Disk {
    #[default]
    Unneeded,
    Asked,
    InUse,
    /// There is no spool. Masking then waits for nothing, so a writer can wait for that.
    None,
}

impl Inlet {
    /// For a mirror of `producer`'s.
    pub fn new(producer: &Producer, mirror: Mirror) -> Self {
        let state = Mutex::new(State { credit: LONGEST_WAIT, ..State::default() });
        let (spool, [has_step, has_excess, has_moved]) =
            (producer.spool().cloned(), Default::default());
        Self(Arc::new(Shared { mirror, spool, state, has_step, has_excess, has_moved }))
    }

    /// As [`Mirror::output`].
    pub fn output(&self, channel: Option<Channel>, bytes: &[u8]) {
        if bytes.is_empty() || self.0.mirror.key().is_none() {
            return;
        }
        let mut state = self.0.state.lock();
        state.backlog.push_output(channel, bytes, SystemHost.now());
        state.received = state.received.saturating_add(bytes.len());
        self.wake_masker(&mut state);
        if state.disk == Disk::Unneeded && state.received > SPILL_FROM_BYTES {
            state.disk =
                self.spawn("porthole-spill", spill::run).map_or(Disk::None, |()| Disk::Asked);
        }
        if state.backlog.held_bytes() > SPILL_FROM_BYTES {
            self.0.has_excess.notify_one();
        }
        self.make_room(&mut state);
    }

    /// As [`Mirror::pause`].
    pub fn pause(&self) {
        self.push(Step::Pause);
    }

    /// As [`Mirror::lost`], of unknown size.
    pub fn lost(&self, channel: Option<Channel>) {
        self.push(Step::Lost(channel));
    }

    /// As [`Mirror::interrupt`].
    pub fn interrupt(&self, channel: Option<Channel>) {
        self.push(Step::Interrupt(channel));
    }

    /// As [`Mirror::resize`].
    pub fn resize(&self, size: Size) {
        self.push(Step::Resize(size));
    }

    /// As [`Mirror::end`].
    pub fn end(&self, status: Status, detail: Option<&str>) {
        self.push(Step::End { status, detail: detail.map(str::to_owned), at: SystemHost.now() });
    }

    /// As [`Mirror::exited`].
    pub fn exited(&self, exit: ExitStatus) {
        let (status, detail) = ending_of(exit);
        self.end(status, Some(&detail));
    }

    /// Waits until the mirror has all that came before the ending. If the disk stalls, what is on
    /// it is lost.
    pub fn drain(&self) {
        let mut state = self.0.state.lock();
        while state.is_masking || state.backlog.has_ending() {
            if self.0.has_moved.wait_for(&mut state, STALL).timed_out()
                && state.backlog.is_on_disk()
            {
                state.is_halted = true;
                let rest = state.backlog.give_up_disk();
                drop(state);
                return rest.into_iter().for_each(|step| step.apply(&self.0.mirror));
            }
        }
    }

    fn push(&self, step: Step) {
        let mut state = self.0.state.lock();
        // Such a step is quick, and a job that prints nothing then needs no thread.
        if state.backlog.is_empty() && !state.is_masking && !state.is_halted {
            return step.apply(&self.0.mirror);
        }
        state.backlog.push(step);
        self.wake_masker(&mut state);
    }

    fn wake_masker(&self, state: &mut State) {
        state.has_masker = state.has_masker || self.spawn("porthole-mask", masking::run).is_ok();
        if state.has_masker {
            if !state.is_resting || state.backlog.has_ending() {
                self.0.has_step.notify_one();
            }
            return;
        }
        while let Some(step) = state.backlog.pop() {
            step.apply(&self.0.mirror);
        }
    }

    fn make_room(&self, state: &mut MutexGuard<State>) {
        while state.backlog.held_bytes()
            > if state.disk == Disk::None { UNSPOOLED_BYTES } else { HELD_BYTES }
        {
            if state.disk == Disk::None && !state.is_halted {
                self.0.has_moved.wait(state);
            } else if state.credit.is_zero() {
                state.backlog.lose_oldest_held();
            } else {
                let (began, credit) = (Instant::now(), state.credit);
                self.0.has_moved.wait_for(state, credit);
                state.credit = state.credit.saturating_sub(began.elapsed());
            }
        }
    }

    fn spawn(&self, name: &str, work: fn(&Shared)) -> io::Result<()> {
        let shared = self.0.clone();
        signals::spawn_deaf(name, move || work(&shared))
    }
}
