//! The envelope of `/api/watch`: many streams on one socket.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Fault, Frame, Packet, binary, to_json};
use crate::check_offset;

/// The roster's endpoint.
pub const CONTROL: &str = "activity/control";
/// The endpoint for one activity's output.
pub const OBSERVE: &str = "activity/observe";
/// The endpoint for the journal's rows.
pub const EVENTS: &str = "activity/events";
/// The endpoint for sessions' titles and states.
pub const SESSIONS: &str = "session/control";

/// What a viewer sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[serde(deny_unknown_fields)]
pub enum ClientMessage {
    /// Gives or renews the socket's token.
    Auth {
        /// The token.
        token: String,
    },
    /// Starts a stream.
    Open {
        /// The client's name for it.
        stream_id: String,
        /// Which sort of stream.
        endpoint: String,
        /// `{"args": …}`, by the endpoint's rules.
        payload: Value,
    },
    /// Stops a stream. It gets no reply.
    Cancel {
        /// The stream.
        stream_id: String,
    },
    /// Says that output up to `next` is stored, which lets the server send more.
    Ack {
        /// The stream.
        stream_id: String,
        /// The `next` of the last frame stored.
        next: u64,
    },
}

/// What the server sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ServerMessage {
    /// A stream's next frame.
    Item {
        /// The stream.
        stream_id: String,
        /// The frame.
        value: Frame,
    },
    /// The stream is over.
    End {
        /// The stream.
        stream_id: String,
    },
    /// The stream failed, and is over.
    Error {
        /// The stream.
        stream_id: String,
        /// Why.
        error: Fault,
    },
    /// The server is still there. A page cannot see pings, so the subprotocol adds this to each.
    Beat,
}

impl ServerMessage {
    /// The message for the wire; `binary` if the client negotiated that form.
    pub fn encode(&self, binary: bool) -> Packet {
        match self {
            Self::Item { stream_id, value: Frame::Output(output) } if binary => {
                Packet::Binary(binary::encode(stream_id, output))
            }
            message => Packet::Text(to_json(message)),
        }
    }

    /// Reads a message in either form.
    pub fn decode(packet: &Packet) -> Result<Self, Fault> {
        let malformed = |cause: String| Fault::new("malformed_message", cause);
        match packet {
            Packet::Text(text) => {
                serde_json::from_str(text).map_err(|it| malformed(it.to_string()))
            }
            Packet::Binary(bytes) => {
                let (id, output) = binary::decode(bytes).map_err(|it| malformed(it.to_string()))?;
                Ok(Self::Item { stream_id: id.to_owned(), value: Frame::Output(output) })
            }
        }
    }
}

/// The request of an `activity/observe` stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObserveRequest {
    /// An id or a key.
    pub activity: String,
    /// Where to start; without it, at the earliest output held.
    pub from: Option<u64>,
    /// The viewer has seen this activity before.
    pub resume: bool,
}

impl ObserveRequest {
    /// Whether to wait for an activity that the server does not know: after a restart its
    /// producer may not be back yet. Only a key will do, since an id may come to mean another.
    pub fn waits(&self) -> bool {
        crate::is_key(&self.activity) && (self.resume || self.from.is_some_and(|from| from > 0))
    }

    /// The `payload` of the `open` message.
    pub fn to_payload(&self) -> Value {
        let mut request = json!({ "activityId": self.activity });
        if let Some(from) = self.from {
            request["from"] = from.into();
        }
        if self.resume {
            request["resume"] = true.into();
        }
        json!({ "args": { "request": request } })
    }

    /// Reads the `payload` of an `open` message.
    pub fn from_payload(payload: &Value) -> Result<Self, Fault> {
        let request = &payload["args"]["request"];
        let from = request.get("from").map(|from| check_offset(from.as_f64().unwrap_or(f64::NAN)));
        let from = from.transpose()?;
        let activity = request["activityId"].as_str().ok_or_else(|| {
            Fault::new("invalid_request", "payload.args.request.activityId must be a string")
        })?;
        Ok(Self { activity: activity.to_owned(), from, resume: request["resume"] == true })
    }
}
