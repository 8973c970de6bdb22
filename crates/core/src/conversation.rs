//! The reducer: signals in, a session's state and its events out. Time is an argument.

mod draft;
mod lines;
mod plan;
mod state;
mod steps;
mod turns;

use self::draft::Draft;
pub use self::draft::{TITLE_CHARS, one_line};
pub use self::state::{Conversation, KnownStep, OpenTurn};
use crate::events::Event;
use crate::signal::{Act, Signal};
use crate::stable_hash;
use crate::turn::{Entry, Line};

/// How many keys are remembered, unless [`Conversation::keeps_keys`] asks for more. A repeat comes
/// from a second install or a retry, and so comes soon.
const KEYS: usize = 128;

/// What comes of one signal.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Told {
    /// For the journal.
    pub events: Vec<Event>,
    /// For turns, each with the key of its turn's activity.
    pub lines: Vec<(String, Line)>,
}

impl Conversation {
    /// Takes a signal at `now`, in seconds since the epoch, and gives the events that come of it.
    pub fn reduce(&mut self, signal: Signal, now: f64) -> Vec<Event> {
        self.tell(signal, now).unwrap_or_default().events
    }

    /// The same, with the lines for its turn too. `None` for a signal that is a repeat.
    pub fn tell(&mut self, Signal { key, act, detail }: Signal, now: f64) -> Option<Told> {
        if let Some(key) = key.map(stable_hash) {
            if self.keys.contains(&key) {
                return None;
            }
            self.keys.push(key);
            self.keys.drain(..self.keys.len().saturating_sub(KEYS.max(self.keeps_keys)));
        }
        self.ended &= !matches!(act, Act::Begin | Act::Resume | Act::Prompt { .. });
        let waits = self.waits();
        let mut draft = Draft::new(self, now, detail);
        match act {
            Act::Title(title) => draft.state.title = title,
            Act::Capture { step, is_late } => draft.capture(&step, is_late),
            // Hooks run side by side, so news of a session's work can come after that of its end.
            _ if draft.state.ended => {}
            Act::Begin => {}
            Act::Expect(step) => draft.note_output(&step),
            Act::Prompt { text, id } => draft.prompt(&text, id),
            Act::Wake(text) => draft.wake(&text),
            Act::Resume => draft.resume_session(),
            Act::Compact { is_done } => draft.compact(is_done),
            Act::Say(text) => {
                draft.resume(None);
                draft.narrate(text, None);
            }
            Act::Plan(items) => draft.replace_plan(items),
            Act::PlanItem { id, text, stage } => draft.change_plan(id, text, stage),
            Act::PlanDrop(id) => draft.drop_from_plan(&id),
            Act::Usage(usage) => draft.note(Entry::Usage(usage)),
            Act::Step(step) => draft.begin_step(step),
            Act::Wait { step, subagent, need, title } => draft.wait(step, subagent, need, &title),
            Act::WaitEnd(step) => draft.end_wait(step),
            Act::StepEnd { step, subagent, result } => draft.end_step(&step, subagent, result),
            Act::BackgroundEnd { exit, summary } => draft.end_background(exit, &summary),
            Act::SubagentEnd { subagent, name, words } => {
                draft.end_subagent(&subagent, &name, &words)
            }
            Act::Answer(words) => draft.answer(words),
            Act::Error { subagent, cause } => draft.error(subagent, &cause),
            Act::Interrupt => {
                let words = draft.whole_text("");
                draft.interrupt_saying(words);
            }
            Act::Idle => draft.idle(),
            Act::End { is_unattended } => draft.end(is_unattended),
            Act::Gone(agent) => draft.gone(&agent),
        }
        draft.note_ended_waits(waits);
        Some(Told { events: draft.events, lines: draft.lines })
    }
}
