//! A conversation while it takes one signal: opening and closing turns, and the events that say so.

use super::state::{Conversation, Turn};
use crate::events::{AgentStatus, BareEvent, Event, Kind, Statement, Task, Topic, first_chars};
use crate::{SessionState, stable_hash};

/// The longest that a step's title is, or a text that an event's line quotes.
pub const TITLE_CHARS: usize = 100;
/// The longest line that is all one text.
pub const LINE_CHARS: usize = 240;

/// `text` as one line of at most `chars` characters.
pub fn one_line(text: &str, chars: usize) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
    let line = words.take(chars).collect::<Vec<_>>().join(" ");
    match first_chars(&line, chars).len() == line.len() {
        true => line,
        false => format!("{}…", first_chars(&line, chars.saturating_sub(1)).trim_end()),
    }
}

pub struct Draft<'a> {
    pub state: &'a mut Conversation,
    pub now: f64,
    pub events: Vec<Event>,
}

impl<'a> Draft<'a> {
    pub fn new(state: &'a mut Conversation, now: f64) -> Self {
        Self { state, now, events: Vec::new() }
    }

    /// Opens a turn, which has no text unless a person asked for it.
    pub fn open_turn(&mut self, text: Option<String>) -> &mut Turn {
        let id = format!("turn-{:016x}", stable_hash((&self.state.id, self.next_ts().to_bits())));
        let task = Task { text, event: Some(id.clone()), ..Task::new(id) };
        let started = self.now;
        self.state.turn.insert(Turn {
            task,
            started,
            prompt_id: None,
            subagents_only: None,
            fault: None,
        })
    }

    /// Makes sure of an open turn for work by the main agent or by a subagent. Work goes on after
    /// an answer when another hook has refused it, or in the background.
    pub fn resume(&mut self, subagent: Option<&String>) {
        let only = &mut self.turn_for_subagents().subagents_only;
        match (subagent, only) {
            (Some(id), Some(ids)) if !ids.contains(id) => ids.push(id.clone()),
            (None, only) => *only = None,
            _ => {}
        }
    }

    /// The open turn, or else a new one in which only subagents have worked.
    fn turn_for_subagents(&mut self) -> &mut Turn {
        match self.state.turn.take() {
            Some(turn) => self.state.turn.insert(turn),
            None => {
                let turn = self.open_turn(None);
                turn.subagents_only = Some(Vec::new());
                turn
            }
        }
    }

    /// Writes the open turn's done event, if there is one.
    pub fn close_turn(&mut self, said: &Statement, state: SessionState, reason: &Statement) {
        if self.state.turn.is_some() {
            self.state.asks = None;
            self.write(Kind::Done, said, state, reason);
            self.state.turn = None;
        }
    }

    /// Writes an event of the open turn.
    pub fn say(&mut self, kind: Kind, said: &Statement) -> &mut Event {
        match self.state.question().cloned() {
            Some(question) => self.write(kind, said, SessionState::Waiting, &question),
            None => self.write(kind, said, SessionState::Working, said),
        }
    }

    /// Writes a notice in the open turn. What is told after its turn opens no other.
    pub fn notice(&mut self, said: &Statement) {
        if self.state.turn.is_some() {
            self.say(Kind::Notice, said);
        }
    }

    /// Writes a notice if the last event no longer tells what is being asked.
    pub fn say_if_changed(&mut self, topic: Topic, text: &str) {
        let told = self.state.status.as_ref().filter(|it| it.state == SessionState::Waiting);
        if told.map(|it| &it.reason) != self.state.question().map(|it| &it.line) {
            // A subagent's question may have outlived the turn that started it.
            self.turn_for_subagents();
            self.say(Kind::Notice, &Statement::new(topic, text));
        }
    }

    /// A session's events keep their order by time, whatever the clock does.
    fn next_ts(&self) -> f64 {
        self.now.max(((self.state.last_event * 1e6).round() + 1.0) / 1e6)
    }

    pub fn write(
        &mut self,
        kind: Kind,
        said: &Statement,
        state: SessionState,
        reason: &Statement,
    ) -> &mut Event {
        let (ts, conversation) = (self.next_ts(), &mut *self.state);
        let still_waiting = |old: &&AgentStatus| {
            state == SessionState::Waiting && (old.state, &old.reason) == (state, &reason.line)
        };
        let since = conversation.status.as_ref().filter(still_waiting).map_or(ts, |old| old.since);
        let title = conversation.title.clone();
        let status = AgentStatus { title, state, reason: reason.line.clone(), since };
        (conversation.status, conversation.last_event) = (Some(status.clone()), ts);
        let bare = BareEvent {
            room: Some(conversation.id.clone()),
            task: conversation.turn.as_ref().map(|turn| turn.task.clone()),
            agent: Some(status),
            ..BareEvent::new(ts, kind, &said.line)
        };
        let (fact, because) =
            (Some(said.fact.clone()), (reason != said).then(|| reason.fact.clone()));
        let at = self.events.len();
        self.events.push(Event { fact, because, ..bare.into() });
        &mut self.events[at]
    }
}
