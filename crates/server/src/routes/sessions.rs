//! Naming sessions.

use axum::Json;
use porthole_core::limits::{MAX_DETAIL_BYTES, check_length};
use porthole_core::{Caller, RegistryError, Session};
use serde::Deserialize;

use super::{AppState, Reply};
use crate::Grant;
use crate::extract::{Body, Name};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    title: String,
}

pub async fn rename(
    app: AppState,
    grant: Grant,
    Name(id): Name,
    Body(Rename { title }): Body<Rename>,
) -> Reply<Session> {
    grant.check_write(Some(&id))?;
    check_length("title", &title, MAX_DETAIL_BYTES)?;
    app.store.rename(&id, title.trim()).await?;
    let session = app.registry.sessions(&Caller::owner(&id)).pop();
    Ok(Json(session.ok_or(RegistryError::OwnerNotLive(id))?))
}
