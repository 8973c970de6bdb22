//! The events that begin and end a turn or a session.

use std::path::Path;

use porthole_core::SessionState;
use porthole_core::events::{Kind, Task};

use super::session::Session;
use super::shell::exit_of_notification;
use super::wording::{self, LINE_CHARS, STEP_CHARS, tagged};
use super::{calls, transcript};
use crate::hook::last_thought;
use crate::payload::Payload;

pub fn prompt(session: &mut Session, payload: &Payload) {
    let text = payload.prompt.trim();
    if session.is_echo((text, &payload.prompt_id)) {
        return;
    }
    let is_notification = text.starts_with("<task-notification>");
    let is_typed = payload.source.as_deref().is_none_or(|it| matches!(it, "user" | "sdk"));
    if is_notification {
        return text.split("</task-notification>").for_each(|one| task_ended(session, one));
    } else if !is_typed {
        let line = format!("Woken by: {}", session.tidy(text, STEP_CHARS));
        session.resume(None);
        session.say(Kind::Notice, &line);
        return;
    }
    // The host sends no Stop for a turn that is cut short.
    match &session.record.turn {
        Some(turn)
            if turn.subagents_only.is_some()
                || turn.prompt_id.is_some() && turn.prompt_id == payload.prompt_id =>
        {
            session.close_turn("continued with the next prompt", SessionState::Working, "");
        }
        _ => session.interrupt(),
    }
    session.is_echo((text, &payload.prompt_id));
    let (message, start) = (session.tidy(text, Task::TEXT_CHARS), session.tidy(text, STEP_CHARS));
    session.open_turn(Some(message)).prompt_id.clone_from(&payload.prompt_id);
    session.say(Kind::Processing, &format!("Working on: {start}"));
}

/// A background command or subagent has ended, and the host tells the agent so.
fn task_ended(session: &mut Session, notification: &str) {
    if notification.trim().is_empty() {
        return;
    }
    let (call, job) = (tagged(notification, "tool-use-id"), tagged(notification, "task-id"));
    let mut calls = session.record.calls.iter_mut();
    if let Some(call) =
        calls.rfind(|it| Some(&*it.id) == call || job.is_some() && it.job.as_deref() == job)
    {
        call.exit = exit_of_notification(notification).or(call.exit.take());
    }
    let summary = tagged(notification, "summary").unwrap_or("A background task has ended");
    let line = session.tidy(&wording::unescaped(summary), LINE_CHARS);
    session.resume(None);
    session.say(Kind::Notice, &line);
}

pub fn notification(session: &mut Session, payload: &Payload) {
    match payload.notification_type.as_str() {
        "permission_prompt" | "elicitation_dialog" if session.question().is_none() => {
            let question =
                format!("Waiting for you: {}", session.tidy(&payload.message, STEP_CHARS));
            if session.record.turn.is_none() {
                session.resume(None);
            }
            session.record.question = Some(question.clone());
            session.say(Kind::Notice, &question);
        }
        "elicitation_complete" | "elicitation_response" => {
            session.record.question = None;
            session.say_if_changed("Answered");
        }
        // The host has sat at its prompt for a minute, so a turn that is open was cut short.
        "idle_prompt"
            if session.record.turn.as_ref().is_some_and(|it| it.subagents_only.is_none()) =>
        {
            session.interrupt();
        }
        _ => {}
    }
}

pub fn subagent_stop(session: &mut Session, payload: &Payload) {
    // The host also runs helpers of its own, which have no type.
    let Some(id) = payload.agent_id.as_ref().filter(|_| !payload.agent_type.is_empty()) else {
        return;
    };
    if session.record.turn.is_none() || session.is_echo(id) {
        return;
    }
    for call in session.record.calls.iter_mut().filter(|call| call.agent.as_ref() == Some(id)) {
        (call.answered, call.waiting) = (true, None);
    }
    let said = payload.last_assistant_message.as_deref().and_then(wording::first_prose);
    let line = format!("{} finished: {}", payload.agent_type, said.unwrap_or_default());
    let line = session.tidy(line.trim_end_matches([':', ' ']), LINE_CHARS);
    let others = session.record.turn.as_mut().and_then(|turn| turn.subagents_only.as_mut());
    let was_last = others.is_some_and(|ids| {
        ids.retain(|other| other != id);
        ids.is_empty()
    });
    if was_last {
        session.close_turn(&line, SessionState::Idle, &line);
    } else {
        session.say(Kind::Notice, &line);
    }
}

pub fn stop(session: &mut Session, payload: &Payload) {
    if payload.agent_id.is_some() {
        return;
    }
    let Some(turn) = &session.record.turn else { return };
    let failure = turn.failure.clone();
    // The transcript lags behind the turn, so it serves only a host that gives no last words.
    let said = match &payload.last_assistant_message {
        Some(message) => wording::first_prose(message).map(str::to_owned),
        None => payload
            .transcript_path
            .as_ref()
            .and_then(|path| last_thought(Path::new(path), session.secrets)),
    };
    let line = session.tidy(said.as_deref().unwrap_or("done"), LINE_CHARS);
    transcript::lagging_calls(&session.record)
        .iter()
        .for_each(|id| calls::not_run(session, id, ""));
    session.abandon_calls(false);
    match (session.question(), failure) {
        (Some(question), _) if session.record.question.is_none() => {
            // A subagent in the background is still waiting.
            session.close_turn(&line, SessionState::Waiting, &question);
        }
        (_, Some(failure)) => session.close_turn(&line, SessionState::Failed, &failure),
        _ => session.close_turn(&line, SessionState::Idle, &line),
    }
}

pub fn stop_failure(session: &mut Session, payload: &Payload) {
    let said = payload.last_assistant_message.as_deref().and_then(wording::first_prose);
    let cause = said.unwrap_or(&payload.error);
    if payload.agent_id.is_none() {
        return fail(session, cause);
    }
    let line = failure_line(session, cause);
    if session.record.turn.is_some() && !session.is_echo((&payload.agent_id, &line)) {
        session.say(Kind::Notice, &line);
    }
}

/// An API error has ended the turn.
pub fn fail(session: &mut Session, cause: &str) {
    if session.record.turn.is_some() || session.record.state() != Some(SessionState::Failed) {
        let line = failure_line(session, cause);
        session.resume(None);
        session.abandon_calls(false);
        session.close_turn(&line, SessionState::Failed, &line);
    }
}

fn failure_line(session: &Session, cause: &str) -> String {
    let line = format!("Stopped by an error: {}", wording::first_prose(cause).unwrap_or_default());
    session.tidy(line.trim_end_matches([':', ' ']), LINE_CHARS)
}

pub fn interrupt(session: &mut Session, payload: &Payload) {
    if payload.agent_id.is_none() {
        session.interrupt();
    }
}

pub fn end(session: &mut Session, payload: &Payload) {
    // A run with nobody at it ends right after its failure, which must stay in sight.
    if session.record.state() == Some(SessionState::Failed) && payload.reason == "other" {
        session.record.ended = true;
    } else {
        session.end("Session ended");
    }
}
