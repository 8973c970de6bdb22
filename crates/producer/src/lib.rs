//! Mirrors a Rust program's work to Porthole, without ever disturbing it.

mod address;
mod dial;
mod exit;
mod file_set;
mod followed;
mod host;
mod mirror;
mod producer;
mod pump;
mod spool;
mod uplink;
mod workflow;

pub use address::{Address, ConnectError, Socket, default_workspace};
#[doc(hidden)]
pub use dial::https_proxy;
pub use exit::{ending_of, exit_code_in};
pub use file_set::FileSet;
pub use followed::FollowedFile;
pub use host::SystemHost;
pub use mirror::{Mirror, PAUSE, Snapshot};
pub use porthole_core::{Channel, Correlation, OpenSpec, Size, Status};
pub use producer::Producer;
pub use pump::{Finished, OffsetReader, Pump, Slice};
pub use spool::{Backlog, Spool};
pub use uplink::{Afterwards, Uplink};
pub use workflow::{BadLine, Outcome, Workflow, WorkflowEvent};
