//! An error as it travels on the wire.

use serde::{Deserialize, Serialize};

use crate::RegistryError;

/// Why a stream or a request failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The cause, for programs.
    pub code: String,
    /// The cause, for people.
    pub message: String,
    #[serde(default)]
    details: NoDetails,
}

/// The envelope has a `details` object; Porthole puts nothing in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct NoDetails {}

impl Fault {
    /// A fault with this code and message.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), details: NoDetails {} }
    }
}

impl From<RegistryError> for Fault {
    /// On the wire, a foreign activity answers exactly as an unknown one.
    fn from(error: RegistryError) -> Self {
        match error {
            RegistryError::ForeignActivity(name) => RegistryError::UnknownActivity(name).into(),
            error => Self::new(error.code(), error.to_string()),
        }
    }
}
