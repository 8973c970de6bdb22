//! Posting events, paging through them, and the journal's files.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use porthole_core::events::{Event, Fence, Filter, Kind, PageOf, TaskState, Typed};
use porthole_core::frames::Fault;
use porthole_eventlog::{PostedOf, Reader, now, parse_events};
use serde::Deserialize;
use serde_json::Value;

use super::{Hub, current_hub, fence_of};
use crate::author::Author;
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
    author: Author,
    Body(body): Body<Value>,
) -> Result<Json<PostedOf<Event>>, ApiError> {
    author.check_produce()?;
    let hub = current_hub(&app).await?;
    let _turn = hub.posting.lock().await;
    if let Some(shared) = &hub.shared {
        shared.catch_up().await?;
    }
    let events = hub.read(move |_| parse_events(body, now())).await?;
    let (events, fence) = match &author {
        Author::Holder(grant) => (events, fence_of(grant)),
        Author::Machine(invite) => in_own_rooms(&app, &hub, events, &invite.name).await?,
    };
    let posted = match &hub.shared {
        None => hub.read(move |reader| reader.post_parsed(events, &fence)).await?,
        Some(shared) => {
            let PostedOf { rows, skipped } =
                hub.read(move |reader| reader.vet_parsed(events, &fence)).await?;
            PostedOf { rows: shared.post_events(rows).await?, skipped }
        }
    };
    hub.nudge.notify_one();
    Ok(Json(posted))
}

/// An invited machine's events, stamped and in rooms of its own, and the fence around those.
async fn in_own_rooms(
    app: &App,
    hub: &Hub,
    mut events: Vec<Event>,
    machine: &str,
) -> Result<(Vec<Event>, Fence), ApiError> {
    let name = machine.to_owned();
    let mut events =
        hub.read(move |reader| reader.stamp(&mut events, &name).and(Ok(events))).await?;
    let mut rooms = HashMap::new();
    for room in events.iter_mut().filter_map(|event| event.room.as_mut()) {
        if !rooms.contains_key(room) {
            rooms.insert(room.clone(), app.session_for(machine, room.clone()).await?);
        }
        *room = rooms[room].clone();
    }
    Ok((events, Fence::Rooms(rooms.into_values().collect())))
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
