//! One adapter for each agent: its payloads, its settings, and how its commands' output is captured.

mod adapter;
pub mod any;
mod calls;
pub mod claude;
pub mod codex;
mod commands;
mod desk;
pub mod gemini;
pub mod installing;
pub mod opencode;
mod passed_over;
mod record;
pub mod tender;
mod wording;

pub use self::adapter::{Adapter, Wanted};
pub(crate) use self::desk::Notes;

/// The agents that share one way of being watched. Claude Code, with its shell prefix, has its own.
pub static ADAPTERS: [&Adapter; 3] = [&codex::ADAPTER, &gemini::ADAPTER, &opencode::ADAPTER];
