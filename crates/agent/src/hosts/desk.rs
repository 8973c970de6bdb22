//! A session under its lock, as an adapter works on it. Whatever is given here is masked here.

use std::collections::BTreeMap;

use porthole_core::board::millis;
use porthole_core::conversation::{Conversation, KnownStep};
use porthole_core::limits::MAX_NAME_BYTES;
use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, Class, Detail, Need, NewStep, Signal, StepResult};
use porthole_core::stable_hash;
use porthole_core::turn::{Matter, PlanItem, Usage};
use porthole_eventlog::Journal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::commands::Command;
use super::record::Record;
use super::wording::{first_prose, masked, of_words, tidy};
use super::{Adapter, Wanted, calls};
use crate::sessions::{OpenSession, Surroundings};
use crate::turns::keeping;

/// What is remembered of a session beside the reducer's state.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The agent's name.
    agent: String,
    pub(super) shows_output: bool,
    /// Those whose output has yet to end.
    pub(super) commands: Vec<Command>,
    /// By the subagent whose record it is; the agent's own is under the empty id.
    pub(super) records: BTreeMap<String, Record>,
    /// When the last hook call was made, in seconds since the epoch.
    pub(super) heard_at: f64,
    /// What else the adapter keeps.
    pub(super) own: Value,
}

impl Notes {
    pub(super) fn of(agent: &Adapter) -> Self {
        Self { agent: agent.name.to_owned(), ..Self::default() }
    }

    /// What to say of a session whose agent has gone.
    pub(crate) fn farewell(&self, conversation: &Conversation) -> Act {
        match conversation.turn {
            Some(_) => Act::Gone(self.agent.clone()),
            None => END,
        }
    }
}

/// No agent says whether anybody was there, so a failure stays in sight.
pub const END: Act = Act::End { is_unattended: true };

/// A tool call, as the agent tells of it.
pub struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub class: Class,
    pub input: &'a Value,
    pub subagent: Option<&'a str>,
    /// The agent gives a command's output only at its end.
    pub is_late: bool,
}

/// By which a call is found again where the agent gives no id.
pub fn fingerprint(input: &Value) -> u64 {
    input["command"].as_str().map_or_else(|| stable_hash(input.to_string()), stable_hash)
}

pub struct Desk<'a> {
    agent: &'a Adapter,
    pub open: &'a mut OpenSession,
    pub notes: Notes,
    pub surroundings: &'a Surroundings,
    journal: &'a Journal,
    /// What was not understood.
    pub passed_over: Vec<String>,
    /// The folder that the call has come from.
    folder: Option<String>,
    has_prompt: bool,
}

impl<'a> Desk<'a> {
    pub(super) fn new(
        agent: &'a Adapter,
        open: &'a mut OpenSession,
        notes: Notes,
        surroundings: &'a Surroundings,
        journal: &'a Journal,
    ) -> Self {
        Self {
            agent,
            open,
            notes,
            surroundings,
            journal,
            passed_over: Vec::new(),
            folder: None,
            has_prompt: false,
        }
    }

    /// Gives the notes back, and what to count if the count is to be touched.
    pub(super) fn leave(self) -> (Notes, Option<Vec<String>>) {
        (
            self.notes,
            Some(self.passed_over).filter(|unknown| self.has_prompt || !unknown.is_empty()),
        )
    }

    /// For news that the agent has given `at` this time, in this folder.
    pub fn begin(&mut self, folder: Option<&str>, wanted: Wanted, at: f64) {
        self.open.date(at);
        self.open.seat(wanted.detail.then_some(self.agent.name), self.surroundings);
        (self.notes.shows_output, self.notes.heard_at, self.folder) =
            (wanted.output, at, folder.map(str::to_owned));
        let is_unnamed = self.conversation().title.is_empty();
        self.open.locate(folder.filter(|_| is_unnamed), self.surroundings, self.journal);
    }

    pub fn secrets(&self) -> &'a Secrets {
        &self.surroundings.secrets
    }

    pub fn conversation(&self) -> &Conversation {
        &self.open.file.conversation
    }

    pub fn now_ms(&self) -> u64 {
        millis(self.open.now())
    }

    pub fn take(&mut self, signal: impl Into<Signal>) {
        self.open.take([signal]);
    }

    /// Notes where the agent, or this subagent, keeps its record.
    pub fn note_record(&mut self, subagent: Option<&str>, path: &Value) {
        let owner = subagent.unwrap_or_default();
        let known = self.notes.records.get(owner).map(|record| record.path.as_str());
        if let Some(path) = path.as_str().filter(|path| known != Some(path)) {
            self.notes
                .records
                .insert(owner.to_owned(), Record { path: path.to_owned(), offset: 0 });
        }
    }

    pub fn note_version(&mut self, version: &Value) {
        let other = version.as_str().filter(|version| *version != self.agent.tested);
        self.passed_over.extend(other.map(|version| format!("the untested version {version}")));
    }

    /// The detail for a session whose turns are kept in full. No other pays for making it.
    fn detail(&self, raw: impl FnOnce() -> Matter) -> Detail {
        let seat = self.conversation().seat.as_ref();
        seat.map(|_| keeping::matter(raw(), self.secrets()).into()).unwrap_or_default()
    }

    fn words(&self, text: &str) -> Detail {
        let seat = self.conversation().seat.as_ref();
        seat.map(|_| of_words(text, self.secrets()).into()).unwrap_or_default()
    }

    /// A prompt with the `id` of the open turn's joins that turn's work.
    pub fn prompt(&mut self, text: &str, id: Option<&str>) {
        self.has_prompt = true;
        self.open.locate(self.folder.as_deref(), self.surroundings, self.journal);
        self.take(
            Act::Prompt { text: masked(text, self.secrets()), id: id.map(str::to_owned) }
                .with(self.words(text)),
        );
    }

    /// The same `key` again is not said twice.
    pub fn say(&mut self, text: &str, key: &str) {
        if self.conversation().turn.as_ref().is_some_and(|turn| turn.key.is_some())
            && !text.trim().is_empty()
        {
            self.take(Signal {
                key: Some(key.to_owned()),
                ..Act::Say(keeping::whole(text, self.secrets())).into()
            });
        }
    }

    pub fn plan(&mut self, items: &Value) {
        let mask = |item: PlanItem| PlanItem { text: masked(&item.text, self.secrets()), ..item };
        let items = calls::plan_of(items).map(|items| items.into_iter().map(mask).collect());
        self.open.take(items.map(Act::Plan));
    }

    pub fn usage(&mut self, usage: Usage) {
        self.take(Act::Usage(usage));
    }

    pub fn answer(&mut self, text: &str) {
        let words = first_prose(text).map(|words| masked(words, self.secrets()));
        self.take(Act::Answer(words).with(self.words(text)));
    }

    /// An error of the model's API is JSON, often inside other words.
    pub fn error(&mut self, text: &str) {
        let json = text
            .find('{')
            .map(|start| serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>());
        let json = json.and_then(|mut values| values.next()?.ok()).unwrap_or_default();
        let cause = json["error"]["message"].as_str().unwrap_or(text);
        self.take(
            Act::Error { subagent: None, cause: masked(cause, self.secrets()) }
                .with(self.words(cause)),
        );
    }

    pub fn end_subagent(&mut self, subagent: &str, name: &str, text: &str) {
        let [name, words] =
            [name, first_prose(text).unwrap_or_default()].map(|it| masked(it, self.secrets()));
        self.take(
            Act::SubagentEnd { subagent: subagent.to_owned(), name, words }.with(self.words(text)),
        );
        self.notes.records.remove(subagent);
    }

    pub fn step(&mut self, call: &Call) {
        let folder = &self.open.file.folder;
        let title = calls::title_of(call.tool, call.class, call.input, folder);
        let late_output = call.is_late && call.class == Class::Command && self.notes.shows_output;
        let detail = self
            .detail(|| Matter { late_output, ..calls::matter_of(call.class, call.input, folder) });
        if self.begin_step(call, call.id, &title, detail) && call.class == Class::Command {
            self.note_command(call);
        }
    }

    /// One step for each file of a patch. Those after the first have `/N` after the call's id.
    pub fn steps_of_patch(&mut self, call: &Call, patch: &str) {
        let files = calls::files_of_patch(patch);
        if files.is_empty() {
            return self.step(call);
        }
        for (place, (path, diff)) in files.into_iter().enumerate() {
            let path = calls::within(&path, &self.open.file.folder).to_owned();
            let id = if place == 0 { call.id.to_owned() } else { format!("{}/{place}", call.id) };
            let title = format!("Edit {path}");
            let detail =
                self.detail(|| Matter { path: Some(path), diff: Some(diff), ..Matter::default() });
            self.begin_step(call, &id, &title, detail);
        }
    }

    /// False if it is known already.
    fn begin_step(&mut self, call: &Call, id: &str, title: &str, detail: Detail) -> bool {
        let step = NewStep {
            id: id.to_owned(),
            class: call.class,
            tool: tidy(call.tool, self.secrets()),
            title: tidy(title, self.secrets()),
            subagent: call.subagent.map(str::to_owned),
            fingerprint: fingerprint(call.input),
            background: false,
        };
        let turn = self.conversation().turn.as_ref().map(|turn| turn.started);
        let key = Some(format!("{turn:?} {id} {}", step.fingerprint));
        id.len() <= MAX_NAME_BYTES
            && self.open.take_one(Signal { key, act: Act::Step(step), detail })
    }

    /// The steps that have no result yet, oldest first.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = &KnownStep> + Clone {
        self.conversation().steps.iter().filter(|step| !step.answered)
    }

    /// Those of one call.
    pub fn pending_of(&self, call: &str) -> Vec<KnownStep> {
        let is_its = |id: &str| {
            id.strip_prefix(call).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.pending().filter(|step| is_its(&step.id)).cloned().collect()
    }

    /// The agent asks for leave to take this step, or else to do what `title` says.
    pub fn ask(&mut self, step: Option<&KnownStep>, title: &str, diff: Option<&str>) {
        let wait = Act::Wait {
            step: step.map(|step| step.id.clone()),
            subagent: step.and_then(|step| step.subagent.clone()),
            need: Need::Permission,
            title: if step.is_some() { String::new() } else { tidy(title, self.secrets()) },
        };
        let path = step.and_then(|step| step.path.clone());
        let diff = diff.filter(|_| path.is_some()).map(calls::hunks);
        self.take(wait.with(self.detail(|| Matter { path, diff, ..Matter::default() })));
    }

    /// `raw` is what is known of the step now.
    pub fn end_step(&mut self, step: &KnownStep, result: StepResult, raw: Matter) {
        let result = match result {
            StepResult::Failed(cause, exit) => StepResult::Failed(
                tidy(cause.trim().lines().next().unwrap_or("failed"), self.secrets()),
                exit,
            ),
            other => other,
        };
        let detail = self.detail(|| Matter { path: step.path.clone(), ..raw });
        self.take(
            Act::StepEnd { step: step.id.clone(), subagent: step.subagent.clone(), result }
                .with(detail),
        );
    }
}
