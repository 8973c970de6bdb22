//! The envelope of `/api/produce`: output frames on their way to the server.

use serde::{Deserialize, Serialize};

use super::{Fault, Output, Packet, binary, to_json};
use crate::{Activity, Chunk, OpenSpec, Status, Write};

/// What a producer sends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[serde(deny_unknown_fields)]
pub enum ProducerMessage {
    /// Gives or renews the socket's token.
    Auth {
        /// The token.
        token: String,
    },
    /// Opens an activity, or takes it up again by its key.
    Open {
        /// The producer's name for the stream.
        stream_id: String,
        /// What to open.
        activity: Box<OpenSpec>,
    },
    /// Output to merge.
    Output {
        /// The stream.
        stream_id: String,
        /// The text.
        chunks: Vec<Chunk>,
        /// The producer's offset after it.
        next: u64,
    },
    /// A new status line.
    Detail {
        /// The stream.
        stream_id: String,
        /// The line.
        detail: String,
    },
    /// Settles the activity and ends the stream.
    End {
        /// The stream.
        stream_id: String,
        /// How it ended.
        status: Status,
        /// The last status line.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
        /// The final offset, so that a lost tail is a gap too.
        #[serde(default)]
        total: u64,
    },
}

impl ProducerMessage {
    /// The message for the wire, with output in the binary form.
    pub fn encode(self) -> Packet {
        match self {
            Self::Output { stream_id, chunks, next } => {
                Packet::Binary(binary::encode(&stream_id, &Output { chunks, next, lossy: false }))
            }
            message => Packet::Text(to_json(&message)),
        }
    }

    /// Reads an output frame in the binary form.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, binary::Malformed> {
        let (stream_id, Output { chunks, next, .. }) = binary::decode(bytes)?;
        Ok(Self::Output { stream_id: stream_id.to_owned(), chunks, next })
    }

    /// The stream that it belongs to.
    pub fn stream_id(&self) -> Option<&str> {
        match self {
            Self::Auth { .. } => None,
            Self::Open { stream_id, .. }
            | Self::Output { stream_id, .. }
            | Self::Detail { stream_id, .. }
            | Self::End { stream_id, .. } => Some(stream_id),
        }
    }

    /// Makes the write that this message asks for, and gives the reply that it is owed.
    pub fn apply(self, activity: &dyn Activity) -> Result<Option<Receipt>, Fault> {
        let Some((write, receipt)) = self.into_write() else { return Ok(None) };
        write.check()?;
        write.apply(activity);
        Ok(receipt)
    }

    /// The write that this message asks for, and the reply that it is owed once that is stored.
    pub fn into_write(self) -> Option<(Write, Option<Receipt>)> {
        Some(match self {
            Self::Auth { .. } | Self::Open { .. } => return None,
            Self::Output { stream_id, chunks, next } => {
                (Write::Merge { chunks, next }, Some(Receipt::Ack { stream_id, next }))
            }
            Self::Detail { detail, .. } => (Write::Detail(detail), None),
            Self::End { stream_id, status, detail, total } => {
                (Write::End { status, detail, total }, Some(Receipt::Ended { stream_id }))
            }
        })
    }
}

/// What the server answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Receipt {
    /// The activity is open.
    Opened {
        /// The stream.
        stream_id: String,
        /// The activity's id on this server.
        id: String,
        /// Its key.
        key: String,
        /// What the server already has: send from here.
        total: u64,
    },
    /// Output up to `next` is stored.
    Ack {
        /// The stream.
        stream_id: String,
        /// The `next` of the frame.
        next: u64,
    },
    /// The activity is settled, and the stream is over.
    Ended {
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
}

impl Receipt {
    /// The stream that it belongs to.
    pub fn stream_id(&self) -> &str {
        let (Self::Opened { stream_id, .. }
        | Self::Ack { stream_id, .. }
        | Self::Ended { stream_id }
        | Self::Error { stream_id, .. }) = self;
        stream_id
    }
}
