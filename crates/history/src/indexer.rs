//! Replays long output through a terminal, off the ingest path, to leave a checkpoint at the
//! start of each segment.

use std::collections::HashMap;
use std::io;
use std::sync::Weak;

use porthole_core::Window;
use porthole_segments::SegmentReader;
use porthole_store::{Checkpoint, Replay};

use crate::archive::Archive;
use crate::disk::{Disk, give_way};
use crate::recording::Recording;

/// A whole segment at a time.
const READ_BYTES: usize = 1 << 20;

pub fn run(archive: Weak<Archive>) {
    give_way();
    let mut replays = HashMap::new();
    while let Some(archive) = archive.upgrade() {
        let mut is_idle = true;
        for live in archive.all_live() {
            let Some(until) = live.next_checkpoint() else { continue };
            is_idle = false;
            let (reader, replay) = replays.entry(live.row().key).or_insert_with_key(|key| {
                (archive.disk.reader(key), Replay::after(checkpoint(&archive.disk, key, u64::MAX)))
            });
            // One at a turn, so that a long log does not hold the others up.
            step(&archive, &live, reader, replay, until);
            archive.sync(&live);
        }
        let live = archive.live.lock();
        replays.retain(|key, _| live.contains_key(key));
        drop(live);
        drop(archive);
        if is_idle {
            std::thread::park();
        }
    }
}

fn step(
    archive: &Archive,
    live: &Recording,
    reader: &mut SegmentReader,
    replay: &mut Replay,
    until: u64,
) {
    // After a restart, the checkpoints up to the replay's own are there already.
    let is_new = replay.offset() < until && advance(reader, replay, until).is_ok();
    let checkpoint = is_new.then(|| replay.checkpoint(archive.disk.caps)).flatten();
    live.index(&archive.disk, until, checkpoint);
}

/// The last checkpoint at or before an offset. Those of older terminal rules are made again first.
pub fn checkpoint(disk: &Disk, key: &str, before: u64) -> Option<Checkpoint> {
    let (mut reader, mut outdated) = (disk.reader(key), Vec::new());
    let stored = |before| reader.checkpoint(before).map(|(at, state)| Checkpoint { at, state });
    let mut best = stored(before);
    while let Some(old) = best.take_if(|it| !it.is_current()) {
        best = old.at.checked_sub(1).and_then(stored);
        outdated.push(old.at);
    }
    let mut replay = None;
    for at in outdated.into_iter().rev() {
        let replay = replay.get_or_insert_with(|| Replay::after(best.clone()));
        advance(&mut reader, replay, at).ok()?;
        if let Some(new) = replay.checkpoint(disk.caps) {
            // If it cannot be stored, it is made again for the next viewer.
            let _ = disk.folder(key).replace_checkpoint(new.at, &new.state);
            best = Some(new);
        }
    }
    best
}

fn advance(reader: &mut SegmentReader, replay: &mut Replay, until: u64) -> io::Result<()> {
    while replay.offset() < until {
        let window = reader.window(replay.offset()..until, READ_BYTES)?;
        replay.feed_timed(&window.unwrap_or(Window { chunks: Vec::new(), next: until }.into()));
    }
    Ok(())
}
