//! Turns on their way to a server.
//!
//! Whoever takes a signal appends its lines to a file on the session's [`Shelf`], and goes on. One
//! detached [`reporter`] for each session ships those files, and adds what only a transcript has.
//! A file is deleted once a server or the spool has all of it.

pub(crate) mod keeping;
mod relay;
pub mod reporter;
mod shelf;

use porthole_core::turn::{Entry, Fold};
use serde::{Deserialize, Serialize};

pub(crate) use self::shelf::OutputLine;
pub use self::shelf::Shelf;

/// Where a turn begins in its agent's transcript.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// The transcript.
    pub path: String,
    /// Its length when the turn opened.
    pub offset: u64,
    /// The agent's id for the prompt, if the turn is the first with that id.
    pub prompt_id: Option<String>,
}

/// An agent's own record of one turn, which is read as it grows.
pub trait Transcript {
    /// What is new in it and no hook tells. `end` is where a later turn is known to begin.
    fn news(&mut self, fold: &Fold, end: Option<u64>) -> Vec<Entry>;

    /// Whether all of a turn that has ended has been read.
    fn has_caught_up(&self, fold: &Fold) -> bool;
}

/// Starts to read a transcript.
pub type OpenTranscript = fn(Bookmark) -> Box<dyn Transcript>;
