//! Events: the narrated rows of an agent's work, and the rules for who sees which, and when.
//!
//! The server keeps a [`Catalog`] of the journal and sends each viewer [`EventsFrame`]s through its
//! [`Fence`]. The viewer folds them into an [`EventsView`], and pages back with a [`History`].

mod catalog;
mod fence;
mod history;
mod live;
mod marks;
mod namesakes;
mod row;
#[cfg(test)]
mod tests;
mod view;
mod wire;

pub use catalog::Catalog;
pub use fence::Fence;
pub use history::{Filter, History};
pub use live::{LiveRow, SILENT_AFTER};
pub use row::{AgentStatus, Kind, Row, Summary, Task, first_chars};
pub use view::EventsView;
pub use wire::{EventsFrame, EventsRequest, Outcome, Page, Room, TaskState};
