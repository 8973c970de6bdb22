//! What only the session's transcript tells: a call that was refused, Esc, and an API error.
//!
//! Newer hosts have hooks for these. They cannot be registered, since an older host ignores a
//! whole settings file, deny rules and all, if it names an event that it does not know.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;
use serde_json::Value;

use super::record::{Call, Record};
use super::session::Session;
use super::{calls, turns};
use crate::files;
use crate::hook::tail_of;

/// How far back a call's result is looked for, and how far the turn's last message.
const RESULT_BYTES: u64 = 256 * 1024;
const ENDING_BYTES: u64 = 16 * 1024;

/// What the transcript has that the record has not.
#[derive(Default)]
pub struct News {
    /// Calls that never ran, each with what the model was told.
    refused: Vec<(String, String)>,
    ending: Option<Ending>,
}

enum Ending {
    Interrupted,
    Error(String),
}

impl News {
    /// `heard` is the call that a hook is telling of itself, if any. The turn is then not over.
    pub fn of(record: &Record, heard: Option<&str>) -> Self {
        let Some(transcript) = record.transcript.as_deref().map(Path::new) else {
            return Self::default();
        };
        let is_open = |call: &&Call| !call.answered && !call.followed && Some(&*call.id) != heard;
        let open: Vec<_> = record.calls.iter().filter(is_open).collect();
        let by_agent = open.chunk_by(|one, next| one.agent == next.agent);
        let turn = record.turn.as_ref().filter(|_| heard.is_none());
        Self {
            refused: by_agent.flat_map(|calls| refusals(transcript, calls)).collect(),
            ending: turn.and_then(|turn| ending_after(turn.started, transcript)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.refused.is_empty() && self.ending.is_none()
    }

    /// For a process that does not know the agent's secrets: a reply may quote the call's input.
    pub fn without_quotes(mut self) -> Self {
        let others = self.refused.iter_mut().filter(|(_, reply)| !calls::is_denial(reply));
        others.for_each(|(_, reply)| reply.clear());
        self
    }

    pub fn tell(self, session: &mut Session) {
        self.refused.iter().for_each(|(id, reply)| calls::not_run(session, id, reply));
        match self.ending {
            Some(Ending::Interrupted) => session.interrupt(),
            Some(Ending::Error(message)) => turns::fail(session, &message),
            None => {}
        }
    }
}

/// The main agent's calls whose refusal the transcript has yet to show when the turn is over.
pub fn lagging_calls(record: &Record) -> Vec<String> {
    let is_kept = record.transcript.as_ref().is_some_and(|it| Path::new(it).is_file());
    let is_open =
        |call: &&Call| is_kept && !call.answered && !call.followed && call.agent.is_none();
    record.calls.iter().filter(is_open).map(|call| call.id.clone()).collect()
}

/// Those of one agent's `calls` that have an error for their result.
fn refusals(transcript: &Path, calls: &[&Call]) -> Vec<(String, String)> {
    let file = file_of(calls[0].agent.as_deref(), transcript);
    let (tail, _) = file.and_then(|file| tail_of(&file, RESULT_BYTES)).unwrap_or_default();
    let is_error = |line: &&[u8]| memmem::find(line, br#""is_error":true"#).is_some();
    let entries = files::lines(&tail).into_iter().filter(is_error).flat_map(serde_json::from_slice);
    let blocks = entries.flat_map(|mut entry: Value| match entry["message"]["content"].take() {
        Value::Array(blocks) => blocks,
        _ => Vec::new(),
    });
    let refusal = |block: Value| {
        let call = calls.iter().find(|call| block["tool_use_id"] == call.id)?;
        let reply = block["content"].as_str().unwrap_or_default();
        let has_run = block["is_error"] != true || reply.starts_with("Exit code ");
        (!has_run).then(|| (call.id.clone(), reply.to_owned()))
    };
    blocks.filter_map(refusal).collect()
}

/// A subagent has a transcript of its own.
fn file_of(subagent: Option<&str>, transcript: &Path) -> Option<PathBuf> {
    match subagent {
        None => Some(transcript.to_owned()),
        Some(id) if id.contains('/') => None,
        Some(id) => Some(transcript.with_extension("").join(format!("subagents/agent-{id}.jsonl"))),
    }
}

/// How the turn that began at `started` has ended, if the last message is the host's note of that.
fn ending_after(started: f64, transcript: &Path) -> Option<Ending> {
    let (tail, _) = tail_of(transcript, ENDING_BYTES)?;
    let mut entries =
        files::lines(&tail).into_iter().rev().flat_map(serde_json::from_slice::<Value>);
    let last = entries.find(|entry| entry["type"] == "user" || entry["type"] == "assistant")?;
    let text = last["message"]["content"][0]["text"].as_str()?;
    let time = humantime::parse_rfc3339(last["timestamp"].as_str()?).ok()?;
    let is_recent = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64() > started;
    let ending = match last["type"] == "user" {
        true => text.starts_with("[Request interrupted by user").then_some(Ending::Interrupted),
        false => (last["isApiErrorMessage"] == true).then(|| Ending::Error(text.to_owned())),
    };
    ending.filter(|_| is_recent)
}
