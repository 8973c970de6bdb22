//! Where the shell prefix cannot be safe. An agent that cannot run its prefix can run no command.

use std::fmt;
use std::path::{Path, PathBuf};

use super::places::{is_linked, settings_files};
use super::version::{self, Version};
use crate::hosts::installing::Settings;

pub enum Hazard {
    /// This file turns the sandbox on.
    Sandbox(PathBuf),
    /// The file that would name the prefix is a link.
    Linked(PathBuf),
    Old(Version),
}

impl Hazard {
    /// What stands against a prefix in the file `settings`, if anything does.
    pub fn find(settings: &Path, workspace: &Path, claude: Option<&Version>) -> Option<Self> {
        let has_sandbox = |file: &PathBuf| {
            Settings::read(file).is_ok_and(|it| it.get("sandbox")["enabled"] == true)
        };
        let sandbox = settings_files(workspace, Some(settings)).into_iter().find(has_sandbox);
        (claude.filter(|it| **it < version::FULL).cloned().map(Self::Old))
            .or(sandbox.map(Self::Sandbox))
            .or_else(|| is_linked(settings).then(|| Self::Linked(settings.to_owned())))
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sandbox(file) => write!(
                f,
                "{} turns the sandbox on, which can hide the prefix and so fail every command",
                file.display()
            ),
            Self::Linked(file) => write!(
                f,
                "{} is a link, as into synced dotfiles, and another machine that lacks the prefix could run no command",
                file.display()
            ),
            Self::Old(found) => write!(
                f,
                "Claude Code {found} garbles the arguments of MCP servers under a prefix; {} or later is needed",
                version::FULL
            ),
        }
    }
}
