//! `porthole hooks`: registers the hook with Claude Code.

use std::path::PathBuf;
use std::process::ExitCode;

use porthole_agent::hosts::claude::install::{SettingsFile, Wanted, install, uninstall};
use porthole_workspace::Workspace;

use super::hook::Agent;
use crate::console::{say, warn};

/// Register Porthole's hook with Claude Code, or take it out again
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  porthole hooks install\n  porthole hooks install --task-files --workspace ~/agent"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Add the hook to a settings file, or bring it up to date
    #[command(
        after_help = "Examples:\n  porthole hooks install\n  porthole hooks install --task-files --workspace ~/agent"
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
}

#[derive(clap::Args)]
struct Target {
    /// The agent
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true, default_value = "claude")]
    agent: Agent,
    /// Use ./.claude/settings.local.json in place of your own settings
    #[arg(long, conflicts_with = "settings")]
    project: bool,
    /// Use this file in place of your own settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl From<Target> for SettingsFile {
    fn from(Target { agent: Agent::Claude, project, settings }: Target) -> Self {
        settings.map_or(if project { Self::Project } else { Self::User }, Self::File)
    }
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let said = match args.verb {
        Verb::Install(Install { target, task_files, no_live_output, no_detail, agent_name }) => {
            let wanted = Wanted { task_files, no_live_output, no_detail, agent_name };
            install(&target.into(), wanted, workspace.root())?
        }
        Verb::Uninstall { target, task_files, .. } => uninstall(&target.into(), task_files)?,
    };
    said.lines.iter().try_for_each(say)?;
    said.warnings.iter().for_each(warn);
    Ok(ExitCode::SUCCESS)
}
