//! The event journal: plain files in a workspace's `state` folder, shared with other programs.
//!
//! Whoever has an event writes it with [`Journal::write`], under a lock, server or no server.
//! A [`Reader`] takes no lock, so a stopped server never holds a writer up.

#![forbid(unsafe_code)]

mod deletions;
mod erasing;
mod error;
pub mod files;
mod layout;
mod lock;
mod outbox;
mod posting;
mod reader;
mod released;
mod writer;

pub use deletions::{Deletions, Stage};
pub use erasing::Erased;
pub use error::{During, Error, Result};
pub use files::Stamp;
pub use layout::{Journal, has_shape, now};
pub use lock::Patience;
pub use outbox::Outbox;
pub use posting::{PostedOf, parse_events};
pub use reader::{Bookmark, Reader};
pub use released::Posted;
pub use writer::{Bindings, Writer, is_bookkeeping};
