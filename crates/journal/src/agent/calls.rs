//! The events of one tool call: begun, waiting, denied, failed or done.

use porthole_core::events::{Kind, first_chars};
use porthole_core::limits::MAX_NAME_BYTES;

use super::record::{Call, Exit};
use super::session::Session;
use super::shell::{SHELL_TOOL, exit_of_error};
use super::wording::{self, STEP_CHARS};
use crate::hook::QUIET_TOOLS;
use crate::payload::Payload;
use crate::reader::hash_of;

/// Tools whose whole work is to wait for a person.
const ASKING_TOOLS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];
/// The host runs nothing beside these, so an agent's next call shows that they are over.
const SERIAL_TOOLS: [&str; 6] =
    [SHELL_TOOL, "Edit", "Write", "NotebookEdit", "AskUserQuestion", "ExitPlanMode"];
/// Quiet tools give a row after this long with none, lest an agent that is reading seem silent.
const READING_SECONDS: f64 = 90.0;
/// How many finished calls are remembered, for followers that are slow to ask; and how many in all.
const FINISHED_CALLS: usize = 32;
const ALL_CALLS: usize = 256;

fn input_hash(payload: &Payload) -> u64 {
    match payload.tool_input["command"].as_str().filter(|_| payload.tool() == SHELL_TOOL) {
        Some(command) => hash_of(command.trim()),
        None => hash_of(payload.tool_input.to_string()),
    }
}

fn line_of(session: &Session, payload: &Payload) -> String {
    let step =
        wording::step(payload, &session.record.folder, |text| session.tidy(text, STEP_CHARS));
    match session.tidy(&payload.agent_type, STEP_CHARS) {
        name if name.is_empty() || payload.agent_id.is_none() => step,
        name => format!("{name}: {step}"),
    }
}

pub fn before(session: &mut Session, payload: &Payload) {
    let (tool, input) = (payload.tool(), input_hash(payload));
    let id = payload.tool_use_id.clone().filter(|id| id.len() <= MAX_NAME_BYTES);
    let is_known =
        |id: &String| session.record.calls.iter().any(|it| (&it.id, it.input) == (id, input));
    if tool.is_empty() || id.as_ref().is_some_and(is_known) {
        return;
    }
    for call in session.record.calls.iter_mut().filter(|call| call.agent == payload.agent_id) {
        if call.waiting.is_some() && SERIAL_TOOLS.contains(&call.tool.as_str()) {
            call.waiting = None;
        }
    }
    session.record.question = None;
    let was_idle = session.record.turn.is_none();
    session.resume(payload.agent_id.as_ref());
    let line = line_of(session, payload);
    let tool = session.tidy(tool, STEP_CHARS);
    remember(
        session,
        Call {
            id: id.clone().unwrap_or_default(),
            agent: payload.agent_id.clone(),
            waiting: ASKING_TOOLS
                .contains(&&*tool)
                .then(|| format!("Waiting for an answer: {line}")),
            background: payload.tool_input["run_in_background"] == true,
            tool: tool.clone(),
            line: line.clone(),
            input,
            ..Call::default()
        },
    );
    if !QUIET_TOOLS.contains(&&*tool) {
        let own_id = session.record.id.clone();
        let row = session.say(Kind::Working, &line);
        (row.session, row.call, row.tool) = (Some(own_id), id, Some(tool));
    } else if was_idle || session.now - session.record.last_row > READING_SECONDS {
        session.say(Kind::Thinking, "Reading");
    } else {
        session.say_if_changed("Carrying on");
    }
}

fn remember(session: &mut Session, call: Call) {
    let calls = &mut session.record.calls;
    calls.push(call);
    let mut spare =
        calls.iter().filter(|it| !it.is_needed()).count().saturating_sub(FINISHED_CALLS);
    calls.retain(|call| {
        let is_dropped = spare > 0 && !call.is_needed();
        spare -= usize::from(is_dropped);
        !is_dropped
    });
    calls.drain(..calls.len().saturating_sub(ALL_CALLS));
}

/// The request does not say which call it is for, so that is found by its input.
pub fn ask(session: &mut Session, payload: &Payload) {
    let (tool, input) = (payload.tool(), input_hash(payload));
    let question = format!("Waiting for permission: {}", line_of(session, payload));
    let is_pending = |it: &Call| it.tool == tool && !it.answered && !it.followed;
    let calls = &mut session.record.calls;
    // Another hook may have rewritten the input since.
    let found = (calls.iter().position(|it| is_pending(it) && it.input == input))
        .or_else(|| calls.iter().rposition(|it| is_pending(it) && it.agent == payload.agent_id));
    let waiting = match found {
        Some(at) => &mut calls[at].waiting,
        None => &mut session.record.question,
    };
    if waiting.is_none() {
        *waiting = Some(question.clone());
        session.resume(payload.agent_id.as_ref());
        session.say(Kind::Notice, &question);
    }
}

/// Marks the call as answered. Gives its line, unless it had been already.
fn answer(session: &mut Session, id: &str, note: impl FnOnce(&mut Call)) -> Option<String> {
    let call = session.record.calls.iter_mut().rfind(|call| call.id == id && !call.answered)?;
    (call.answered, call.waiting) = (true, None);
    note(call);
    session.record.question = None;
    Some(call.line.clone())
}

fn id_of(payload: &Payload) -> &str {
    payload.tool_use_id.as_deref().unwrap_or_default()
}

fn set_failure(session: &mut Session, payload: &Payload, failure: Option<String>) {
    if let Some(turn) = session.record.turn.as_mut().filter(|_| payload.agent_id.is_none()) {
        turn.failure = failure;
    }
}

/// Says `line` in the open task. A call that is answered after its turn opens no other.
fn notice(session: &mut Session, line: &str) {
    if session.record.turn.is_some() {
        session.say(Kind::Notice, line);
    }
}

pub fn succeeded(session: &mut Session, payload: &Payload) {
    let response = &payload.tool_response;
    let line = answer(session, id_of(payload), |call| match &response.background_task_id {
        Some(job) => (call.background, call.job) = (true, Some(job.clone())),
        None if call.tool != SHELL_TOOL => {}
        None if response.interrupted => call.exit = Some(Exit::Stopped("interrupted".into())),
        None => call.exit = Some(Exit::Code(response.return_code_interpretation.is_some().into())),
    });
    set_failure(session, payload, None);
    session.record.question = None;
    let word = if ASKING_TOOLS.contains(&payload.tool()) { "Answered" } else { "Approved" };
    session.say_if_changed(&line.map_or(word.to_owned(), |line| format!("{word}: {line}")));
}

pub fn failed(session: &mut Session, payload: &Payload) {
    let cause = session.tidy(payload.error.trim().lines().next().unwrap_or("failed"), STEP_CHARS);
    let exit = match payload.is_interrupt {
        true => Exit::Stopped("interrupted".into()),
        false => exit_of_error(&cause),
    };
    let Some(line) = answer(session, id_of(payload), |call| call.exit = Some(exit)) else { return };
    if payload.is_interrupt && payload.agent_id.is_none() {
        session.interrupt();
    } else if QUIET_TOOLS.contains(&payload.tool()) {
        session.say_if_changed(&format!("Approved: {line}"));
    } else {
        let failure = format!("Failed: {line} ({cause})");
        notice(session, &failure);
        set_failure(session, payload, Some(failure));
    }
}

pub fn denied(session: &mut Session, payload: &Payload) {
    if let Some(line) = answer(session, id_of(payload), |_| {}) {
        notice(session, &format!("Denied: {line}"));
    }
}

/// A batch's results include those of the calls that a rule, a hook or a person has refused.
pub fn batch_over(session: &mut Session, payload: &Payload) {
    for call in &payload.tool_calls {
        not_run(session, &call.tool_use_id, &call.tool_response);
    }
}

pub fn is_denial(reply: &str) -> bool {
    let start = first_chars(reply, STEP_CHARS);
    ["ermission", "denied", "rejected"].iter().any(|word| start.contains(word))
}

/// The model has had this `reply` to a call whose end no hook has told.
pub fn not_run(session: &mut Session, id: &str, reply: &str) {
    let mut ran = false;
    let Some(line) = answer(session, id, |call| ran = call.followed) else { return };
    let reply = reply.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
    match (ran, session.tidy(reply, STEP_CHARS)) {
        (true, _) => session.say_if_changed("Carrying on"),
        _ if is_denial(reply) => notice(session, &format!("Denied: {line}")),
        (_, reply) if reply.is_empty() => notice(session, &format!("Not run: {line}")),
        (_, reply) => notice(session, &format!("Not run: {line} ({reply})")),
    }
}
