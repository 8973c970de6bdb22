//! `porthole status`: what works, and what to do about what does not.

use std::process::ExitCode;

use porthole_core::Status;
use porthole_eventlog::Outbox;
use porthole_producer::ConnectError;

use crate::console::say;
use crate::watcher;
use porthole_workspace::ServerLock;
use porthole_workspace::Workspace;

/// Check the workspace, the server and the agent's hooks; exit 1 if no server answers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole status || porthole serve --detach")]
pub struct Args {}

pub fn run(_: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let note = if workspace.root().is_dir() { "" } else { " (made on first use)" };
    say(format!("workspace  {}{note}", workspace.root().display()))?;
    let server = describe_server(workspace);
    say(format!("server     {}", server.clone().unwrap_or_else(|fault| fault.to_string())))?;
    for line in porthole_agent::hosts::claude::install::check(workspace.root()) {
        say(format!("hooks      {line}"))?;
    }
    if let Some(outbox) = Outbox::of(&workspace.journal()) {
        let state = if outbox.is_empty() { "no rows are waiting" } else { "rows are waiting" };
        let fault = outbox.fault().map(|fault| format!("; {fault}")).unwrap_or_default();
        say(format!("forwarding {state}{fault}"))?;
    }
    Ok(if server.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe_server(workspace: &Workspace) -> Result<String, ConnectError> {
    let address = workspace.server()?;
    let rows = watcher::rows(&address)?;
    let running = rows.iter().filter(|row| row.status == Status::Running).count();
    let own = ServerLock::holder(workspace).filter(|_| workspace.is_served_at(&address));
    let pid = own.map(|holder| format!(" (pid {})", holder.pid)).unwrap_or_default();
    Ok(format!("up at {}{pid}: {running} running, {} settled", address.url, rows.len() - running))
}
