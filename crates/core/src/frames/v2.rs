//! How a peer of `porthole.v2` reads. It skips the messages, frames and keys that it does not know,
//! and bears a status that it does not know, so that a later release can add to all of them.
//!
//! Each reader gives `None` for a message that is skipped. One that is known and malformed is
//! still an error.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::produce::{ProducerMessage, Receipt};
use super::watch::{ClientMessage, ServerMessage};
use super::{Frame, Packet, binary, to_json};
use crate::{Channel, SessionState, Status};

/// The name under which it is negotiated.
pub const SUBPROTOCOL: &str = "porthole.v2";
/// What Porthole's own clients offer, the best first.
pub const OFFER: [&str; 2] = [SUBPROTOCOL, super::SUBPROTOCOL];

const FRAMES: [&str; 7] = ["baseline", "rows", "sessions", "trouble", "opened", "output", "status"];

/// A message of the envelopes, as text.
pub trait Message: DeserializeOwned {
    /// Each `type` that is known, with its other keys.
    const KNOWN: &[(&str, &[&str])];

    /// Reads a message of a known type, from which all that is unknown has been taken.
    fn from_known(message: Value) -> serde_json::Result<Option<Self>> {
        serde_json::from_value(message).map(Some)
    }

    /// Reads a message, or skips it.
    fn read(text: &str) -> serde_json::Result<Option<Self>> {
        let mut message: Map<_, _> = serde_json::from_str(text)?;
        let kind = String::deserialize(message.get("type").unwrap_or_default())?;
        let Some((_, keys)) = Self::KNOWN.iter().find(|(known, _)| *known == kind) else {
            return Ok(None);
        };
        message.retain(|key, _| key == "type" || keys.contains(&key.as_str()));
        let mut message = Value::Object(message);
        make_known(&mut message);
        Self::from_known(message)
    }
}

impl Message for ClientMessage {
    const KNOWN: &[(&str, &[&str])] = &[
        ("auth", &["token"]),
        ("open", &["streamId", "endpoint", "payload"]),
        ("cancel", &["streamId"]),
        ("ack", &["streamId", "next"]),
    ];
}

/// A producer's message, with the time at which what it tells happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "ProducerMessage")]
#[non_exhaustive]
pub struct Dated {
    /// The message, as `porthole.v1` has it.
    #[serde(flatten)]
    pub message: ProducerMessage,
    /// In milliseconds since the epoch. Only an ending has it.
    #[serde(rename = "finishedAt", skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
}

impl From<ProducerMessage> for Dated {
    fn from(message: ProducerMessage) -> Self {
        Self { message, at: None }
    }
}

impl Dated {
    /// The message for the wire.
    pub fn encode(self) -> Packet {
        if self.at.is_some() { Packet::Text(to_json(&self)) } else { self.message.encode() }
    }
}

impl Message for Dated {
    const KNOWN: &[(&str, &[&str])] = &[
        ("auth", &["token"]),
        ("open", &["streamId", "activity"]),
        ("output", &["streamId", "chunks", "next"]),
        ("detail", &["streamId", "detail"]),
        ("end", &["streamId", "status", "detail", "total", "finishedAt"]),
    ];

    fn from_known(mut message: Value) -> serde_json::Result<Option<Self>> {
        let at = message.as_object_mut().and_then(|keys| keys.remove("finishedAt"));
        let at = serde_json::from_value(at.unwrap_or_default())?;
        Ok(Some(Self { message: serde_json::from_value(message)?, at }))
    }
}

impl Message for Receipt {
    const KNOWN: &[(&str, &[&str])] = &[
        ("opened", &["streamId", "id", "key", "total"]),
        ("ack", &["streamId", "next"]),
        ("ended", &["streamId"]),
        ("error", &["streamId", "error"]),
    ];
}

impl Message for ServerMessage {
    const KNOWN: &[(&str, &[&str])] = &[
        ("item", &["streamId", "value"]),
        ("end", &["streamId"]),
        ("error", &["streamId", "error"]),
        ("beat", &[]),
    ];

    fn from_known(mut message: Value) -> serde_json::Result<Option<Self>> {
        match message["value"]["type"].as_str() {
            Some("events") => Ok(Some(Self::Item {
                stream_id: String::deserialize(&message["streamId"])?,
                value: Frame::Narration(serde_json::from_value(message["value"].take())?),
            })),
            Some(frame) if !FRAMES.contains(&frame) => Ok(None),
            _ => serde_json::from_value(message).map(Some),
        }
    }
}

/// Whether a binary message is of a sort that is skipped.
pub fn skips(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|sort| *sort != binary::OUTPUT)
}

/// Reads the JSON answer of a route by the same rules.
pub fn read_answer<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| {
        let mut answer = serde_json::from_str(text)?;
        make_known(&mut answer);
        serde_json::from_value(answer)
    })
}

/// Replaces, anywhere in `value`, what the types of this release would refuse.
fn make_known(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_known),
        Value::Object(fields) => {
            if let Some(Value::Object(ids)) = fields.get_mut("correlation") {
                ids.retain(|name, _| name == "callId" || name == "jobId");
            }
            if unknown_word::<Channel>(fields, "channel").is_some() {
                fields.remove("channel");
            }
            if unknown_word::<SessionState>(fields, "state").is_some() {
                fields.insert("state".into(), "idle".into());
            }
            if let Some(word) = unknown_word::<Status>(fields, "status") {
                let is_ending = fields.get("type").is_some_and(|it| it == "status" || it == "end");
                let has_ended =
                    is_ending || fields.contains_key("finishedAt") || fields.contains_key("ts");
                fields.insert("status".into(), if has_ended { "killed" } else { "running" }.into());
                fields.entry("detail").or_insert(word);
            }
            fields.values_mut().for_each(make_known);
        }
        _ => {}
    }
}

fn unknown_word<T: DeserializeOwned>(fields: &Map<String, Value>, name: &str) -> Option<Value> {
    fields.get(name).filter(|word| word.is_string() && T::deserialize(*word).is_err()).cloned()
}
