//! What `porthole status` says of the hooks: where they are, and why they would show nothing.

use std::env;
use std::path::Path;

use porthole_journal::Journal;
use rustix::fs::Access;
use rustix::io::Errno;
use serde_json::Value;

use super::settings::Settings;
use super::{PYTHON_HOOK, prefix, settings_files};

/// One line for each install, and one for each fault.
pub fn check(workspace: &Path) -> Vec<String> {
    let program = env::current_exe().unwrap_or_default();
    let (mut installs, mut faults) = (Vec::new(), Vec::new());
    // The strongest setting of the shell prefix, and its file.
    let (mut shell_prefix, mut narrates_prompts) = (None, false);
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
            let prompts = handler["args"][1] == "--prompts";
            narrates_prompts |= prompts;
            installs.push(format!("{}, in {file}", if prompts { "prompts" } else { "task files" }));
            faults.extend(fault_of(&handler, workspace));
        }
        shell_prefix =
            shell_prefix.or(settings.variable(prefix::VARIABLE).map(|it| (it, path.clone())));
        if settings.get("sandbox")["enabled"] == true {
            faults.push(format!("\"sandbox\" in {file} may keep commands' output from Porthole"));
        }
        if settings.get("disableAllHooks") == true {
            faults.push(format!("\"disableAllHooks\" in {file} turns every hook off"));
        }
        if !settings.events_running(PYTHON_HOOK).is_empty() {
            faults.push(format!("{file} runs {PYTHON_HOOK}, which writes the same rows"));
        }
    }
    if installs.is_empty() {
        installs.push("not installed; to watch an agent, run `porthole hooks install`".into());
    }
    match shell_prefix {
        Some((script, file)) if prefix::is_own(&script) => match prefix::is_runnable(&script) {
            true => installs.push(format!("live output, in {}", file.display())),
            false => faults.push(format!(
                "{script} does not run, so no command of the agent's will; run `porthole hooks install` again"
            )),
        },
        _ if !narrates_prompts => {}
        Some((_, file)) => faults.push(format!(
            "no live output: {0} sets another shell prefix; to chain it, run `porthole hooks install --settings {0}`",
            file.display()
        )),
        None => faults.push("no live output; for that, run `porthole hooks install`".into()),
    }
    if narrates_prompts && !Journal::new(workspace).has_agents() {
        faults.push(
            "no session has called them yet; restart Claude Code, and trust the folder if it asks"
                .into(),
        );
    }
    if rustix::fs::access(workspace.join("state"), Access::WRITE_OK)
        .is_err_and(|it| it != Errno::NOENT)
    {
        faults.push(format!("they cannot write in {}", workspace.join("state").display()));
    }
    [installs, faults].concat()
}

fn fault_of(handler: &Value, workspace: &Path) -> Option<String> {
    let command = handler["command"].as_str()?;
    if !Path::new(command).is_file() {
        return Some(format!("{command} is gone; run `porthole hooks install` again"));
    }
    let mut args = handler["args"].as_array()?.iter().skip_while(|arg| *arg != "--workspace");
    let theirs = Path::new(args.nth(1)?.as_str()?);
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    (real(theirs) != real(workspace))
        .then(|| format!("they write to another workspace; pass --workspace {}", theirs.display()))
}
