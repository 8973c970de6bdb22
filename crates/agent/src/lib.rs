//! Porthole beside an agent, and never between it and its commands.
//!
//! An adapter in [`hosts`] holds every fact about one agent, and turns its payloads into signals.
//! [`sessions`] keeps each session's state on disk, and has the reducer of `porthole-core` turn
//! signals into events. The rest is the same for every agent.

pub mod alerts;
pub mod api;
pub mod deferral;
mod follower;
pub mod forwarder;
pub mod hosts;
mod poster;
pub mod sessions;
pub mod sweep;
pub mod task_files;
pub mod traces;
pub mod turns;
