//! The settings file that an install edits, and the shell prefix in it.

use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::Context;

use super::places::{PROJECT_SETTINGS, is_users_own, users_settings};
use super::prefix::{self, Chain};
use crate::hosts::installing::{Said, Settings};

/// Which settings to edit.
pub enum SettingsFile {
    /// The user's own.
    User,
    /// Those of the project in the current folder.
    Project,
    /// This file.
    File(PathBuf),
}

impl SettingsFile {
    /// Where they are.
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let path = match self {
            Self::File(path) => path.clone(),
            Self::Project => PROJECT_SETTINGS.into(),
            Self::User => {
                users_settings().context("cannot find your home folder; pass --settings")?
            }
        };
        Ok(path::absolute(path)?)
    }

    pub(super) fn prefix_path(&self) -> anyhow::Result<String> {
        let settings = self.path()?;
        let users = users_settings()
            .filter(|_| matches!(self, Self::Project))
            .map(path::absolute)
            .transpose()?;
        prefix::path_for(&settings, users.as_ref().unwrap_or(&settings))
    }

    /// Whether other users' agents may obey the file, as they do an administrator's.
    pub(super) fn is_for_all(&self) -> bool {
        let Self::File(path) = self else { return false };
        !is_users_own(path) && fs::metadata(path).is_ok_and(|it| it.mode() & 0o044 != 0)
    }
}

/// Makes Porthole's script the shell prefix, in front of the one that would otherwise apply.
/// Saves the settings, and says whether anything changed.
pub fn add_prefix(
    mut settings: Settings,
    target: &SettingsFile,
    tap: [&str; 2],
    said: &mut Said,
) -> anyhow::Result<bool> {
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
        said.lines.push(format!("Commands still go through your own prefix, {theirs}"));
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
pub fn remove_prefix(
    mut settings: Settings,
    target: &SettingsFile,
    said: &mut Said,
) -> anyhow::Result<bool> {
    let Some(script) = settings.variable(prefix::VARIABLE).filter(|it| prefix::is_own(it)) else {
        return settings.save();
    };
    let chain = prefix::chain_of(&script);
    settings.set_variable(prefix::VARIABLE, chain.prefix.as_deref().filter(|_| chain.displaced))?;
    settings.save()?;
    if Path::new(&script).exists() {
        // Sessions that are running still call it.
        prefix::write(&script, None, &chain, target.is_for_all())?;
        said.lines.push(format!(
            "{script} now only passes commands on; delete it once Claude Code has restarted"
        ));
    }
    Ok(true)
}
