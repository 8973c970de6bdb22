//! An agent's narration: the drawer, the dock and the cards.
//!
//! Each needs a [`Live`] in context, and `tokens.css`, `terminal.css` and `events.css`.

mod card;
mod dock;
mod drawer;
mod paging;
mod pulse;
mod row;

pub use card::{MessageCard, TaskCard};
pub use dock::EventsPanel;
pub use drawer::Drawer;
use leptos::prelude::*;
pub use paging::ask;

use crate::live::Live;

/// The connection in context, following the journal.
pub fn use_journal() -> Live {
    let live = expect_context::<Live>();
    live.client().follow_events();
    live
}

/// A row's `ts` in the clock's unit.
pub fn millis(ts: f64) -> u64 {
    (ts * 1000.0) as u64
}
