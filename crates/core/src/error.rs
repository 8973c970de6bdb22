//! Why a registry refuses.

/// A refusal. Its text is fit to show to a person, and [`code`](Self::code) to a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // The messages are the documentation.
pub enum RegistryError {
    #[error("kind must not be empty")]
    InvalidKind,
    #[error("label must not be empty")]
    InvalidLabel,
    #[error("a session id must not be empty")]
    InvalidSession,
    #[error("key must be a UUID")]
    InvalidKey,
    #[error("an offset must be a whole number from 0 to 2^53-1")]
    InvalidOffset,
    #[error("status must be completed, failed or killed")]
    InvalidStatus,
    #[error("cols and rows must each be from 1 to 65535")]
    InvalidSize,
    #[error("{field} is longer than the limit of {limit} bytes")]
    TooLong { field: &'static str, limit: usize },
    #[error("the limit of {limit} {what} is reached")]
    TooMany { what: &'static str, limit: usize },
    #[error("session {0} is not live")]
    OwnerNotLive(String),
    #[error("unknown activity {0}")]
    UnknownActivity(String),
    #[error("activity {0} belongs to another session")]
    ForeignActivity(String),
    #[error("that key is in use by another session")]
    KeyInUse,
    #[error("the activity with that key was disposed of")]
    KeyDisposed,
    #[error("there is no activity registry")]
    NoRegistry,
    /// What keeps the activities cannot be reached. Nothing was changed, or the change is safe to repeat.
    #[error("{0}")]
    Unavailable(String),
    /// A fault in another implementation of the registry.
    #[error("{0}")]
    Failed(String),
}

impl RegistryError {
    /// The stable name of the cause, as the wire carries it.
    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidKind => "invalid_kind",
            Self::InvalidLabel => "invalid_label",
            Self::InvalidSession => "invalid_session",
            Self::InvalidKey => "invalid_key",
            Self::InvalidOffset => "invalid_offset",
            Self::InvalidStatus => "invalid_status",
            Self::InvalidSize => "invalid_size",
            Self::TooLong { .. } => "too_long",
            Self::TooMany { .. } => "too_many",
            Self::OwnerNotLive(_) => "owner_not_live",
            Self::UnknownActivity(_) => "unknown_activity",
            Self::ForeignActivity(_) => "foreign_activity",
            Self::KeyInUse => "key_in_use",
            Self::KeyDisposed => "key_disposed",
            Self::NoRegistry => "no_registry",
            Self::Unavailable(_) => "unavailable",
            Self::Failed(_) => "registry_failed",
        }
    }
}
