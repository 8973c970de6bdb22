//! What `GET /api/search` answers: one [`Report`] on each line, as things are found.

use serde::{Deserialize, Serialize};

use crate::Status;

/// The longest pattern.
pub const MAX_PATTERN_BYTES: usize = 1_024;
/// How many matches a search gives unless it is told otherwise.
pub const USUAL_MATCHES: usize = 1_000;
/// The most that it can be told.
pub const MAX_MATCHES: usize = 1_000_000;
/// How long a search may take.
pub const MAX_SECONDS: u64 = 60;

/// One line of the answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Report {
    /// Matches in one run or turn. Several such lines of the same one follow each other.
    Found(Found),
    /// The search is over.
    End {
        /// The limit that ended it early.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        limit: Option<Limit>,
    },
    /// The search has failed half-way.
    Failed {
        /// Why.
        message: String,
    },
    /// A line of a later release.
    #[serde(other)]
    Unknown,
}

/// What may end a search before it has seen everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Limit {
    /// There are more matches than were asked for.
    Matches,
    /// It has taken [`MAX_SECONDS`].
    Time,
}

/// Matches, and where they are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// The run or the turn.
    #[serde(flatten)]
    pub work: Work,
    /// In the order in which it has them.
    pub matches: Vec<Match>,
    /// It has more matches than were asked for of each.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
}

/// A run, or a turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Work {
    /// A run's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// A run's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Its session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// A turn's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// A run's label, or the start of a turn's prompt.
    pub label: String,
    /// Where it stands.
    pub status: Status,
    /// When it began, in milliseconds since the epoch.
    pub started_at: u64,
}

/// A line that matches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Match {
    /// What sort of text it is in.
    #[serde(rename = "in")]
    pub part: Part,
    /// In output, its number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// In a turn, the id of its step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// The line. Of a very long one it is the part around the match.
    pub text: String,
    /// The byte of `text` at which the first match starts.
    pub start: usize,
    /// The byte at which it ends.
    pub end: usize,
}

/// What sort of text a match is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)] // The names are the manual's words.
pub enum Part {
    #[default]
    Output,
    Label,
    Prompt,
    Command,
    Diff,
    Answer,
    /// A step's title, narration, question, input or error.
    #[serde(other)]
    Step,
}

impl Match {
    /// The text before the match, the match, and the text after it.
    pub fn pieces(&self) -> [&str; 3] {
        let start = self.text.floor_char_boundary(self.start);
        let end = self.text.floor_char_boundary(self.end).max(start);
        [&self.text[..start], &self.text[start..end], &self.text[end..]]
    }
}
