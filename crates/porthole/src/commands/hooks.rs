//! `porthole hooks`: registers the hook with agents.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use porthole_agent::hosts::Wanted;
use porthole_agent::hosts::claude::install::{self as claude, SettingsFile};
use porthole_agent::hosts::installing::Said;
use porthole_workspace::Workspace;

use super::hook::Agent;
use crate::console::{ask, say, warn};

/// Register Porthole's hook with an agent, or take it out again
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  porthole hooks install --agent all\n  porthole hooks install --task-files --workspace ~/agent"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Add the hook to a settings file, or bring it up to date
    #[command(
        after_help = "Examples:\n  porthole hooks install --agent all\n  porthole hooks install --task-files --workspace ~/agent"
    )]
    Install(Install),
    /// Take Porthole's hook, and nothing else, out of a settings file
    #[command(after_help = "Example:\n  porthole hooks uninstall --project")]
    Uninstall {
        #[command(flatten)]
        target: Target,
        /// Take out only the hook for task files
        #[arg(long)]
        task_files: bool,
        /// Accepted, so that the line that installed the hook also removes it
        #[arg(long, hide = true)]
        no_live_output: bool,
        #[arg(long, hide = true)]
        no_detail: bool,
    },
}

#[derive(clap::Args)]
struct Install {
    #[command(flatten)]
    target: Target,
    /// Narrate the work on task files in the workspace's `tasks` folder; a hook for prompts stays
    #[arg(long)]
    task_files: bool,
    /// Narrate the steps, and leave the output of shell commands alone
    #[arg(long)]
    no_live_output: bool,
    /// Keep no whole prompts, narration, diffs or answers
    #[arg(long, conflicts_with = "task_files")]
    no_detail: bool,
    /// What rows call the agent [default: "Your agent"]
    #[arg(long, value_name = "NAME", requires = "task_files")]
    agent_name: Option<String>,
    /// With --agent all, include every agent without asking
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
struct Target {
    /// The agent: claude, codex, gemini, opencode, or all that are found
    #[arg(long, value_name = "NAME", default_value = "claude", value_parser = choice)]
    agent: Choice,
    /// Use ./.claude/settings.local.json in place of your own settings
    #[arg(long, conflicts_with = "settings")]
    project: bool,
    /// Use this file in place of your own settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

/// One agent, or with `None` all.
#[derive(Clone, Copy)]
struct Choice(Option<Agent>);

fn choice(name: &str) -> Result<Choice, String> {
    let one = Agent::from_str(name.trim(), true).map(Some);
    let all = |_| {
        name.trim()
            .eq_ignore_ascii_case("all")
            .then_some(None)
            .ok_or("choose claude, codex, gemini, opencode or all")
    };
    Ok(Choice(one.or_else(all)?))
}

impl Target {
    fn settings_file(&self) -> SettingsFile {
        self.settings.clone().map_or(
            if self.project { SettingsFile::Project } else { SettingsFile::User },
            SettingsFile::File,
        )
    }

    fn agents(&self, task_files: bool) -> Result<Vec<Agent>> {
        let is_for_claude = self.project || self.settings.is_some() || task_files;
        ensure!(
            !is_for_claude || self.agent.0 == Some(Agent::Claude),
            "--project, --settings and --task-files are only for --agent claude"
        );
        Ok(self.agent.0.map_or_else(
            || Agent::value_variants().iter().copied().filter(|it| it.is_found()).collect(),
            |one| vec![one],
        ))
    }
}

impl Install {
    fn one(&self, agent: Agent, workspace: &Workspace) -> Result<Said> {
        let Self { task_files, no_live_output, no_detail, .. } = *self;
        let Some(adapter) = agent.adapter() else {
            let wanted = claude::Wanted {
                task_files,
                no_live_output,
                no_detail,
                agent_name: self.agent_name.clone(),
            };
            return claude::install(&self.target.settings_file(), wanted, workspace.root());
        };
        let is_unasked = self.target.agent.0.is_none() && !self.yes && !adapter.is_installed();
        if let Some(caution) = adapter.caution().filter(|_| is_unasked)
            && !ask(&format!("{caution}\nInclude {}?", adapter.name))?
        {
            let line = format!(
                "Left {} out. To include it, run `porthole hooks install --agent {}`.",
                adapter.name, adapter.id
            );
            return Ok(Said { lines: vec![line], ..Said::default() });
        }
        adapter.install(Wanted { detail: !no_detail, output: !no_live_output }, workspace)
    }
}

pub fn run(args: Args, workspace: &Workspace) -> Result<ExitCode> {
    match args.verb {
        Verb::Install(install) => {
            let has_worked = for_each(install.target.agents(install.task_files)?, |agent| {
                install.one(agent, workspace)
            })?;
            if has_worked && !install.task_files {
                say("\n  Watch them:  porthole setup")?;
            }
            Ok(has_worked)
        }
        Verb::Uninstall { target, task_files, .. } => {
            for_each(target.agents(task_files)?, |agent| match agent.adapter() {
                Some(adapter) => adapter.uninstall(workspace),
                None => claude::uninstall(&target.settings_file(), task_files),
            })
        }
    }
    .map(|has_worked| if has_worked { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// One agent's failure keeps no other from its turn. False if there was any.
fn for_each(agents: Vec<Agent>, work: impl Fn(Agent) -> Result<Said>) -> Result<bool> {
    if agents.is_empty() {
        bail!("found none of Claude Code, Codex, Gemini CLI and OpenCode; name one with --agent");
    }
    let mut has_worked = true;
    for (place, agent) in agents.into_iter().enumerate() {
        (place > 0).then(|| say("")).transpose()?;
        match work(agent) {
            Ok(said) => tell(said)?,
            Err(error) => {
                warn(format!("porthole: {error:#}"));
                has_worked = false;
            }
        }
    }
    Ok(has_worked)
}

pub fn tell(Said { lines, warnings }: Said) -> Result<()> {
    lines.iter().try_for_each(say).map(|()| warnings.iter().for_each(warn))
}
