//! Who is asking, and what they may do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL};
use axum::http::request::Parts;
use axum::response::IntoResponse;
use porthole_core::board::millis;
use porthole_core::limits::MAX_FRAME_MARKS;
use porthole_core::{Caller, Dates, RegistryError, Row, TimeMark, Write};
use serde::Deserialize;
use serde_json::json;

use crate::author::Author;
use crate::{ApiError, App, extract};

/// Tells who a request comes from. [`Tokens`](crate::Tokens) is one; a host app may bring its own.
pub trait Authenticator: Send + Sync {
    /// `token` is the bearer token, or the one in a socket's `auth` message. `request` has the
    /// headers, and the extensions that the host's own middleware added.
    fn authenticate(&self, token: Option<&str>, request: &Parts) -> Result<Grant, ApiError>;
}

/// What one caller may do. The default reads unowned activities and nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// Every session and room, and what has neither.
    pub all: bool,
    /// The sessions that it reaches.
    pub sessions: Vec<String>,
    /// The rooms that it reaches.
    pub rooms: Vec<String>,
    /// It may write to what it reaches.
    pub produce: bool,
    /// When a socket that has not renewed it is closed.
    pub expires_at: Option<SystemTime>,
}

impl Grant {
    pub(crate) fn caller(&self) -> Caller {
        if self.all { Caller::Everyone } else { Caller::Sessions(self.sessions.clone()) }
    }

    /// Whether this grant allows all that `other` does.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.caller().covers(&other.caller())
            && (self.all || other.rooms.iter().all(|room| self.rooms.contains(room)))
            && (self.produce || !other.produce)
    }

    pub(crate) fn check_produce(&self) -> Result<(), ApiError> {
        self.produce.then_some(()).ok_or_else(|| {
            ApiError::forbidden(
                "this token may only read; mint one with `porthole token --produce`",
            )
        })
    }

    pub(crate) fn check_write(&self, session: Option<&str>) -> Result<(), ApiError> {
        self.check_produce()?;
        let allowed = self.all || (session.is_some() && self.caller().may_see(session));
        allowed
            .then_some(())
            .ok_or_else(|| ApiError::forbidden("this token may write only to its own sessions"))
    }
}

pub(crate) fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

impl App {
    /// The request's grant, narrowed by its `?session=`.
    pub(crate) fn grant(&self, token: Option<&str>, request: &Parts) -> Result<Grant, ApiError> {
        self.author(token, request)?.grant().cloned()
    }

    /// The same for a route that also takes an invite.
    pub(crate) fn author(&self, token: Option<&str>, request: &Parts) -> Result<Author, ApiError> {
        #[derive(Deserialize)]
        struct Narrowing {
            session: Option<String>,
        }
        // A page that has no token sends an empty one.
        let token = token.filter(|token| !token.is_empty());
        let blame = |error: ApiError| if token.is_some() { error.of_token() } else { error };
        let mut grant = match self.authenticator.authenticate(token, request) {
            Ok(grant) => grant,
            Err(refusal) => {
                let invite = token.and_then(|token| self.settings.tickets.invite_in(token));
                let author = Author::Machine(invite.ok_or(refusal).map_err(blame)?);
                return self.check_standing(&author).map_err(blame).and(Ok(author));
            }
        };
        if let Narrowing { session: Some(session) } = extract::query(request)? {
            grant.sessions =
                Vec::from_iter(grant.caller().may_see(Some(&session)).then_some(session));
            grant.all = false;
        }
        Ok(Author::Holder(grant))
    }

    /// Every write answers with the row, which shows whether it came after the end.
    pub(crate) async fn write(&self, key: &str, write: Write) -> Result<Row, RegistryError> {
        self.write_dated(key, write, Dates::default()).await
    }

    pub(crate) async fn write_dated(
        &self,
        key: &str,
        write: Write,
        mut dates: Dates,
    ) -> Result<Row, RegistryError> {
        write.check()?;
        let (mut glanced, mut concluded) = (false, false);
        match self.registry.get(key, &Caller::Everyone) {
            Ok(row) if row.finished_at.is_none() => {
                self.metrics.count_write(&write, row.output_total);
                let total = write.text_end(row.output_total);
                stamp(&mut dates, row.output_total, total);
                match write {
                    _ if !self.needs_glance(&row) => {}
                    Write::End { status, .. } => {
                        self.glances.will_end(self, key, status).await;
                        concluded = true;
                    }
                    _ => glanced = total > row.output_total,
                }
            }
            // The registry would warn of each late write, and so let a producer fill the log.
            Ok(row) if !matches!(write, Write::End { .. }) => return Ok(row),
            _ => {}
        }
        let row = self.store.write_dated(key, write, dates).await?;
        if glanced {
            self.glances.wrote(key, row.output_total);
        } else if concluded {
            self.glances.has_ended(self, &row).await;
        }
        Ok(row)
    }
}

/// Keeps the marks of the text that ends at `end`. If it came with none, it is from now.
fn stamp(dates: &mut Dates, total: u64, end: u64) {
    dates.times.retain(|mark| mark.offset < end);
    dates.times.truncate(MAX_FRAME_MARKS);
    if dates.times.is_empty() && end > total {
        dates.times.push(TimeMark { offset: total, at: millis(porthole_eventlog::now()) });
    }
}

/// `GET /api/reach`: what the caller may read, by which a page tells a renewed token from another's,
/// and whether it may delete that. An invite is told its name.
pub(crate) async fn reach(author: Author) -> impl IntoResponse {
    let Grant { all, sessions, rooms, produce, .. } = author.grant().cloned().unwrap_or_default();
    let [sessions, rooms] = [sessions, rooms].map(BTreeSet::from_iter);
    let mut reach = json!({ "all": all, "sessions": sessions, "rooms": rooms, "deletes": produce });
    author.machine().into_iter().for_each(|name| reach["machine"] = name.into());
    ([(CACHE_CONTROL, "no-store")], Json(reach))
}

impl FromRequestParts<Arc<App>> for Grant {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        app.grant(bearer_token(request), request)
    }
}
