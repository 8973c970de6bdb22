//! OpenCode's tool calls, each of which is told of again at every change.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use porthole_core::board::millis;
use porthole_core::glance::LATE_OUTPUT;
use porthole_core::mask::Masker;
use porthole_core::signal::{Act, Class, Exit, StepResult};
use porthole_core::turn::Matter;
use serde_json::Value;

use super::Occasion;
use super::snapshots::Snapshots;
use crate::hosts::calls::hunks;
use crate::hosts::desk::{Call, Desk};
use crate::turns::{OutputLine, Shelf};

const FILE_PIECE_BYTES: u64 = 1 << 20;
/// What follows a command's output in the text for the model.
const METADATA: &str = "\n\n<shell_metadata>";

#[derive(Default)]
pub struct Tools {
    /// The calls under way, by their parts' ids.
    running: HashMap<String, Running>,
    /// The ids of all parts that have ended, and of all steps. Some models use a call's id again.
    used: HashSet<String>,
    /// The step that each open request for permission is about.
    requests: HashMap<String, Option<String>>,
}

struct Running {
    call: String,
    step: String,
    snapshots: Snapshots,
    /// Once a command has started, if its output is kept.
    output: Option<Output>,
    has_started: bool,
}

struct Output {
    shelf: Shelf,
    key: String,
    masker: Masker,
}

impl Output {
    fn add(&self, line: OutputLine) {
        let bytes = if let OutputLine::Text { text, .. } = &line { text.len() as u64 } else { 0 };
        if self.shelf.add_to_output(&self.key, None, line).is_err() {
            _ = self.shelf.add_to_output(&self.key, None, OutputLine::Lost { bytes });
        }
    }

    fn write(&mut self, text: &str, is_last: bool, at: f64) {
        let masker = &mut self.masker;
        let text = if is_last {
            masker.push_last(text).to_owned()
        } else {
            masker.push(text).to_owned() + masker.release()
        };
        if !text.is_empty() {
            self.add(OutputLine::Text { text, at: millis(at) });
        }
    }

    /// Adds what a file has after its first `given` bytes. `None` if it cannot be read.
    fn write_rest(&mut self, path: &Path, given: u64, at: f64) -> Option<()> {
        let mut file = BufReader::new(File::open(Some(path).filter(|it| it.is_file())?).ok()?);
        file.seek(SeekFrom::Start(given)).ok()?;
        loop {
            let mut piece = Vec::new();
            file.by_ref().take(FILE_PIECE_BYTES).read_to_end(&mut piece).ok()?;
            // Up to the end of a line, so that no character is cut.
            file.by_ref().take(FILE_PIECE_BYTES).read_until(b'\n', &mut piece).ok()?;
            if piece.is_empty() {
                return Some(());
            }
            self.write(&String::from_utf8_lossy(&piece), false, at);
        }
    }
}

fn class_of(tool: &str) -> Class {
    match tool {
        "bash" => Class::Command,
        "edit" | "write" | "multiedit" | "apply_patch" => Class::Edit,
        "read" => Class::Read,
        "grep" | "glob" | "list" => Class::Search,
        "webfetch" | "websearch" | "codesearch" => Class::Fetch,
        "task" => Class::Agent,
        "todowrite" | "todoread" => Class::Plan,
        "question" => Class::Ask,
        _ => Class::Other,
    }
}

impl Tools {
    pub fn update(
        &mut self,
        part: &Value,
        session: &str,
        subagent: Option<&str>,
        occasion: &Occasion,
    ) {
        let [id, call, tool] =
            ["id", "callID", "tool"].map(|name| part[name].as_str().unwrap_or_default());
        let (state, class) = (&part["state"], class_of(tool));
        if state["status"] == "pending" || self.used.contains(id) {
            return;
        }
        let running = self.running.entry(id.to_owned()).or_insert_with(|| {
            let step = if self.used.insert(call.to_owned()) { call } else { id };
            let new =
                Call { id: step, tool, class, input: &state["input"], subagent, is_late: false };
            occasion.at_desk(session, |desk| match state["input"]["patchText"].as_str() {
                Some(patch) => desk.steps_of_patch(&new, patch),
                None => desk.step(&new),
            });
            Running {
                call: call.into(),
                step: step.into(),
                snapshots: Snapshots::default(),
                output: None,
                has_started: false,
            }
        });
        if let Some(snapshot) =
            state["metadata"]["output"].as_str().filter(|_| class == Class::Command)
        {
            running.start(session, occasion);
            (state["status"] == "running").then(|| running.show(snapshot, occasion));
        }
        if state["status"] != "running" {
            let exit = running.has_started.then(|| running.finish(state, occasion));
            occasion.at_desk(session, |desk| end(&running.step, state, exit.clone(), desk));
            self.running.remove(id);
            self.used.insert(id.to_owned());
        }
    }

    pub fn ask(&mut self, request: &Value, session: &str, occasion: &Occasion) {
        let step = self
            .running
            .values()
            .find(|it| request["tool"]["callID"] == it.call)
            .map(|it| it.step.clone());
        let title = format!(
            "{} {}",
            request["permission"].as_str().unwrap_or_default(),
            request["patterns"][0].as_str().unwrap_or_default()
        );
        occasion.at_desk(session, |desk| {
            let known = step.as_ref().and_then(|step| desk.conversation().step(step)).cloned();
            desk.ask(known.as_ref(), &title, request["metadata"]["diff"].as_str());
        });
        self.requests.insert(request["id"].to_string(), step);
    }

    pub fn reply(&mut self, reply: &Value, session: &str, occasion: &Occasion) {
        let Some(step) = self.requests.remove(&reply["requestID"].to_string()) else { return };
        occasion.at_desk(session, |desk| match &step {
            Some(step) if reply["reply"] == "reject" => desk.deny(step),
            _ => desk.take(Act::WaitEnd(step.clone())),
        });
    }

    /// No more will be told of any call.
    pub fn end(&mut self, session: &str, occasion: &Occasion) {
        for (_, mut running) in self.running.drain().filter(|(_, it)| it.has_started) {
            let (missing, _) = running.finish(&Value::Null, occasion);
            occasion.at_desk(session, |desk| {
                desk.end_command(&running.step, &missing, Exit::interrupted())
            });
        }
    }
}

impl Running {
    fn start(&mut self, session: &str, occasion: &Occasion) {
        if !std::mem::replace(&mut self.has_started, true) {
            let key = occasion.at_desk(session, |desk| desk.show(&self.step)).flatten();
            let (shelf, secrets) =
                (Shelf::of(&occasion.workspace.journal(), session), &occasion.surroundings.secrets);
            self.output =
                key.map(|key| Output { shelf, key, masker: Masker::new(secrets.clone()) });
        }
    }

    fn show(&mut self, snapshot: &str, occasion: &Occasion) {
        let had_stalled = self.snapshots.has_stalled;
        let (Some(output), news) = (&mut self.output, self.snapshots.take(snapshot)) else {
            return;
        };
        output.write(news, false, occasion.at);
        if self.snapshots.has_stalled && !had_stalled {
            output.add(OutputLine::Detail { detail: LATE_OUTPUT.into() });
        }
    }

    /// Writes the rest of the output. Gives a gap for what could not be had, and the exit.
    fn finish(&mut self, state: &Value, occasion: &Occasion) -> (Vec<String>, Exit) {
        let (metadata, given) = (&state["metadata"], self.snapshots.given);
        let mut is_whole = !self.snapshots.has_stalled;
        if let Some(output) = &mut self.output {
            let told = state["output"]
                .as_str()
                .map(|text| text.rsplit_once(METADATA).map_or(text, |(text, _)| text));
            let told = told.map(|text| if text == "(no output)" && given == 0 { "" } else { text });
            is_whole = match (metadata["outputPath"].as_str(), told) {
                (Some(path), _) => output.write_rest(Path::new(path), given, occasion.at).is_some(),
                (None, Some(_)) if metadata["truncated"] == true => false,
                (None, Some(all)) => {
                    all.get(given as usize..)
                        .map(|rest| output.write(rest, false, occasion.at))
                        .is_some()
                        || is_whole
                }
                (None, None) => is_whole,
            };
            output.write("", true, occasion.at);
        }
        let code = metadata["exit"].as_i64().and_then(|code| code.try_into().ok());
        let has_timed_out = state["output"]
            .as_str()
            .and_then(|it| it.rsplit_once(METADATA))
            .is_some_and(|(_, note)| note.contains("timeout"));
        let stopped =
            if has_timed_out { Exit::Failed("timed out".into()) } else { Exit::interrupted() };
        (vec![String::new(); if is_whole { 0 } else { 2 }], code.map_or(stopped, Exit::Code))
    }
}

fn end(step: &str, state: &Value, exit: Option<(Vec<String>, Exit)>, desk: &mut Desk) {
    let error = state["error"].as_str();
    if let Some((missing, exit)) = exit {
        return desk.end_command(step, &missing, exit);
    }
    if error.is_some_and(|it| {
        it.contains("rejected permission") || it.contains("a rule which prevents")
    }) {
        return desk.deny(step);
    }
    let known = desk.pending_of(step);
    let diff = state["metadata"]["diff"].as_str().filter(|_| known.len() == 1).map(hunks);
    for known in known {
        let result = match error {
            Some(error) if error.contains("aborted") => StepResult::Stopped,
            Some(error) => StepResult::Failed(error.to_owned(), Exit::Untold),
            None => StepResult::Completed(Exit::Untold),
        };
        desk.end_step(
            &known,
            result,
            Matter { diff: diff.clone(), error: error.map(str::to_owned), ..Matter::default() },
        );
    }
    desk.give_up(step);
}
