//! The thread that takes each step of the backlog to the mirror.

use std::time::Instant;

use parking_lot::MutexGuard;

use super::{Disk, Shared};

/// Behind a job that outruns it, masking rests this many times as long as it works,
const REST_FACTOR: u32 = 15;
/// unless this much is waiting, and more would soon be lost.
const URGENT_BYTES: usize = 1200 << 20;

pub fn run(shared: &Shared) {
    let (mut state, mut is_modest) = (shared.state.lock(), false);
    loop {
        let Some(step) = (!state.is_halted).then(|| state.backlog.pop()).flatten() else {
            shared.has_step.wait(&mut state);
            continue;
        };
        state.is_masking = true;
        let (received, spilled, began) =
            (state.received, step.spilled().map(|it| it.1), Instant::now());
        MutexGuard::unlocked(&mut state, || {
            // Only on Linux does this leave the other threads as they are.
            if spilled.is_some()
                && cfg!(target_os = "linux")
                && !std::mem::replace(&mut is_modest, true)
            {
                let _ = rustix::process::nice(10);
            }
            step.apply(&shared.mirror);
            drop(step);
        });
        state.is_masking = false;
        shared.has_moved.notify_all();
        if spilled.is_some_and(|length| state.received - received > length)
            && state.backlog.spilled_bytes() < URGENT_BYTES
        {
            // A low priority would not do: the spool and the server work on what is masked, at theirs.
            let rest = (began.elapsed() * REST_FACTOR).min(super::LONGEST_WAIT);
            state.is_resting = true;
            shared.has_step.wait_while_for(&mut state, |it| !it.backlog.has_ending(), rest);
            state.is_resting = false;
        }
        if state.disk == Disk::InUse {
            let has_ended = || shared.state.lock().backlog.has_ending();
            MutexGuard::unlocked(&mut state, || shared.mirror.wait_for_takers(has_ended));
        }
    }
}
