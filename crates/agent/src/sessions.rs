//! Drives the reducer. Each session has a small file beside the journal. Hook calls, the followers
//! of its commands and the sweep all change it under its lock, and write the events that come of it.

mod process;
mod shell_call;
mod store;
mod surroundings;

pub(crate) use self::process::is_here;
pub use self::process::{Process, has_ended, has_gone};
pub use self::shell_call::ShellCall;
pub(crate) use self::store::{OpenSession, SessionFile, exists, path, read, update};
pub use self::surroundings::{Surroundings, secrets};
