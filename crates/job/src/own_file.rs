//! Output that goes to a file of the job's own. The job gets the file itself, and so meets a full
//! disk as it would unwatched. Porthole reads behind it.
//!
//! Porthole's descriptor shares its position with the job's, and reading stops at that position.
//! What another writer adds, through a descriptor of its own, lies beyond it.

#[cfg_attr(target_os = "macos", path = "own_file/macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "own_file/linux.rs")]
mod system;

use std::io;
use std::os::fd::BorrowedFd;

use porthole_core::Channel;
use porthole_producer::{FollowedFile, OffsetReader};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat, fstatvfs, tell};
use rustix::process::{Pid, getpid, getppid};

pub use self::system::reopen;
use crate::Inlet;

/// How far reading may fall behind the job, and so how much is left to read when the job ends.
const BACKLOG_BYTES: u64 = 64 << 20;
/// Appending is how a file is shared, and nothing tells whose each byte is. So such a file counts
/// as the job's own only if its disk has less room than this, and a failed write is the worse risk.
const NEARLY_FULL_BYTES: u64 = 256 << 20;

pub struct OwnFile {
    file: FollowedFile,
    /// Porthole's descriptors of the file: both, after `2>&1`.
    descriptors: Vec<BorrowedFd<'static>>,
    channel: Option<Channel>,
    appends: bool,
    /// The job's position and the file's size, at the last look.
    written: u64,
    size: u64,
}

impl OwnFile {
    /// `None` unless `descriptors` lead to a regular, empty file that nobody else writes to.
    pub fn claim(descriptors: &[BorrowedFd<'static>], channel: Option<Channel>) -> Option<Self> {
        let fd = *descriptors.first()?;
        let stat = fstat(fd).ok()?;
        let is_new = FileType::from_raw_mode(stat.st_mode).is_file() && stat.st_size == 0;
        let appends = |fd| fcntl_getfl(fd).is_ok_and(|flags| flags.contains(OFlags::APPEND));
        let appends = descriptors.iter().any(appends);
        if !is_new || tell(fd) != Ok(0) || appends && !is_nearly_full(fd) || may_be_shared(fd) {
            return None;
        }
        let file = FollowedFile::of(reopen(fd).ok()?.0);
        Some(Self {
            file,
            descriptors: descriptors.to_vec(),
            channel,
            appends,
            written: 0,
            size: 0,
        })
    }

    /// Mirrors some of what the job has written, and says whether there was any.
    pub fn copy(&mut self, inlet: &Inlet) -> bool {
        if self.file.position() >= self.written.min(self.size) {
            if self.appends && self.has_other_text() {
                self.file.skip_to(self.size);
                inlet.lost(self.channel);
            }
            self.look(inlet);
        }
        self.read(inlet)
    }

    /// Notes where the job has come to. After its end, that is where the mirror ends.
    pub fn look(&mut self, inlet: &Inlet) {
        // The size first, so that a write of the job's in between does not seem another's.
        self.size = fstat(self.descriptors[0]).map_or(0, |stat| stat.st_size as u64);
        self.written = self.descriptors.iter().flat_map(tell).max().unwrap_or(0);
        self.file.stop_at(self.written);
        let (from, kept) = (self.file.position(), self.written.min(self.size));
        if kept.saturating_sub(from) > BACKLOG_BYTES {
            self.file.skip_to(kept - BACKLOG_BYTES);
            inlet.interrupt(self.channel);
        }
    }

    /// Mirrors some of what there was at the last look, and says whether there was any.
    pub fn read(&mut self, inlet: &Inlet) -> bool {
        let before = self.file.position();
        match self.file.read(0) {
            Ok(slice) if !slice.lossy => {
                inlet.output(self.channel, &slice.bytes);
                !slice.bytes.is_empty()
            }
            // Someone has rewritten the file, so what it holds now may not be the job's.
            Ok(_) => {
                self.file.skip_to(if self.appends { self.size } else { self.written.max(before) });
                inlet.lost(self.channel);
                false
            }
            Err(_) => false,
        }
    }

    /// Marks as lost whatever has not been mirrored and may be the job's.
    pub fn close(self, inlet: &Inlet) {
        if self.has_other_text() || self.file.position() < self.written {
            inlet.lost(self.channel);
        }
    }

    /// Whether text has come through another descriptor, which the job may have opened itself.
    fn has_other_text(&self) -> bool {
        self.size > self.written.max(self.file.position())
    }
}

fn is_nearly_full(fd: BorrowedFd) -> bool {
    fstatvfs(fd).is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < NEARLY_FULL_BYTES)
}

/// Whether the parent holds the file, or another process has it as its output, or there is no telling.
fn may_be_shared(fd: BorrowedFd) -> bool {
    let is_held = || -> io::Result<bool> {
        let (file, parent) = (system::identity(fd)?, getppid().ok_or(io::ErrorKind::NotFound)?);
        let holds = |pid: Pid, numbers: &[i32]| {
            numbers.iter().any(|&number| system::identity_in(pid, number).as_ref() == Some(&file))
        };
        // The parent first: by the time that it lets go, it has started all who share the file.
        Ok(holds(parent, &system::descriptors(parent)?)
            || system::processes()?.into_iter().any(|pid| pid != getpid() && holds(pid, &[1, 2])))
    };
    is_held().unwrap_or(true)
}
