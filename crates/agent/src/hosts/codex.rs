//! Codex CLI: its hooks, with what they lack from its rollout.
//!
//! Its daemon could give live output. But a client's name enters the user's requests to the model,
//! which watching must not change, and Porthole passes under no other program's name.

mod install;
mod rollout;

use porthole_core::signal::{Act, Class, Exit, StepResult};
use porthole_core::turn::Matter;
use porthole_eventlog::Result;
use porthole_job::Kin;
use porthole_workspace::Workspace;
use serde_json::Value;

pub use self::install::environment;
use super::adapter::{Hooks, Translator};
use super::commands::{Command, around_cut};
use super::desk::{Call, Desk, END, fingerprint};
use super::{Adapter, Wanted};
use crate::sessions::Surroundings;

/// How Codex is watched.
pub static ADAPTER: Adapter = Adapter {
    id: "codex",
    name: "Codex",
    tested: "0.177.3",
    installer: install::INSTALLER,
    catch_up,
    runner: Some,
    runs,
};

const HOOKS: Hooks = Hooks {
    translator,
    fields: &[
        "agent_id",
        "agent_transcript_path",
        "agent_type",
        "last_assistant_message",
        "model",
        "permission_mode",
        "prompt",
        "reason",
        "source",
        "stop_hook_active",
        "tool_input",
        "tool_name",
        "tool_response",
        "tool_target_is_remote",
        "tool_use_id",
        "turn_id",
    ],
};

/// The process of the Codex that has made this hook call.
pub fn process_id() -> Option<i32> {
    ADAPTER.caller().map(|process| process.0)
}

/// Takes one hook call, which the Codex with this process id has made `at` this time.
pub fn hear(
    workspace: &Workspace,
    input: &[u8],
    agent: Option<i32>,
    wanted: Wanted,
    at: f64,
) -> Result<()> {
    ADAPTER.hear(&HOOKS, input, (workspace, &Surroundings::of_this_process(agent)), (wanted, at))
}

/// Whether that process is the daemon that all terminals share. Its environment is that of whichever
/// started it.
fn is_daemon(process: Kin) -> bool {
    process.arguments().iter().any(|word| word == "app-server")
}

fn runs(command: &Command, process: Kin) -> bool {
    process.has_variable(&format!("CODEX_TOOL_CALL_ID={}", command.step))
}

/// What is reported and has had its chance to be in the rollout ends without an exit code.
fn catch_up(desk: &mut Desk) {
    rollout::read(desk);
    let reported = desk.notes.commands.iter().filter(|command| command.reported.is_some());
    Vec::from_iter(reported.map(|command| command.step.clone()))
        .iter()
        .for_each(|step| desk.give_up(step));
}

fn translator(event: &str) -> Option<Translator> {
    Some(match event {
        "SessionStart" => |payload, desk| match payload["source"].as_str() {
            Some("resume") => desk.take(Act::Resume),
            Some("compact") => desk.take(Act::Compact { is_done: true }),
            _ => {}
        },
        "UserPromptSubmit" => prompt,
        "PreToolUse" => before,
        "PermissionRequest" => ask,
        "PostToolUse" => after,
        "SubagentStart" => subagent_start,
        "SubagentStop" => subagent_stop,
        "Stop" => stop,
        "Interrupt" => interrupt,
        "SessionEnd" => |_, desk| {
            catch_up(desk);
            desk.take(END);
        },
        _ => return None,
    })
}

fn text<'a>(payload: &'a Value, name: &str) -> &'a str {
    payload[name].as_str().unwrap_or_default()
}

fn subagent(payload: &Value) -> Option<&str> {
    payload["agent_id"].as_str()
}

fn class_of(tool: &str) -> Class {
    match tool {
        "Bash" => Class::Command,
        "apply_patch" => Class::Edit,
        "update_plan" => Class::Plan,
        "view_image" => Class::Read,
        "request_user_input" => Class::Ask,
        _ if tool.ends_with("spawn_agent") => Class::Agent,
        _ => Class::Other,
    }
}

fn prompt(payload: &Value, desk: &mut Desk) {
    if subagent(payload).is_none() {
        desk.note_record(None, &payload["transcript_path"]);
        catch_up(desk);
        desk.prompt(text(payload, "prompt"), payload["turn_id"].as_str());
        desk.notes.own = Value::Null;
    }
}

fn before(payload: &Value, desk: &mut Desk) {
    desk.note_record(subagent(payload), &payload["transcript_path"]);
    rollout::read(desk);
    let (tool, input) = (text(payload, "tool_name"), &payload["tool_input"]);
    let call = Call {
        id: text(payload, "tool_use_id"),
        tool,
        class: class_of(tool),
        input,
        subagent: subagent(payload),
        is_late: true,
    };
    match call.class {
        Class::Edit => desk.steps_of_patch(&call, text(input, "command")),
        _ => desk.step(&call),
    }
}

/// The request does not say which call it is for, so that is found by its input.
fn ask(payload: &Value, desk: &mut Desk) {
    let (tool, wanted) = (text(payload, "tool_name"), fingerprint(&payload["tool_input"]));
    let step = {
        let mut alike = desk.pending().filter(|step| step.tool == tool && !step.is_waiting());
        alike
            .clone()
            .rfind(|step| step.fingerprint == wanted && !step.id.contains('/'))
            .or(alike.next_back())
            .cloned()
    };
    desk.ask(step.as_ref(), tool, None);
}

fn after(payload: &Value, desk: &mut Desk) {
    rollout::read(desk);
    let (id, response) = (text(payload, "tool_use_id"), &payload["tool_response"]);
    let words = response.as_str().unwrap_or_default();
    let parts = desk
        .command(id)
        .map(|_| Vec::from_iter(parts_of(words).iter().map(|it| desk.secrets().mask(it))));
    if let Some(command) = desk.command_mut(id) {
        command.reported = parts;
        desk.show(id);
        return;
    }
    for step in desk.pending_of(id) {
        let has_failed = match step.class {
            // It ends when its subagent is known.
            Class::Agent if words.starts_with('{') => continue,
            Class::Agent => true,
            Class::Edit => words.starts_with("Exit code: ") && !words.starts_with("Exit code: 0"),
            _ => response["isError"] == true,
        };
        if step.class == Class::Plan {
            desk.plan(&payload["tool_input"]["plan"]);
        }
        let cause = words.split_once("Output:\n").map_or(words, |(_, output)| output);
        let cause = response["content"][0]["text"].as_str().unwrap_or(cause);
        match has_failed {
            true => desk.end_step(
                &step,
                StepResult::Failed(cause.into(), Exit::Untold),
                Matter { error: Some(cause.into()), ..Matter::default() },
            ),
            false => desk.end_step(&step, StepResult::Completed(Exit::Untold), Matter::default()),
        }
    }
}

/// A command's output as a hook has it, which is the start and the end of a long one.
fn parts_of(output: &str) -> Vec<String> {
    let cut = output.strip_prefix("Warning: truncated output").and_then(|rest| {
        let (before, after) = rest.split_once("\n\n")?.1.split_once(" truncated…")?;
        Some(around_cut(before, after))
    });
    cut.unwrap_or_else(|| vec![output.to_owned()])
}

fn subagent_start(payload: &Value, desk: &mut Desk) {
    rollout::read(desk);
    let Some(id) = subagent(payload) else { return };
    desk.note_record(Some(id), &payload["transcript_path"]);
    let is_known =
        desk.conversation().steps.iter().any(|step| step.subagent_launched() == Some(id));
    let step = desk.pending().find(|step| step.class == Class::Agent && !is_known).cloned();
    step.iter().for_each(|step| {
        desk.end_step(step, StepResult::Launched(id.to_owned()), Matter::default())
    });
}

fn subagent_stop(payload: &Value, desk: &mut Desk) {
    catch_up(desk);
    let Some(id) = subagent(payload) else { return };
    desk.end_subagent(id, text(payload, "agent_type"), text(payload, "last_assistant_message"));
    if desk.notes.own["hasStopped"] == true {
        desk.take(Act::Idle);
    }
}

/// The agent's own commands that have no result yet, each with whether it waits for leave.
fn unfinished(desk: &Desk) -> Vec<(String, bool)> {
    let own = desk.pending().filter(|step| step.class == Class::Command && step.subagent.is_none());
    own.map(|step| (step.id.clone(), step.is_waiting())).collect()
}

fn stop(payload: &Value, desk: &mut Desk) {
    if subagent(payload).is_none() {
        catch_up(desk);
        // One that the model has not waited for.
        let running = unfinished(desk).into_iter().filter(|(_, waits)| !waits);
        running.for_each(|(step, _)| desk.leave_running(&step));
        desk.answer(text(payload, "last_assistant_message"));
        desk.notes.own["hasStopped"] = true.into();
    }
}

/// Esc leaves a command running. A refusal ends the turn in the same way.
fn interrupt(payload: &Value, desk: &mut Desk) {
    if subagent(payload).is_none() {
        let waiting = Vec::from_iter(
            desk.pending().filter(|step| step.is_waiting()).map(|step| step.id.clone()),
        );
        waiting.iter().for_each(|step| desk.deny(step));
        unfinished(desk).iter().for_each(|(step, _)| _ = desk.show(step));
        desk.take(Act::Interrupt);
    }
}
