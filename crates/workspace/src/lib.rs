//! The folder where Porthole keeps its state, and the lock of its server.

#![forbid(unsafe_code)]

mod folder;
mod server_lock;

pub use folder::Workspace;
pub use server_lock::{Holder, ServerLock, Setting, Source};
