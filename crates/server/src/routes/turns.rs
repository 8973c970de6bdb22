//! A session's turns: from their own activities where it has those, and else from the journal.

use std::collections::{HashMap, HashSet};

use axum::Json;
use axum::http::StatusCode;
use porthole_core::turn::{Head, Turn};
use porthole_core::{Caller, Correlation, Row};
use serde::Deserialize;

use super::history::MAX_ROWS;
use super::{AppState, Reply};
use crate::extract::{Name, Params};
use crate::{ApiError, App, Grant, Search, events};

#[derive(Deserialize)]
pub struct Since {
    #[serde(default)]
    since: u64,
}

pub async fn list(
    app: AppState,
    grant: Grant,
    Name(session): Name,
    Params(Since { since }): Params<Since>,
) -> Reply<Vec<Head>> {
    heads(&app, &grant, &session, since).await.map(Json)
}

/// A session that the grant does not reach has none, as has one that does not exist.
async fn heads(app: &App, grant: &Grant, session: &str, since: u64) -> Result<Vec<Head>, ApiError> {
    if !grant.caller().may_see(Some(session)) {
        return Ok(Vec::new());
    }
    let mut heads: Vec<_> =
        app.store.turns(session, since).await?.into_iter().filter_map(Head::of).collect();
    let kept: HashSet<_> = heads.iter().map(|head| head.id.clone()).collect();
    let tasks = events::tasks_in(app, grant, session).await?;
    let is_new = |head: &Head| head.started_at >= since;
    heads.extend(
        tasks.iter().map(Head::of_task).filter(|head| is_new(head) && !kept.contains(&head.id)),
    );
    heads.sort_by(|a, b| (a.started_at, &a.id).cmp(&(b.started_at, &b.id)));
    Ok(heads)
}

#[derive(Deserialize)]
pub struct Which {
    id: String,
    /// Spares the search among earlier turns.
    #[serde(default)]
    since: u64,
}

pub async fn get(
    app: AppState,
    grant: Grant,
    Name(session): Name,
    Params(Which { id, since }): Params<Which>,
) -> Reply<Turn> {
    let head = heads(&app, &grant, &session, since).await?.into_iter().find(|head| head.id == id);
    let head = head.ok_or_else(|| {
        ApiError::new(StatusCode::NOT_FOUND, "unknown_turn", format!("there is no turn {id:?}"))
    })?;
    let caller = Caller::owner(&session);
    let mut turn = match head.key.clone() {
        Some(key) => porthole_store::fold_turn(&*app.store, &head, &key).await?,
        None => from_journal(&app, &grant, &session, head).await?,
    };
    for step in turn.steps.iter_mut().filter(|step| step.status.is_open()) {
        if let Some(key) = step.activity.clone()
            && let Ok(row) = app.store.find(&key, &caller).await
        {
            step.settle_by(&row);
        }
    }
    Ok(Json(turn))
}

async fn from_journal(
    app: &App,
    grant: &Grant,
    session: &str,
    head: Head,
) -> Result<Turn, ApiError> {
    let events = events::of_task(app, grant, session, &head.id, head.started_at).await?;
    let search = Search {
        caller: Caller::owner(session),
        correlation: Correlation::default(),
        label: String::new(),
        status: None,
        before: head.finished_at.map(|at| (at + 1, String::new())),
        limit: MAX_ROWS,
    };
    let call_of = |row: Row| Some((row.correlation?.call_id?, row.key));
    let outputs: HashMap<_, _> =
        app.store.search(search).await?.into_iter().rev().filter_map(call_of).collect();
    let mut turn = Turn::of_events(head, &events);
    turn.steps.iter_mut().for_each(|step| step.activity = outputs.get(&step.id).cloned());
    Ok(turn)
}
