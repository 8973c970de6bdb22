//! `porthole token`: mints a scoped token. It needs the secret, not a running server.

use std::process::ExitCode;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use porthole_server::Claims;

use crate::console::say;
use crate::units;
use porthole_workspace::Workspace;

/// Print a token that reaches only the sessions and rooms that you name
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole token --session deploy --ttl 1h")]
pub struct Args {
    /// A session that it may read; activities with no session are open to every token
    #[arg(long = "session", value_name = "S", env = "PORTHOLE_SESSION", value_parser = NonEmptyStringValueParser::new())]
    sessions: Vec<String>,
    /// A room whose events it may read
    #[arg(long = "room", value_name = "R", value_parser = NonEmptyStringValueParser::new())]
    rooms: Vec<String>,
    /// Reach every session and room, and /metrics
    #[arg(long)]
    all: bool,
    /// Let it write to those sessions and rooms too
    #[arg(long)]
    produce: bool,
    /// How long it lasts
    #[arg(long, value_name = "D", default_value = "24h", value_parser = units::duration)]
    ttl: Duration,
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let Args { sessions, rooms, all, produce, ttl } = args;
    let claims = Claims { sessions, rooms, all, produce, ..Claims::default() }.lasting(ttl);
    say(crate::workspace::tokens(workspace)?.mint(&claims))?;
    Ok(ExitCode::SUCCESS)
}
