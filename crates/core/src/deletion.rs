//! What a deletion takes, and what it keeps from coming back. It holds ids, and none of the text.

use serde::{Deserialize, Serialize};

use crate::Row;
use crate::board::millis;
use crate::events::{Audience, Event};

/// The deletion of a run, or of all that a session has had so far. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Deletion {
    /// When it was asked for.
    pub at: u64,
    /// The session, or the run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The keys of the run's parts. A whole session has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activities: Vec<String>,
    /// The tool call that started the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// When the run began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began: Option<u64>,
    /// Whose events in the session's room go too: the room's, or the owner's as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<Audience>,
    /// The time of the room's newest event, which a fast clock may have put after `at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest: Option<u64>,
    /// The agent's turns that were open. Their later events would repeat the prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<String>,
}

impl Deletion {
    /// The deletion of a session.
    pub fn of_session(id: &str, at: u64) -> Self {
        Self { at, session: Some(id.to_owned()), ..Self::default() }
    }

    /// The deletion of a run, which has these parts.
    pub fn of_run(first: &Row, parts: &[Row], at: u64) -> Self {
        Self {
            at,
            session: first.session_id.clone(),
            activities: parts.iter().map(|row| row.key.clone()).collect(),
            call: first.correlation.as_ref().and_then(|ids| ids.call_id.clone()),
            began: Some(first.started_at),
            ..Self::default()
        }
    }

    /// The session, if all of it goes.
    pub fn whole_session(&self) -> Option<&str> {
        self.session.as_deref().filter(|_| self.activities.is_empty())
    }

    /// The room that loses events, if one does.
    pub fn room(&self) -> Option<&str> {
        let has_events = self.whole_session().is_some() || self.call.is_some();
        self.session.as_deref().filter(|_| has_events && self.events.is_some())
    }

    /// Whether it takes the work with this key and session, which began at that time.
    pub fn takes(&self, key: Option<&str>, session: Option<&str>, began: u64) -> bool {
        match self.whole_session() {
            Some(own) => session == Some(own) && began < self.at,
            None => {
                key.is_some_and(|key| self.activities.iter().any(|it| it.eq_ignore_ascii_case(key)))
            }
        }
    }

    /// The same of a row.
    pub fn takes_row(&self, row: &Row) -> bool {
        self.takes(Some(&row.key), row.session_id.as_deref(), row.started_at)
    }

    /// Whether it takes an event that is in the journal. The event must have its room.
    pub fn takes_event(&self, event: &Event) -> bool {
        self.reaches(event) && millis(event.ts) <= self.newest.unwrap_or(0).max(self.at)
    }

    /// Whether an event that arrives afterwards is of the work that it took.
    pub fn bars(&self, event: &Event) -> bool {
        let is_of_its_turn =
            event.agent.is_some() && self.turns.iter().any(|id| event.task_id() == Some(id));
        self.reaches(event) && (millis(event.ts) < self.at || is_of_its_turn)
    }

    /// Takes the run's words out of an event that quotes them, and says whether it did. Such an
    /// event stays, since it may be the one that ends a turn.
    pub fn unquote(&self, event: &mut Event) -> bool {
        let Some(call) = self.call.as_deref().filter(|_| self.may_touch(event)) else {
            return false;
        };
        let [said, because] =
            [&event.fact, &event.because].map(|fact| fact.as_ref()?.without(call));
        let reason = if event.because.is_some() { &because } else { &said };
        if let Some((agent, reason)) = event.bare.agent.as_mut().zip(reason.as_ref()) {
            agent.reason.clone_from(&reason.line);
        }
        let is_quoted = said.is_some() || because.is_some();
        if let Some(said) = said {
            (event.bare.line, event.fact) = (said.line, Some(said.fact));
        }
        event.because = because.map(|it| it.fact).or(event.because.take());
        is_quoted
    }

    fn reaches(&self, event: &Event) -> bool {
        self.may_touch(event) && (self.whole_session().is_some() || event.call == self.call)
    }

    fn may_touch(&self, event: &Event) -> bool {
        self.room().is_some_and(|room| event.room.as_deref() == Some(room))
            && (!event.is_private() || self.events == Some(Audience::Owner))
    }

    /// As much of it as a viewer is told.
    pub fn for_viewers(&self) -> Self {
        Self {
            at: self.at,
            session: self.session.clone(),
            activities: self.activities.clone(),
            ..Self::default()
        }
    }
}
