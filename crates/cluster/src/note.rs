//! What the rows stream holds: one JSON message for each activity, session and kind.

use std::collections::BTreeSet;

use porthole_core::presence::Presence;
use porthole_core::{Additions, Annotated, Row, Size};
use porthole_store::Caps;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Note {
    Activity(Box<Activity>),
    Gone(Gone),
    Session(SessionNote),
    /// The last number that a kind's ids have used.
    Kind {
        kind: String,
        last: u64,
    },
    /// With no `invite`, it has been revoked.
    Invite {
        name: String,
        invite: Option<porthole_core::invite::Invite>,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub row: Row,
    #[serde(default, skip_serializing_if = "Additions::is_empty")]
    pub additions: Additions,
    /// Its place in the order of opening.
    pub opened: u64,
    /// The terminal's size at the start.
    pub size: Option<Size>,
    #[serde(flatten)]
    pub presence: Presence,
    /// The servers to which its producer is connected.
    pub holders: BTreeSet<String>,
    /// Bytes of output ever stored, bytes of them that a cap has deleted, and bytes of checkpoints.
    pub stored: u64,
    pub dropped: u64,
    pub indexed: u64,
}

impl Activity {
    pub fn annotated(&self) -> Annotated<Row> {
        Annotated { value: self.row.clone(), additions: self.additions.clone() }
    }

    pub fn is_running(&self) -> bool {
        self.row.finished_at.is_none()
    }

    pub fn is_turn(&self) -> bool {
        self.additions.turn.is_some()
    }

    pub fn kept(&self) -> u64 {
        self.stored.saturating_sub(self.dropped) + self.indexed
    }

    /// What it counts for in the total.
    pub fn charge(&self) -> u64 {
        self.kept() + Caps::ROW_BYTES
    }

    /// Notes that a server lost its producer at this time.
    pub fn release(&mut self, server: &str, at: u64, grace_ms: u64) {
        self.holders.remove(server);
        if self.holders.is_empty() {
            self.presence.leave(&mut self.row, at, grace_ms);
        }
    }

    pub fn is_lost(&self, now: u64) -> bool {
        self.is_running() && self.holders.is_empty() && self.presence.has_run_out(now)
    }
}

/// An activity that has been deleted.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gone {
    pub key: String,
    /// By its session's disposal, so that the key is refused; else by a cap.
    pub disposed: bool,
    /// When its output is to be deleted, if it still has to be.
    pub purge_at: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionNote {
    pub id: String,
    /// Empty for no name; `None` once the session is disposed of.
    pub title: Option<String>,
    pub at: u64,
}

/// A subject's last token for any text. No character of a user's ever stands in a subject.
pub fn token(text: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes())
}

pub const ALL: &str = "porthole.rows.>";

/// `key` has been checked to be a UUID.
pub fn of_activity(key: &str) -> String {
    format!("porthole.rows.activity.{key}")
}

pub fn of_session(id: &str) -> String {
    format!("porthole.rows.session.{}", token(id))
}

pub fn of_kind(kind: &str) -> String {
    format!("porthole.rows.kind.{}", token(kind))
}

pub fn of_invite(name: &str) -> String {
    format!("porthole.rows.invite.{}", token(name))
}
