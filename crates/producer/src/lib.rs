//! Mirrors a Rust program's work to Porthole, without ever disturbing it.

mod address;
mod host;
mod uplink;

pub use address::{Address, ConnectError, Socket, default_workspace};
pub use host::SystemHost;
pub use uplink::Uplink;
