//! `porthole stop`: ends the workspace's server.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::console::say;
use porthole_workspace::ServerLock;
use porthole_workspace::Workspace;

const PATIENCE: Duration = Duration::from_secs(10);

/// Stop the workspace's server; running jobs go on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole stop")]
pub struct Args {}

pub fn run(_: Args, workspace: &Workspace) -> Result<ExitCode> {
    let root = workspace.root().display();
    let server = ServerLock::holder(workspace);
    let pid = server.with_context(|| format!("no server is running in {root}"))?.pid;
    let process = Pid::from_raw(pid.try_into()?).context("the lock file names no process")?;
    kill_process(process, Signal::TERM).with_context(|| format!("cannot signal process {pid}"))?;
    // A server that was suspended must wake in order to leave.
    let _ = kill_process(process, Signal::CONT);
    let deadline = Instant::now() + PATIENCE;
    while ServerLock::holder(workspace).is_some_and(|holder| holder.pid == pid) {
        ensure!(
            Instant::now() < deadline,
            "the server has not stopped; end it with `kill -9 {pid}`"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
    say("Porthole has stopped.")?;
    Ok(ExitCode::SUCCESS)
}
