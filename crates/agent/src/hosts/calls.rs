//! What a tool call's input says. Agents give the same things the same few names.

use porthole_core::events::first_chars;
use porthole_core::signal::Class;
use porthole_core::turn::{MAX_ITEMS, Matter, PlanItem, Stage};
use serde_json::Value;

use super::wording::SOURCE_CHARS;
use crate::turns::keeping::{diff_of_new_file, diff_of_parts};

const PATHS: [&str; 3] = ["file_path", "filePath", "notebook_path"];
/// The other fields that name what a call is about, the most telling first.
const TARGETS: [&str; 9] =
    ["command", "url", "query", "pattern", "skill", "path", "dir_path", "subject", "name"];

/// The first of these fields that is text.
pub fn text_of<'a>(value: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| value[name].as_str())
}

/// A path as the project in `folder` knows it.
pub fn within<'a>(path: &'a str, folder: &str) -> &'a str {
    let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
    inside.filter(|_| !folder.is_empty()).unwrap_or(path)
}

pub fn path_of(input: &Value, folder: &str) -> Option<String> {
    Some(within(text_of(input, &PATHS)?, folder).to_owned())
}

pub fn description(input: &Value) -> Option<&str> {
    let text = input["description"].as_str().filter(|text| !text.trim().is_empty())?;
    Some(text.trim_end().trim_end_matches('.'))
}

pub fn first_question(input: &Value) -> Option<&str> {
    input["questions"][0]["question"].as_str()
}

pub fn tool_in_words(tool: &str) -> String {
    tool.strip_prefix("mcp__").map_or(tool.into(), |name| name.replacen("__", ": ", 1))
}

/// `verb`, and what the call is about.
pub fn with_target(verb: &str, input: &Value, folder: &str) -> String {
    let texts = PATHS.iter().chain(&TARGETS).filter_map(|name| input[name].as_str());
    let target = texts.into_iter().find(|text| !text.trim().is_empty()).unwrap_or_default();
    format!("{verb} {}", first_chars(within(target, folder), SOURCE_CHARS))
}

/// A call's title, for an agent whose tools need no wording of their own. It is not yet masked.
pub fn title_of(tool: &str, class: Class, input: &Value, folder: &str) -> String {
    let own = match class {
        Class::Command => description(input),
        Class::Agent => description(input).or(text_of(input, &["agent_name", "task_name"])),
        Class::Ask => first_question(input),
        Class::Plan => Some("Update the plan"),
        _ => None,
    };
    let verb = match class {
        Class::Command => "Run".into(),
        Class::Edit if input["content"].is_string() => "Write".into(),
        Class::Edit => "Edit".into(),
        Class::Read => "Read".into(),
        Class::Search => "Search".into(),
        Class::Fetch if input["query"].is_string() => "Search the web for".into(),
        Class::Fetch => "Fetch".into(),
        _ => tool_in_words(tool),
    };
    own.map_or_else(|| with_target(&verb, input, folder), str::to_owned)
}

/// What a call is about to do. It is not yet masked.
pub fn matter_of(class: Class, input: &Value, folder: &str) -> Matter {
    let (text, matter) =
        (|names: &[&str]| text_of(input, names).map(str::to_owned), Matter::default());
    match class {
        Class::Command => Matter { command: text(&["command"]), ..matter },
        Class::Edit => {
            Matter { path: path_of(input, folder), diff: intended_diff(input), ..matter }
        }
        Class::Read => Matter { path: path_of(input, folder), ..matter },
        Class::Agent => Matter { text: text(&["prompt", "message"]), ..matter },
        Class::Ask => questions(input).unwrap_or(Matter { text: text(&["plan"]), ..matter }),
        Class::Plan => matter,
        _ => Matter { input: Some(input.clone()).filter(|it| !it.is_null()), ..matter },
    }
}

/// A list of `{TEXT, status}`, without what has been given up. It is not yet masked.
pub fn plan_of(items: &Value) -> Option<Vec<PlanItem>> {
    let item = |item: &Value| {
        let status = match item["status"].as_str() {
            Some("cancelled") => return None,
            Some("completed") => Stage::Completed,
            Some("in_progress") => Stage::Running,
            _ => Stage::Pending,
        };
        Some(PlanItem {
            text: text_of(item, &["step", "content", "description"])?.to_owned(),
            status,
        })
    };
    Some(items.as_array()?.iter().filter_map(item).take(MAX_ITEMS).collect())
}

/// Each file of an `apply_patch` envelope, with its part as a diff.
pub fn files_of_patch(patch: &str) -> Vec<(String, String)> {
    const HEADS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
    let mut files: Vec<(String, String)> = Vec::new();
    for line in patch.lines() {
        match (HEADS.iter().find_map(|head| line.strip_prefix(head)), files.last_mut()) {
            (Some(path), _) => files.push((path.trim().to_owned(), String::new())),
            (None, Some((_, diff))) if !line.starts_with("*** ") => {
                diff.extend((diff.is_empty() && !line.starts_with("@@")).then_some("@@\n"));
                diff.extend([line, "\n"]);
            }
            _ => {}
        }
    }
    files
}

/// A unified diff without the lines that name its file.
pub fn hunks(diff: &str) -> String {
    let start = diff.find("\n@@").map(|at| at + 1).filter(|_| !diff.starts_with("@@"));
    diff[start.unwrap_or(0)..].to_owned()
}

/// From the input alone, since the file is not ours to read.
fn intended_diff(input: &Value) -> Option<String> {
    let part = |edit: &Value| {
        Some(diff_of_parts(
            text_of(edit, &["old_string", "oldString"])?,
            text_of(edit, &["new_string", "newString"])?,
        ))
    };
    let several = || Some(input["edits"].as_array()?.iter().filter_map(part).collect());
    let cell = || Some(diff_of_parts("", input["new_source"].as_str()?));
    part(input)
        .or_else(several)
        .or_else(cell)
        .or_else(|| input["content"].as_str().map(diff_of_new_file))
}

/// One question has its options beside it. Several become one text, each with a list of its own.
fn questions(input: &Value) -> Option<Matter> {
    let option = |option: &Value| option["label"].as_str().or(option.as_str()).map(str::to_owned);
    let options = |question: &Value| -> Vec<_> {
        question["options"].as_array().into_iter().flatten().filter_map(option).collect()
    };
    let text = |question: &Value| question["question"].as_str().unwrap_or_default().to_owned();
    let listed = |question: &Value| {
        options(question).iter().fold(text(question) + "\n", |list, it| list + "\n- " + it)
    };
    Some(match &input["questions"].as_array()?[..] {
        [only] => Matter { text: Some(text(only)), options: options(only), ..Matter::default() },
        all => Matter {
            text: Some(all.iter().map(listed).collect::<Vec<_>>().join("\n\n")),
            ..Matter::default()
        },
    })
}
