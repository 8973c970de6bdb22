//! The flags of `porthole serve`, and the settings that they make.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::time::Duration;

use porthole_agent::alerts;
use porthole_core::inbox::Phase;
use porthole_core::{Config, Pace};
use porthole_server::{Asset, Hosts, PublicUrl, Settings, Tokens, parse_origin};

use crate::units;
use porthole_workspace::Workspace;

/// The page, as `build.rs` packed it.
const ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));
const BROTLI: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/brotli.rs"));

/// Serve the page and the API, and print the link
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  porthole serve --detach --open\n  porthole serve -- cargo test"
)]
pub struct Args {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420", value_parser = super::listen::parse)]
    pub listen: String,
    /// Open the link in a browser
    #[arg(long)]
    pub open: bool,
    /// Go on in the background; `porthole stop` ends it
    #[arg(long)]
    pub detach: bool,
    /// This process is the one that `--detach` started
    #[arg(long, hide = true)]
    pub as_daemon: bool,
    /// This process is the one that the service manager started
    #[arg(long, hide = true)]
    pub as_service: bool,
    /// A TOML file whose keys are these flags; a flag wins [default: ~/.config/porthole/config.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<std::path::PathBuf>,
    /// Output kept in memory for a running activity
    #[arg(long, value_name = "SIZE", default_value = "4MiB", value_parser = units::size)]
    retain_bytes: usize,
    /// Output kept in memory for a settled activity
    #[arg(long, value_name = "SIZE", default_value = "4MiB", value_parser = units::size)]
    settled_retain_bytes: usize,
    /// Memory for all output together; the oldest settled output goes first
    #[arg(long, value_name = "SIZE", default_value = "512MiB", value_parser = units::size)]
    memory_bytes: usize,
    /// The least time between two frames of a trickle of output
    #[arg(long, value_name = "MS", default_value = "16", value_parser = units::milliseconds)]
    flush_ms: u64,
    /// The most text in one frame
    #[arg(long, value_name = "SIZE", default_value = "64KiB", value_parser = units::size)]
    max_frame_bytes: usize,
    /// How long a disconnected producer has to come back before its activity is settled as lost
    #[arg(long, value_name = "D", default_value = "10m", value_parser = units::duration)]
    pub producer_grace: Duration,
    /// The most connections at a time, of viewers and producers together
    #[arg(long, value_name = "N", default_value = "16384")]
    pub max_connections: NonZeroUsize,
    /// How long a viewer may take nothing before it is dropped
    #[arg(long, value_name = "D", default_value = "60s", value_parser = units::duration)]
    stall_timeout: Duration,
    /// Let pages of this origin connect
    #[arg(long = "allow-origin", value_name = "ORIGIN", value_parser = parse_origin)]
    allowed_origins: Vec<String>,
    /// The address of a proxy or tunnel in front: admits its Host, Origin and path prefix
    #[arg(long, value_name = "URL")]
    pub public_url: Option<PublicUrl>,
    /// Refuse activities that have no session
    #[arg(long)]
    require_session: bool,
    /// Write a `queued` notice when a task file lands in the workspace's `tasks` folder
    #[arg(long)]
    watch_tasks: bool,
    /// How long events are kept [default: for ever]
    #[arg(long, value_name = "D", value_parser = units::duration)]
    events_age: Option<Duration>,
    /// Where alerts go: a URL to post to, or a command to run with JSON on its stdin. Other users can
    /// read a flag, so give a secret URL in $PORTHOLE_NOTIFY instead
    #[arg(long, value_name = "TARGET")]
    pub notify: Vec<alerts::Target>,
    /// Which alerts are sent, of waiting, failed, silent, input and finished
    #[arg(
        long,
        value_name = "KINDS",
        default_value = "waiting,failed,silent,input",
        value_delimiter = ',',
        value_parser = alert_kind
    )]
    notify_on: Vec<Phase>,
    /// The shortest work that `finished` reports
    #[arg(long, value_name = "D", default_value = "1m", value_parser = units::threshold)]
    notify_after: Duration,
    /// Let alerts quote what is asked, a failure's cause and an answer's end
    #[arg(long)]
    notify_detail: bool,
    #[command(flatten)]
    pub storage: super::storage::Flags,
    /// A command to run as the first activity
    #[arg(last = true, value_name = "CMD", help_heading = "Arguments")]
    pub command: Vec<OsString>,
}

fn alert_kind(word: &str) -> Result<Phase, String> {
    let kinds = [Phase::Waiting, Phase::Failed, Phase::Silent, Phase::Input, Phase::Finished];
    let kind = kinds.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(word.trim()));
    let names = kinds.map(Phase::as_str);
    kind.ok_or_else(|| {
        format!(
            "the kinds are {}; the nearest to {word:?} is {}",
            names.join(", "),
            crate::config::nearest(word, names)
        )
    })
}

impl Args {
    pub fn alert_wishes(&self) -> alerts::Wishes {
        alerts::Wishes {
            kinds: self.notify_on.clone(),
            after: self.notify_after,
            detail: self.notify_detail,
        }
    }

    pub fn retention(&self) -> Config {
        Config {
            retain_bytes: self.retain_bytes,
            settled_retain_bytes: self.settled_retain_bytes,
            budget_bytes: self.memory_bytes,
            ..Config::default()
        }
    }

    pub fn settings(&self, bound: SocketAddr, tokens: &Tokens, workspace: &Workspace) -> Settings {
        let mut settings = Settings::default();
        settings.pace = Pace { flush_ms: self.flush_ms, max_frame_bytes: self.max_frame_bytes };
        settings.producer_grace = self.producer_grace;
        settings.stall_timeout = self.stall_timeout;
        settings.require_session = self.require_session;
        settings.hosts = if bound.ip().is_loopback() { Hosts::Loopback } else { Hosts::Addresses };
        settings.allowed_origins = self.allowed_origins.clone();
        settings.public_url = self.public_url.clone();
        (settings.assets, settings.brotli) = (ASSETS, BROTLI);
        settings.tickets = tokens.clone();
        settings.workspace = Some(workspace.root().to_owned());
        settings.watch_tasks = self.watch_tasks;
        settings.events_age = self.events_age;
        settings
    }
}
