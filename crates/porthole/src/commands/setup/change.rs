//! One thing that `porthole setup` does.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use porthole_agent::hosts::Wanted;
use porthole_agent::hosts::claude::install::{self as claude, SettingsFile};
use porthole_workspace::{ServerLock, Workspace};

use crate::commands::hook::Agent;
use crate::commands::hooks::tell;
use crate::commands::{service, stop};
use crate::console::{say, warn};
use crate::service::Manager;

pub enum Change {
    Hooks {
        agent: Agent,
        wanted: Wanted,
        is_new: bool,
    },
    NoHooks(Agent),
    Service(&'static Manager),
    NoService(&'static Manager),
    /// As the service, or else detached.
    Start(Option<&'static Manager>),
    Stop,
}

fn settings_of(agent: Agent) -> String {
    let file = agent
        .adapter()
        .map_or_else(|| SettingsFile::User.path(), |adapter| adapter.settings_file());
    file.map_or("its settings".into(), |file| file.display().to_string())
}

impl Change {
    pub fn describe(&self) -> String {
        match *self {
            Self::Hooks { agent, wanted, is_new } => {
                let kept =
                    if wanted.detail { "prompts, steps, diffs and answers" } else { "steps" };
                let caution = agent.adapter().and_then(|it| it.caution()).filter(|_| is_new);
                let caution = String::from_iter(
                    caution.into_iter().flat_map(str::lines).map(|line| format!("\n    {line}")),
                );
                let verb = if is_new { "add" } else { "renew" };
                format!(
                    "{verb} {}'s hooks in {}, to record its {kept}{caution}",
                    agent.name(),
                    settings_of(agent)
                )
            }
            Self::NoHooks(agent) => {
                format!("take {}'s hooks out of {}", agent.name(), settings_of(agent))
            }
            Self::Service(manager) => format!(
                "have {} start the server at each login, with {}",
                manager.name,
                manager.file().display()
            ),
            Self::NoService(manager) => format!("remove the service {}", manager.file().display()),
            Self::Start(Some(_)) => "start the server".into(),
            Self::Start(None) => "start a detached server".into(),
            Self::Stop => "stop the running server; jobs and agents go on".into(),
        }
    }

    pub fn make(self, workspace: &Workspace) -> Result<()> {
        match self {
            Self::Hooks { agent, wanted, .. } => tell(match agent.adapter() {
                Some(adapter) => adapter.install(wanted, workspace)?,
                None => claude::install(&SettingsFile::User, wanted.into(), workspace.root())?,
            }),
            Self::NoHooks(agent) => tell(match agent.adapter() {
                Some(adapter) => adapter.uninstall(workspace)?,
                None => claude::uninstall(&SettingsFile::User, false)?,
            }),
            Self::Service(manager) => service::install(manager, workspace),
            Self::NoService(manager) => service::uninstall(manager),
            Self::Start(manager) => {
                start(manager, workspace).and_then(|()| say("Started the server."))
            }
            Self::Stop if ServerLock::holder(workspace).is_some() => {
                stop::run(stop::Args {}, workspace).map(drop)
            }
            Self::Stop => say("Porthole has stopped."),
        }
    }
}

/// A service that fails says why only in its log. A detached server then works, or shows the cause.
fn start(manager: Option<&Manager>, workspace: &Workspace) -> Result<()> {
    match manager.map(|manager| service::restart(manager, workspace)) {
        Some(Ok(true)) => return Ok(()),
        Some(Ok(false)) => {
            warn("porthole: the service's server has not answered, so a detached one is tried")
        }
        Some(Err(fault)) => warn(format!("porthole: {fault:#}; a detached server is tried")),
        None => {}
    }
    let mut serve = Command::new(std::env::current_exe()?);
    serve.args(["serve", "--detach", "--workspace"]).arg(workspace.root());
    ensure!(serve.stdout(Stdio::null()).status()?.success(), "the server did not start");
    Ok(())
}
