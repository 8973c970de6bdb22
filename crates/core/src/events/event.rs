//! An event whole: the fields of the first release, and the typed ones beside them.

use std::borrow::Borrow;
use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::bare::{BareEvent, parse_event};
use super::fact::{Fact, Topic};
use crate::{SessionState, Status};

/// What the first release called a shell command's tool.
const FIRST_SHELL_TOOL: &str = "Bash";

/// One line of the journal. It dereferences to its [`BareEvent`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The fields that every writer knows.
    #[serde(flatten)]
    pub bare: BareEvent,
    /// Who may read it.
    #[serde(default, skip_serializing_if = "Audience::is_room")]
    pub audience: Audience,
    /// Its task is certainly its room's own, whatever other tasks have that id.
    #[serde(
        default,
        deserialize_with = "unless_foreign",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub apart: bool,
    /// On a done event: its task has failed.
    #[serde(
        default,
        deserialize_with = "unless_foreign",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub failed: bool,
    /// What its line means. Read it with [`meaning`](Self::meaning).
    #[serde(default, deserialize_with = "unless_foreign", skip_serializing_if = "Option::is_none")]
    pub fact: Option<Fact>,
    /// What `agent.reason` means, where that is not the line. Read it with [`reason`](Self::reason).
    #[serde(default, deserialize_with = "unless_foreign", skip_serializing_if = "Option::is_none")]
    pub because: Option<Fact>,
    /// The name of the [invite](crate::invite) under which it was posted. Only a server sets it.
    #[serde(default, deserialize_with = "unless_foreign", skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
}

/// Another writer may use a field's name for something else, which must not cost it the event.
fn unless_foreign<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(field)?).unwrap_or_default())
}

impl Event {
    /// Reads one line of the log or of an archive; `None` for a torn or junk one.
    pub fn parse(line: &[u8]) -> Option<Self> {
        parse_event(line, |event: &mut Self| &mut event.bare)
    }

    /// Whether it says the same as `other`, at the same microsecond.
    pub fn repeats(&self, other: &BareEvent) -> bool {
        (self.ts - other.ts).abs() < 5e-7 && self.line == other.line
    }

    /// Whether only those who reach the whole workspace may read it.
    pub fn is_private(&self) -> bool {
        self.audience == Audience::Owner
    }

    /// What its line means, if it is an event of an agent's session.
    pub fn meaning(&self) -> Option<Fact> {
        self.fact.clone().or_else(|| match &self.tool {
            Some(tool) if tool == FIRST_SHELL_TOOL => Some(Fact::of(Topic::Command)),
            Some(_) => Some(Fact::of(Topic::Step)),
            None => self.agent.as_ref().and_then(|_| Fact::of_first_release(&self.line)),
        })
    }

    /// What the reason for its session's state means.
    pub fn reason(&self) -> Option<Fact> {
        match &self.fact {
            Some(fact) => Some(self.because.as_ref().unwrap_or(fact).clone()),
            None => Fact::of_first_release(&self.agent.as_ref()?.reason),
        }
    }

    /// On the done event of a task that did not end well: failed, or killed if cut short.
    pub fn mishap(&self) -> Option<Status> {
        if self.done && self.failed {
            return Some(Status::Failed);
        }
        match self.agent.as_ref().filter(|_| self.done)?.state {
            SessionState::Failed => Some(Status::Failed),
            _ => (self.meaning()?.topic == Topic::Interrupted).then_some(Status::Killed),
        }
    }
}

impl From<BareEvent> for Event {
    fn from(bare: BareEvent) -> Self {
        Self { bare, ..Self::default() }
    }
}

impl From<Event> for BareEvent {
    fn from(event: Event) -> Self {
        event.bare
    }
}

impl Borrow<BareEvent> for Event {
    fn borrow(&self) -> &BareEvent {
        &self.bare
    }
}

impl Deref for Event {
    type Target = BareEvent;

    fn deref(&self) -> &BareEvent {
        &self.bare
    }
}

impl DerefMut for Event {
    fn deref_mut(&mut self) -> &mut BareEvent {
        &mut self.bare
    }
}

/// Who may read an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// Whoever reaches its room.
    #[default]
    Room,
    /// Only those who reach the whole workspace. An audience that is not known counts as this one,
    /// since it may be any few people.
    Owner,
}

impl Audience {
    /// Whether it is the usual one, which is not written.
    pub fn is_room(&self) -> bool {
        *self == Self::Room
    }
}

impl Serialize for Audience {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(if self.is_room() { "room" } else { "owner" })
    }
}

impl<'de> Deserialize<'de> for Audience {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(match Value::deserialize(input)? {
            Value::Null => Self::Room,
            Value::String(name) if name.trim().eq_ignore_ascii_case("room") => Self::Room,
            _ => Self::Owner,
        })
    }
}
