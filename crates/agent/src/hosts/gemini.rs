//! Gemini CLI: its hooks, with what they lack from its transcript. Nothing inside it is patched.

mod install;
mod shell;
mod transcript;

use porthole_core::conversation::KnownStep;
use porthole_core::signal::{Act, Class, Exit, StepResult};
use porthole_core::turn::Matter;
use porthole_eventlog::Result;
use porthole_workspace::Workspace;
use serde_json::Value;

use self::shell::Report;
use super::adapter::{Hooks, Translator};
use super::commands::Command;
use super::desk::{Call, Desk, END, fingerprint};
use super::{Adapter, Wanted, calls};
use crate::sessions::Surroundings;
use crate::turns::OutputLine;

/// How Gemini CLI is watched.
pub static ADAPTER: Adapter = Adapter {
    id: "gemini",
    name: "Gemini CLI",
    tested: "0.72.0",
    installer: install::INSTALLER,
    catch_up: transcript::read_on,
    runner: Some,
    runs: Command::is_among_arguments,
};

const HOOKS: Hooks = Hooks {
    translator,
    fields: &[
        "details",
        "mcp_context",
        "message",
        "notification_type",
        "original_request_name",
        "prompt",
        "prompt_response",
        "reason",
        "source",
        "stop_hook_active",
        "timestamp",
        "tool_input",
        "tool_name",
        "tool_response",
    ],
};
/// What a turn answers when the model has not.
const NO_ANSWER: &str = "[no response text]";
/// With this, a subagent hands in its result, which the step that started it has too.
const HAND_IN: &str = "complete_task";

/// The process of the Gemini CLI that has made this hook call.
pub fn process_id() -> Option<i32> {
    ADAPTER.caller().map(|process| process.0)
}

/// Takes one hook call, which the Gemini CLI with this process id has made `at` this time.
pub fn hear(
    workspace: &Workspace,
    input: &[u8],
    agent: Option<i32>,
    wanted: Wanted,
    at: f64,
) -> Result<()> {
    ADAPTER.hear(&HOOKS, input, (workspace, &Surroundings::of_this_process(agent)), (wanted, at))
}

fn translator(event: &str) -> Option<Translator> {
    Some(match event {
        "SessionStart" => {
            |payload, desk| desk.open.take((payload["source"] == "resume").then_some(Act::Resume))
        }
        "BeforeAgent" => |payload, desk| {
            transcript::read_to(payload, desk);
            desk.prompt(text(payload, "prompt"), None);
            transcript::begin_turn(desk);
        },
        "BeforeTool" => before,
        "Notification" => ask,
        "AfterTool" => after,
        "AfterAgent" => answer,
        "SessionEnd" => |payload, desk| {
            transcript::read_to(payload, desk);
            desk.take(END);
        },
        _ => return None,
    })
}

fn text<'a>(payload: &'a Value, name: &str) -> &'a str {
    payload[name].as_str().unwrap_or_default()
}

fn class_of(tool: &str) -> Class {
    match tool {
        "run_shell_command" => Class::Command,
        "replace" | "write_file" => Class::Edit,
        "read_file" | "read_many_files" => Class::Read,
        "glob" | "grep_search" | "search_file_content" | "list_directory" => Class::Search,
        "web_fetch" | "google_web_search" => Class::Fetch,
        "invoke_agent" => Class::Agent,
        "write_todos" => Class::Plan,
        "ask_user" => Class::Ask,
        _ => Class::Other,
    }
}

/// Calls have no ids, and a subagent's are not marked: they are those that come while it works.
fn before(payload: &Value, desk: &mut Desk) {
    transcript::read_to(payload, desk);
    let (tool, input) = (text(payload, "tool_name"), &payload["tool_input"]);
    if tool == HAND_IN {
        return;
    }
    let class = class_of(tool);
    let parent = desk
        .pending()
        .rfind(|step| step.class == Class::Agent && class != Class::Agent)
        .map(|it| it.id.clone());
    let id = format!("{tool}-{}", transcript::next_call(desk));
    let is_late = input["is_background"] != true;
    desk.step(&Call { id: &id, tool, class, input, subagent: parent.as_deref(), is_late });
}

/// The step is found by what the dialog shows. Calls are asked about in their order.
fn ask(payload: &Value, desk: &mut Desk) {
    let details = &payload["details"];
    if payload["notification_type"] != "ToolPermission" {
        return;
    }
    let fits = |step: &&KnownStep| match text(details, "type") {
        "exec" => step.class == Class::Command && step.fingerprint == fingerprint(details),
        "edit" => step.class == Class::Edit && step.title.ends_with(text(details, "fileName")),
        _ => !matches!(step.class, Class::Command | Class::Edit | Class::Agent),
    };
    let step = {
        let mut unasked = desk
            .pending()
            .filter(|step| !step.is_waiting() && !step.followed && step.class != Class::Agent);
        unasked.clone().find(fits).or(unasked.next_back()).cloned()
    };
    // A question of its own is a wait already.
    if details["type"] != "ask_user" {
        desk.ask(step.as_ref(), text(payload, "message"), details["fileDiff"].as_str());
    }
}

fn after(payload: &Value, desk: &mut Desk) {
    let (tool, input, response) =
        (text(payload, "tool_name"), &payload["tool_input"], &payload["tool_response"]);
    let step = {
        // A command may be reported after its turn was cut short.
        let is_open = |step: &&KnownStep| {
            !step.answered || desk.command(&step.id).is_some_and(|it| it.log.is_none())
        };
        let mut alike =
            desk.conversation().steps.iter().filter(|step| step.tool == tool).filter(is_open);
        alike
            .clone()
            .find(|step| step.fingerprint == fingerprint(input) && !step.answered)
            .or(alike.next_back())
            .cloned()
    };
    let Some(step) = step else { return };
    let content =
        calls::text_of(response, &["llmContent"]).or(response["llmContent"][0]["text"].as_str());
    let (content, error) = (content.unwrap_or_default(), response["error"]["message"].as_str());
    match step.class {
        Class::Command => return end_command(&step.id, Report::of(content, error), desk),
        Class::Plan if error.is_none() => desk.plan(&input["todos"]),
        Class::Agent => {
            let result = response["returnDisplay"]["result"].as_str().unwrap_or(content);
            let json: Value = serde_json::from_str(result).unwrap_or_default();
            desk.end_subagent(&step.id, &step.title, json["response"].as_str().unwrap_or(result));
        }
        _ => {}
    }
    let diff = response["returnDisplay"]["fileDiff"].as_str().map(calls::hunks);
    let result = error.map_or(StepResult::Completed(Exit::Untold), |it| {
        StepResult::Failed(it.into(), Exit::Untold)
    });
    desk.end_step(
        &step,
        result,
        Matter { diff, error: error.map(str::to_owned), ..Matter::default() },
    );
}

fn end_command(step: &str, report: Report, desk: &mut Desk) {
    match report {
        Report::Ended(parts, exit) => {
            let is_interrupted = exit == Exit::interrupted();
            desk.end_command(step, &parts, exit);
            desk.open.take(is_interrupted.then_some(Act::Interrupt));
        }
        Report::Background(pid) => {
            desk.leave_running(step);
            desk.show(step)
                .iter()
                .for_each(|key| desk.pour(key, OutputLine::Detail { detail: String::new() }));
            if let Some((command, home)) = desk.command_mut(step).zip(install::home()) {
                command.pid = Some(pid);
                command.log =
                    Some((home.join(format!("tmp/background-processes/background-{pid}.log")), 0));
            }
        }
    }
}

fn answer(payload: &Value, desk: &mut Desk) {
    let last_words = transcript::read_to(payload, desk);
    // It is all that the model has said in the turn, and not only its last message.
    match text(payload, "prompt_response").trim() {
        NO_ANSWER => desk.answer(""),
        all => desk.answer(last_words.and_then(|length| last_message(all, length)).unwrap_or(all)),
    }
}

/// The last `length` bytes, if a message may begin there.
fn last_message(all: &str, length: usize) -> Option<&str> {
    let (before, last) = all.split_at_checked(all.len().checked_sub(length)?)?;
    (length > 0 && before.ends_with(char::is_whitespace)).then_some(last)
}
