//! Registers the hook in Claude Code's settings, takes it out again, and checks it.

mod check;
mod hazard;
mod mode;
mod places;
mod prefix;
mod target;
mod version;

use std::path::{self, Path};

use anyhow::bail;

pub use self::check::check;
use self::hazard::Hazard;
use self::mode::{Mode, form_for};
use self::places::{PYTHON_HOOK, settings_files};
pub use self::target::SettingsFile;
use self::target::{add_prefix, remove_prefix};
use crate::hosts::installing::{Form, Handler, Said, Settings, Standing, lasting_path, text_of};

/// What an install is to show.
pub struct Wanted {
    /// The work on task files, and not prompts.
    pub task_files: bool,
    /// Steps, and no command's output.
    pub no_live_output: bool,
    /// No more of a turn than its events.
    pub no_detail: bool,
    /// What a task file's events call the agent.
    pub agent_name: Option<String>,
}

impl From<crate::hosts::Wanted> for Wanted {
    fn from(crate::hosts::Wanted { detail, output }: crate::hosts::Wanted) -> Self {
        Self { task_files: false, no_live_output: !output, no_detail: !detail, agent_name: None }
    }
}

/// Adds the hook for the workspace in the folder `root` to a settings file, or brings it up to date.
pub fn install(target: &SettingsFile, wanted: Wanted, root: &Path) -> anyhow::Result<Said> {
    let Wanted { task_files, no_live_output, no_detail, .. } = wanted;
    let (program, root, mut said) = (&*lasting_path()?, &*path::absolute(root)?, Said::default());
    let (path, claude) = (target.path()?, version::installed());
    if let Some(found) = claude.as_ref().filter(|it| **it < version::OLDEST) {
        bail!(
            "Claude Code {found} is too old: it would ignore all of {}, deny rules included. Update it to {} or later",
            path.display(),
            version::OLDEST
        );
    }
    let paths = [text_of(program)?, text_of(root)?];
    let handler = handler(&wanted, paths, form_for(&path, claude.as_ref()));
    let mut settings = Settings::read(&path)?;
    settings.set_hook(program, handler.mode(), Some(&handler))?;

    let hazard = Hazard::find(&path, root, claude.as_ref());
    let changed = match () {
        () if task_files => settings.save()?,
        () if no_live_output || hazard.is_some() => remove_prefix(settings, target, &mut said)?,
        () => add_prefix(settings, target, paths, &mut said)?,
    };
    let state = if changed { "Installed the hook" } else { "The hook is already installed" };
    said.lines.push(format!("{state} in {}", path.display()));
    if task_files {
        warn_of_python_hook(&path, root, &mut said);
        said.lines.push(format!("It narrates the work on {}", root.join("tasks").display()));
        return Ok(said);
    }
    let shown = "Claude Code sessions that start from now on show each prompt and step";
    said.lines.push(match hazard {
        _ if no_live_output => format!("{shown}."),
        Some(hazard) => format!(
            "{shown}, and each command's output at its end.\n\
             Live output needs a shell prefix, which is left out: {hazard}."
        ),
        None => format!(
            "{shown}, and each command's live output.\n\
             These settings now name a script on this machine. If you copy them to another machine or\n\
             into a container, the agent could run no command there: in that case, install with --no-live-output."
        ),
    });
    said.lines.push(match no_detail {
    true => "Whole prompts, narration, diffs and answers are not kept.".into(),
    false => "Whole prompts, narration, diffs and answers are kept too, masked, for as long as output is.\nTo keep none of those, install with --no-detail.".into(),
});
    if claude.is_none() {
        said.lines.push(format!(
            "No `claude` on the PATH told its version. If yours is older than {}, update it first.",
            version::FULL
        ));
    }
    Ok(said)
}

fn handler(wanted: &Wanted, [program, root]: [&str; 2], form: Form) -> Handler {
    let Wanted { task_files, no_live_output, no_detail, ref agent_name } = *wanted;
    let mut args = vec!["hook"];
    args.extend(["--agent", super::ID].into_iter().filter(|_| !task_files));
    args.extend((!task_files && no_detail).then_some("--no-detail"));
    args.extend(["--workspace", root]);
    args.extend((!task_files && !no_live_output).then_some("--late-output"));
    args.extend(agent_name.iter().flat_map(|name| ["--agent-name", name]));
    Handler {
        program: program.to_owned(),
        args: args.into_iter().map(str::to_owned).collect(),
        form,
    }
}

/// How the hook for prompts in the user's own settings stands for the workspace in the folder `root`.
pub fn standing(root: &Path) -> anyhow::Result<Standing> {
    let (program, root, path) =
        (&*lasting_path()?, &*path::absolute(root)?, SettingsFile::User.path()?);
    let mut settings = Settings::read(&path)?;
    let own = settings.own_handlers("PreToolUse", program);
    let Some(old) = own.into_iter().find(|it| it.mode() == Mode::Prompts) else {
        return Ok(Standing::Missing);
    };
    let script = settings.variable(prefix::VARIABLE).filter(|it| prefix::is_own(it));
    let kept = crate::hosts::Wanted {
        detail: !old.has("--no-detail"),
        output: old.has("--late-output") || script.is_some(),
    };
    let (paths, claude) = ([text_of(program)?, text_of(root)?], version::installed());
    let renewed = handler(&kept.into(), paths, form_for(&path, claude.as_ref()));
    settings.set_hook(program, Mode::Prompts, Some(&renewed))?;
    let wants_prefix = kept.output && Hazard::find(&path, root, claude.as_ref()).is_none();
    let has_right_prefix =
        script.map_or(!wants_prefix, |script| wants_prefix && prefix::is_current(&script, paths));
    Ok(if has_right_prefix && settings.changed_text().is_none() {
        Standing::Current
    } else {
        Standing::Stale(kept)
    })
}

/// Whether this machine has Claude Code.
pub fn is_found() -> bool {
    which::which(super::ID).is_ok()
        || places::users_settings().is_some_and(|it| it.parent().is_some_and(Path::is_dir))
}

/// Takes Porthole's hooks, or only that for task files, out of a settings file.
pub fn uninstall(target: &SettingsFile, only_task_files: bool) -> anyhow::Result<Said> {
    let (program, mut said) = (&*lasting_path()?, Said::default());
    let path = target.path()?;
    let mut settings = Settings::read(&path)?;
    settings.set_hook(program, Mode::TaskFiles, None)?;
    let (changed, hook) = if only_task_files {
        (settings.save()?, "hook for task files")
    } else {
        settings.set_hook(program, Mode::Prompts, None)?;
        (remove_prefix(settings, target, &mut said)?, "hook")
    };
    said.lines.push(match changed {
        true => format!("Removed the {hook} from {}", path.display()),
        false => format!("Porthole has no {hook} in {}", path.display()),
    });
    Ok(said)
}

fn warn_of_python_hook(target: &Path, workspace: &Path, said: &mut Said) {
    for path in settings_files(workspace, Some(target)) {
        let events = Settings::read(&path).map(|settings| settings.events_running(PYTHON_HOOK));
        if let Some(events) = events.ok().filter(|events| !events.is_empty()) {
            said.warnings.push(format!(
                "\nwarning: sutando's Python hook is registered too, so rows would be doubled.\n\
                 Remove the entries that run {PYTHON_HOOK} under {} in\n  {}\n\
                 and from \"hooks\" in sutando's skills/agent-activity/manifest.json.",
                events.join(", "),
                path.display()
            ));
        }
    }
}
