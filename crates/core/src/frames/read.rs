//! Reads the server's messages from JSON that is already parsed.
//!
//! A browser parses JSON itself, so a page need not download a parser. The tags are matched here
//! because serde's derived form copies each message into a tree of its own first, and the code for
//! that was a quarter of the smallest client.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Frame;
use super::watch::ServerMessage;

/// A parsed JSON value.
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
    pub fn from_json(json: impl Json) -> Result<Self, String> {
        let stream_id = || json.field("streamId").read();
        Ok(match &*json.field("type").read::<String>()? {
            "item" => Self::Item { stream_id: stream_id()?, value: frame(json.field("value"))? },
            "end" => Self::End { stream_id: stream_id()? },
            "error" => Self::Error { stream_id: stream_id()?, error: json.field("error").read()? },
            "beat" => Self::Beat,
            other => return Err(format!("there is no message of type {other}")),
        })
    }
}

fn frame(json: impl Json) -> Result<Frame, String> {
    let activities = || json.field("activities").read();
    Ok(match &*json.field("type").read::<String>()? {
        "baseline" => Frame::Baseline { activities: activities()? },
        "rows" => {
            Frame::Rows { session_id: json.field("sessionId").read()?, activities: activities()? }
        }
        "sessions" => Frame::Sessions {
            sessions: json.field("sessions").read()?,
            removed: json.field("removed").read::<Option<_>>()?.unwrap_or_default(),
        },
        "trouble" => Frame::Trouble { error: json.field("error").read()? },
        "opened" => Frame::Opened(json.read()?),
        "output" => Frame::Output(json.read()?),
        "status" => Frame::Status(json.read()?),
        "events" => Frame::Events(json.read()?),
        other => return Err(format!("there is no frame of type {other}")),
    })
}

impl<'de> Deserialize<'de> for Frame {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        frame(&Value::deserialize(input)?).map_err(Error::custom)
    }
}

impl<'de> Deserialize<'de> for ServerMessage {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(input)?).map_err(Error::custom)
    }
}
