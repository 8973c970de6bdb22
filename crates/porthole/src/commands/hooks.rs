//! `porthole hooks`: registers the hook with Claude Code.

mod check;
mod ordered;
mod settings;

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};

pub use self::check::check;
use self::settings::{Handler, Settings};
use crate::workspace::Workspace;

/// The file name of sutando's Python hook, which writes the same rows.
const PYTHON_HOOK: &str = "activity-hook.py";

/// Register Porthole's hook with Claude Code, or take it out again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole hooks install --task-files --workspace ~/agent")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Add the hook to a settings file, or bring it up to date
    #[command(after_help = "Example:\n  porthole hooks install --task-files --workspace ~/agent")]
    Install {
        #[command(flatten)]
        target: Target,
        /// Narrate the work on task files in the workspace's `tasks` folder
        #[arg(long)]
        task_files: bool,
        /// What rows call the agent [default: "Your agent"]
        #[arg(long, value_name = "NAME")]
        agent_name: Option<String>,
    },
    /// Take Porthole's hook, and nothing else, out of a settings file
    #[command(after_help = "Example:\n  porthole hooks uninstall --project")]
    Uninstall {
        #[command(flatten)]
        target: Target,
        /// Accepted, so that the line that installed the hook also removes it
        #[arg(long, hide = true)]
        task_files: bool,
    },
}

#[derive(clap::Args)]
struct Target {
    /// Use ./.claude/settings.local.json in place of your own settings
    #[arg(long, conflicts_with = "settings")]
    project: bool,
    /// Use this file in place of your own settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Target {
    fn path(self) -> anyhow::Result<PathBuf> {
        let path = match self.settings {
            Some(path) => path,
            // The hook's paths are this machine's, so they stay out of the shared settings.json.
            None if self.project => PathBuf::from(".claude/settings.local.json"),
            None => users_settings().context("cannot find your home folder; pass --settings")?,
        };
        Ok(path::absolute(path)?)
    }
}

fn users_settings() -> Option<PathBuf> {
    let configured = env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    let folder = configured.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".claude")));
    Some(folder?.join("settings.json"))
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let program = env::current_exe().context("cannot find this program's own path")?;
    match args.verb {
        Verb::Install { task_files: false, .. } => bail!(
            "this version narrates only task files, not ordinary prompts; \
             pass --task-files to install the hook for those"
        ),
        Verb::Install { target, agent_name, .. } => {
            let root = path::absolute(workspace.root())?;
            let handler = Handler::new(&program, &root, agent_name)?;
            let path = target.path()?;
            let state = match Settings::read(&path)?.set_hook(&program, Some(&handler))? {
                true => "Installed the hook",
                false => "The hook is already installed",
            };
            println!("{state} in {}", path.display());
            println!("It narrates the work on {}", root.join("tasks").display());
            warn_of_python_hook(path, &root);
        }
        Verb::Uninstall { target, .. } => {
            let path = target.path()?;
            match Settings::read(&path)?.set_hook(&program, None)? {
                true => println!("Removed the hook from {}", path.display()),
                false => println!("Porthole has no hook in {}", path.display()),
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Every settings file that an agent in this folder or in the workspace would obey, and `also`.
fn settings_files(workspace: &Path, also: Option<PathBuf>) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let of_projects = [&here, workspace].into_iter().flat_map(|folder| {
        ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name))
    });
    let all = of_projects.chain(users_settings()).chain(also);
    let mut paths: Vec<_> = all.filter_map(|path| path.canonicalize().ok()).collect();
    paths.sort();
    paths.dedup();
    paths
}

fn warn_of_python_hook(target: PathBuf, workspace: &Path) {
    for path in settings_files(workspace, Some(target)) {
        let events = Settings::read(&path).map(|settings| settings.events_running(PYTHON_HOOK));
        if let Some(events) = events.ok().filter(|events| !events.is_empty()) {
            eprintln!(
                "\nwarning: sutando's Python hook is registered too, so rows would be doubled.\n\
                 Remove the entries that run {PYTHON_HOOK} under {} in\n  {}\n\
                 and from \"hooks\" in sutando's skills/agent-activity/manifest.json.",
                events.join(", "),
                path.display()
            );
        }
    }
}
