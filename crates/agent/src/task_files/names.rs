//! Finding the task and result files that a tool's input names.

use std::collections::HashSet;

use porthole_eventlog::is_bookkeeping;
use serde_json::Value;

pub const TASKS: &str = "tasks/";
pub const RESULTS: &str = "results/";
/// No file name is longer, so neither is an id.
const ID_CHARS: usize = 255;

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The task id that `text` starts with.
fn leading_id(text: &str) -> Option<&str> {
    text.strip_prefix("task-")
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric()))?;
    let chars = text.chars().take(ID_CHARS).take_while(|c| is_word(*c) || *c == '-');
    Some(&text[..chars.map(char::len_utf8).sum()])
}

pub fn is_task_id(text: &str) -> bool {
    leading_id(text) == Some(text)
}

/// The first id that stands as a word in `text`.
pub fn first_id(text: &str) -> Option<&str> {
    let starts = text.match_indices("task-").filter(|(at, _)| !text[..*at].ends_with(is_word));
    starts.filter_map(|(at, _)| leading_id(&text[at..])).find(|id| !is_bookkeeping(id))
}

/// The id of each `<folder><id>.txt` in `text`.
pub fn in_text<'a>(text: &'a str, folder: &'a str) -> impl Iterator<Item = &'a str> {
    memchr::memmem::find_iter(text.as_bytes(), folder).filter_map(move |at| {
        let name = &text[at + folder.len()..];
        let id = leading_id(name).filter(|id| !is_bookkeeping(id))?;
        name[id.len()..].strip_prefix(".txt").filter(|rest| !rest.starts_with(is_word)).map(|_| id)
    })
}

/// The ids of the files in `folder` that occur anywhere in `input`, each once.
pub fn in_input<'a>(input: &'a Value, folder: &'a str) -> Vec<&'a str> {
    let mut ids = Vec::new();
    collect(input, folder, &mut ids);
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(*id));
    ids
}

/// The parser has bounded the depth.
fn collect<'a>(value: &'a Value, folder: &'a str, ids: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => ids.extend(in_text(text, folder)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, folder, ids)),
        Value::Object(fields) => {
            for (name, field) in fields {
                ids.extend(in_text(name, folder));
                collect(field, folder, ids);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_directly_in_the_folder_count() {
        let text = "/w/tasks/task-b.txt tasks/archive/task-c.txt tasks/task-d.txt2 tasks/task--e.txt \
                    'tasks/task-1_好-x.txt' tasks/task-cron-1.txt tasks/task-b.txt tasks/task-";
        assert_eq!(in_input(&serde_json::json!({"a": [text]}), TASKS), ["task-b", "task-1_好-x"]);
    }

    #[test]
    fn an_id_cannot_leave_its_folder() {
        assert!(is_task_id("task-1a") && !is_task_id("task-1/../../x"));
        assert_eq!(first_id("subtask-1 task-cron-2 (task-3)"), Some("task-3"));
    }
}
