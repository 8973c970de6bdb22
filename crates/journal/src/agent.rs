//! The agent hook in prompt mode: Claude Code as it comes.
//!
//! Each session has a small record beside the journal. The hook's calls, the followers of its
//! shell commands and the sweep for hosts that have gone all change it under its lock, and every
//! change that people should know of becomes a row.

mod calls;
mod place;
mod process;
mod record;
mod report;
mod session;
mod shell;
mod store;
mod sweep;
mod transcript;
mod turns;
mod wording;

use porthole_core::limits::MAX_NAME_BYTES;
use porthole_core::mask::Secrets;

pub use self::process::host_name;
pub use self::record::{Exit, Process};
pub use self::report::Report;
pub use self::shell::{ShellCall, split_trailer};
pub use self::sweep::Sweeper;
use self::transcript::News;
use crate::payload::Payload;
use crate::{Journal, Result};

/// What a hook call knows beside its input.
pub struct Surroundings {
    /// The machine's name.
    pub host: String,
    /// The agent's own process, if it says which that is.
    pub process: Option<Process>,
    /// What to keep out of rows.
    pub secrets: Secrets,
}

impl Journal {
    /// Whether the hook has ever been called in prompt mode.
    pub fn has_agents(&self) -> bool {
        store::folder(self).exists()
    }
}

/// Writes the rows that one hook call gives, with `input` as the host sent it. Input that is not
/// understood gives none, and neither does the same call from a second install.
pub fn narrate(journal: &Journal, input: &[u8], surroundings: &Surroundings) -> Result<()> {
    hear(journal, input, surroundings).map(drop)
}

/// The same, and says whether `input` reports the output of a command that no follower has: see
/// [`ShellCall::claim_reported`].
pub fn hear(journal: &Journal, input: &[u8], surroundings: &Surroundings) -> Result<bool> {
    let Some(payload) = Payload::parse(input) else { return Ok(false) };
    let handle = match payload.hook_event_name.as_str() {
        _ if payload.session_id.len() > MAX_NAME_BYTES => return Ok(false),
        "UserPromptSubmit" => turns::prompt,
        "PreToolUse" => calls::before,
        "PermissionRequest" => calls::ask,
        "PermissionDenied" => calls::denied,
        "PostToolUse" => calls::succeeded,
        "PostToolUseFailure" => calls::failed,
        "PostToolBatch" => calls::batch_over,
        "Notification" => turns::notification,
        "SubagentStop" => turns::subagent_stop,
        "Stop" => turns::stop,
        "StopFailure" => turns::stop_failure,
        "Interrupt" => turns::interrupt,
        "SessionEnd" => turns::end,
        _ => return Ok(false),
    };
    store::update(journal, &payload.session_id, &surroundings.secrets, |session| {
        let record = &mut session.record;
        // Not at every step: a session keeps its name while the agent looks into other folders.
        if record.title.is_empty() || payload.hook_event_name == "UserPromptSubmit" {
            record.folder.clone_from(&payload.cwd);
        }
        record.title = place::title(&record.folder, &surroundings.host);
        record.process.clone_from(&surroundings.process);
        record.hook_place = Some(process::here());
        record.transcript = payload.transcript_path.clone().or(record.transcript.take());
        record.destination.clone_from(&journal.destination);
        News::of(&session.record, payload.tool_use_id.as_deref()).tell(session);
        handle(session, &payload);
        shell::unfollowed(&mut session.record, &payload).is_some() && Report::of(&payload).is_some()
    })
}
