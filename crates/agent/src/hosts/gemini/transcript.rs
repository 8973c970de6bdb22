//! Gemini CLI's record of a session: narration, tokens, errors of the API, Esc and refusals.
//!
//! A message is written again, whole, at each change. Times here are by the record's own clock, in
//! seconds since the epoch.

use std::time::UNIX_EPOCH;

use porthole_core::signal::Act;
use porthole_core::turn::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hosts::desk::Desk;

/// A command that is cut short is recorded so a moment before a hook gives its output.
const CANCEL_WAIT: f64 = 1.0;

/// What is remembered between two readings.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// When the last hook call that read was made, by the record's clock and by this one.
    heard: (f64, f64),
    turn_began: f64,
    calls: u64,
    /// The time of the model's latest message, and its tokens in and out.
    latest: (f64, [u64; 2]),
    /// Those of the turn's earlier messages.
    earlier: [u64; 2],
    /// The length of what the model said last, in bytes.
    last_words: usize,
}

fn with_progress<T>(desk: &mut Desk, work: impl FnOnce(&mut Progress, &mut Desk) -> T) -> T {
    let mut progress = Progress::deserialize(&desk.notes.own).unwrap_or_default();
    let outcome = work(&mut progress, desk);
    desk.notes.own = serde_json::to_value(progress).unwrap_or_default();
    outcome
}

fn time_of(entry: &Value) -> Option<f64> {
    let time = humantime::parse_rfc3339(entry["timestamp"].as_str()?).ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
}

/// The turn begins at the hook call that has just read.
pub fn begin_turn(desk: &mut Desk) {
    with_progress(desk, |old, _| {
        *old = Progress {
            heard: old.heard,
            turn_began: old.heard.0,
            calls: old.calls,
            ..Progress::default()
        }
    });
}

/// A number that no other call of the session has.
pub fn next_call(desk: &mut Desk) -> u64 {
    with_progress(desk, |progress, _| {
        progress.calls += 1;
        progress.calls
    })
}

/// Takes what was written by the time of this hook call. Gives the length of the model's last words.
pub fn read_to(payload: &Value, desk: &mut Desk) -> Option<usize> {
    desk.note_record(None, &payload["transcript_path"]);
    with_progress(desk, |progress, desk| {
        progress.heard = (time_of(payload).unwrap_or(desk.open.now()), desk.open.now());
        read(progress, desk, progress.heard.0, 0.0)
    })
}

/// Takes what has been written since.
pub fn read_on(desk: &mut Desk) {
    with_progress(desk, |progress, desk| {
        let (theirs, ours) = progress.heard;
        read(progress, desk, theirs + desk.open.now() - ours, CANCEL_WAIT)
    });
}

fn read(progress: &mut Progress, desk: &mut Desk, until: f64, cancel_wait: f64) -> Option<usize> {
    let mut record = desk.notes.records.get("")?.clone();
    let (entries, end) = record.unread(|line| !line.starts_with(b"{\"$"));
    let is_cancel =
        |entry: &Value| entry["type"] == "info" && entry["content"] == "Request cancelled.";
    let is_due = |(entry, _): &&(Value, u64)| {
        time_of(entry)
            .is_none_or(|time| time + if is_cancel(entry) { cancel_wait } else { 0.0 } <= until)
    };
    let due = Vec::from_iter(entries.iter().take_while(is_due));
    record.offset =
        if due.len() == entries.len() { end } else { due.last().map_or(record.offset, |it| it.1) };
    desk.notes.records.insert(String::new(), record);
    for (entry, time) in due.into_iter().filter_map(|(entry, _)| Some((entry, time_of(entry)?))) {
        match entry["type"]
            .as_str()
            .filter(|_| time >= progress.turn_began && desk.conversation().turn.is_some())
        {
            Some("gemini") if time >= progress.latest.0 => message(entry, time, progress, desk),
            Some("error") => desk.error(entry["content"].as_str().unwrap_or_default()),
            Some("info") if is_cancel(entry) => {
                let waiting = Vec::from_iter(
                    desk.pending().filter(|it| it.is_waiting()).map(|it| it.id.clone()),
                );
                waiting.iter().for_each(|step| desk.deny(step));
                desk.take(Act::Interrupt);
            }
            _ => {}
        }
    }
    Some(progress.last_words)
}

fn message(entry: &Value, time: f64, progress: &mut Progress, desk: &mut Desk) {
    if let Some(words) = entry["content"].as_str().filter(|words| !words.trim().is_empty()) {
        desk.say(words, &entry["id"].to_string());
        progress.last_words = words.trim().len();
    }
    let count = |name: &str| entry["tokens"][name].as_u64().unwrap_or(0);
    let (own, (latest_time, latest)) =
        ([count("input"), count("output").saturating_add(count("thoughts"))], progress.latest);
    let add = |a: [u64; 2], b: [u64; 2]| [0, 1].map(|side| a[side].saturating_add(b[side]));
    if (time, own) != progress.latest && entry["tokens"].is_object() {
        progress.earlier =
            if time > latest_time { add(progress.earlier, latest) } else { progress.earlier };
        progress.latest = (time, own);
        let [input_tokens, output_tokens] = add(progress.earlier, own);
        desk.usage(Usage {
            input_tokens,
            output_tokens,
            context_tokens: Some(own[0]),
            cost_usd: None,
        });
    }
}
