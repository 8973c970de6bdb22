//! Where Claude Code's settings are.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

pub(super) use crate::hosts::installing::is_same_file;

/// The file name of sutando's Python hook, which writes the same events.
pub const PYTHON_HOOK: &str = "activity-hook.py";
/// The hook's paths are this machine's, so they stay out of a project's shared `settings.json`.
pub const PROJECT_SETTINGS: &str = ".claude/settings.local.json";
/// An administrator's settings, which outrank all others.
const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub fn users_settings() -> Option<PathBuf> {
    let configured = env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    let folder = configured.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".claude")));
    Some(folder?.join("settings.json"))
}

/// Every settings file that an agent in this folder or in the workspace would obey, strongest
/// first, and `also`.
pub fn settings_files(workspace: &Path, also: Option<&Path>) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let of_projects = [&here, workspace].into_iter().flat_map(|folder| {
        ["settings.local.json", "settings.json"].map(|name| folder.join(".claude").join(name))
    });
    let all = [MANAGED.into()].into_iter().chain(of_projects).chain(users_settings());
    let mut seen = HashSet::new();
    let is_new = |path: &PathBuf| path.canonicalize().is_ok_and(|real| seen.insert(real));
    all.chain(also.map(Path::to_owned)).filter(is_new).collect()
}

/// Whether the file or its folder is a link, as into dotfiles that other machines share.
pub fn is_linked(settings: &Path) -> bool {
    settings.ancestors().take(2).any(Path::is_symlink)
}

pub fn is_users_own(settings: &Path) -> bool {
    users_settings().is_some_and(|own| is_same_file(&own, settings))
}
