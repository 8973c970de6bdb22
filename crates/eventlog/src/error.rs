//! What can go wrong with the journal.

use std::io;
use std::path::{Path, PathBuf};

/// A failure to read or write the journal.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file that it was tried on.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A lock was not released in time.
    #[error("another process holds {} and is not letting go; nothing was written", .0.display())]
    Busy(PathBuf),
    /// A request makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// A posted event, counted from 1, is outside the writer's fence.
    #[error("row {0} needs a room of this token, and a task that has no row outside them")]
    Fenced(usize),
}

impl Error {
    /// Whether the same may well succeed later: a lock was busy, or the disk was full.
    pub fn may_pass(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        match self {
            Self::Io { cause, .. } => matches!(cause.kind(), StorageFull | QuotaExceeded),
            other => matches!(other, Self::Busy(_)),
        }
    }
}

/// A result with the journal's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Names the file in an I/O error.
pub trait During<T> {
    /// Says what was being done, and to which file.
    fn during(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> During<T> for io::Result<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}
