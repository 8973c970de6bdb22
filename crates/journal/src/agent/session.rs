//! One session at one moment: opening and closing its turns, and the rows that say so.

use std::hash::Hash;

use porthole_core::SessionState;
use porthole_core::events::{AgentStatus, Kind, Row, Task};
use porthole_core::mask::Secrets;

use super::record::{Exit, Record, Turn};
use super::wording;
use crate::reader::hash_of;

/// Installs for the user and for a project run side by side, so their calls are this close.
const ECHO_SECONDS: f64 = 3.0;

pub struct Session<'a> {
    pub record: Record,
    pub now: f64,
    pub secrets: &'a Secrets,
}

impl<'a> Session<'a> {
    pub fn new(record: Record, secrets: &'a Secrets, now: f64) -> Self {
        Self { record, now, secrets }
    }

    /// The host's text as one short line with no secret in it.
    pub fn tidy(&self, text: &str, chars: usize) -> String {
        wording::tidy(text, chars, self.secrets)
    }

    /// Whether this same event was heard a moment ago.
    pub fn is_echo(&mut self, event: impl Hash) -> bool {
        let (hash, heard) = (hash_of(event), &mut self.record.heard);
        heard.retain(|(_, when)| self.now - when < ECHO_SECONDS);
        heard.iter().any(|(known, _)| *known == hash) || {
            heard.push((hash, self.now));
            false
        }
    }

    /// Opens a task, which has no text unless a person asked for it.
    pub fn open_turn(&mut self, text: Option<String>) -> &mut Turn {
        let id = format!("turn-{:016x}", hash_of((&self.record.id, self.next_ts().to_bits())));
        let task = Task { text, event: Some(id.clone()), ..Task::new(id) };
        self.record.ended = false;
        self.record.turn.insert(Turn {
            task,
            started: self.now,
            prompt_id: None,
            subagents_only: None,
            failure: None,
        })
    }

    /// Makes sure of an open task for work by the main agent or by a subagent. Work goes on after
    /// Stop when another hook has refused it, or in the background.
    pub fn resume(&mut self, subagent: Option<&String>) {
        if self.record.turn.is_none() {
            self.open_turn(None).subagents_only = Some(Vec::new());
        }
        let Some(turn) = &mut self.record.turn else { return };
        match (subagent, &mut turn.subagents_only) {
            (Some(id), Some(ids)) if !ids.contains(id) => ids.push(id.clone()),
            (None, only) => *only = None,
            _ => {}
        }
    }

    /// Writes the open task's done row, if there is one.
    pub fn close_turn(&mut self, line: &str, state: SessionState, reason: &str) {
        if self.record.turn.is_some() {
            self.record.question = None;
            self.write(Kind::Done, line, state, reason);
            self.record.turn = None;
            self.record.heard.clear();
        }
    }

    /// Gives up on the unanswered calls: the main agent's, or with `all` the subagents' too.
    pub fn abandon_calls(&mut self, all: bool) {
        for call in
            self.record.calls.iter_mut().filter(|it| !it.answered && (all || it.agent.is_none()))
        {
            (call.answered, call.waiting) = (true, None);
        }
    }

    /// Ends a turn that did not run its course.
    pub fn interrupt(&mut self) {
        for call in self.record.calls.iter_mut().filter(|it| !it.answered && it.agent.is_none()) {
            call.exit = call.followed.then(|| Exit::Stopped("interrupted".into()));
        }
        self.abandon_calls(true);
        self.close_turn(Row::INTERRUPTED, SessionState::Idle, Row::INTERRUPTED);
    }

    pub fn end(&mut self, line: &str) {
        self.abandon_calls(true);
        if self.record.turn.is_some() {
            self.close_turn(Row::INTERRUPTED, SessionState::Ended, line);
        } else if self.record.state().is_some_and(|state| state != SessionState::Ended) {
            self.write(Kind::Notice, line, SessionState::Ended, line);
        }
        self.record.ended = true;
    }

    /// What a person is being asked, if anything.
    pub fn question(&self) -> Option<String> {
        let of_call = self.record.calls.iter().find_map(|call| call.waiting.clone());
        of_call.or_else(|| self.record.question.clone())
    }

    /// Writes a row of the open task.
    pub fn say(&mut self, kind: Kind, line: &str) -> &mut Row {
        match self.question() {
            Some(question) => self.write(kind, line, SessionState::Waiting, &question),
            None => self.write(kind, line, SessionState::Working, line),
        }
    }

    /// Says `line` if the last row no longer tells what is being asked.
    pub fn say_if_changed(&mut self, line: &str) {
        let told = self.record.status.as_ref().filter(|it| it.state == SessionState::Waiting);
        if told.map(|it| &it.reason) != self.question().as_ref() {
            if self.record.turn.is_none() {
                // A subagent's question has outlived the turn that started it.
                self.open_turn(None).subagents_only = Some(Vec::new());
            }
            self.say(Kind::Notice, line);
        }
    }

    /// A session's rows keep their order by time, whatever the clock does.
    fn next_ts(&self) -> f64 {
        self.now.max(((self.record.last_row * 1e6).round() + 1.0) / 1e6)
    }

    fn write(&mut self, kind: Kind, line: &str, state: SessionState, reason: &str) -> &mut Row {
        let (ts, record) = (self.next_ts(), &mut self.record);
        let still_waiting = |old: &&AgentStatus| {
            state == SessionState::Waiting && (old.state, &*old.reason) == (state, reason)
        };
        let since = record.status.as_ref().filter(still_waiting).map_or(ts, |old| old.since);
        let status =
            AgentStatus { title: record.title.clone(), state, reason: reason.into(), since };
        (record.status, record.last_row) = (Some(status.clone()), ts);
        let at = record.unwritten.len();
        record.unwritten.push(Row {
            room: Some(record.id.clone()),
            task: record.turn.as_ref().map(|turn| turn.task.clone()),
            agent: Some(status),
            ..Row::new(ts, kind, line)
        });
        &mut record.unwritten[at]
    }
}
