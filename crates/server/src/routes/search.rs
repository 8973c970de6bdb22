//! `GET /api/search`: matches as JSON lines, for as long as the caller reads them.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::StreamExt;
use porthole_core::frames::to_json;
use porthole_core::search::{Found, MAX_MATCHES, USUAL_MATCHES};
use porthole_search::{Hunt, Pattern};
use serde::Deserialize;

use super::AppState;
use crate::extract::Params;
use crate::{ApiError, App, Grant, events};

#[derive(Deserialize)]
pub struct Query {
    q: String,
    regex: Option<String>,
    case: Option<String>,
    #[serde(default)]
    since: u64,
    session: Option<String>,
    activity: Option<String>,
    limit: Option<usize>,
    each: Option<usize>,
}

pub async fn search(
    app: AppState,
    grant: Grant,
    Params(query): Params<Query>,
) -> Result<impl IntoResponse, ApiError> {
    let Query { q, regex, case, since, session, activity, limit, each } = query;
    let (is_regex, matches_case) =
        (crate::extract::switch("regex", regex)?, crate::extract::switch("case", case)?);
    let (limit, each) = (limit.unwrap_or(USUAL_MATCHES), each.unwrap_or(MAX_MATCHES));
    if [limit, each].iter().any(|count| !(1..=MAX_MATCHES).contains(count)) {
        return Err(ApiError::invalid(format!("limit and each must be from 1 to {MAX_MATCHES}")));
    }
    let compiled =
        tokio::task::spawn_blocking(move || Pattern::new(&q, is_regex, matches_case)).await;
    let pattern =
        compiled.map_err(|it| ApiError::invalid(it.to_string()))?.map_err(ApiError::invalid)?;
    let mut hunt =
        Hunt { pattern, caller: grant.caller(), session, activity: None, since, limit, each };
    let in_journal = match activity {
        Some(name) => {
            hunt.activity = Some(app.store.find(&name, &hunt.caller).await?);
            Vec::new()
        }
        None => in_journal(&app, &grant, &hunt).await?,
    };
    let lines = hunt
        .run(app.store.clone(), in_journal)
        .map(|report| Ok::<_, Infallible>(to_json(&report) + "\n"));
    let headers =
        [(CONTENT_TYPE, "application/x-ndjson; charset=utf-8"), (CACHE_CONTROL, "no-store")];
    // The last keeps nginx from holding the lines back.
    Ok((headers, [("x-accel-buffering", "no")], Body::from_stream(lines)))
}

/// The matches in recent tasks that have no turn in the store.
async fn in_journal(app: &App, grant: &Grant, hunt: &Hunt) -> Result<Vec<Found>, ApiError> {
    let (mut found, mut kept) = (Vec::new(), HashMap::<_, HashSet<_>>::new());
    for task in events::tasks(app, grant).await? {
        let is_wanted = (hunt.session.is_none() || task.room == hunt.session)
            && task
                .outcome
                .as_ref()
                .is_none_or(|end| porthole_core::board::millis(end.ts) >= hunt.since);
        let (Some(room), Some(matches)) = (
            &task.room,
            is_wanted.then(|| porthole_search::in_task(&hunt.pattern, &task)).flatten(),
        ) else {
            continue;
        };
        if !kept.contains_key(room) && hunt.caller.may_see(Some(room)) {
            let turns = app.store.turns(room, 0).await?.into_iter();
            kept.insert(room.clone(), turns.filter_map(|it| Some(it.additions.turn?.id)).collect());
        }
        found.extend(
            kept.get(room).is_none_or(|ids| !ids.contains(&task.task.id)).then_some(matches),
        );
    }
    Ok(found)
}
