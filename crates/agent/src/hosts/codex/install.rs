//! Codex's `hooks.json`, the user's trust in it, and the environment that its hooks should have.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use porthole_eventlog::files;
use porthole_job::Kin;
use porthole_producer::Address;
use porthole_workspace::Workspace;

use crate::hosts::installing::{
    Installer, Settings, edit_of_hooks, folder_of, handler_in, lasting_path,
};

const HOOKS: &str = "hooks.json";
/// Each event, and its name among the trusted hooks of `config.toml`.
const EVENTS: [(&str, &str); 10] = [
    ("SessionStart", "session_start"),
    ("UserPromptSubmit", "user_prompt_submit"),
    ("PreToolUse", "pre_tool_use"),
    ("PermissionRequest", "permission_request"),
    ("PostToolUse", "post_tool_use"),
    ("SubagentStart", "subagent_start"),
    ("SubagentStop", "subagent_stop"),
    ("Stop", "stop"),
    ("Interrupt", "interrupt"),
    ("SessionEnd", "session_end"),
];
/// The most that Codex gives a hook at a session's end.
const TIMEOUT_SECONDS: u32 = 3;
const TRUST: &str =
    "start `codex` and choose “Trust all and continue”, or trust them in its `/hooks`";

pub const INSTALLER: Installer = Installer {
    home: || folder_of("CODEX_HOME", ".codex"),
    edits: |home, handler| {
        edit_of_hooks(home.join(HOOKS), handler, &EVENTS.map(|(event, _)| event), TIMEOUT_SECONDS)
    },
    installed: |home| handler_in(home.join(HOOKS), "PreToolUse"),
    finish,
    faults,
    caution: None,
};

fn server_file(workspace: &Workspace) -> PathBuf {
    workspace.state_file("codex-server.json")
}

/// The server that the installer's environment names is kept for the hooks, which will not see it.
fn finish(workspace: &Workspace, is_installed: bool) -> Result<Vec<String>> {
    let mut lines = vec![
        format!("Codex runs no hook until you trust it: {TRUST}."),
        "Its sessions then show each prompt and step, and each command's output at its end.".into(),
    ];
    _ = fs::remove_file(server_file(workspace));
    if is_installed && env::var("PORTHOLE_URL").is_ok_and(|url| !url.trim().is_empty()) {
        let address = workspace.server()?;
        workspace
            .private_file(&serde_json::to_string(&address)?)?
            .persist(server_file(workspace))?;
        lines.push(format!("They go to {}. To change that, install again.", address.url));
    }
    Ok(lines)
}

/// The variables that a hook of the Codex with this process id should have, and does not; `None` is
/// one that it should not have.
pub fn environment(
    workspace: &Workspace,
    agent: Option<i32>,
) -> Vec<(&'static str, Option<String>)> {
    let is_shared = agent.is_some_and(|pid| super::is_daemon(Kin(pid)));
    let (url, token) = files::read_json(&server_file(workspace))
        .map(|Address { url, token }| (url, token))
        .unzip();
    let mut wanted = Vec::from_iter(is_shared.then_some(("TMUX_PANE", None)));
    if is_shared || url.is_some() && env::var_os("PORTHOLE_URL").is_none() {
        wanted.extend([("PORTHOLE_URL", url), ("PORTHOLE_TOKEN", token)]);
    }
    wanted.retain(|(name, value)| env::var(name).ok() != *value);
    wanted
}

/// Codex knows a trusted hook by its file, its event and its place.
fn faults(home: &Path) -> Vec<String> {
    let config = fs::read_to_string(home.join("config.toml")).unwrap_or_default();
    let config: toml::Table = match config.trim_start_matches('\u{feff}').parse() {
        Ok(config) => config,
        Err(error) => {
            return vec![format!(
                "cannot tell whether they are trusted: config.toml: {}",
                error.message()
            )];
        }
    };
    let (path, state) =
        (home.join(HOOKS), config.get("hooks").and_then(|hooks| hooks.get("state")));
    let (Ok(settings), Ok(program)) = (Settings::read(&path), lasting_path()) else {
        return Vec::new();
    };
    let is_trusted = |(event, name): &(&str, &str)| {
        let Some((group, place)) = settings.own_place(event, &program) else { return false };
        [Some(path.clone()), path.canonicalize().ok()].iter().flatten().any(|path| {
            let entry = state
                .and_then(|state| state.get(format!("{}:{name}:{group}:{place}", path.display())));
            entry.is_some_and(|it| {
                it.get("trusted_hash").is_some() && it.get("enabled") != Some(&false.into())
            })
        })
    };
    let untrusted = EVENTS.iter().filter(|event| !is_trusted(event)).count();
    Vec::from_iter(
        (untrusted > 0).then(|| {
            format!("{untrusted} of its {} hooks are not yet trusted; {TRUST}", EVENTS.len())
        }),
    )
}
