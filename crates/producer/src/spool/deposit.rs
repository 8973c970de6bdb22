//! Writes one activity to the spool, but never where that could change the job.

use std::fs::File;
use std::io;
use std::path::Path;

use porthole_core::frames::Output;
use porthole_core::{Row, Window};
use porthole_segments::{Folder, Saved, Segments};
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
    _lock: File,
}

impl Spool {
    pub(crate) fn deposit(&self, row: &Row) -> io::Result<Deposit> {
        let is_off = setting("PORTHOLE_SPOOL").is_some_and(|it| it == "0")
            || self.state.join(OFF).exists()
            || getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < LEAST_FILE_LIMIT);
        let place = self.folder.ancestors().find(|it| it.exists()).unwrap_or(".".as_ref());
        if is_off || is_in_memory(place) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        check_room(place)?;
        let folder = self.create(&row.key)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        folder.copy_row(&saved(row))?;
        Ok(Deposit { segments: Segments::new(folder.clone()), folder, _lock: lock })
    }
}

impl Deposit {
    pub const FRAME_BYTES: usize = 256 << 10;

    pub fn written(&self) -> u64 {
        self.segments.written
    }

    pub fn append(&mut self, Window { chunks, next }: Window) -> io::Result<()> {
        check_room(self.folder.path())?;
        self.segments
            .append(&Output { chunks, next, lossy: false }, Spool::CAPS.stretch_bytes())?;
        self.segments.keep_to(Spool::CAPS.activity_bytes())
    }

    pub fn drop_before(&mut self, delivered: u64) -> io::Result<()> {
        self.segments.drop_before(delivered)
    }

    /// Stores the ending, if `row` has one.
    pub fn settle(&mut self, row: &Row) -> io::Result<()> {
        row.finished_at.map_or(Ok(()), |_| self.folder.copy_row(&saved(row)))
    }
}

fn saved(row: &Row) -> Saved {
    Saved { row: row.clone(), lease_ms: None, size: None }
}

fn check_room(place: &Path) -> io::Result<()> {
    let disk = rustix::fs::statvfs(place)?;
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
