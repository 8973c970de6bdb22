//! Several servers as one, on NATS with JetStream. `docs/cluster.md` describes the streams.
//!
//! Every change is a publish that names the message it follows, so JetStream decides each race.
//! A server holds only copies: of all rows, of the events, and of the output that it is showing.

#![forbid(unsafe_code)]

mod catalog;
mod checkpoints;
mod connect;
mod entry;
mod events;
mod follow;
mod invites;
mod janitor;
mod log;
mod node;
mod note;
mod registrar;
mod scribe;
mod scribes;
mod showing;
mod store;

pub use connect::{Error, Options};
pub use store::Cluster;

type Result<T, E = porthole_core::RegistryError> = std::result::Result<T, E>;
