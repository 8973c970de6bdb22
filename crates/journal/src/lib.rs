//! The journal under the names of the first release. New programs use `porthole-eventlog` for its
//! files, and `porthole-agent` for hooks and task files.

pub mod agent;

pub use porthole_agent::task_files::{TaskFile, TaskWatcher};
pub use porthole_eventlog::{
    Bookmark as Cursor, Error, Journal, Outbox, Patience, Posted, Reader, Result, Stamp,
    is_bookkeeping, now,
};

/// The hook for task files.
pub mod hook {
    use porthole_core::mask::Secrets;

    use crate::{Journal, Result};

    /// Writes the events that one hook call gives, with `input` as Claude Code sent it. `agent` is
    /// the name that the pickup event calls the agent by.
    pub fn narrate(journal: &Journal, input: &[u8], agent: Option<&str>) -> Result<()> {
        porthole_agent::hosts::claude::narrate_task_files(
            journal,
            input,
            agent,
            &Secrets::default(),
            crate::now(),
        )
    }
}
