//! What `porthole status` says of the hooks: where they are, and why they would show nothing or
//! do harm.

use std::cell::LazyCell;
use std::env;
use std::path::{Path, PathBuf};

use porthole_eventlog::Journal;
use rustix::fs::Access;
use rustix::io::Errno;

use super::hazard::Hazard;
use super::mode::{Mode, form_for};
use super::places::{PROJECT_SETTINGS, PYTHON_HOOK, is_same_file, is_users_own, settings_files};
use super::prefix;
use super::version::{self, Version};
use crate::hosts::installing::{Form, Handler, Settings};

const SCRUB_VARIABLE: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";

/// One line for each install, and one for each fault.
pub fn check(workspace: &Path) -> Vec<String> {
    let program = env::current_exe().unwrap_or_default();
    let claude = LazyCell::new(version::installed);
    let (mut installs, mut faults) = (Vec::new(), Vec::new());
    // The strongest setting of the shell prefix and the strongest prompt hook, each with its file.
    let (mut shell_prefix, mut prompt_hook) = (None, None);
    let mut scrub = None;
    for path in settings_files(workspace, None) {
        let settings = match Settings::read(&path) {
            Ok(settings) => settings,
            Err(error) => {
                let causes: Vec<_> = error.chain().skip(1).map(ToString::to_string).collect();
                faults.push(format!("cannot read {}: {}", path.display(), causes.join(": ")));
                continue;
            }
        };
        let file = path.display();
        for handler in settings.own_handlers("PreToolUse", &program) {
            let prompts = handler.mode() == Mode::Prompts;
            installs.push(format!("{}, in {file}", if prompts { "prompts" } else { "task files" }));
            let stale = staleness(&handler, &settings, &path, claude.as_ref());
            faults.extend(stale.map(|why| format!("{why}; {}", renewal(&path, handler.mode()))));
            faults.extend(fault_of(&handler, workspace, claude.as_ref()));
            prompt_hook = prompt_hook.or(prompts.then(|| (handler, path.clone())));
        }
        shell_prefix =
            shell_prefix.or(settings.variable(prefix::VARIABLE).map(|it| (it, path.clone())));
        scrub = scrub.or(settings.variable(SCRUB_VARIABLE));
        if settings.get("disableAllHooks") == true {
            faults.push(format!("\"disableAllHooks\" in {file} turns every hook off"));
        }
        if !settings.events_running(PYTHON_HOOK).is_empty() {
            faults.push(format!("{file} runs {PYTHON_HOOK}, which writes the same rows"));
        }
    }
    if installs.is_empty() {
        installs.push(
            "not installed; to watch an agent, run `porthole setup` or `porthole hooks install`"
                .into(),
        );
    }
    let hazard = |file: &Path| Hazard::find(file, workspace, claude.as_ref());
    installs.extend(output(shell_prefix, prompt_hook.as_ref(), hazard));
    if prompt_hook.is_some() {
        if scrub.or(env::var(SCRUB_VARIABLE).ok()).is_some_and(|it| it == "1" || it == "true") {
            faults
                .push(format!("{SCRUB_VARIABLE} isolates commands, so output shows at their end"));
        }
        if !Journal::new(workspace).has_agents() {
            let advice = "restart Claude Code, and trust the folder if it asks";
            faults.push(format!("no session has called them yet; {advice}"));
        }
    }
    if rustix::fs::access(workspace.join("state"), Access::WRITE_OK)
        .is_err_and(|it| it != Errno::NOENT)
    {
        faults.push(format!("they cannot write in {}", workspace.join("state").display()));
    }
    [installs, faults].concat()
}

/// How commands' output shows, or why it does not.
fn output(
    shell_prefix: Option<(String, PathBuf)>,
    prompt_hook: Option<&(Handler, PathBuf)>,
    hazard: impl Fn(&Path) -> Option<Hazard>,
) -> Option<String> {
    let line = match (shell_prefix, prompt_hook) {
        (Some((script, file)), _) if prefix::is_own(&script) => {
            let renewal = renewal(&file, Mode::Prompts);
            match hazard(&file) {
                _ if !prefix::is_runnable(&script) => {
                    format!("{script} does not run, so no command of the agent's will; {renewal}")
                }
                Some(hazard) => format!("the shell prefix is not safe: {hazard}; {renewal}"),
                None => format!("live output, in {}, which names this machine", file.display()),
            }
        }
        (_, None) => return None,
        (theirs, Some((hook, own))) => match (hazard(own), theirs) {
            (Some(hazard), _) if hook.has("--late-output") => {
                format!("no live output, so a command's output shows at its end: {hazard}")
            }
            (_, Some((_, file))) => format!(
                "no live output: {0} sets another shell prefix; to chain it, run `porthole hooks install --settings {0}`",
                file.display()
            ),
            _ => "no live output; for that, run `porthole hooks install`".into(),
        },
    };
    Some(line)
}

/// What an install made now would mend.
fn staleness(
    handler: &Handler,
    settings: &Settings,
    path: &Path,
    claude: Option<&Version>,
) -> Option<String> {
    let (file, program) = (path.display(), Path::new(&handler.program));
    let mut unsafe_events = settings.events();
    unsafe_events.retain(|event| {
        let is_registered = !settings.own_handlers(event, program).is_empty();
        is_registered && !Mode::Prompts.events().contains(&event.as_str())
    });
    if !program.is_file() {
        Some(format!("{} is gone", handler.program))
    } else if !unsafe_events.is_empty() {
        let events = unsafe_events.join(", ");
        Some(format!(
            "the install in {file} needs renewing: an older Claude Code does not know {events}, and would ignore the whole file"
        ))
    } else if handler.form == Form::Direct && form_for(path, claude) == Form::Shell {
        Some(format!(
            "the install in {file} needs renewing: not every agent that reads it knows a hook's \"args\""
        ))
    } else if handler.has("--prompts") {
        Some(format!(
            "the install in {file} needs renewing: it keeps no whole prompts, narration, diffs or answers"
        ))
    } else {
        None
    }
}

fn renewal(settings: &Path, mode: Mode) -> String {
    let mode = if mode == Mode::TaskFiles { " --task-files" } else { "" };
    let place = match is_users_own(settings) {
        true => String::new(),
        false if is_same_file(settings, PROJECT_SETTINGS.as_ref()) => " --project".into(),
        false => format!(" --settings {}", settings.display()),
    };
    format!("run `porthole hooks install{mode}{place}` again")
}

fn fault_of(handler: &Handler, workspace: &Path, claude: Option<&Version>) -> Option<String> {
    if let Some(found) = claude.filter(|it| **it < version::OLDEST) {
        return Some(format!(
            "Claude Code {found} is too old, and ignores settings that have the hook; update it, or run `porthole hooks uninstall`"
        ));
    }
    let theirs = handler.workspace().filter(|theirs| !is_same_file(theirs, workspace))?;
    Some(format!("they write to another workspace; pass --workspace {}", theirs.display()))
}
