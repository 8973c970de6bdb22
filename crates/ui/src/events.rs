//! An agent's narration: the drawer, the dock and the cards.
//!
//! Each needs a [`Live`] in context, and `tokens.css`, `terminal.css` and `events.css`.

mod card;
mod dock;
mod drawer;
mod paging;
mod phrases;
pub(crate) mod pulse;
mod row;
mod step;

pub use card::{MessageCard, RoomCard, TaskCard};
pub use dock::{EventsPanel, SessionLink};
pub use drawer::Drawer;
use leptos::prelude::*;
pub use paging::{ask, failure};
pub use phrases::{phrase, translated};
pub use row::clock_time;

use crate::live::Live;

/// The connection in context, following the journal.
pub fn use_journal() -> Live {
    let live = expect_context::<Live>();
    live.client().follow_events();
    live
}
