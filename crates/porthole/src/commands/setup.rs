//! `porthole setup`: the agents' hooks, the service and the page, in one step.

mod change;
mod plan;

use std::process::ExitCode;

use anyhow::Result;
use porthole_producer::Address;
use porthole_workspace::{ServerLock, Workspace};

use self::plan::Plan;
use super::open::{link, open_browser};
use crate::console::{ask, say, warn};

/// Watch this machine's agents, start the server at each login, and open the page
#[derive(clap::Args)]
#[command(
    after_help = "It shows what it will change, and asks first. Run it again after an upgrade.\n\nExamples:\n  porthole setup\n  porthole setup --undo"
)]
pub struct Args {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Take out the hooks and the service, and stop the server; history stays
    #[arg(long)]
    undo: bool,
}

pub fn run(Args { yes, undo }: Args, workspace: &Workspace) -> Result<ExitCode> {
    let Plan { changes, notes, mut faults } =
        if undo { Plan::to_undo(workspace) } else { Plan::to_set_up(workspace)? };
    notes.iter().try_for_each(say)?;
    faults.iter().for_each(|fault| warn(format!("porthole: {fault:#}")));
    if changes.is_empty() {
        say("There is nothing to change.")?;
    } else {
        say("Porthole will:")?;
        changes.iter().try_for_each(|change| say(format!("  - {}", change.describe())))?;
        if !yes && !ask("Go ahead?")? {
            warn("Nothing was changed. To go ahead without the question, pass --yes.");
            return Ok(ExitCode::FAILURE);
        }
    }
    // One failure keeps no other change from being made.
    for change in changes {
        say("")?;
        faults.extend(
            change.make(workspace).inspect_err(|fault| warn(format!("porthole: {fault:#}"))).err(),
        );
    }
    if undo {
        say(format!("\nWhat Porthole has recorded stays in {}.", workspace.root().display()))?;
    } else if let Some(server) =
        ServerLock::holder(workspace).filter(|_| workspace.remote().is_none())
    {
        let link = link(&server.page, &Address::of_workspace(workspace.root())?.token);
        say(format!(
            "\nPorthole is at {link}\n\n  Watch a command:  porthole run -- make\n  Undo all this:    porthole setup --undo"
        ))?;
        open_browser(&link, workspace);
    }
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
