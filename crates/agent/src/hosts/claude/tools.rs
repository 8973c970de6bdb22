//! Claude Code's tools, by what they do.

use porthole_core::signal::Class;

pub fn class_of(tool: &str) -> Class {
    match tool {
        "Bash" => Class::Command,
        "Edit" | "MultiEdit" | "NotebookEdit" | "Write" => Class::Edit,
        "Read" => Class::Read,
        "Glob" | "Grep" => Class::Search,
        "WebFetch" | "WebSearch" => Class::Fetch,
        "Agent" | "Task" => Class::Agent,
        "TodoWrite" | "TaskCreate" | "TaskUpdate" | "TaskGet" | "TaskList" => Class::Plan,
        "AskUserQuestion" | "ExitPlanMode" => Class::Ask,
        _ => Class::Other,
    }
}
