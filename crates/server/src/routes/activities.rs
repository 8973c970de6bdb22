//! Opening, listing, updating and ending activities.

use axum::Json;
use axum::http::StatusCode;
use porthole_core::frames::produce::check_ending;
use porthole_core::limits::{MAX_DETAIL_BYTES, check_length};
use porthole_core::{Caller, Correlation, Handle, OpenSpec, RegistryError, Row, Size, Status};
use serde::Deserialize;

use super::{AppState, Reply};
use crate::extract::{Body, Name, Params};
use crate::{ApiError, App, Grant};

const DEFAULT_LEASE_MS: u64 = 3_600_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Open {
    kind: String,
    label: String,
    session_id: Option<String>,
    correlation: Option<Correlation>,
    detail: Option<String>,
    key: Option<String>,
    cols: Option<u16>,
    rows: Option<u16>,
    lease_ms: Option<std::num::NonZeroU64>,
}

pub async fn open(
    app: AppState,
    grant: Grant,
    Body(body): Body<Open>,
) -> Result<(StatusCode, Json<Row>), ApiError> {
    let usual = Size::default();
    let size = body.cols.or(body.rows).map(|_| Size {
        cols: body.cols.unwrap_or(usual.cols),
        rows: body.rows.unwrap_or(usual.rows),
    });
    if size.is_some_and(|size| size.cols == 0 || size.rows == 0) {
        return Err(RegistryError::InvalidSize.into());
    }
    let spec = OpenSpec {
        session: body.session_id,
        correlation: body.correlation,
        detail: body.detail,
        key: body.key,
        size,
        lease_ms: Some(body.lease_ms.map_or(DEFAULT_LEASE_MS, Into::into)),
        ..OpenSpec::new(body.kind, body.label)
    };
    Ok((StatusCode::CREATED, row_of(&app, &app.open(&grant, spec)?)?))
}

/// Every write answers with the row, which shows whether it came after the end.
pub fn row_of(app: &App, activity: &Handle) -> Reply<Row> {
    Ok(Json(app.registry.get(activity.key(), &Caller::Everyone)?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    call_id: Option<String>,
    job_id: Option<String>,
}

pub async fn list(app: AppState, grant: Grant, Params(filter): Params<Filter>) -> Json<Vec<Row>> {
    let wanted = Correlation { call_id: filter.call_id, job_id: filter.job_id };
    let mut rows = app.registry.list(&grant.caller());
    rows.retain(|row| row.matches(&wanted));
    Json(rows)
}

pub async fn get(app: AppState, grant: Grant, Name(name): Name) -> Reply<Row> {
    Ok(Json(app.registry.get(&name, &grant.caller())?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    detail: String,
}

pub async fn update(
    app: AppState,
    grant: Grant,
    Name(name): Name,
    Body(Update { detail }): Body<Update>,
) -> Reply<Row> {
    let activity = app.writable(&grant, &name)?;
    check_length("detail", &detail, MAX_DETAIL_BYTES)?;
    activity.update_detail(&detail);
    row_of(&app, &activity)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct End {
    status: Status,
    detail: Option<String>,
    #[serde(default)]
    total: u64,
}

pub async fn end(
    app: AppState,
    grant: Grant,
    Name(name): Name,
    Body(end): Body<End>,
) -> Reply<Row> {
    let activity = app.writable(&grant, &name)?;
    check_ending(end.status, end.detail.as_deref(), end.total)?;
    activity.skip_to(end.total);
    activity.end(end.status, end.detail.as_deref());
    row_of(&app, &activity)
}
