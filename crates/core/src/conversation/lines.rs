//! The lines that a signal adds to its turn, if that is kept in full.

use super::draft::Draft;
use super::state::Conversation;
use crate::board::millis;
use crate::signal::{Exit, StepResult};
use crate::stable_hash;
use crate::turn::{Entry, Line, Matter, Opening, State};

impl Conversation {
    /// What a person is being asked about: steps by their ids, and `None` for anything else.
    pub(super) fn waits(&self) -> Vec<Option<String>> {
        let steps = self.steps.iter().filter(|step| step.asks.is_some());
        steps.map(|step| Some(step.id.clone())).chain(self.asks.as_ref().map(|_| None)).collect()
    }
}

impl Draft<'_> {
    pub fn note(&mut self, entry: Entry) {
        if let Some(key) = self.state.turn.as_ref().and_then(|turn| turn.key.clone()) {
            self.lines.push((key, Line { at: Some(millis(self.now + 0.0005)), entry }));
        }
    }

    /// The signal's particulars, which only one line gets.
    pub fn matter(&mut self) -> Matter {
        std::mem::take(&mut self.detail.matter)
    }

    /// The whole of the text that the signal's act gives in `brief`.
    pub fn whole_text(&mut self, brief: &str) -> String {
        self.detail.matter.text.take().unwrap_or_else(|| brief.to_owned())
    }

    pub fn narrate(&mut self, text: String, subagent: Option<String>) {
        if let Some(turn) = self.state.turn.as_mut().filter(|_| !text.is_empty()) {
            turn.sayings += 1;
            let id = format!("say-{:x}", stable_hash((&turn.task.id, turn.sayings)));
            self.note(Opening::saying(id, text, subagent).into());
        }
    }

    pub fn note_output(&mut self, id: &str) {
        if let Some(activity) = self.state.step(id).and_then(|step| step.activity.clone()) {
            self.note(Entry::Capture { id: id.to_owned(), activity });
        }
    }

    pub fn note_result(&mut self, id: &str, result: &StepResult, is_command: bool) {
        let (id, subagent) = (id.to_owned(), self.detail.subagent.take());
        let (status, exit, cause) = match result {
            StepResult::Backgrounded(_) => {
                return self.note(Entry::Launch { id, subagent, background: true });
            }
            StepResult::Launched(subagent) => {
                return self.note(Entry::Launch {
                    id,
                    subagent: Some(subagent.clone()),
                    background: true,
                });
            }
            StepResult::Completed(Exit::Stopped(_))
            | StepResult::Interrupted(_)
            | StepResult::Stopped => (State::Interrupted, None, None),
            StepResult::Completed(exit) => (State::Completed, exit.code(), None),
            StepResult::Failed(cause, exit) => (State::Failed, exit.code(), Some(cause)),
            StepResult::Denied => (State::Denied, None, None),
            StepResult::NotRun(reason) => (State::Failed, None, Some(reason)),
        };
        if subagent.is_some() {
            self.note(Entry::Launch { id: id.clone(), subagent, background: false });
        }
        let mut matter = self.matter();
        matter.exit_code = matter.exit_code.or(exit.filter(|_| is_command));
        let cause = cause.filter(|cause| !cause.is_empty() && matter.exit_code.is_none());
        matter.error = matter.error.or(cause.cloned());
        self.note(Entry::StepEnd { id, status, ran_ms: self.detail.ran_ms, matter: matter.into() });
    }

    /// Notes the end of each of these waits that is over now.
    pub fn note_ended_waits(&mut self, before: Vec<Option<String>>) {
        let now = self.state.waits();
        before
            .into_iter()
            .filter(|id| !now.contains(id))
            .for_each(|id| self.note(Entry::WaitEnd { id }));
    }
}
