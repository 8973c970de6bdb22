//! Keeps a workspace's spools to their caps on size and age.

use std::cmp::Reverse;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use porthole_core::Caps;
use porthole_segments::{Folder, SEGMENT, private};

use super::{Spool, is_left};

/// With no server to deliver to, a courier is started this often at most, only to prune.
const PERIOD: Duration = Duration::from_secs(60);

impl Spool {
    /// Deletes what is too old. Past the cap on size, the oldest activities lose their output and
    /// keep their rows, so that each shows with its ending and a gap.
    pub fn prune(&self) {
        self.prune_to(Self::CAPS);
    }

    /// The same, unless any process has done so in the last minute.
    pub fn prune_if_due(&self) {
        if self.take_turn_to_prune() {
            self.prune();
        }
    }

    fn prune_to(&self, caps: Caps) {
        let mut all: Vec<_> = self.all_folders().map(|it| (measure(&it), it)).collect();
        // Turns are the last to lose their output.
        let is_turn =
            |folder: &Folder| folder.copied_row().is_some_and(|it| it.additions.turn.is_some());
        all.sort_by_cached_key(|((_, changed), folder)| Reverse((is_turn(folder), *changed)));
        let mut total = 0;
        for (count, ((bytes, changed), folder)) in (1..).zip(all) {
            total += Caps::ROW_BYTES + bytes;
            let is_old = changed.elapsed().is_ok_and(|age| age > caps.age);
            if !is_left(&folder) {
                continue;
            } else if is_old || count * Caps::ROW_BYTES > caps.total {
                let _ = folder.remove();
            } else if total > caps.total {
                for start in folder.starts(SEGMENT).unwrap_or_default() {
                    let _ = fs::remove_file(folder.file(start, SEGMENT));
                }
            }
        }
    }

    /// The time of this file is that of the last pruning.
    fn stamp(&self) -> PathBuf {
        self.state.join("spool/pruned")
    }

    pub(super) fn note_first_use(&self) {
        let _ = private().open(self.stamp());
    }

    pub(super) fn take_turn_to_prune(&self) -> bool {
        let last = fs::metadata(self.stamp()).and_then(|it| it.modified());
        last.is_ok_and(|last| last.elapsed().is_ok_and(|age| age > PERIOD))
            && private()
                .open(self.stamp())
                .and_then(|it| it.set_modified(SystemTime::now()))
                .is_ok()
    }
}

/// What a folder's files take, and when the newest was written.
pub fn measure(folder: &Folder) -> (u64, SystemTime) {
    let entries = fs::read_dir(folder.path()).into_iter().flatten().flatten();
    let files: Vec<_> = entries.filter_map(|entry| entry.metadata().ok()).collect();
    let written = files.iter().filter_map(|file| file.modified().ok()).max();
    let made = || fs::metadata(folder.path()).and_then(|it| it.modified()).ok();
    (
        files.iter().map(fs::Metadata::len).sum(),
        written.or_else(made).unwrap_or_else(SystemTime::now),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_give_way_first_and_a_running_one_never() {
        let workspace = tempfile::tempdir().unwrap();
        let spool = Spool::own(workspace.path());
        let folders = [0, 1, 2, 30, 31].map(|days: u64| {
            let folder = spool.create(&format!("{days:08}-0000-0000-0000-000000000000")).unwrap();
            let file = private().open(folder.file(0, SEGMENT)).unwrap();
            file.set_len(1 << 20).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
            folder
        });
        let _producer = super::super::lock_if_free(folders[4].path()).unwrap();
        spool.prune_to(Caps { total: 3 << 20, ..Spool::CAPS });
        let left = folders.map(|it| it.path().exists().then(|| measure(&it).0 >> 20));
        assert_eq!(left, [Some(1), Some(1), Some(0), None, Some(1)]);
    }
}
