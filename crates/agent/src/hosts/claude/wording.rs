//! Claude Code's texts, as signals carry them.

use porthole_core::conversation::{TITLE_CHARS, one_line};
use porthole_core::events::first_chars;
use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, StepResult};

use super::payload::Payload;

/// How much of a text is looked at. It is masked before it is cut, so no secret shows by half.
const SOURCE_CHARS: usize = 32 * 1024;

/// The fields that name what a call is about, the most telling first.
const TARGETS: [&str; 10] = [
    "file_path",
    "notebook_path",
    "command",
    "url",
    "query",
    "pattern",
    "skill",
    "path",
    "subject",
    "name",
];

pub fn masked(text: &str, secrets: &Secrets) -> String {
    secrets.mask(first_chars(text.trim(), SOURCE_CHARS))
}

/// The text as one short line with no secret in it.
pub fn tidy(text: &str, secrets: &Secrets) -> String {
    one_line(&masked(text, secrets), TITLE_CHARS)
}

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
    let tidy = |text: &str| tidy(text, secrets);
    let (tool, input) = (call.tool(), &call.tool_input);
    let text = |name: &str| input[name].as_str().filter(|text| !text.trim().is_empty());
    // Other tools' `description` is their payload, such as the body of a new ticket.
    if let Some(description) = text("description").filter(|_| !tool.starts_with("mcp__")) {
        return tidy(description.trim_end().trim_end_matches('.'));
    }
    let verb = match tool {
        "AskUserQuestion" => {
            return tidy(input["questions"][0]["question"].as_str().unwrap_or(tool));
        }
        "ExitPlanMode" => return "Approve the plan".into(),
        "Bash" | "PowerShell" => "Run".into(),
        "MultiEdit" | "NotebookEdit" => "Edit".into(),
        "WebFetch" => "Fetch".into(),
        "WebSearch" => "Search the web for".into(),
        "Skill" => "Use the skill".into(),
        _ => tool.strip_prefix("mcp__").map_or(tool.into(), |name| name.replacen("__", ": ", 1)),
    };
    let target = TARGETS.into_iter().find_map(text).unwrap_or_default();
    let inside = target.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
    let target = inside.filter(|_| !folder.is_empty()).unwrap_or(target);
    tidy(&format!("{verb} {}", first_chars(target, SOURCE_CHARS)))
}

/// The first line of a message that is not code.
pub fn first_prose(message: &str) -> Option<&str> {
    let mut in_code = false;
    message.lines().map(str::trim).find_map(|line| {
        let is_fence = line.starts_with("```");
        in_code ^= is_fence;
        let line = line.strip_prefix("##").map_or(line, |it| it.trim_start_matches(['#', ' ']));
        (!in_code && !is_fence && !line.is_empty()).then_some(line)
    })
}

/// The text of the first `<name>` element in a message of the host's.
pub fn tagged<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

pub fn unescaped(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
