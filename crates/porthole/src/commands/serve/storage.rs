//! Where a server keeps its activities: the flags that say, and the store that they make.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use porthole_cluster::{Cluster, Options};
use porthole_core::MemoryRegistry;
use porthole_history::History;
use porthole_producer::SystemHost;
use porthole_server::{Authenticator, Caps, Server, Settings};

use super::Args;
use crate::units;
use porthole_workspace::Workspace;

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
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
struct ClusterFlags {
    /// Act as one with every server that uses this NATS, and keep history there; commas part URLs
    #[arg(long, value_name = "URL", conflicts_with = "no_history")]
    nats: Option<String>,
    /// A NATS credentials file; or set NATS_USER and NATS_PASSWORD, NATS_TOKEN or NATS_NKEY
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_creds: Option<PathBuf>,
    /// A certificate authority to trust for NATS
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_ca: Option<PathBuf>,
    /// A client certificate for NATS
    #[arg(long, value_name = "FILE", requires_all = ["nats", "nats_key"])]
    nats_cert: Option<PathBuf>,
    /// The client certificate's key
    #[arg(long, value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
    /// Copies that JetStream keeps of new streams [default: 3 on a NATS cluster, else 1]
    #[arg(long, value_name = "N", requires = "nats", value_parser = clap::value_parser!(u8).range(1..=5))]
    nats_replicas: Option<u8>,
}

impl ClusterFlags {
    fn options(&self) -> Option<Options> {
        let mut options = Options::default();
        options.urls = self.nats.clone()?;
        [options.user, options.password, options.token, options.nkey] =
            ["NATS_USER", "NATS_PASSWORD", "NATS_TOKEN", "NATS_NKEY"].map(variable);
        (options.credentials, options.authority) = (self.nats_creds.clone(), self.nats_ca.clone());
        options.certificate = self.nats_cert.clone().zip(self.nats_key.clone());
        options.replicas = self.nats_replicas.map(usize::from);
        Some(options)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Flags {
    pub fn keeps_history(&self) -> bool {
        !self.no_history
    }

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
    let (caps, retention, grace) = (flags.caps(), args.retention(), args.producer_grace);
    if let Some(options) = flags.cluster.options() {
        let cluster =
            Cluster::join(&options, workspace.root(), caps, retention, grace, host).await?;
        if variable("PORTHOLE_SECRET").is_none() {
            tracing::warn!("PORTHOLE_SECRET is not set, so other servers refuse this one's tokens");
        }
        return Ok(Server::with_store(Arc::new(cluster), authenticator, settings));
    }
    let folder = workspace.state_file("history");
    let history = History::open(&folder, caps, retention, grace, host).with_context(|| {
        format!("cannot open the history in {} (--no-history runs without it)", folder.display())
    })?;
    Ok(Server::with_store(Arc::new(history), authenticator, settings))
}
