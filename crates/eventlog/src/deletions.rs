//! The record of deletions: how far each has come, so that a restart finishes it, and what each keeps out.

use porthole_core::{Caps, Deletion};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files::{self, Stamp};
use crate::layout::Journal;
use crate::lock::{self, Patience};

const FILE: &str = "deletions.json";
const LOCK: &str = "deletions.lock";
/// A finished one is remembered for longer than a spool keeps anything, unless so many have followed it.
const MAX_ENTRIES: usize = 10_000;

/// What is left to do of a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// The store has yet to delete its activities.
    Store,
    /// The workspace's files have yet to lose what they have of it.
    Files,
    /// The turn in which it was a step has yet to.
    Turn,
    /// Nothing.
    Done,
}

/// The latest deletions, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Deletions(Vec<(Deletion, Stage)>);

impl Deletions {
    /// Those of a journal.
    pub fn read(journal: &Journal) -> Self {
        files::read_json(&journal.file(FILE)).unwrap_or_default()
    }

    /// Changes whenever those do.
    pub fn stamp(journal: &Journal) -> Option<Stamp> {
        Stamp::of(&journal.file(FILE))
    }

    /// Notes in a journal's that a deletion has come this far.
    pub fn record(journal: &Journal, deletion: &Deletion, stage: Stage) -> Result<()> {
        files::create_folder(&journal.state())?;
        let _lock = lock::acquire(journal, LOCK, Patience::MODERATE)?;
        let mut all = Self::read(journal);
        all.note(deletion, stage);
        files::replace(&journal.file(FILE), files::json_line(&all).as_bytes())
    }

    /// The same in memory. None goes back to an earlier stage.
    pub fn note(&mut self, deletion: &Deletion, stage: Stage) {
        match self.0.iter_mut().rfind(|(known, _)| known == deletion) {
            Some((_, known)) => *known = stage.max(*known),
            None => self.0.push((deletion.clone(), stage)),
        }
        let (too_old, mut left) =
            (deletion.at.saturating_sub(2 * Caps::USUAL.age_ms()), self.0.len());
        self.0.retain(|(known, stage)| {
            left -= 1;
            *stage != Stage::Done || known.at >= too_old && left < MAX_ENTRIES
        });
    }

    /// Each, with what is left to do of it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Deletion, Stage)> {
        self.0.iter().map(|(deletion, stage)| (deletion, *stage))
    }

    /// Each by itself.
    pub fn all(self) -> Vec<Deletion> {
        self.0.into_iter().map(|(deletion, _)| deletion).collect()
    }
}
