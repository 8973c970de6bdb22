//! Who writes: the holder of a token, or an invited machine, which may touch only what it has opened.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use porthole_core::invite::{Invite, session_beside};
use porthole_core::{Annotated, Caller, OpenSpec, RegistryError};

use crate::access::bearer_token;
use crate::{ApiError, App, Grant, events};

#[derive(Clone)]
pub enum Author {
    Holder(Grant),
    Machine(Invite),
}

impl Author {
    /// What it may read and delete. An invite has no such thing.
    pub fn grant(&self) -> Result<&Grant, ApiError> {
        match self {
            Self::Holder(grant) => Ok(grant),
            Self::Machine(_) => Err(ApiError::forbidden(
                "this token is an invite, which can only bring its machine's work; read or delete it on the server's machine",
            )),
        }
    }

    pub fn machine(&self) -> Option<&str> {
        if let Self::Machine(invite) = self { Some(&invite.name) } else { None }
    }

    pub fn check_produce(&self) -> Result<(), ApiError> {
        self.grant().map_or(Ok(()), Grant::check_produce)
    }

    /// Whether it may do all that `other` may.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Holder(own), Self::Holder(other)) => own.covers(other),
            _ => self.machine() == other.machine(),
        }
    }

    /// Whose earlier runs may tell how long its new one usually takes. A machine is like no other.
    pub fn caller(&self, session: Option<&str>) -> Caller {
        self.grant().map_or_else(
            |_| Caller::Sessions(Vec::from_iter(session.map(str::to_owned))),
            Grant::caller,
        )
    }
}

impl FromRequestParts<Arc<App>> for Author {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        app.author(bearer_token(request), request)
    }
}

impl App {
    /// Refuses an invite that has been revoked.
    pub(crate) fn check_standing(&self, author: &Author) -> Result<(), ApiError> {
        match author {
            Author::Machine(Invite { name, id, .. })
                if self.invites.get(name).is_none_or(|it| it.id != *id) =>
            {
                Err(ApiError::unauthorized(format!("the invite of {name} has been revoked")))
            }
            _ => Ok(()),
        }
    }

    /// Stamps an opening, or refuses one that its author or the settings do not allow.
    pub(crate) async fn admit(
        &self,
        author: &Author,
        spec: &mut Annotated<OpenSpec>,
    ) -> Result<(), ApiError> {
        match author {
            Author::Holder(grant) => grant.check_write(spec.value.session.as_deref())?,
            Author::Machine(invite) => self.place_for(&invite.name, &mut spec.value).await?,
        }
        spec.additions.stamp(author.machine());
        let spec = &spec.value;
        spec.check()?;
        if self.deletions.takes(None, spec.session.as_deref(), spec.started_at.unwrap_or(u64::MAX))
        {
            return Err(RegistryError::KeyDisposed.into());
        }
        if spec.session.is_none() && self.settings.require_session {
            return Err(ApiError::invalid("this server needs a sessionId for every activity"));
        }
        Ok(())
    }

    /// Keeps a machine's opening out of other people's activities and sessions.
    async fn place_for(&self, machine: &str, spec: &mut OpenSpec) -> Result<(), ApiError> {
        spec.check()?;
        if let Some(key) = &spec.key {
            match self.store.find(key, &Caller::Everyone).await {
                Ok(row) if self.is_of(machine, &row.key).await => {
                    spec.session = row.session_id;
                    return Ok(());
                }
                Ok(_) => return Err(RegistryError::KeyInUse.into()),
                Err(RegistryError::UnknownActivity(_)) => {}
                Err(failure) => return Err(failure.into()),
            }
        }
        if let Some(session) = spec.session.take() {
            spec.session = Some(self.session_for(machine, session).await?);
        }
        Ok(())
    }

    /// The session that a machine names, unless someone else began that one.
    pub(crate) async fn session_for(
        &self,
        machine: &str,
        mut session: String,
    ) -> Result<String, ApiError> {
        loop {
            let mut rows = self.registry.list(&Caller::owner(&session));
            rows.retain(|row| row.session_id.as_ref() == Some(&session));
            rows.extend(self.registry.turns(&session).into_iter().map(|turn| turn.value));
            let is_foreign = match rows.into_iter().min_by_key(|row| row.started_at) {
                Some(first) if !self.is_of(machine, &first.key).await => true,
                _ => events::is_foreign_to(self, &session, machine).await?,
            };
            if !is_foreign {
                return Ok(session);
            }
            session = session_beside(&session, machine);
        }
    }

    async fn is_of(&self, machine: &str, key: &str) -> bool {
        self.store.additions(key).await.machine.as_deref() == Some(machine)
    }

    /// The key of an activity that `author` may write to.
    pub(crate) async fn writable(&self, author: &Author, name: &str) -> Result<String, ApiError> {
        author.check_produce()?;
        let row =
            self.store.find(name, &author.grant().map_or(Caller::Everyone, Grant::caller)).await?;
        match author {
            Author::Holder(grant) => grant.check_write(row.session_id.as_deref())?,
            Author::Machine(invite) if self.is_of(&invite.name, &row.key).await => {}
            Author::Machine(_) => {
                return Err(RegistryError::UnknownActivity(name.to_owned()).into());
            }
        }
        Ok(row.key)
    }
}
