//! `porthole hooks`: registers the hook with Claude Code.

mod check;
mod ordered;
mod prefix;
mod settings;

use std::collections::HashSet;
use std::env;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

pub use self::check::check;
use self::prefix::Chain;
use self::settings::{Handler, Mode, Settings};
use crate::console::{say, warn};
use crate::workspace::Workspace;

/// The file name of sutando's Python hook, which writes the same rows.
const PYTHON_HOOK: &str = "activity-hook.py";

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
    Install {
        #[command(flatten)]
        target: Target,
        /// Narrate the work on task files in the workspace's `tasks` folder, and not prompts
        #[arg(long)]
        task_files: bool,
        /// Narrate the steps, and leave the output of shell commands alone
        #[arg(long)]
        no_live_output: bool,
        /// What rows call the agent [default: "Your agent"]
        #[arg(long, value_name = "NAME", requires = "task_files")]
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
        #[arg(long, hide = true)]
        no_live_output: bool,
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
    fn path(&self) -> anyhow::Result<PathBuf> {
        let path = match &self.settings {
            Some(path) => path.clone(),
            // The hook's paths are this machine's, so they stay out of the shared settings.json.
            None if self.project => PathBuf::from(".claude/settings.local.json"),
            None => users_settings().context("cannot find your home folder; pass --settings")?,
        };
        Ok(path::absolute(path)?)
    }

    fn prefix_path(&self) -> anyhow::Result<String> {
        let settings = self.path()?;
        let users = users_settings().filter(|_| self.project).map(path::absolute).transpose()?;
        prefix::path_for(&settings, users.as_ref().unwrap_or(&settings))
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
        Verb::Install { target, task_files, no_live_output, agent_name } => {
            let (root, path) = (path::absolute(workspace.root())?, target.path()?);
            let paths = [text_of(&program)?, text_of(&root)?];
            let mode = if task_files { Mode::TaskFiles { agent_name } } else { Mode::Prompts };
            let mut settings = Settings::read(&path)?;
            settings.set_hook(&program, Some(&Handler::new(paths[0], paths[1], &mode)))?;
            let changed = match task_files || no_live_output {
                true => remove_prefix(settings)?,
                false => add_prefix(settings, &target, paths)?,
            };
            let state =
                if changed { "Installed the hook" } else { "The hook is already installed" };
            say(format!("{state} in {}", path.display()))?;
            if task_files {
                say(format!("It narrates the work on {}", root.join("tasks").display()))?;
                warn_of_python_hook(path, &root);
            } else {
                let output = if no_live_output { "" } else { ", and each command's live output" };
                say(format!(
                    "Claude Code sessions that start from now on show each prompt and step{output}."
                ))?;
                say("\n  Watch them:  porthole serve --detach --open")?;
            }
        }
        Verb::Uninstall { target, .. } => {
            let path = target.path()?;
            let mut settings = Settings::read(&path)?;
            settings.set_hook(&program, None)?;
            match remove_prefix(settings)? {
                true => say(format!("Removed the hook from {}", path.display()))?,
                false => say(format!("Porthole has no hook in {}", path.display()))?,
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn text_of(path: &Path) -> anyhow::Result<&str> {
    path.to_str().with_context(|| format!("JSON cannot hold the path {}", path.display()))
}

/// Makes Porthole's script the shell prefix, in front of the one that would otherwise apply.
/// Saves the settings, and says whether anything changed.
fn add_prefix(mut settings: Settings, target: &Target, tap: [&str; 2]) -> anyhow::Result<bool> {
    let script = target.prefix_path()?;
    let here = settings.variable(prefix::VARIABLE);
    let earlier = here.as_deref().filter(|it| prefix::is_own(it)).map(prefix::chain_of);
    let chain = match (earlier, here) {
        (Some(chain), _) if chain.displaced => chain,
        (None, Some(theirs)) => Chain { prefix: Some(theirs), displaced: true },
        _ => Chain { prefix: inherited_prefix(&target.path()?), displaced: false },
    };
    settings.set_variable(prefix::VARIABLE, Some(&script))?;
    let rewritten = prefix::write(&script, Some(tap), &chain)?;
    anyhow::ensure!(prefix::is_runnable(&script), "{script} may not be run; pass --no-live-output");
    if let Some(theirs) = &chain.prefix {
        say(format!("Commands still go through your own prefix, {theirs}"))?;
    }
    Ok(settings.save()? | rewritten)
}

/// The user's own prefix that a setting in `path` would hide: from weaker settings, or the shell.
fn inherited_prefix(path: &Path) -> Option<String> {
    let shared =
        path.ends_with("settings.local.json").then(|| path.with_file_name("settings.json"));
    let weaker = shared.into_iter().chain(users_settings()).filter(|other| other != path);
    let mut prefixes =
        weaker.filter_map(|file| Settings::read(&file).ok()?.variable(prefix::VARIABLE));
    let prefix = prefixes.next().or(env::var(prefix::VARIABLE).ok()).filter(|it| !it.is_empty())?;
    if prefix::is_own(&prefix) { prefix::chain_of(&prefix).prefix } else { Some(prefix) }
}

/// Gives the shell prefix back. Saves the settings, and says whether anything changed.
fn remove_prefix(mut settings: Settings) -> anyhow::Result<bool> {
    let Some(script) = settings.variable(prefix::VARIABLE).filter(|it| prefix::is_own(it)) else {
        return settings.save();
    };
    let chain = prefix::chain_of(&script);
    settings.set_variable(prefix::VARIABLE, chain.prefix.as_deref().filter(|_| chain.displaced))?;
    settings.save()?;
    if Path::new(&script).exists() {
        // Sessions that are running still call it.
        prefix::write(&script, None, &chain)?;
        say(format!(
            "{script} now only passes commands on; delete it once Claude Code has restarted"
        ))?;
    }
    Ok(true)
}

/// Every settings file that an agent in this folder or in the workspace would obey, strongest
/// first, and `also`.
fn settings_files(workspace: &Path, also: Option<PathBuf>) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let of_projects = [&here, workspace].into_iter().flat_map(|folder| {
        ["settings.local.json", "settings.json"].map(|name| folder.join(".claude").join(name))
    });
    let all = of_projects.chain(users_settings()).chain(also);
    let mut seen = HashSet::new();
    all.filter(|path| path.canonicalize().is_ok_and(|real| seen.insert(real))).collect()
}

fn warn_of_python_hook(target: PathBuf, workspace: &Path) {
    for path in settings_files(workspace, Some(target)) {
        let events = Settings::read(&path).map(|settings| settings.events_running(PYTHON_HOOK));
        if let Some(events) = events.ok().filter(|events| !events.is_empty()) {
            warn(format!(
                "\nwarning: sutando's Python hook is registered too, so rows would be doubled.\n\
                 Remove the entries that run {PYTHON_HOOK} under {} in\n  {}\n\
                 and from \"hooks\" in sutando's skills/agent-activity/manifest.json.",
                events.join(", "),
                path.display()
            ));
        }
    }
}
