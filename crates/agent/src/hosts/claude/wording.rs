//! Claude Code's texts, as signals carry them.

use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, StepResult};

use super::payload::Payload;
use crate::hosts::calls;
pub use crate::hosts::wording::{first_prose, masked, tidy};

/// The end of a call that never ran, from the `reply` that the model has had to it.
pub fn refusal(id: &str, reply: &str, secrets: &Secrets) -> Act {
    let cause = tidy(without_error_tags(reply).lines().next().unwrap_or_default(), secrets);
    let result = if is_denial(reply) { StepResult::Denied } else { StepResult::NotRun(cause) };
    Act::StepEnd { step: id.to_owned(), subagent: None, result }
}

pub fn without_error_tags(reply: &str) -> &str {
    reply.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>")
}

/// Whether an error says that a rule, a hook or a person has refused the call. Its later lines may
/// quote a file, and a file that cannot be opened is no refusal.
pub fn is_denial(reply: &str) -> bool {
    let first = reply.lines().next().unwrap_or_default();
    ["ermission", "denied", "rejected"].iter().any(|word| first.contains(word))
        && !first.contains("EACCES")
}

/// A step's title. A subagent's starts with the subagent's type.
pub fn title(call: &Payload, folder: &str, secrets: &Secrets) -> String {
    let step = own_title(call, folder, secrets);
    match tidy(&call.agent_type, secrets) {
        name if name.is_empty() || call.agent_id.is_none() => step,
        name => format!("{name}: {step}"),
    }
}

/// A call's own description; without one, its tool and its target.
pub fn own_title(call: &Payload, folder: &str, secrets: &Secrets) -> String {
    let (tool, input) = (call.tool(), &call.tool_input);
    // Other tools' `description` is their payload, such as the body of a new ticket.
    if let Some(description) = calls::description(input).filter(|_| !tool.starts_with("mcp__")) {
        return tidy(description, secrets);
    }
    let verb = match tool {
        "AskUserQuestion" => return tidy(calls::first_question(input).unwrap_or(tool), secrets),
        "ExitPlanMode" => return "Approve the plan".into(),
        "Bash" | "PowerShell" => "Run".into(),
        "MultiEdit" | "NotebookEdit" => "Edit".into(),
        "WebFetch" => "Fetch".into(),
        "WebSearch" => "Search the web for".into(),
        "Skill" => "Use the skill".into(),
        _ => calls::tool_in_words(tool),
    };
    tidy(&calls::with_target(&verb, input, folder), secrets)
}

/// The text of the first `<name>` element in a message of the host's.
pub fn tagged<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

pub fn unescaped(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
