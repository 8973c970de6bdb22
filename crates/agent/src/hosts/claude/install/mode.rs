//! Which of Claude Code's events a handler takes, and in which form it is written.

use std::path::Path;

use super::places::{is_linked, is_users_own};
use super::version::{self, Version};
use crate::hosts::installing::{Form, Handler, Settings};

const TASK_FILE_EVENTS: &[&str] = &["PreToolUse", "PostToolUse", "Stop"];
/// Only events that [`OLDEST`](super::version::OLDEST) knows, whichever version is installed: an
/// older one may read the file later. The transcript tells what newer events would.
const PROMPT_EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "SubagentStop",
    "PreCompact",
    "Stop",
    "SessionEnd",
];
/// The host's own limit on the hook, which ends itself sooner.
const TIMEOUT_SECONDS: u32 = 5;

/// What the hook narrates. A file can have a handler for each.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Prompts,
    TaskFiles,
}

impl Mode {
    pub fn events(self) -> &'static [&'static str] {
        match self {
            Self::Prompts => PROMPT_EVENTS,
            Self::TaskFiles => TASK_FILE_EVENTS,
        }
    }
}

/// The direct form is only for a file that nothing but this machine's recent Claude Code reads.
pub fn form_for(settings: &Path, claude: Option<&Version>) -> Form {
    let is_old = claude.is_some_and(|it| *it < version::FULL);
    if is_users_own(settings) && !is_linked(settings) && !is_old {
        Form::Direct
    } else {
        Form::Shell
    }
}

impl Handler {
    pub(super) fn mode(&self) -> Mode {
        if self.has("--prompts") || self.has("--agent") { Mode::Prompts } else { Mode::TaskFiles }
    }
}

impl Settings {
    /// Makes `handler` Porthole's one hook of this mode, or with `None` leaves it none.
    pub(super) fn set_hook(
        &mut self,
        program: &Path,
        mode: Mode,
        handler: Option<&Handler>,
    ) -> anyhow::Result<()> {
        let entry = handler.map(|handler| handler.entry(TIMEOUT_SECONDS)).transpose()?;
        self.set_handlers(
            program,
            |own| own.mode() == mode,
            entry.as_ref().map(|entry| (mode.events(), entry)),
        )
    }
}
