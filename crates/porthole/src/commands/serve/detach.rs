//! `serve --detach`: the same command again, in a session of its own.
//!
//! The parent relays the server's greeting, and returns when the server closes that pipe.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};

use crate::console::warn;
use porthole_workspace::Workspace;

pub fn start(workspace: &Workspace) -> Result<ExitCode> {
    let path = workspace.create_state()?.join("server.log");
    let log = File::options().create(true).append(true).mode(0o600).open(&path);
    let log = log.with_context(|| format!("cannot open {}", path.display()))?;
    let logged_before = log.metadata()?.len() as usize;

    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    crate::config::add_flags(&mut arguments, ["--as-daemon".into()]);
    let mut server = Command::new(std::env::current_exe()?);
    server.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
    let mut server = server.spawn().context("cannot start the server")?;
    let mut greeting = server.stdout.take().context("the server has no output")?;
    if io::copy(&mut greeting, &mut io::stdout())? > 0 {
        return Ok(ExitCode::SUCCESS);
    }
    server.wait()?;
    let log = fs::read(&path)?;
    warn(String::from_utf8_lossy(log.get(logged_before..).unwrap_or_default()).trim_end());
    Ok(ExitCode::FAILURE)
}

/// So that closing the terminal, or Ctrl-C in it, does not reach the server.
pub fn leave_terminal() -> Result<()> {
    rustix::process::setsid().context("cannot leave the terminal's session")?;
    Ok(())
}

pub fn release_parent() -> Result<()> {
    Ok(rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?)
}
