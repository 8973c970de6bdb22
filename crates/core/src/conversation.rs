//! The reducer: signals in, a session's state and its events out. Time is an argument.

mod draft;
mod state;
mod steps;
mod turns;

use self::draft::Draft;
pub use self::draft::{TITLE_CHARS, one_line};
pub use self::state::{Conversation, Step, Turn};
use crate::events::Event;
use crate::signal::{Act, Signal};
use crate::stable_hash;

/// How many keys are remembered. A repeat comes from a second install or a retry, and so comes soon.
const KEYS: usize = 128;

impl Conversation {
    /// Takes a signal at `now`, in seconds since the epoch, and gives the events that come of it.
    pub fn reduce(&mut self, Signal { key, act }: Signal, now: f64) -> Vec<Event> {
        if let Some(key) = key.map(stable_hash) {
            if self.keys.contains(&key) {
                return Vec::new();
            }
            self.keys.push(key);
            self.keys.drain(..self.keys.len().saturating_sub(KEYS));
        }
        self.ended &= !matches!(act, Act::Begin | Act::Prompt { .. });
        let mut draft = Draft::new(self, now);
        match act {
            Act::Title(title) => draft.state.title = title,
            Act::Capture { step, is_late } => draft.capture(&step, is_late),
            // Hooks run side by side, so news of a session's work can come after that of its end.
            _ if draft.state.ended => {}
            Act::Begin => {}
            Act::Prompt { text, id } => draft.prompt(&text, id),
            Act::Wake(text) => draft.wake(&text),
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
            Act::Interrupt => draft.interrupt(),
            Act::Idle => draft.idle(),
            Act::End { is_unattended } => draft.end(is_unattended),
            Act::Gone(agent) => draft.gone(&agent),
        }
        draft.events
    }
}
