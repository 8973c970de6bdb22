//! What has left the roster and the ring: older rows, and the checkpoints of long output.

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use porthole_core::limits::{MAX_LABEL_BYTES, check_length};
use porthole_core::{Annotated, Correlation, Row, Status, is_key};
use serde::Deserialize;

use super::output::offset;
use super::{AppState, Reply};
use crate::extract::{Name, Params};
use crate::{ApiError, Checkpoint, Grant, Search};

const DEFAULT_ROWS: usize = 50;
pub const MAX_ROWS: usize = 1_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Query {
    call_id: Option<String>,
    job_id: Option<String>,
    #[serde(default)]
    label: String,
    status: Option<Status>,
    before: Option<String>,
    limit: Option<usize>,
}

pub async fn search(
    app: AppState,
    grant: Grant,
    Params(query): Params<Query>,
) -> Reply<Vec<Annotated<Row>>> {
    let Query { call_id, job_id, label, status, before, limit } = query;
    check_length("label", &label, MAX_LABEL_BYTES)?;
    let limit = limit.unwrap_or(DEFAULT_ROWS);
    if limit > MAX_ROWS {
        return Err(ApiError::invalid(format!("limit may be at most {MAX_ROWS}")));
    }
    let before = before.as_deref().map(place).transpose()?;
    let (caller, correlation) = (grant.caller(), Correlation { call_id, job_id });
    let rows =
        app.store.search(Search { caller, correlation, label, status, before, limit }).await?;
    Ok(Json(app.all_annotated(rows).await))
}

/// A place in the order holds even when its row has been deleted.
fn place(text: &str) -> Result<(u64, String), ApiError> {
    let parts = text.split_once(':').filter(|(_, key)| is_key(key));
    let place = parts.and_then(|(time, key)| Some((time.parse().ok()?, key.to_ascii_lowercase())));
    place.ok_or_else(|| ApiError::invalid("before must be a row's startedAt, a colon, and its key"))
}

#[derive(Deserialize)]
pub struct Bound {
    before: Option<String>,
}

pub async fn checkpoint(
    app: AppState,
    grant: Grant,
    Name(name): Name,
    Params(Bound { before }): Params<Bound>,
) -> Result<impl IntoResponse, ApiError> {
    let key = app.store.find(&name, &grant.caller()).await?.key;
    let body = match app.store.checkpoint(&key, offset(before, u64::MAX)?).await {
        Some(Checkpoint { at, state }) => format!(r#"{{"at":{at},"state":{state}}}"#),
        None => r#"{"at":0}"#.to_owned(),
    };
    Ok(([(CONTENT_TYPE, "application/json")], body))
}
