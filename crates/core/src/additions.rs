//! What a row has gained since the first release, which fixed the fields of [`Row`](crate::Row).

use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::glance::Glance;
use crate::limits::{MAX_NAME_BYTES, check_length};
use crate::turn::Summary;
use crate::{OpenSpec, Place, RegistryError, Row, is_key, stable_hash};

/// The further keys of a row. Each is optional, and a reader skips those that it does not know, so
/// another one needs no new format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Additions {
    /// The key of the activity that this one goes on from, whose producer had been taken for lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    /// It is a [turn](crate::turn), which no roster lists and which has no producer to lose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Summary>,
    /// Where its work is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// What it tells at a glance. A producer gives only the vitals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glance: Option<Glance>,
    /// The name of the [invite](crate::invite) under which it was opened. Only a server sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
}

impl Additions {
    /// Whether it adds nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses what is out of bounds.
    pub fn check(&self) -> Result<(), RegistryError> {
        self.turn.as_ref().map_or(Ok(()), Summary::check)?;
        self.place.as_ref().map_or(Ok(()), Place::check)?;
        let process = self.glance.iter().flat_map(|it| &it.vitals).map(|it| it.process.as_str());
        process
            .into_iter()
            .try_for_each(|name| check_length("a process's name", name, MAX_NAME_BYTES))?;
        self.continues.as_deref().is_none_or(is_key).then_some(()).ok_or(RegistryError::InvalidKey)
    }

    /// Takes a producer's news. What sort of activity it is was settled when it opened.
    pub fn update(&mut self, news: Self) {
        self.turn = self.turn.take().map(|old| news.turn.unwrap_or(old));
        self.glance = news.glance.or(self.glance.take());
    }

    /// Notes under which invite it is opened, whatever its producer says. That name is then its host.
    pub fn stamp(&mut self, machine: Option<&str>) {
        self.machine = machine.map(str::to_owned);
        if let Some(machine) = machine {
            self.place.get_or_insert_default().host = machine.to_owned();
        }
    }

    /// News of nothing but a glance.
    pub fn glancing(glance: Glance) -> Self {
        Self { glance: Some(glance), ..Self::default() }
    }

    /// What is worth storing with `row`: not what changes every second.
    pub fn lasting(self, row: &Row) -> Self {
        let is_running = row.finished_at.is_none();
        self.with_glance(|it| {
            if is_running {
                Glance { usual_ms: it.usual_ms, ..Glance::default() }
            } else {
                it.as_of(row)
            }
        })
    }

    /// What is true of `row` as it stands.
    pub fn as_of(self, row: &Row) -> Self {
        self.with_glance(|glance| glance.as_of(row))
    }

    fn with_glance(self, change: impl FnOnce(Glance) -> Glance) -> Self {
        Self { glance: self.glance.map(change).filter(|it| *it != Glance::default()), ..self }
    }
}

impl Annotated<OpenSpec> {
    /// The refusals that need no registry.
    pub fn check(&self) -> Result<(), RegistryError> {
        self.value.check()?;
        let lacks_session = self.additions.turn.is_some() && self.value.session.is_none();
        if lacks_session { Err(RegistryError::InvalidSession) } else { self.additions.check() }
    }
}

/// A row, or what opens one, with its additions. In JSON their keys stand side by side.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotated<T> {
    /// What the first release has too.
    #[serde(flatten)]
    pub value: T,
    /// The rest.
    #[serde(flatten)]
    pub additions: Additions,
}

impl<T> From<T> for Annotated<T> {
    fn from(value: T) -> Self {
        Self { value, additions: Additions::default() }
    }
}

/// The key of the activity in which this one goes on, should its producer come back after it was
/// taken for lost. Every server and viewer works out the same.
pub fn continuation_key(key: &str) -> String {
    derived_key(key.to_ascii_lowercase())
}

/// A key that any process can work out from the same `name`.
pub fn derived_key(name: impl Hash) -> String {
    let hex = format!("{:016x}{:016x}", stable_hash((&name, 1_u8)), stable_hash((&name, 2_u8)));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
