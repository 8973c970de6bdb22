//! The janitor: stores what is behind, and keeps history to its caps on age and total size.

use std::sync::Weak;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use porthole_store::Caps;

use crate::archive::Archive;
use crate::error::Result;

const ROUND: Duration = Duration::from_secs(1);

pub fn run(archive: Weak<Archive>) {
    let mut due = Instant::now();
    while let Some(archive) = archive.upgrade() {
        let mut works = archive.disk.condition.note(expire(&archive));
        if Instant::now() >= due {
            due = Instant::now() + ROUND;
            // This also stores the endings that no producer sent.
            for live in archive.all_live() {
                works &= archive.sync(&live);
            }
            if works {
                archive.disk.condition.note_recovery();
            }
        }
        drop(archive);
        std::thread::park_timeout(due.saturating_duration_since(Instant::now()));
    }
}

pub fn expire(archive: &Archive) -> Result<()> {
    let too_old = archive.host.now().saturating_sub(archive.disk.caps.age_ms());
    loop {
        let (_turn, _files) = (archive.turn.lock(), archive.disk.settled_files.lock());
        let oldest = archive.disk.rows.lock().oldest(archive.disk.is_over_total())?;
        let Some((saved, bytes)) = oldest else {
            if archive.disk.is_over_total() && finish_first_to_settle(archive) {
                continue;
            }
            break;
        };
        if saved.row.finished_at >= Some(too_old) && !archive.disk.is_over_total() {
            return Ok(());
        }
        archive.registry.forget(&saved.row.key);
        archive.disk.folder(&saved.row.key).remove()?;
        archive.disk.rows.lock().delete(&saved.row.key)?;
        archive.disk.condition.stored.fetch_sub(bytes, Relaxed);
        archive.disk.condition.expired.fetch_add(bytes.saturating_sub(Caps::ROW_BYTES), Relaxed);
    }
    // Only running work is left, so the largest of it gives way.
    if archive.disk.is_over_total() {
        let live = archive.all_live();
        let share = archive.disk.caps.share(live.iter().map(|live| live.bytes()).collect());
        live.iter().try_for_each(|live| live.keep_to(&archive.disk, share))?;
    }
    Ok(())
}

/// An activity that waits only for its checkpoints has settled too, and must go before any other
/// loses its middle. False if there is none that can be finished.
fn finish_first_to_settle(archive: &Archive) -> bool {
    let settled = archive.all_live().into_iter().filter(|live| live.row().finished_at.is_some());
    settled.min_by_key(|live| live.row().finished_at).is_some_and(|live| {
        let row = live.row();
        live.index(&archive.disk, row.output_total, None);
        archive.sync(&live) && !archive.live.lock().contains_key(&row.key)
    })
}
