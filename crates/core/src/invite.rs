//! Another machine's leave to bring its work to a server, and to do nothing else.

use serde::{Deserialize, Serialize};

/// The longest name of an invite.
pub const MAX_NAME_CHARS: usize = 64;
/// The most invites that stand at a time.
pub const MAX_INVITES: usize = 10_000;

/// One machine's invite.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invite {
    /// What the server stamps on the machine's work.
    pub name: String,
    /// Tells it from an invite of the same name that has been revoked.
    pub id: String,
    /// When it was made, in milliseconds since the epoch.
    pub at: u64,
}

/// An invite's name as a person typed it, in lower case, or why it is none.
pub fn parse_name(typed: &str) -> Result<String, String> {
    let name = typed.trim().to_lowercase();
    let is_fit = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it))
        && name.chars().count() <= MAX_NAME_CHARS;
    is_fit.then_some(name).ok_or_else(|| {
        format!("a machine's name starts with a letter or a digit, may have `-`, `_` and `.`, and has at most {MAX_NAME_CHARS} characters")
    })
}

/// Where a machine's work goes when the session that it names is someone else's.
pub fn session_beside(session: &str, machine: &str) -> String {
    format!("{session}@{machine}")
}
