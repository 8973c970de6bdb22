//! What only the session's transcript tells: a call that was refused, Esc, and an API error.
//!
//! Newer hosts have hooks for these. They cannot be registered, since an older host ignores a
//! whole settings file, deny rules and all, if it names an event that it does not know.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;
use porthole_core::conversation::KnownStep;
use porthole_core::mask::Secrets;
use porthole_core::signal::Act;
use porthole_eventlog::files::{self, tail_of};
use serde_json::Value;

use super::wording::{first_prose, masked, refusal};
use crate::sessions::SessionFile;
use crate::task_files::thought;

/// How far back a call's result is looked for, the turn's last message, and the agent's last words.
const RESULT_BYTES: u64 = 256 * 1024;
const ENDING_BYTES: u64 = 16 * 1024;
const THOUGHT_BYTES: u64 = 64 * 1024;

/// What the transcript has that the session has not. `heard` is the call that a hook is telling of
/// itself, if any. The turn is then not over.
pub fn news(file: &SessionFile, heard: Option<&str>, secrets: &Secrets) -> Vec<Act> {
    let Some(transcript) = file.transcript.as_deref().map(Path::new) else { return Vec::new() };
    let steps = file.conversation.steps.iter();
    let pending: Vec<_> = steps.filter(|it| it.is_pending() && Some(&*it.id) != heard).collect();
    let by_agent = pending.chunk_by(|one, next| one.subagent == next.subagent);
    let turn = file.conversation.turn.as_ref().filter(|_| heard.is_none());
    let ending = turn.and_then(|turn| ending_after(turn.started, transcript, secrets));
    by_agent.flat_map(|steps| refusals(transcript, steps, secrets)).chain(ending).collect()
}

/// The ends of the main agent's calls whose refusal the transcript has yet to show when the turn is over.
pub fn lagging_refusals(file: &SessionFile) -> Vec<Act> {
    let is_kept = file.transcript.as_ref().is_some_and(|it| Path::new(it).is_file());
    let pending = file
        .conversation
        .steps
        .iter()
        .filter(|it| is_kept && it.is_pending() && it.subagent.is_none());
    pending.map(|step| refusal(&step.id, "", &Secrets::default())).collect()
}

/// The ends of those of one agent's `steps` that have an error for their result.
fn refusals(transcript: &Path, steps: &[&KnownStep], secrets: &Secrets) -> Vec<Act> {
    let file = file_of(steps[0].subagent.as_deref(), transcript);
    let (tail, _) = file.and_then(|file| tail_of(&file, RESULT_BYTES)).unwrap_or_default();
    let is_error = |line: &&[u8]| memmem::find(line, br#""is_error":true"#).is_some();
    let entries = files::lines(&tail).into_iter().filter(is_error).flat_map(serde_json::from_slice);
    let blocks = entries.flat_map(|mut entry: Value| match entry["message"]["content"].take() {
        Value::Array(blocks) => blocks,
        _ => Vec::new(),
    });
    let refused = |block: Value| {
        let step = steps.iter().find(|step| block["tool_use_id"] == step.id)?;
        let reply = block["content"].as_str().unwrap_or_default();
        let has_run = block["is_error"] != true || reply.starts_with("Exit code ");
        (!has_run).then(|| refusal(&step.id, reply, secrets))
    };
    blocks.filter_map(refused).collect()
}

/// A subagent has a transcript of its own.
pub fn file_of(subagent: Option<&str>, transcript: &Path) -> Option<PathBuf> {
    match subagent {
        None => Some(transcript.to_owned()),
        Some(id) if id.contains('/') => None,
        Some(id) => Some(transcript.with_extension("").join(format!("subagents/agent-{id}.jsonl"))),
    }
}

/// How the turn that began at `started` has ended, if the last message is the host's note of that.
fn ending_after(started: f64, transcript: &Path, secrets: &Secrets) -> Option<Act> {
    let (tail, _) = tail_of(transcript, ENDING_BYTES)?;
    let mut entries =
        files::lines(&tail).into_iter().rev().flat_map(serde_json::from_slice::<Value>);
    let last = entries.find(|entry| entry["type"] == "user" || entry["type"] == "assistant")?;
    let text = last["message"]["content"][0]["text"].as_str()?;
    let time = humantime::parse_rfc3339(last["timestamp"].as_str()?).ok()?;
    let is_recent = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64() > started;
    let ending = match last["type"] == "user" {
        true => text.starts_with("[Request interrupted by user").then_some(Act::Interrupt),
        false => (last["isApiErrorMessage"] == true).then(|| Act::Error {
            subagent: None,
            cause: masked(first_prose(text).unwrap_or_default(), secrets),
        }),
    };
    ending.filter(|_| is_recent)
}

/// The start of what the agent said last, from the whole lines at the end of its transcript.
pub fn last_thought(transcript: &Path, secrets: &Secrets) -> Option<String> {
    // One byte more shows whether the first line is whole; it is dropped with the cut one.
    let (tail, whole) = tail_of(transcript, THOUGHT_BYTES + 1)?;
    let lines = files::lines(&tail).into_iter().skip(usize::from(!whole));
    lines.rev().filter(|line| line.ends_with(b"\n")).find_map(|line| {
        let entry: Value = serde_json::from_str(&String::from_utf8_lossy(line)).ok()?;
        let blocks =
            entry["message"]["content"].as_array().filter(|_| entry["type"] == "assistant")?;
        let texts = blocks.iter().rev().filter(|block| block["type"] == "text");
        texts.filter_map(|block| block["text"].as_str()).find_map(|text| thought(text, secrets))
    })
}
