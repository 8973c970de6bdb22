//! Why history could not be opened, read or written.

use std::io;

use porthole_core::RegistryError;
use porthole_segments::FORMAT;

/// A fault in history. It names no path, so viewers may be told it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The files are from a later release. Nothing in them was changed.
    #[error("it has format {0}, and this Porthole reads none after {FORMAT}; it was left as it is")]
    Newer(u32),
    /// A file could not be used.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The database could not be used.
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    /// A stored row was refused.
    #[error(transparent)]
    Registry(#[from] RegistryError),
}

impl Error {
    /// Whether the database's file is at fault, and not the disk under it.
    pub(crate) fn is_damage(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        let Self::Database(error) = self else { return false };
        matches!(error, rusqlite::Error::FromSqlConversionFailure(..))
            || matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
