//! What a row has gained since the first release, which fixed the fields of [`Row`](crate::Row).

use serde::{Deserialize, Serialize};

use crate::{RegistryError, is_key, stable_hash};

/// The further keys of a row. Each is optional, and a reader skips those that it does not know, so
/// another one needs no new format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Additions {
    /// The key of the activity that this one goes on from, whose producer had been taken for lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
}

impl Additions {
    /// Whether it adds nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses what is out of bounds.
    pub fn check(&self) -> Result<(), RegistryError> {
        self.continues.as_deref().is_none_or(is_key).then_some(()).ok_or(RegistryError::InvalidKey)
    }
}

/// A row, or what opens one, with its additions. In JSON their keys stand side by side.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotated<T> {
    /// What the first release has too.
    #[serde(flatten)]
    pub value: T,
    /// The rest.
    #[serde(flatten)]
    pub additions: Additions,
}

impl<T> From<T> for Annotated<T> {
    fn from(value: T) -> Self {
        Self { value, additions: Additions::default() }
    }
}

/// The key of the activity in which this one goes on, should its producer come back after it was
/// taken for lost. Every server and viewer works out the same.
pub fn continuation_key(key: &str) -> String {
    let key = key.to_ascii_lowercase();
    let hex = format!("{:016x}{:016x}", stable_hash((&key, 1_u8)), stable_hash((&key, 2_u8)));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
