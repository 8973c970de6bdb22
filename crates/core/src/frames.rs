//! What travels on the sockets. `docs/protocol.md` describes it for other languages.

pub mod binary;
pub mod produce;
mod released;
pub mod timed;
pub mod v2;
pub mod watch;

#[allow(deprecated)]
pub use released::Json;
use serde::{Deserialize, Serialize};

use crate::events::{EventsFrame, Narration};
pub use crate::fault::Fault;
use crate::{Annotated, Chunk, Ending, Row, Session, Status, Timed};

/// The subprotocol that adds binary output frames and acknowledgements. [`v2`] has all that it has.
pub const SUBPROTOCOL: &str = "porthole.v1";

/// One item of a stream on `/api/watch`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Frame {
    /// The whole roster: the first frame of `activity/control`.
    Baseline {
        /// Every row that the viewer may see.
        activities: Vec<Row>,
    },
    /// One session's rows, which replace those held. An empty list deletes the group.
    Rows {
        /// The session; without it, the unowned activities.
        #[serde(skip_serializing_if = "Option::is_none")]
        session_id: Option<String>,
        /// Its rows, in opening order.
        activities: Vec<Row>,
    },
    /// Sessions that are new or changed, and those that are gone, on `session/control`.
    Sessions {
        /// In the stream's first frame, all of them.
        sessions: Vec<Session>,
        /// Ids of sessions that were disposed of.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        removed: Vec<String>,
    },
    /// Whether the server can keep what it is sent, on `session/control`.
    Trouble {
        /// What is wrong; without it, nothing any longer.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Fault>,
    },
    /// The server's time, on `session/control`, which only a [`v2`] peer is sent.
    Clock {
        /// In milliseconds since the epoch.
        now: u64,
    },
    /// The latest turn of each session that has news of one, likewise.
    Turns {
        /// Their rows.
        latest: Vec<Annotated<Row>>,
    },
    /// What has been deleted, likewise. A viewer drops what it holds of that.
    Deleted {
        /// In the stream's first such frame, the latest; after that, the new ones.
        deletions: Vec<crate::Deletion>,
    },
    /// The first frame of `activity/observe`.
    Opened(Opened),
    /// Output.
    Output(Output),
    /// The last frame of `activity/observe`.
    Status(Ending),
    /// Events of the journal, on `activity/events`, as a peer of the first release reads them.
    Events(EventsFrame),
    /// The same frame with its typed fields, as a server writes it and a [`v2`] peer reads it.
    #[serde(rename = "events", skip_deserializing)]
    Narration(Narration),
    /// [`Baseline`](Self::Baseline) with its rows' additions, likewise.
    #[serde(rename = "baseline", skip_deserializing)]
    AnnotatedBaseline {
        /// Every row that the viewer may see.
        activities: Vec<Annotated<Row>>,
    },
    /// [`Rows`](Self::Rows) with their additions, likewise.
    #[serde(rename = "rows", skip_deserializing)]
    AnnotatedRows {
        /// The session; without it, the unowned activities.
        #[serde(skip_serializing_if = "Option::is_none")]
        session_id: Option<String>,
        /// Its rows, in opening order.
        activities: Vec<Annotated<Row>>,
    },
    /// [`Output`](Self::Output) with its times, which only a [`v2`] peer is sent.
    #[serde(rename = "output", skip_deserializing)]
    TimedOutput(Timed<Output>),
}

/// Where an observation starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    /// The activity's id.
    pub activity_id: String,
    /// Its key, to resume by. Sent under [`SUBPROTOCOL`] only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The cursor's first offset.
    pub from: u64,
    /// The first offset that the server holds.
    pub earliest: u64,
    /// The offset after the last byte so far.
    pub total: u64,
    /// The status now.
    pub status: Status,
    /// The status line now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// An unbroken run of output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// The text. Empty when all that was left is lost.
    pub chunks: Vec<Chunk>,
    /// The offset to resume from.
    pub next: u64,
    /// Output is missing between the last frame and this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lossy: bool,
}

/// A WebSocket message, as any socket library can send it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Packet {
    /// JSON.
    Text(String),
    /// An output frame in the [`binary`] form.
    Binary(Vec<u8>),
}

/// A frame or message as JSON.
pub fn to_json(message: &impl Serialize) -> String {
    // Only a map whose keys are not strings can fail, and no message has one.
    serde_json::to_string(message).unwrap_or_default()
}

/// The WebSocket close code for a missing, refused or expired token.
pub const CLOSE_UNAUTHORIZED: u16 = 4401;
