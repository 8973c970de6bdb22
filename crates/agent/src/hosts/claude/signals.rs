//! Each hook event as signals. The session is only read, for what a payload leaves out.

use std::path::Path;

use porthole_core::conversation::KnownStep;
use porthole_core::limits::MAX_NAME_BYTES;
use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, Class, Detail, Exit, Need, NewStep, Signal, StepResult};
use porthole_core::stable_hash;

use super::payload::Payload;
use super::script::{exit_of_error, exit_of_notification};
use super::tools::class_of;
use super::wording::{first_prose, masked, own_title, refusal, tagged, tidy, title, unescaped};
use super::{detail, plan, transcript};
use crate::sessions::SessionFile;

type Translator = fn(&Payload, &SessionFile, &Secrets) -> Vec<Signal>;

fn signals(acts: impl IntoIterator<Item = Act>) -> Vec<Signal> {
    acts.into_iter().map(Signal::from).collect()
}

/// The detail for a session whose turns are kept in full. No other pays for making it.
fn detail<T: Into<Detail>>(file: &SessionFile, make: impl FnOnce() -> T) -> Detail {
    file.conversation.seat.as_ref().map(|_| make().into()).unwrap_or_default()
}

/// `None` for an event that says nothing of use.
pub fn translator(event: &str) -> Option<Translator> {
    Some(match event {
        "SessionStart" => |payload, _, _| {
            signals(match payload.source.as_deref() {
                Some("resume") => Some(Act::Resume),
                Some("compact") => Some(Act::Compact { is_done: true }),
                _ => None,
            })
        },
        "PreCompact" => |_, _, _| signals([Act::Compact { is_done: false }]),
        "UserPromptSubmit" => prompt,
        "PreToolUse" => before,
        "PermissionRequest" => ask,
        "PermissionDenied" => |payload, _, _| signals([payload.step_end(StepResult::Denied)]),
        "PostToolUse" => succeeded,
        "PostToolUseFailure" => failed,
        "PostToolBatch" => batch_over,
        "Notification" => notification,
        "SubagentStop" => subagent_stop,
        "Stop" => stop,
        "StopFailure" => stop_failure,
        "Interrupt" => {
            |payload, _, _| signals(payload.agent_id.is_none().then_some(Act::Interrupt))
        }
        "SessionEnd" => {
            |payload, _, _| signals([Act::End { is_unattended: payload.reason == "other" }])
        }
        _ => return None,
    })
}

/// What two installs would both hear of an event that has no id, and whose repeat would show.
pub fn echo_of(payload: &Payload) -> Option<u64> {
    let Payload { hook_event_name: event, agent_id, .. } = payload;
    match event.as_str() {
        "UserPromptSubmit" => Some(stable_hash((payload.prompt.trim(), &payload.prompt_id))),
        "SessionStart" | "PreCompact" => Some(stable_hash((event, &payload.source))),
        "SubagentStop" | "StopFailure" if agent_id.is_some() => {
            Some(stable_hash((event, agent_id, &payload.error)))
        }
        _ => None,
    }
}

impl Payload {
    fn step_end(&self, result: StepResult) -> Act {
        let step = self.tool_use_id.clone().unwrap_or_default();
        Act::StepEnd { step, subagent: self.agent_id.clone(), result }
    }

    fn fingerprint(&self) -> u64 {
        match self.command() {
            Some(command) => stable_hash(command.trim()),
            None => stable_hash(self.tool_input.to_string()),
        }
    }

    pub(super) fn command(&self) -> Option<&str> {
        self.tool_input["command"].as_str().filter(|_| class_of(self.tool()) == Class::Command)
    }
}

fn prompt(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    let text = payload.prompt.trim();
    let told = if text.starts_with("<task-notification>") {
        let notifications = text.split("</task-notification>").filter(|it| !it.trim().is_empty());
        signals(notifications.map(|one| background_end(one, file, secrets)))
    } else if payload.source.as_deref().is_none_or(|it| matches!(it, "user" | "sdk")) {
        let prompt = Act::Prompt { text: masked(text, secrets), id: payload.prompt_id.clone() };
        vec![prompt.with(detail(file, || detail::of_words(text, secrets)))]
    } else {
        signals([Act::Wake(masked(text, secrets))])
    };
    [signals([Act::Begin]), told].concat()
}

/// A background command or subagent has ended, and the host tells the agent so.
fn background_end(notification: &str, file: &SessionFile, secrets: &Secrets) -> Act {
    let (id, job) = (tagged(notification, "tool-use-id"), tagged(notification, "task-id"));
    let is_its = |it: &&KnownStep| Some(&*it.id) == id || job.is_some() && it.job.as_deref() == job;
    let step = file.conversation.steps.iter().rfind(is_its).map(|step| step.id.clone());
    let summary = tagged(notification, "summary").unwrap_or("A background task has ended");
    let summary = masked(&unescaped(summary), secrets);
    Act::BackgroundEnd { exit: step.zip(exit_of_notification(notification)), summary }
}

fn before(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    let id = payload.tool_use_id.clone().filter(|id| id.len() <= MAX_NAME_BYTES);
    let step = NewStep {
        id: id.clone().unwrap_or_default(),
        class: class_of(payload.tool()),
        tool: tidy(payload.tool(), secrets),
        title: title(payload, &file.folder, secrets),
        subagent: payload.agent_id.clone(),
        fingerprint: payload.fingerprint(),
        background: payload.tool_input["run_in_background"] == true,
    };
    let key = id.map(|id| format!("{id} {}", step.fingerprint));
    let detail = detail(file, || Detail {
        title: step.subagent.as_ref().map(|_| own_title(payload, &file.folder, secrets)),
        ..detail::of_call(payload, &file.folder, secrets).into()
    });
    Vec::from_iter((!payload.tool().is_empty()).then_some(Signal {
        key,
        act: Act::Step(step),
        detail,
    }))
}

/// The request does not say which call it is for, so that is found by its input.
fn ask(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    let (steps, fingerprint) = (file.conversation.steps.iter(), payload.fingerprint());
    let mut pending = steps.filter(|it| it.tool == payload.tool() && it.is_pending());
    // Another hook may have rewritten the input since.
    let step = (pending.clone().find(|it| it.fingerprint == fingerprint))
        .or_else(|| pending.rfind(|it| it.subagent == payload.agent_id));
    let wait = Act::Wait {
        step: step.map(|step| step.id.clone()),
        subagent: payload.agent_id.clone(),
        need: Need::Permission,
        title: title(payload, &file.folder, secrets),
    };
    vec![wait.with(detail(file, || detail::of_call(payload, &file.folder, secrets)))]
}

fn succeeded(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    let response = &payload.tool_response;
    let launched = response.agent_id.clone().filter(|_| response.is_async);
    let end = payload.step_end(match (&response.background_task_id, launched) {
        (Some(job), _) => StepResult::Backgrounded(job.clone()),
        (_, Some(subagent)) => StepResult::Launched(subagent),
        _ if response.interrupted => StepResult::Completed(Exit::interrupted()),
        _ if response.return_code_interpretation.is_some() => {
            StepResult::Completed(Exit::Answer(1))
        }
        _ => StepResult::Completed(Exit::Code(0)),
    });
    let end = end.with(detail(file, || detail::of_result(payload, &file.folder, secrets)));
    let plan = file.conversation.seat.as_ref().and_then(|_| plan::change(payload, secrets));
    // A second install hears of it too, and perhaps after the turn.
    let key = payload.tool_use_id.as_ref().map(|id| format!("{id} plan {}", payload.fingerprint()));
    [end].into_iter().chain(plan.map(|plan| Signal { key, ..plan.into() })).collect()
}

fn failed(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    let cause = tidy(payload.error.trim().lines().next().unwrap_or("failed"), secrets);
    let exit = exit_of_error(&cause);
    let end = payload.step_end(match payload.is_interrupt {
        true => StepResult::Interrupted(cause),
        false => StepResult::Failed(cause, exit),
    });
    vec![end.with(detail(file, || detail::of_result(payload, &file.folder, secrets)))]
}

/// A batch's results include those of the calls that a rule, a hook or a person has refused.
fn batch_over(payload: &Payload, _: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    signals(
        payload
            .tool_calls
            .iter()
            .map(|call| refusal(&call.tool_use_id, &call.tool_response, secrets)),
    )
}

fn notification(payload: &Payload, _: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    signals(match payload.notification_type.as_str() {
        "permission_prompt" | "elicitation_dialog" => {
            let title = masked(&payload.message, secrets);
            Some(Act::Wait {
                step: None,
                subagent: payload.agent_id.clone(),
                need: Need::Attention,
                title,
            })
        }
        "elicitation_complete" | "elicitation_response" => Some(Act::WaitEnd(None)),
        // The host has sat at its prompt for a minute.
        "idle_prompt" => Some(Act::Idle),
        _ => None,
    })
}

fn last_words(payload: &Payload) -> Option<&str> {
    payload.last_assistant_message.as_deref().and_then(first_prose)
}

fn whole_words(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Detail {
    let words = payload.last_assistant_message.as_deref().unwrap_or(&payload.error);
    detail(file, || detail::of_words(words, secrets))
}

fn subagent_stop(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    // The host also runs helpers of its own, which have no type.
    let subagent = payload.agent_id.clone().filter(|_| !payload.agent_type.is_empty());
    let [name, words] = [&payload.agent_type, last_words(payload).unwrap_or_default()]
        .map(|it| masked(it, secrets));
    let end = subagent.map(|subagent| Act::SubagentEnd { subagent, name, words });
    Vec::from_iter(end.map(|end| end.with(whole_words(payload, file, secrets))))
}

fn stop(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    if payload.agent_id.is_some() {
        return Vec::new();
    }
    // The transcript lags behind the turn, so it serves only a host that gives no last words.
    let words = match (&payload.last_assistant_message, &payload.transcript_path) {
        (None, Some(path)) => transcript::last_thought(Path::new(path), secrets),
        _ => last_words(payload).map(|words| masked(words, secrets)),
    };
    let answer = Act::Answer(words).with(whole_words(payload, file, secrets));
    [signals(transcript::lagging_refusals(file)), vec![answer]].concat()
}

fn stop_failure(payload: &Payload, file: &SessionFile, secrets: &Secrets) -> Vec<Signal> {
    let cause = masked(last_words(payload).unwrap_or(&payload.error), secrets);
    vec![
        Act::Error { subagent: payload.agent_id.clone(), cause }
            .with(whole_words(payload, file, secrets)),
    ]
}
