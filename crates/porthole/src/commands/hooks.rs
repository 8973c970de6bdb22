//! `porthole hooks`: registers the hook with Claude Code.

mod check;
mod handler;
mod hazard;
mod ordered;
mod places;
mod prefix;
mod settings;
mod version;

use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, bail};

pub use self::check::check;
use self::handler::{Form, Handler, Mode, is_same_file};
use self::hazard::Hazard;
use self::places::{is_linked, settings_files, users_settings};
use self::prefix::Chain;
use self::settings::Settings;
use self::version::Version;
use crate::console::{say, warn};
use crate::workspace::Workspace;

/// The file name of sutando's Python hook, which writes the same rows.
const PYTHON_HOOK: &str = "activity-hook.py";
/// The hook's paths are this machine's, so they stay out of a project's shared `settings.json`.
const PROJECT_SETTINGS: &str = ".claude/settings.local.json";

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
    /// What rows call the agent [default: "Your agent"]
    #[arg(long, value_name = "NAME", requires = "task_files")]
    agent_name: Option<String>,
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
            None if self.project => PROJECT_SETTINGS.into(),
            None => users_settings().context("cannot find your home folder; pass --settings")?,
        };
        Ok(path::absolute(path)?)
    }

    fn prefix_path(&self) -> anyhow::Result<String> {
        let settings = self.path()?;
        let users = users_settings().filter(|_| self.project).map(path::absolute).transpose()?;
        prefix::path_for(&settings, users.as_ref().unwrap_or(&settings))
    }

    /// Whether other users' agents may obey the file, as they do an administrator's.
    fn is_for_all(&self) -> bool {
        let other = self.settings.as_ref().filter(|path| !is_users_own(path));
        other.is_some_and(|path| fs::metadata(path).is_ok_and(|it| it.mode() & 0o044 != 0))
    }
}

fn is_users_own(settings: &Path) -> bool {
    users_settings().is_some_and(|own| is_same_file(&own, settings))
}

/// The direct form is only for a file that nothing but this machine's recent Claude Code reads.
fn form_for(settings: &Path, claude: Option<&Version>) -> Form {
    let is_old = claude.is_some_and(|it| *it < version::FULL);
    if is_users_own(settings) && !is_linked(settings) && !is_old {
        Form::Direct
    } else {
        Form::Shell
    }
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let program = handler::lasting_path()?;
    match args.verb {
        Verb::Install(asked) => install(asked, &program, &path::absolute(workspace.root())?)?,
        Verb::Uninstall { target, task_files, .. } => uninstall(&target, task_files, &program)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn install(asked: Install, program: &Path, root: &Path) -> anyhow::Result<()> {
    let Install { target, task_files, no_live_output, agent_name } = asked;
    let (path, claude) = (target.path()?, version::installed());
    if let Some(found) = claude.as_ref().filter(|it| **it < version::OLDEST) {
        bail!(
            "Claude Code {found} is too old: it would ignore all of {}, deny rules included. Update it to {} or later",
            path.display(),
            version::OLDEST
        );
    }
    let paths @ [program_text, root_text] = [text_of(program)?, text_of(root)?];
    let mut args = vec!["hook"];
    args.extend((!task_files).then_some("--prompts"));
    args.extend(["--workspace", root_text]);
    args.extend((!task_files && !no_live_output).then_some("--late-output"));
    args.extend(agent_name.iter().flat_map(|name| ["--agent-name", name]));
    let (args, form) =
        (args.into_iter().map(str::to_owned).collect(), form_for(&path, claude.as_ref()));
    let handler = Handler { program: program_text.to_owned(), args, form };
    let mut settings = Settings::read(&path)?;
    settings.set_hook(program, handler.mode(), Some(&handler))?;

    let hazard = Hazard::find(&path, root, claude.as_ref());
    let changed = match () {
        () if task_files => settings.save()?,
        () if no_live_output || hazard.is_some() => remove_prefix(settings, &target)?,
        () => add_prefix(settings, &target, paths)?,
    };
    let state = if changed { "Installed the hook" } else { "The hook is already installed" };
    say(format!("{state} in {}", path.display()))?;
    if task_files {
        warn_of_python_hook(&path, root);
        return say(format!("It narrates the work on {}", root.join("tasks").display()));
    }
    let shown = "Claude Code sessions that start from now on show each prompt and step";
    say(match hazard {
        _ if no_live_output => format!("{shown}."),
        Some(hazard) => format!(
            "{shown}, and each command's output at its end.\n\
             Live output needs a shell prefix, which is left out: {hazard}."
        ),
        None => format!(
            "{shown}, and each command's live output.\n\
             These settings now name a script on this machine. On another machine, or in a sandbox that\n\
             hides it, the agent could run no command: for those, install with --no-live-output."
        ),
    })?;
    if claude.is_none() {
        say(format!(
            "No `claude` on the PATH told its version. If yours is older than {}, update it first.",
            version::FULL
        ))?;
    }
    say("\n  Watch them:  porthole serve --detach --open")
}

fn uninstall(target: &Target, only_task_files: bool, program: &Path) -> anyhow::Result<()> {
    let path = target.path()?;
    let mut settings = Settings::read(&path)?;
    settings.set_hook(program, Mode::TaskFiles, None)?;
    let (changed, hook) = if only_task_files {
        (settings.save()?, "hook for task files")
    } else {
        settings.set_hook(program, Mode::Prompts, None)?;
        (remove_prefix(settings, target)?, "hook")
    };
    say(match changed {
        true => format!("Removed the {hook} from {}", path.display()),
        false => format!("Porthole has no {hook} in {}", path.display()),
    })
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
    let rewritten = prefix::write(&script, Some(tap), &chain, target.is_for_all())?;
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
fn remove_prefix(mut settings: Settings, target: &Target) -> anyhow::Result<bool> {
    let Some(script) = settings.variable(prefix::VARIABLE).filter(|it| prefix::is_own(it)) else {
        return settings.save();
    };
    let chain = prefix::chain_of(&script);
    settings.set_variable(prefix::VARIABLE, chain.prefix.as_deref().filter(|_| chain.displaced))?;
    settings.save()?;
    if Path::new(&script).exists() {
        // Sessions that are running still call it.
        prefix::write(&script, None, &chain, target.is_for_all())?;
        say(format!(
            "{script} now only passes commands on; delete it once Claude Code has restarted"
        ))?;
    }
    Ok(true)
}

fn warn_of_python_hook(target: &Path, workspace: &Path) {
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
