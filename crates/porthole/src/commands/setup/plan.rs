//! What `porthole setup` finds, and would change.

use anyhow::{Error, Result};
use clap::ValueEnum;
use porthole_agent::hosts::Wanted;
use porthole_agent::hosts::claude::install as claude;
use porthole_agent::hosts::installing::Standing;
use porthole_workspace::{ServerLock, Workspace};

use super::change::Change;
use crate::commands::hook::Agent;
use crate::config;
use crate::service::{self, Manager};

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What the user should know of what is left as it is.
    pub notes: Vec<String>,
    /// What could not be looked at.
    pub faults: Vec<Error>,
}

fn standing(agent: Agent, workspace: &Workspace) -> Result<Standing> {
    agent.adapter().map_or_else(|| claude::standing(workspace.root()), |it| it.standing(workspace))
}

impl Plan {
    /// A fault in the configuration file is an error, since no server would start.
    pub fn to_set_up(workspace: &Workspace) -> Result<Self> {
        let mut plan = Self::default();
        let found =
            Vec::from_iter(Agent::value_variants().iter().copied().filter(|it| it.is_found()));
        plan.notes.push(match found.is_empty() {
            true => "Found none of Claude Code, Codex, Gemini CLI and OpenCode.".into(),
            false => {
                format!("Found {}.", Vec::from_iter(found.iter().map(|it| it.name())).join(", "))
            }
        });
        for agent in found {
            match standing(agent, workspace) {
                Ok(Standing::Missing) => plan.changes.push(Change::Hooks {
                    agent,
                    wanted: Wanted { detail: true, output: true },
                    is_new: true,
                }),
                Ok(Standing::Stale(wanted)) => {
                    plan.changes.push(Change::Hooks { agent, wanted, is_new: false })
                }
                Ok(Standing::Current) => {}
                Err(fault) => plan.faults.push(fault),
            }
        }
        match workspace.remote() {
            Some(url) => plan
                .notes
                .push(format!("This machine's work goes to {url}, so it needs no server.")),
            None => plan.add_server(workspace)?,
        }
        Ok(plan)
    }

    fn add_server(&mut self, workspace: &Workspace) -> Result<()> {
        let (settings, found) = (config::settings_now()?, Manager::find());
        let is_current = found
            .and_then(|it| it.is_current(workspace).map_err(|fault| self.faults.push(fault)).ok());
        let manager = found.filter(|_| is_current.is_some());
        self.changes.extend(manager.filter(|_| is_current == Some(false)).map(Change::Service));
        if found.is_none() {
            self.notes.push("Found neither systemd nor launchd for this user, so the server will not start by itself after a reboot.".into());
        }
        let Some(server) = ServerLock::holder(workspace) else {
            self.changes.push(Change::Start(manager));
            return Ok(());
        };
        let is_old = server.build != service::build();
        if config::has_own_flags(&server) {
            let why = if is_old { "is from an earlier Porthole, but " } else { "" };
            self.notes.push(format!("The running server {why}was started by hand and is left alone. To replace it, run `porthole stop` and then this again."));
        } else if is_old
            || config::file_differs(&server.settings, &settings)
            || manager.is_some() && !server.is_service && is_current == Some(false)
        {
            self.changes.extend([Change::Stop, Change::Start(manager)]);
        }
        Ok(())
    }

    pub fn to_undo(workspace: &Workspace) -> Self {
        let mut plan = Self::default();
        for agent in Agent::value_variants().iter().copied() {
            match standing(agent, workspace) {
                Ok(Standing::Missing) => {}
                Ok(_) => plan.changes.push(Change::NoHooks(agent)),
                Err(fault) => plan.faults.push(fault),
            }
        }
        let manager = Manager::find().filter(|it| it.installed().is_ok_and(|text| text.is_some()));
        plan.changes.extend(manager.map(Change::NoService));
        plan.changes.extend(ServerLock::holder(workspace).map(|_| Change::Stop));
        plan
    }
}
