//! What `porthole status` says of the hooks: where they are, and why they would show nothing.

use std::env;
use std::path::Path;

use serde_json::Value;

use super::settings::Settings;
use super::{PYTHON_HOOK, settings_files};

/// One line for each install, and one for each fault.
pub fn check(workspace: &Path) -> Vec<String> {
    let program = env::current_exe().unwrap_or_default();
    let (mut installs, mut faults) = (Vec::new(), Vec::new());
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
            installs.push(format!("task files, in {file}"));
            faults.extend(fault_of(&handler, workspace));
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
