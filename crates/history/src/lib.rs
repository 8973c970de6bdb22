//! History: a server's rows in SQLite, and its output in files. `docs/history.md` has the format.
//!
//! The roster and the rings stay in memory. Output goes to disk first, and a read below a ring
//! comes back from there. No fault on disk stops the live view.

#![forbid(unsafe_code)]

mod archive;
mod blocking;
mod condition;
mod disk;
mod error;
mod expiry;
mod indexer;
mod packer;
mod recording;
mod restore;
mod rows;
mod source;
mod store;
mod text;

pub use error::Error;
pub use store::History;

#[doc(hidden)]
pub use porthole_segments::fuzz;
