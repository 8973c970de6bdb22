//! Making, listing and revoking invites.

use axum::Json;
use axum::http::StatusCode;
use porthole_core::RegistryError;
use porthole_core::board::millis;
use porthole_core::invite::{Invite, MAX_INVITES, parse_name};
use serde_json::{Value, json};

use super::{AppState, Reply};
use crate::extract::Name;
use crate::{ApiError, Grant};

/// An invite never expires, so a token that does must not make one.
fn check(grant: &Grant) -> Result<(), ApiError> {
    let is_owner = grant.all && grant.produce && grant.expires_at.is_none();
    is_owner
        .then_some(())
        .ok_or_else(|| ApiError::forbidden("invites need the workspace's own token"))
}

pub async fn list(app: AppState, grant: Grant) -> Reply<Vec<Invite>> {
    check(&grant)?;
    Ok(Json(app.invites.list().await?))
}

pub async fn add(app: AppState, grant: Grant, Name(name): Name) -> Reply<Value> {
    check(&grant)?;
    let name = parse_name(&name).map_err(ApiError::invalid)?;
    if app.invites.list().await?.iter().filter(|it| it.name != name).count() >= MAX_INVITES {
        return Err(RegistryError::TooMany { what: "invites", limit: MAX_INVITES }.into());
    }
    let (id, at) = (uuid::Uuid::new_v4().simple().to_string(), millis(porthole_eventlog::now()));
    let invite = app.invites.add(Invite { name, id, at }).await?;
    Ok(Json(json!({ "token": app.settings.tickets.mint_invite(&invite), "name": invite.name })))
}

pub async fn revoke(app: AppState, grant: Grant, Name(name): Name) -> Result<StatusCode, ApiError> {
    check(&grant)?;
    let name = parse_name(&name).map_err(ApiError::invalid)?;
    match app.invites.revoke(&name).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(ApiError::new(
            StatusCode::NOT_FOUND,
            "not_found",
            format!("there is no invite called {name}"),
        )),
    }
}
