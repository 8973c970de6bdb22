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
use super::{Frame, Output, Packet, binary, timed, to_json};
use crate::{Additions, Channel, Dates, SessionState, Status, Timed};

/// The name under which it is negotiated.
pub const SUBPROTOCOL: &str = "porthole.v2";
/// What Porthole's own clients offer, the best first.
pub const OFFER: [&str; 2] = [SUBPROTOCOL, super::SUBPROTOCOL];

const FRAMES: [&str; 8] =
    ["clock", "turns", "deleted", "sessions", "trouble", "opened", "output", "status"];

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

/// A producer's message, with what `porthole.v2` adds to it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "ProducerMessage")]
#[non_exhaustive]
pub struct Dated {
    /// The message, as `porthole.v1` has it.
    pub message: ProducerMessage,
    /// The times of output, or of an ending.
    pub dates: Dates,
    /// The additions to its row, with an opening, or with output if they have changed.
    pub additions: Additions,
}

impl From<ProducerMessage> for Dated {
    fn from(message: ProducerMessage) -> Self {
        Self { message, dates: Dates::default(), additions: Additions::default() }
    }
}

impl Dated {
    /// The message for the wire.
    pub fn encode(self) -> Packet {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Json {
            #[serde(flatten)]
            message: ProducerMessage,
            #[serde(skip_serializing_if = "Option::is_none")]
            finished_at: Option<u64>,
            #[serde(skip_serializing_if = "Additions::is_empty")]
            additions: Additions,
        }
        let Self { message, dates: Dates { ended_at, times }, additions } = self;
        match message {
            ProducerMessage::Output { stream_id, chunks, next } if additions.is_empty() => {
                let value = Output { chunks, next, lossy: false };
                Packet::Binary(timed::encode(&stream_id, &Timed { value, times }))
            }
            message => Packet::Text(to_json(&Json { message, finished_at: ended_at, additions })),
        }
    }

    /// Reads an output frame in either binary form.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, binary::Malformed> {
        let (stream_id, Timed { value: Output { chunks, next, .. }, times }) =
            timed::decode(bytes)?;
        let message = ProducerMessage::Output { stream_id: stream_id.to_owned(), chunks, next };
        Ok(Self { dates: Dates { times, ended_at: None }, ..message.into() })
    }
}

impl Message for Dated {
    const KNOWN: &[(&str, &[&str])] = &[
        ("auth", &["token"]),
        ("open", &["streamId", "activity", "additions"]),
        ("output", &["streamId", "chunks", "next", "times", "additions"]),
        ("detail", &["streamId", "detail"]),
        ("end", &["streamId", "status", "detail", "total", "finishedAt"]),
    ];

    fn from_known(mut message: Value) -> serde_json::Result<Option<Self>> {
        let (ended_at, times) = (take(&mut message, "finishedAt")?, take(&mut message, "times")?);
        let (dates, additions) = (Dates { ended_at, times }, take(&mut message, "additions")?);
        Ok(Some(Self { message: serde_json::from_value(message)?, dates, additions }))
    }
}

/// Takes an optional key out of an object.
fn take<T: DeserializeOwned + Default>(object: &mut Value, key: &str) -> serde_json::Result<T> {
    let value = object.as_object_mut().and_then(|keys| keys.remove(key));
    value.filter(|it| !it.is_null()).map_or(Ok(T::default()), serde_json::from_value)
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
        let Some(frame) = message.get_mut("value") else {
            return serde_json::from_value(message).map(Some);
        };
        let value = match frame["type"].as_str() {
            Some("events") => Frame::Narration(serde_json::from_value(frame.take())?),
            Some("baseline") => Frame::AnnotatedBaseline {
                activities: serde_json::from_value(frame["activities"].take())?,
            },
            Some("rows") => Frame::AnnotatedRows {
                session_id: take(frame, "sessionId")?,
                activities: serde_json::from_value(frame["activities"].take())?,
            },
            Some(frame) if !FRAMES.contains(&frame) => return Ok(None),
            _ => return serde_json::from_value(message).map(Some),
        };
        Ok(Some(Self::Item { stream_id: String::deserialize(&message["streamId"])?, value }))
    }
}

/// Whether a binary message is of a sort that is skipped.
pub fn skips(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|sort| ![binary::OUTPUT, timed::TIMED].contains(sort))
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
            if unknown_word::<SessionState>(fields, "state").is_some()
                && !fields.contains_key("rssBytes")
            {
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
