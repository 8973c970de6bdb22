//! Where a server keeps its activities: the flags that say, and the store that they make.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use porthole_core::MemoryRegistry;
use porthole_history::History;
use porthole_producer::SystemHost;
use porthole_server::{Authenticator, Caps, Server, Settings};

use super::Args;
use crate::units;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(next_help_heading = "History")]
pub struct Flags {
    /// Keep output in memory only: none of it reaches the disk
    #[arg(long)]
    no_history: bool,
    /// History kept of one activity; past it, the head and the tail stay
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = units::size)]
    history_activity_bytes: usize,
    /// History kept in all; past it, the activities that settled first go
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = units::size)]
    history_bytes: usize,
    /// How long a settled activity is kept
    #[arg(long, value_name = "D", default_value = "14d", value_parser = units::duration)]
    history_age: Duration,
}

impl Flags {
    fn caps(&self) -> Caps {
        let (activity, total) = (self.history_activity_bytes as u64, self.history_bytes as u64);
        Caps { activity, total, age: self.history_age }
    }
}

pub async fn server(
    args: &Args,
    workspace: &Workspace,
    authenticator: Arc<dyn Authenticator>,
    settings: Settings,
) -> Result<Server> {
    let (flags, host) = (&args.storage, Arc::new(SystemHost));
    if flags.no_history {
        let registry = MemoryRegistry::new(args.retention(), host);
        return Ok(Server::new(Arc::new(registry), authenticator, settings));
    }
    let folder = workspace.state_file("history");
    let history = History::open(&folder, flags.caps(), args.retention(), args.producer_grace, host)
        .with_context(|| {
            format!(
                "cannot open the history in {} (--no-history runs without it)",
                folder.display()
            )
        })?;
    Ok(Server::with_store(Arc::new(history), authenticator, settings))
}
