//! Claude Code's texts, as signals carry them.

use porthole_core::conversation::{TITLE_CHARS, one_line};
use porthole_core::events::first_chars;
use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, StepResult};

use super::payload::Payload;
use crate::task_files::first_sentence;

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
    let reply = reply.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
    let reply = tidy(reply, secrets);
    let is_denial = ["ermission", "denied", "rejected"].iter().any(|word| reply.contains(word));
    let result = if is_denial { StepResult::Denied } else { StepResult::NotRun(reply) };
    Act::StepEnd { step: id.to_owned(), subagent: None, result }
}

/// A step's title. A subagent's starts with the subagent's type.
pub fn title(call: &Payload, folder: &str, secrets: &Secrets) -> String {
    let step = step(call, folder, |text| tidy(text, secrets));
    match tidy(&call.agent_type, secrets) {
        name if name.is_empty() || call.agent_id.is_none() => step,
        name => format!("{name}: {step}"),
    }
}

/// A call's own description; without one, its tool and its target.
fn step(call: &Payload, folder: &str, tidy: impl Fn(&str) -> String) -> String {
    let (tool, input) = (call.tool(), &call.tool_input);
    let text = |name: &str| input[name].as_str().filter(|text| !text.trim().is_empty());
    // Other tools' `description` is their payload, such as the body of a new ticket.
    if let Some(description) = text("description").filter(|_| !tool.starts_with("mcp__"))
        && let Some(sentence) = first_sentence(&tidy(description))
    {
        return sentence.to_owned();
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
