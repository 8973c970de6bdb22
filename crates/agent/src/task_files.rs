//! Work that other programs hand an agent as files in the workspace's `tasks` folder.

mod command;
mod file;
mod names;
mod narrator;
mod shell;
mod watcher;
mod wording;

pub(crate) use self::command::ToolCall;
pub use self::file::TaskFile;
pub(crate) use self::narrator::Narrator;
pub use self::watcher::TaskWatcher;
pub(crate) use self::wording::thought;
