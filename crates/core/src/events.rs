//! Events: the narration of an agent's work, and the rules for who sees which, and when.
//!
//! The server keeps a [`Catalog`] of the journal and sends each viewer [`Narration`]s through its
//! [`Fence`]. The viewer folds them into an [`EventsView`], and pages back with a [`Backlog`].

mod backlog;
mod bare;
mod catalog;
mod event;
mod fact;
mod fence;
mod liveness;
mod namesakes;
mod released;
#[cfg(test)]
mod tests;
mod view;
mod wire;

pub use backlog::{Backlog, Filter};
pub use bare::{AgentStatus, BareEvent, BareEvent as Row, Kind, Summary, Task, first_chars};
pub use catalog::Catalog;
pub use event::{Audience, Event};
pub(crate) use fact::DELETED;
pub use fact::{Fact, Statement, Topic};
pub use fence::Fence;
pub use liveness::{LiveEvent, SILENT_AFTER};
pub use released::{EventsFrame, History, LiveRow, Page};
pub use view::EventsView;
pub use wire::{EventsRequest, Narration, Outcome, PageOf, Room, TaskState, Typed};
