//! Claude Code's hook calls, as the narration of task files takes them.

use std::path::Path;

use porthole_core::mask::Secrets;
use porthole_eventlog::{Journal, Result};

use super::payload::Payload;
use super::tools::class_of;
use super::transcript::last_thought;
use crate::task_files::{Narrator, ToolCall, thought};

/// Writes the events that one hook call gives for the workspace's task files, with `input` as Claude
/// Code sent it `at` that time. `agent` is the name that the pickup event calls the agent by. Input that is not
/// understood gives none.
pub fn narrate_task_files(
    journal: &Journal,
    input: &[u8],
    agent: Option<&str>,
    secrets: &Secrets,
    at: f64,
) -> Result<()> {
    let Some(payload) = Payload::parse(input) else { return Ok(()) };
    let narrator = Narrator::new(journal, &payload.session_id, secrets, at);
    let call = ToolCall {
        id: payload.tool_use_id.as_deref(),
        action: payload.tool().rsplit("__").next().unwrap_or_default(),
        class: class_of(payload.tool()),
        input: &payload.tool_input,
        command: payload.command(),
        path: payload.tool_input["file_path"].as_str(),
        description: payload.tool_input["description"].as_str(),
    };
    match payload.hook_event_name.as_str() {
        "PreToolUse" => narrator.before(&call, agent.unwrap_or("Your agent")),
        "PostToolUse" => narrator.after(&call),
        // The transcript may lag behind the turn, so the host's own word comes first.
        "Stop" => narrator.at_stop(|| {
            let said =
                payload.last_assistant_message.as_deref().and_then(|it| thought(it, secrets));
            said.or_else(|| last_thought(Path::new(payload.transcript_path.as_ref()?), secrets))
        }),
        _ => Ok(()),
    }
}
