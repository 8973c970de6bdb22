//! Claude Code: its payloads, its tools, the shape of its scripts, its transcript and its settings.

mod capture;
mod detail;
mod hook;
pub mod install;
mod narration;
mod payload;
mod plan;
mod report;
mod script;
mod signals;
mod tasks;
mod tools;
mod transcript;
mod wording;

pub use self::capture::{follow, follow_report, hand_over_report, tap};
pub(crate) use self::hook::unheard;
pub use self::hook::{Heard, Wanted, hear, is_calling, narrate, process_id, surroundings};
pub use self::narration::read_transcript;
pub use self::script::split_trailer;
pub use self::tasks::narrate_task_files;

/// What `--agent` calls it.
pub const ID: &str = "claude";
