//! An activity as a search of all text finds it.

use std::sync::Arc;

use porthole_core::{Annotated, Row};
use porthole_term::Page;

/// A row, and a quick way to its text if the store has one.
#[non_exhaustive]
pub struct Kept {
    /// The row.
    pub row: Annotated<Row>,
    /// Without it, the output has to be played through a terminal.
    pub text: Option<Arc<dyn Text>>,
}

impl From<Annotated<Row>> for Kept {
    fn from(row: Annotated<Row>) -> Self {
        Self { row, text: None }
    }
}

/// The output of an activity that has ended, as a [`Pager`](porthole_term::Pager) gives it.
pub trait Text: Send + Sync {
    /// How many pages it has.
    fn pages(&self) -> u64;

    /// The page at this place, from 0. It blocks. `None` if the activity has gone meanwhile.
    fn page(&self, place: u64) -> Option<Page>;
}
