//! Codex's record of a thread: exit codes, diffs, narration, tokens and errors of the API.

use memchr::memmem;
use porthole_core::signal::{Exit, StepResult};
use porthole_core::turn::{Matter, Usage};
use serde_json::{Value, json};

use crate::hosts::calls::{text_of, within};
use crate::hosts::commands::around_cut;
use crate::hosts::desk::Desk;
use crate::turns::keeping::diff_of_new_file;

const WANTED: [&str; 5] =
    ["item_completed", "token_usage_record", "task_started", "task_complete", "session_meta"];
/// The sort of an entry is within this many bytes of its start.
const HEAD_BYTES: usize = 160;
const CUT: &str = "\n... command output truncated for persistence ...\n";

/// Takes what is new in the records of the agent and its subagents.
pub fn read(desk: &mut Desk) {
    for (owner, mut record) in desk.notes.records.clone() {
        let is_wanted = |line: &[u8]| {
            WANTED.iter().any(|sort| {
                memmem::find(&line[..line.len().min(HEAD_BYTES)], sort.as_bytes()).is_some()
            })
        };
        let (entries, end) = record.unread(is_wanted);
        let due = count_due(&entries, desk, &owner);
        entries[..due].iter().for_each(|(entry, _)| take(entry, desk, &owner));
        record.offset = if due == entries.len() {
            end
        } else {
            entries[..due].last().map_or(record.offset, |it| it.1)
        };
        desk.notes.records.entry(owner).and_modify(|own| *own = record);
    }
}

fn open_turn<'a>(desk: &'a Desk) -> Option<&'a str> {
    desk.conversation().turn.as_ref()?.prompt_id.as_deref()
}

/// The record may be ahead of the hooks, as when they have had to wait. It is taken up to the first
/// turn or call after the last of which a hook has told.
fn count_due(entries: &[(Value, u64)], desk: &Desk, owner: &str) -> usize {
    let thread = if owner.is_empty() { &desk.conversation().id } else { owner };
    let is_told = |(entry, _): &(Value, u64)| {
        let (payload, item) = (&entry["payload"], &entry["payload"]["item"]);
        match (payload["type"].as_str()?, item["type"].as_str()) {
            ("task_started", _) if owner.is_empty() => {
                Some(payload["turn_id"].as_str() == open_turn(desk))
            }
            (_, Some("CommandExecution" | "FileChange")) if payload["thread_id"] == thread => {
                let id = item["id"].as_str()?;
                Some(desk.conversation().step(id).is_some() || desk.command(id).is_some())
            }
            _ => None,
        }
    };
    let told =
        entries.iter().rposition(|entry| is_told(entry) == Some(true)).map_or(0, |last| last + 1);
    told + entries[told..].iter().take_while(|entry| is_told(entry).is_none()).count()
}

fn take(entry: &Value, desk: &mut Desk, owner: &str) {
    let (payload, item) = (&entry["payload"], &entry["payload"]["item"]);
    let is_of_turn = |name: &str| open_turn(desk).is_some_and(|turn| payload[name] == turn);
    let id = item["id"].as_str().unwrap_or_default();
    match item["type"]
        .as_str()
        .or(payload["type"].as_str())
        .or(entry["type"].as_str())
        .unwrap_or_default()
    {
        "session_meta" => desk.note_version(&payload["cli_version"]),
        "token_usage_record" if is_of_turn("root_turn_id") => tokens(payload, desk),
        "task_complete" if owner.is_empty() && is_of_turn("turn_id") => {
            payload["error"]["message"].as_str().into_iter().for_each(|cause| desk.error(cause));
        }
        "AgentMessage" if owner.is_empty() && is_of_turn("turn_id") => {
            let texts = item["content"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|part| part["text"].as_str());
            desk.say(&String::from_iter(texts), &format!("{id} {}", entry["timestamp"]));
        }
        "CommandExecution" | "FileChange" if item["status"] == "declined" => desk.deny(id),
        "CommandExecution" => {
            let output = item["aggregated_output"].as_str().unwrap_or_default();
            let parts = output
                .split_once(CUT)
                .map_or_else(|| vec![output.to_owned()], |(a, b)| around_cut(a, b));
            let code = item["exit_code"].as_i64().and_then(|code| code.try_into().ok());
            desk.end_command(id, &parts, code.map_or(Exit::Untold, Exit::Code));
        }
        "FileChange" => file_change(id, item, desk),
        "SubAgentActivity" if item["kind"] == "started" => {
            let subagent = item["agent_thread_id"].as_str().unwrap_or_default();
            for step in desk.pending_of(id) {
                desk.end_step(&step, StepResult::Launched(subagent.to_owned()), Matter::default());
            }
        }
        _ => {}
    }
}

/// Each thread gives its own total for the turn.
fn tokens(payload: &Value, desk: &mut Desk) {
    let (own, total) = (&mut desk.notes.own, &payload["turn_token_usage"]);
    own["tokens"][payload["turn_id"].as_str().unwrap_or_default()] =
        json!([total["input_tokens"], total["output_tokens"]]);
    if payload["turn_id"] == payload["root_turn_id"] {
        own["context"] = payload["usage"]["input_tokens"].clone();
    }
    let totals = || own["tokens"].as_object().into_iter().flat_map(|threads| threads.values());
    let sum = |side: usize| {
        totals().filter_map(|total| total[side].as_u64()).fold(0, u64::saturating_add)
    };
    let usage = Usage {
        input_tokens: sum(0),
        output_tokens: sum(1),
        context_tokens: own["context"].as_u64(),
        cost_usd: None,
    };
    desk.usage(usage);
}

fn file_change(id: &str, item: &Value, desk: &mut Desk) {
    for step in desk.pending_of(id) {
        let is_its =
            |path: &str| step.path.as_deref() == Some(within(path, &desk.open.file.folder));
        let change =
            item["changes"].as_object().into_iter().flatten().find(|(path, _)| is_its(path));
        let diff = change.and_then(|(_, change)| {
            match (change["type"].as_str()?, change["content"].as_str()) {
                ("add", Some(content)) => Some(diff_of_new_file(content)),
                ("delete", Some(content)) => Some(
                    content.lines().fold("@@\n".to_owned(), |diff, line| diff + "-" + line + "\n"),
                ),
                _ => change["unified_diff"].as_str().map(str::to_owned),
            }
        });
        let error =
            text_of(item, &["stderr"]).filter(|_| item["status"] != "completed").map(str::to_owned);
        let result = error
            .clone()
            .map_or(StepResult::Completed(Exit::Untold), |it| StepResult::Failed(it, Exit::Untold));
        desk.end_step(&step, result, Matter { diff, error, ..Matter::default() });
    }
}
