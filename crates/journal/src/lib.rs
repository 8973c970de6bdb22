//! The event journal: plain files in a workspace's `state` folder, shared with other programs.
//!
//! Whoever has a row writes it with [`Journal::append`], under a lock, server or no server.
//! A [`Reader`] takes no lock, so a stopped server never holds a writer up.

pub mod agent;
mod error;
mod files;
pub mod hook;
mod layout;
mod lock;
mod outbox;
mod payload;
mod reader;
mod task_file;
mod watch;
mod writer;

use std::time::SystemTime;

pub use error::{Error, Result};
pub use files::Stamp;
pub use layout::Journal;
pub use lock::Patience;
pub use outbox::Outbox;
pub use reader::{Cursor, Posted, Reader};
pub use task_file::{TaskFile, is_bookkeeping};
pub use watch::TaskWatcher;

/// The time for a row's `ts`. Whole microseconds survive a round trip through any JSON parser.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_micros() as f64 / 1e6)
}
