//! `porthole service`: the server at login.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use porthole_producer::Address;
use porthole_workspace::{ServerLock, Workspace};

use crate::console::{say, warn};
use crate::service::Manager;
use crate::{config, watcher};

const PATIENCE: Duration = Duration::from_secs(10);
/// What a server reads of its environment, and a service does not get from the shell.
const VARIABLES: [&str; 6] =
    ["PORTHOLE_SECRET", "PORTHOLE_NOTIFY", "NATS_USER", "NATS_PASSWORD", "NATS_TOKEN", "NATS_NKEY"];

/// Start the server at each login, under systemd or launchd
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole service install")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Install the service or bring it up to date, and start it anew
    #[command(after_help = "Example:\n  porthole service install")]
    Install,
    /// Stop the service and remove it
    #[command(after_help = "Example:\n  porthole service uninstall")]
    Uninstall,
}

pub fn run(Args { verb }: Args, workspace: &Workspace) -> Result<ExitCode> {
    let manager = Manager::find().context("found neither systemd nor launchd for this user; start the server with `porthole serve --detach`")?;
    match verb {
        Verb::Install => {
            config::settings_now()?;
            install(manager, workspace)?;
            match ServerLock::holder(workspace) {
                Some(other) if !other.is_service => say(
                    "A server that was started by hand is running. The service takes over at the next login.",
                )?,
                _ if restart(manager, workspace)? => {
                    say("The server is running. `porthole open` shows the page.")?
                }
                _ => warn(
                    "porthole: the server has not answered yet. If it never does, `porthole serve` shows why.",
                ),
            }
        }
        Verb::Uninstall => uninstall(manager)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn install(manager: &Manager, workspace: &Workspace) -> Result<()> {
    manager.install(workspace)?;
    for name in VARIABLES.into_iter().filter(|name| std::env::var_os(name).is_some()) {
        warn(format!("porthole: the service does not get {name} from this shell"));
    }
    say(format!("Installed the service in {}", manager.file().display()))
}

pub fn uninstall(manager: &Manager) -> Result<()> {
    let state = if manager.uninstall()? {
        "Removed the service from"
    } else {
        "Porthole has no service in"
    };
    say(format!("{state} {}", manager.file().display()))
}

/// Starts the service anew, and says whether its server has come to answer.
pub fn restart(manager: &Manager, workspace: &Workspace) -> Result<bool> {
    let pid = || ServerLock::holder(workspace).map(|holder| holder.pid);
    let before = pid();
    (manager.restart)()?;
    let deadline = Instant::now() + PATIENCE;
    while pid() == before
        || Address::of_workspace(workspace.root()).and_then(|it| watcher::rows(&it)).is_err()
    {
        if Instant::now() > deadline {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(true)
}
