//! Deleting a run or a session: who may, and how much goes.

use axum::http::StatusCode;
use porthole_core::board::millis;
use porthole_core::events::Audience;
use porthole_core::{Caller, Deletion, RegistryError};

use super::AppState;
use crate::author::Author;
use crate::extract::Name;
use crate::{ApiError, Grant, events};

/// Whose events in a session's room this grant may erase, if any.
fn audience(grant: &Grant, session: Option<&str>) -> Option<Audience> {
    let fence = events::fence_of(grant);
    fence
        .admits(session)
        .then(|| if fence.admits_private() { Audience::Owner } else { Audience::Room })
}

pub async fn of_run(app: AppState, grant: Grant, Name(name): Name) -> Result<StatusCode, ApiError> {
    let mut first = app
        .store
        .find(&app.writable(&Author::Holder(grant.clone()), &name).await?, &Caller::Everyone)
        .await?;
    while let Some(key) = app.store.additions(&first.key).await.continues
        && let Ok(earlier) = app.store.find(&key, &Caller::Everyone).await
        && earlier.session_id == first.session_id
        && porthole_core::continuation_key(&earlier.key) == first.key
    {
        first = earlier;
    }
    let parts = app.parts_from(first.clone()).await;
    let mut deletion = Deletion::of_run(&first, &parts, millis(porthole_eventlog::now()));
    deletion.events = audience(&grant, first.session_id.as_deref());
    app.0.delete(deletion).await.and(Ok(StatusCode::NO_CONTENT))
}

pub async fn of_session(
    app: AppState,
    grant: Grant,
    Name(id): Name,
) -> Result<StatusCode, ApiError> {
    grant.check_write(Some(&id))?;
    // A journal that cannot be read must not keep the output from being deleted.
    let (rooms, steps) = events::rooms(&app, &grant, false).await.unwrap_or_default();
    let mut deletion = Deletion::of_session(&id, millis(porthole_eventlog::now()));
    deletion.events = audience(&grant, Some(&id));
    deletion.newest = rooms.iter().find(|room| room.id == id).map(|room| millis(room.ts));
    let open =
        steps.into_iter().filter(|step| step.agent.is_some() && step.room.as_ref() == Some(&id));
    deletion.turns = open.filter_map(|step| Some(step.task?.id)).collect();
    let is_on_board = deletion.newest.is_some();
    match app.0.delete(deletion).await? || is_on_board {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(RegistryError::OwnerNotLive(id).into()),
    }
}
