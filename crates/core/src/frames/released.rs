//! The first release's way to read a message from JSON that a browser has parsed.
#![allow(deprecated)]

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::watch::ServerMessage;

/// A parsed JSON value.
#[deprecated = "use serde"]
pub trait Json: Sized {
    /// A field of an object; null if there is none.
    fn field(&self, name: &str) -> Self;

    /// The value as a `T`, or why it is none.
    fn read<T: DeserializeOwned>(self) -> Result<T, String>;
}

impl Json for &Value {
    fn field(&self, name: &str) -> Self {
        &self[name]
    }

    fn read<T: DeserializeOwned>(self) -> Result<T, String> {
        T::deserialize(self).map_err(|error| error.to_string())
    }
}

impl ServerMessage {
    /// Reads a message, or says what is wrong with it.
    #[deprecated = "use `ServerMessage::decode`, or serde"]
    pub fn from_json(json: impl Json) -> Result<Self, String> {
        json.read()
    }
}
