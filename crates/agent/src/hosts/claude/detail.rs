//! The particulars of a tool call, for its turn.

use porthole_core::mask::Secrets;
use porthole_core::signal::{Class, Detail};
use porthole_core::turn::Matter;
use serde_json::Value;

use super::payload::{Hunk, Payload};
use super::tools::class_of;
use crate::turns::keeping::{self, diff_of_new_file, diff_of_parts};

/// A path as the project knows it.
fn path_of(input: &Value, folder: &str) -> Option<String> {
    let path = input["file_path"].as_str().or(input["notebook_path"].as_str())?;
    let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
    Some(inside.filter(|_| !folder.is_empty()).unwrap_or(path).to_owned())
}

/// What a call is about to do.
pub fn of_call(call: &Payload, folder: &str, secrets: &Secrets) -> Matter {
    let input = &call.tool_input;
    let text = |name: &str| input[name].as_str().map(str::to_owned);
    let matter = Matter::default();
    let raw = match class_of(call.tool()) {
        Class::Command => Matter { command: text("command"), ..matter },
        Class::Edit => {
            Matter { path: path_of(input, folder), diff: intended_diff(input), ..matter }
        }
        Class::Read => Matter { path: path_of(input, folder), ..matter },
        Class::Agent => Matter { text: text("prompt"), ..matter },
        Class::Ask => questions(input).unwrap_or(Matter { text: text("plan"), ..matter }),
        Class::Plan => matter,
        _ => Matter { input: Some(input.clone()).filter(|it| !it.is_null()), ..matter },
    };
    keeping::matter(raw, secrets)
}

/// From the input alone, since the file is not ours to read.
fn intended_diff(input: &Value) -> Option<String> {
    let part = |edit: &Value| {
        Some(diff_of_parts(edit["old_string"].as_str()?, edit["new_string"].as_str()?))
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

/// What a call has done, or why it has not.
pub fn of_result(call: &Payload, folder: &str, secrets: &Secrets) -> Detail {
    let hunk = |Hunk { old_start, old_lines, new_start, new_lines, lines }: &Hunk| {
        format!("@@ -{old_start},{old_lines} +{new_start},{new_lines} @@\n{}\n", lines.join("\n"))
    };
    let (class, response) = (class_of(call.tool()), &call.tool_response);
    let patch =
        Some(&response.structured_patch).filter(|patch| class == Class::Edit && !patch.is_empty());
    // A command's error is its output, which has an activity of its own.
    let is_output = class == Class::Command && call.error.starts_with("Exit code ");
    let raw = Matter {
        path: path_of(&call.tool_input, folder)
            .filter(|_| matches!(class, Class::Edit | Class::Read)),
        diff: patch.map(|patch| patch.iter().map(hunk).collect()),
        error: (!is_output).then(|| call.error.clone()),
        ..Matter::default()
    };
    Detail {
        ran_ms: Some(call.duration_ms).filter(|ms| *ms > 0),
        subagent: response.agent_id.clone().filter(|_| class == Class::Agent),
        ..keeping::matter(raw, secrets).into()
    }
}

/// A whole prompt or answer.
pub fn of_words(text: &str, secrets: &Secrets) -> Matter {
    Matter { text: Some(keeping::whole(text, secrets)), ..Matter::default() }
}
