//! The envelope of `/api/watch`: many streams on one socket.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Frame, Packet, binary, timed, to_json};
use crate::check_offset;
use crate::events::EventsRequest;

/// The roster's endpoint.
pub const CONTROL: &str = "activity/control";
/// The endpoint for one activity's output.
pub const OBSERVE: &str = "activity/observe";
/// The endpoint for the journal's rows.
pub const EVENTS: &str = "activity/events";
/// The endpoint for sessions' titles and states.
pub const SESSIONS: &str = "session/control";

/// What a viewer sends. A client writes a [`Payload`], and a server reads any JSON in its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[serde(deny_unknown_fields)]
pub enum ClientMessage<P = Value> {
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
        payload: P,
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
            Self::Item { stream_id, value: Frame::TimedOutput(output) } if binary => {
                Packet::Binary(timed::encode(stream_id, output))
            }
            message => Packet::Text(to_json(message)),
        }
    }

    /// Reads a message in either form.
    pub fn decode(packet: &Packet) -> Result<Self, Fault> {
        let message = match packet {
            Packet::Text(text) => serde_json::from_str(text).map_err(|it| it.to_string()),
            Packet::Binary(bytes) => Self::from_binary(bytes),
        };
        message.map_err(|cause| Fault::new("malformed_message", cause))
    }

    /// Reads a message in the binary form, or says what is wrong with it.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, String> {
        let (id, output) = timed::decode(bytes).map_err(|it| it.to_string())?;
        let value = match output.times.is_empty() {
            true => Frame::Output(output.value),
            false => Frame::TimedOutput(output),
        };
        Ok(Self::Item { stream_id: id.to_owned(), value })
    }
}

/// The `payload` of an `open` message. The default is that of the control streams.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Payload {
    args: Args,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct Args {
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<Request>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Request {
    Observe(ObserveRequest),
    Events(EventsRequest),
}

impl From<ObserveRequest> for Payload {
    fn from(request: ObserveRequest) -> Self {
        Self { args: Args { request: Some(Request::Observe(request)) } }
    }
}

impl From<EventsRequest> for Payload {
    fn from(request: EventsRequest) -> Self {
        Self { args: Args { request: Some(Request::Events(request)) } }
    }
}

/// The request of an `activity/observe` stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ObserveRequest {
    /// An id or a key.
    #[serde(rename = "activityId")]
    pub activity: String,
    /// Where to start; without it, at the earliest output held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u64>,
    /// The viewer has seen this activity before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resume: bool,
}

impl ObserveRequest {
    /// Whether to wait for an activity that the server does not know: after a restart its
    /// producer may not be back yet. Only a key will do, since an id may come to mean another.
    pub fn waits(&self) -> bool {
        crate::is_key(&self.activity) && (self.resume || self.from.is_some_and(|from| from > 0))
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
