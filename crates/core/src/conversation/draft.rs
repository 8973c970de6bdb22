//! A conversation while it takes one signal: opening and closing turns, and the events that say so.

use super::state::{Conversation, OpenTurn};
use crate::events::{AgentStatus, BareEvent, Event, Kind, Statement, Task, Topic, first_chars};
use crate::signal::{Class, Detail};
use crate::turn::{Entry, Line, Opening, State};
use crate::{SessionState, derived_key, stable_hash};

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
    pub detail: Detail,
    pub events: Vec<Event>,
    pub lines: Vec<(String, Line)>,
}

impl<'a> Draft<'a> {
    pub fn new(state: &'a mut Conversation, now: f64, detail: Detail) -> Self {
        Self { state, now, detail, events: Vec::new(), lines: Vec::new() }
    }

    /// Opens a turn, which has no text unless a person asked for it.
    pub fn open_turn(&mut self, text: Option<String>, whole: String) -> &mut OpenTurn {
        // Turns that begin in the same millisecond are put in order by their ids.
        let (micros, session) =
            ((self.next_ts() * 1e6).round() as u64, stable_hash(&self.state.id));
        let id = format!("turn-{micros:014x}{:010x}", session >> 24);
        let turn = OpenTurn {
            task: Task { text, event: Some(id.clone()), ..Task::new(&id) },
            started: self.now,
            prompt_id: None,
            key: self.state.seat.as_ref().map(|_| derived_key((&self.state.id, &id))),
            steps: 0,
            sayings: 0,
            interim: None,
            subagents_only: None,
            fault: None,
        };
        self.state.turn = Some(turn.clone());
        self.note(Entry::Prompt {
            id,
            text: whole,
            seat: self.state.seat.clone().unwrap_or_default(),
        });
        // Subagents of an earlier turn are still at work, and their steps need a place.
        for step in self.state.launches().cloned().collect::<Vec<_>>() {
            let (id, title) = (step.id.clone(), step.title);
            self.note(
                Opening { id, class: Class::Agent, title, background: true, ..Opening::default() }
                    .into(),
            );
            self.note(Entry::Launch { id: step.id, subagent: step.launched, background: true });
        }
        self.state.turn.insert(turn)
    }

    /// Makes sure of an open turn for work by the main agent or by a subagent. Work goes on after
    /// an answer when another hook has refused it, or in the background.
    pub fn resume(&mut self, subagent: Option<&String>) {
        let turn = self.turn_for_subagents();
        turn.interim.take_if(|_| subagent.is_none());
        let only = &mut turn.subagents_only;
        match (subagent, only) {
            (Some(id), Some(ids)) if !ids.contains(id) => ids.push(id.clone()),
            (None, only) => *only = None,
            _ => {}
        }
    }

    /// The open turn, or else a new one in which only subagents have worked.
    fn turn_for_subagents(&mut self) -> &mut OpenTurn {
        match self.state.turn.take() {
            Some(turn) => self.state.turn.insert(turn),
            None => {
                let turn = self.open_turn(None, String::new());
                turn.subagents_only = Some(Vec::new());
                turn
            }
        }
    }

    /// Ends the open turn, if there is one, with this answer.
    pub fn close_turn(
        &mut self,
        said: &Statement,
        state: SessionState,
        reason: &Statement,
        answer: String,
    ) {
        let Some(steps) = self.state.turn.as_ref().map(|turn| turn.steps) else { return };
        let status = match said.fact.topic {
            Topic::Error | Topic::Gone => State::Failed,
            Topic::Interrupted => State::Interrupted,
            _ => State::Completed,
        };
        self.note(Entry::Answer { text: answer, status });
        self.state.asks = None;
        self.write(Kind::Done, said, state, reason)
            .fact
            .iter_mut()
            .for_each(|it| it.steps = Some(steps));
        self.state.turn = None;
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
    pub fn say_if_changed(&mut self, said: &Statement) {
        let told = self.state.status.as_ref().filter(|it| it.state == SessionState::Waiting);
        if told.map(|it| &it.reason) != self.state.question().map(|it| &it.line) {
            // A subagent's question may have outlived the turn that started it.
            self.turn_for_subagents();
            self.say(Kind::Notice, said);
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
