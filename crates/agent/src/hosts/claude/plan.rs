//! The plan, from TodoWrite, which gives all of it, and from the task tools, which give one item.

use porthole_core::mask::Secrets;
use porthole_core::signal::Act;
use porthole_core::turn::{MAX_ITEMS, PlanItem, Stage};
use serde_json::Value;

use super::payload::Payload;
use super::wording::masked;

fn stage(status: &Value) -> Option<Stage> {
    Some(match status.as_str()? {
        "in_progress" => Stage::Running,
        "completed" => Stage::Completed,
        _ => Stage::Pending,
    })
}

/// What a call that has succeeded has done to the plan. A subagent's list is its own affair.
pub fn change(call: &Payload, secrets: &Secrets) -> Option<Act> {
    let (input, text) = (&call.tool_input, |text: &Value| Some(masked(text.as_str()?, secrets)));
    let id = || input["taskId"].as_str().map(str::to_owned);
    match call.tool() {
        "TodoWrite" if call.agent_id.is_none() => {
            let item = |todo: &Value| {
                Some(PlanItem { text: text(&todo["content"])?, status: stage(&todo["status"])? })
            };
            Some(Act::Plan(
                input["todos"].as_array()?.iter().take(MAX_ITEMS).filter_map(item).collect(),
            ))
        }
        "TaskCreate" => Some(Act::PlanItem {
            id: call.tool_response.task.id.clone()?,
            text: text(&input["subject"]),
            stage: None,
        }),
        "TaskUpdate" if input["status"] == "deleted" => id().map(Act::PlanDrop),
        "TaskUpdate" => Some(Act::PlanItem {
            id: id()?,
            text: text(&input["subject"]),
            stage: stage(&input["status"]),
        }),
        _ => None,
    }
}
