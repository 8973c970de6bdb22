//! Posting events, paging through them, and the journal's files.

use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use porthole_core::events::{Event, Filter, Kind, PageOf, TaskState, Typed};
use porthole_core::frames::Fault;
use porthole_eventlog::{PostedOf, Reader, now};
use serde::Deserialize;
use serde_json::Value;

use super::{current_hub, fence_of};
use crate::extract::{Body, Name, Params};
use crate::{ApiError, App, Grant};

const DEFAULT_TASKS: usize = 50;
const MAX_TASKS: usize = 1_000;
const MAX_SEARCH_BYTES: usize = 1_024;

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/api/events", get(page).post(post))
        .route("/api/events/tasks", get(tasks))
        .route("/media/state/{name}", get(file))
}

async fn post(
    State(app): State<Arc<App>>,
    grant: Grant,
    Body(body): Body<Value>,
) -> Result<Json<PostedOf<Event>>, ApiError> {
    grant.check_produce()?;
    let (hub, fence) = (current_hub(&app).await?, fence_of(&grant));
    let _turn = hub.posting.lock().await;
    let posted = match &hub.shared {
        None => hub.read(move |reader| reader.post_events(body, &fence, now())).await?,
        Some(shared) => {
            shared.catch_up().await?;
            let PostedOf { rows, skipped } =
                hub.read(move |reader| reader.vet_events(body, &fence, now())).await?;
            PostedOf { rows: shared.post_events(rows).await?, skipped }
        }
    };
    hub.nudge.notify_one();
    Ok(Json(posted))
}

#[derive(Deserialize)]
struct PageQuery {
    room: Option<String>,
    task: Option<String>,
    kind: Option<String>,
    #[serde(default)]
    search: String,
    since: Option<f64>,
    before: Option<String>,
}

async fn page(
    State(app): State<Arc<App>>,
    grant: Grant,
    Params(query): Params<PageQuery>,
) -> Result<Json<PageOf<Event>>, ApiError> {
    let PageQuery { room, task, kind, search, since, before } = query;
    let unknown =
        || ApiError::invalid("kind must be processing, thinking, working, notice or done");
    let kind = kind.map(|name| Kind::from_name(&name).ok_or_else(unknown)).transpose()?;
    if search.len() > MAX_SEARCH_BYTES {
        return Err(ApiError::invalid(format!("search is longer than {MAX_SEARCH_BYTES} bytes")));
    }
    let (filter, fence) = (Filter { room, task, kind, search, since }, fence_of(&grant));
    current_hub(&app)
        .await?
        .read(move |reader| reader.events_page(&filter, &fence, before.as_deref()))
        .await
        .map(Json)
}

#[derive(Deserialize)]
struct TasksQuery {
    room: Option<String>,
    event: Option<String>,
    limit: Option<usize>,
}

async fn tasks(
    State(app): State<Arc<App>>,
    grant: Grant,
    Params(TasksQuery { room, event, limit }): Params<TasksQuery>,
) -> Result<Json<Vec<Typed<TaskState>>>, ApiError> {
    let limit = limit.unwrap_or(DEFAULT_TASKS);
    if limit > MAX_TASKS {
        return Err(ApiError::invalid(format!("limit may be at most {MAX_TASKS}")));
    }
    let fence = fence_of(&grant);
    let find = move |reader: &Arc<Reader>| {
        let in_room = |tasks: Vec<Typed<TaskState>>| {
            Vec::from_iter(tasks.into_iter().filter(|task| room.is_none() || task.room == room))
        };
        let recent = in_room(reader.recent_tasks(&fence, event.as_deref())?);
        match (&room, &event) {
            (Some(room), None) => reader.tasks_in(room, &fence),
            _ if recent.len() >= if event.is_some() { 1 } else { limit } => Ok(recent),
            _ => reader.task_states(&fence, event.as_deref()).map(in_room),
        }
    };
    let mut all = current_hub(&app).await?.read(find).await?;
    Ok(Json(all.split_off(all.len().saturating_sub(limit))))
}

async fn file(
    State(app): State<Arc<App>>,
    grant: Grant,
    Name(name): Name,
) -> Result<impl IntoResponse, ApiError> {
    let (hub, fence) = (current_hub(&app).await?, fence_of(&grant));
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "not_found", "the journal has no such file");
    let mut pieces =
        hub.read(move |reader| reader.file(&name, fence)).await?.ok_or_else(missing)?;
    // A piece at a time, so that a slow reader holds no thread.
    let body = async_stream::stream! {
        loop {
            match hub.read(move |_| Ok((pieces.next().transpose()?, pieces))).await {
                Ok((Some(piece), rest)) => {
                    pieces = rest;
                    yield Ok(piece);
                }
                Ok((None, _)) => break,
                Err(error) => {
                    yield Err(io::Error::other(Fault::from(error)));
                    break;
                }
            }
        }
    };
    let headers =
        [(CONTENT_TYPE, "application/x-ndjson; charset=utf-8"), (CACHE_CONTROL, "no-store")];
    Ok((headers, axum::body::Body::from_stream(body)))
}
