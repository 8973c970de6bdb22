//! Writes one activity to the spool, but never where that could change the job.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use porthole_core::frames::Output;
use porthole_core::{Additions, Row, Timed, Window};
use porthole_segments::{Folder, Saved, Segments};
use rustix::fs::{StatVfs, statvfs};
use rustix::process::{Resource, getrlimit};

use super::{OFF, Spool};
use crate::address::setting;

/// The spool leaves this much of its disk free, for the job.
const FLOOR_BYTES: u64 = 1 << 30;
/// A file past the process's limit would kill it with a signal, and no segment is this long.
const LEAST_FILE_LIMIT: u64 = 4 << 20;

/// An activity's folder, which is locked for as long as this lives.
pub struct Deposit {
    folder: Folder,
    segments: Segments,
    pub lock: Arc<File>,
}

impl Spool {
    /// Goes on from what the folder has. `lock` is the folder's, if this process has been given it.
    pub(crate) fn deposit(
        &self,
        row: &Row,
        additions: Additions,
        lock: Option<Arc<File>>,
    ) -> io::Result<Deposit> {
        self.disk(LEAST_FILE_LIMIT)?;
        let folder = self.create(&row.key)?;
        let lock = lock.map_or_else(|| File::open(folder.path()).map(Arc::new), Ok)?;
        lock.lock()?;
        let deposit = Deposit { segments: Segments::resume(folder.clone())?.0, folder, lock };
        deposit.save(row, additions).map(|()| deposit)
    }

    /// A file that has no name, on the spool's disk, for up to `bytes` that are not yet masked.
    pub fn unnamed_file(&self, bytes: u64) -> io::Result<File> {
        tempfile::tempfile_in(self.disk(bytes)?)
    }

    /// Fails if the disk of an [`unnamed_file`](Self::unnamed_file) has no more room to spare.
    pub fn check_room_beside(file: &File) -> io::Result<()> {
        check_room(rustix::fs::fstatvfs(file)?)
    }

    /// A folder on the spool's disk, if files of this size may be written there.
    fn disk(&self, file_bytes: u64) -> io::Result<&Path> {
        let is_off = setting("PORTHOLE_SPOOL").is_some_and(|it| it == "0")
            || self.state.join(OFF).exists()
            || getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < file_bytes);
        let place = self.folder.ancestors().find(|it| it.exists()).unwrap_or(".".as_ref());
        if is_off || is_in_memory(place) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        check_room(statvfs(place)?).map(|()| place)
    }
}

impl Deposit {
    pub const FRAME_BYTES: usize = 256 << 10;

    pub fn written(&self) -> u64 {
        self.segments.written
    }

    pub fn append(&mut self, window: Timed<Window>) -> io::Result<()> {
        check_room(statvfs(self.folder.path())?)?;
        self.segments.append(&window.map(Output::from), Spool::CAPS.stretch_bytes())?;
        self.segments.keep_to(Spool::CAPS.activity_bytes())
    }

    pub fn drop_before(&mut self, delivered: u64) -> io::Result<()> {
        self.segments.drop_before(delivered)
    }

    /// Stores the ending, if `row` has one.
    pub fn settle(&mut self, row: &Row, additions: Additions) -> io::Result<()> {
        row.finished_at.map_or(Ok(()), |_| self.save(row, additions))
    }

    fn save(&self, row: &Row, additions: Additions) -> io::Result<()> {
        self.folder.copy_row(&Saved { row: row.clone(), lease_ms: None, size: None, additions })
    }
}

fn check_room(disk: StatVfs) -> io::Result<()> {
    let has_room = disk.f_bavail.saturating_mul(disk.f_frsize) > FLOOR_BYTES;
    if has_room { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
}

#[cfg(target_os = "linux")]
fn is_in_memory(place: &Path) -> bool {
    rustix::fs::statfs(place)
        .is_ok_and(|disk| disk.f_type == libc::TMPFS_MAGIC as rustix::fs::FsWord)
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}
