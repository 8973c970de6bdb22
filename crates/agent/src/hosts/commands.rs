//! An agent's shell commands, from their start to the end of their output, which may come after
//! their turn's.

use std::path::{Path, PathBuf};

use porthole_core::derived_key;
use porthole_core::glance::LATE_OUTPUT;
use porthole_core::limits::{MAX_LABEL_BYTES, clip};
use porthole_core::signal::{Act, Exit, StepResult};
use porthole_core::turn::Matter;
use porthole_job::{Kin, place_of};
use serde::{Deserialize, Serialize};

use super::desk::{Call, Desk};
use super::wording::masked;
use crate::turns::OutputLine;

/// How much of a command is looked for among the arguments of processes.
const NEEDLE_BYTES: usize = 200;
/// The oldest of more than so many is given up.
const MAX_COMMANDS: usize = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// Its step's id.
    pub step: String,
    /// The key of its output's activity.
    pub key: String,
    /// The command, masked.
    label: String,
    /// How many bytes at the start of that are as the agent wrote them.
    literal_bytes: usize,
    /// In milliseconds since the epoch.
    pub started_at: u64,
    is_late: bool,
    /// Its activity has been opened.
    pub is_open: bool,
    pub pid: Option<i32>,
    /// The file that its output goes to, and how much of that has been taken.
    pub log: Option<(PathBuf, u64)>,
    /// The output that a hook has reported, masked, while the exit code is still to come.
    pub reported: Option<Vec<String>>,
}

impl Command {
    /// Whether a process has this command for an argument, or is all of it.
    pub fn is_among_arguments(&self, process: Kin) -> bool {
        let needle =
            &self.label[..self.label.floor_char_boundary(self.literal_bytes.min(NEEDLE_BYTES))];
        let line = process.arguments().join(" ");
        !needle.is_empty() && line.contains(needle) && !line.contains(" hook --agent")
    }
}

/// Texts between which an agent has left something out. A line that is cut goes whole, since half
/// a secret would not be recognised.
pub fn around_cut(before: &str, after: &str) -> Vec<String> {
    let before = &before[..before.rfind('\n').map_or(0, |end| end + 1)];
    vec![before.to_owned(), after.split_once('\n').unwrap_or_default().1.to_owned()]
}

impl Desk<'_> {
    pub(super) fn note_command(&mut self, call: &Call) {
        let raw = call.input["command"].as_str().unwrap_or_default().trim();
        let (label, started_at) =
            (clip(&masked(raw, self.secrets()), MAX_LABEL_BYTES), self.now_ms());
        let of_turn = self.conversation().step(call.id).and_then(|step| step.activity.clone());
        let command = Command {
            step: call.id.to_owned(),
            key: of_turn
                .unwrap_or_else(|| derived_key((&self.conversation().id, call.id, started_at))),
            literal_bytes: raw.bytes().zip(label.bytes()).take_while(|(a, b)| a == b).count(),
            label: if label.is_empty() { "bash".into() } else { label },
            started_at,
            is_late: call.is_late,
            ..Command::default()
        };
        let oldest =
            self.notes.commands.first().filter(|_| self.notes.commands.len() >= MAX_COMMANDS);
        let given_up = self.command(call.id).or(oldest).map(|it| it.step.clone());
        given_up.iter().for_each(|step| self.give_up(step));
        self.notes.commands.push(command);
    }

    pub fn command(&self, step: &str) -> Option<&Command> {
        self.notes.commands.iter().find(|command| command.step == step)
    }

    pub fn command_mut(&mut self, step: &str) -> Option<&mut Command> {
        self.notes.commands.iter_mut().find(|command| command.step == step)
    }

    /// The command has started, so it waits no more and has an activity. Gives that one's key, if
    /// output is kept.
    pub fn show(&mut self, step: &str) -> Option<String> {
        let command = self.command(step)?.clone();
        if !command.is_open {
            self.command_mut(step)?.is_open = true;
            if self.pending().any(|it| it.id == step && it.is_waiting()) {
                self.take(Act::WaitEnd(Some(step.to_owned())));
            }
            if self.notes.shows_output {
                self.take(Act::Capture { step: step.to_owned(), is_late: false });
                let place =
                    Some(place_of(Path::new(&self.open.file.folder), &self.surroundings.host));
                let (place, at) =
                    (place.map(|it| it.map(|text| self.secrets().mask(text))), command.started_at);
                self.pour(
                    &command.key,
                    OutputLine::Open { step: step.to_owned(), label: command.label, at, place },
                );
                if command.is_late {
                    self.pour(&command.key, OutputLine::Detail { detail: LATE_OUTPUT.into() });
                }
            }
        }
        self.notes.shows_output.then_some(command.key)
    }

    pub fn pour(&mut self, key: &str, line: OutputLine) {
        self.open.outputs.push((key.to_owned(), line));
    }

    /// The command runs on, and the agent with it.
    pub fn leave_running(&mut self, step: &str) {
        self.show(step);
        for known in self.pending_of(step) {
            self.end_step(&known, StepResult::Backgrounded(step.to_owned()), Matter::default());
        }
    }

    /// Ends a command with the rest of its output. Between two `parts`, some is missing.
    pub fn end_command(&mut self, step: &str, parts: &[String], exit: Exit) {
        let (at, (status, detail)) = (self.now_ms(), exit.ending());
        if let Some(key) = self.show(step) {
            for (place, part) in parts.iter().enumerate() {
                if place > 0 {
                    self.pour(&key, OutputLine::Gap);
                }
                // A gap is marked on the text after it.
                let text = if place > 0 && part.is_empty() {
                    "\n".into()
                } else {
                    self.secrets().mask(part)
                };
                self.pour(&key, OutputLine::Text { text, at });
            }
            self.pour(&key, OutputLine::End { status, detail: Some(detail.clone()), at });
        }
        let (Some(command), conversation) = (self.command(step), self.conversation()) else {
            return;
        };
        // The end of what has outlived its turn is no news of the next.
        let is_of_turn = conversation
            .turn
            .as_ref()
            .is_some_and(|turn| turn.started * 1000.0 < command.started_at as f64 + 1.0);
        let known = conversation.step(step).filter(|_| is_of_turn).cloned();
        self.notes.commands.retain(|command| command.step != step);
        let result = match exit {
            Exit::Code(0) | Exit::Answer(_) | Exit::Untold => StepResult::Completed(exit),
            Exit::Stopped(_) => StepResult::Stopped,
            _ => StepResult::Failed(detail, exit),
        };
        known.iter().for_each(|known| self.end_step(known, result.clone(), Matter::default()));
    }

    /// No more will be heard of this command.
    pub fn give_up(&mut self, step: &str) {
        match self.command(step).cloned() {
            Some(Command { reported: Some(parts), .. }) => {
                self.end_command(step, &parts, Exit::Untold)
            }
            Some(Command { is_open: true, is_late, log, .. }) => {
                let missing =
                    if is_late && log.is_none() { vec![String::new(); 2] } else { Vec::new() };
                self.end_command(step, &missing, Exit::Untold);
            }
            _ => self.notes.commands.retain(|command| command.step != step),
        }
    }

    /// A person or a rule has refused this step.
    pub fn deny(&mut self, step: &str) {
        for known in self.pending_of(step) {
            self.end_step(&known, StepResult::Denied, Matter::default());
        }
        self.give_up(step);
    }
}
