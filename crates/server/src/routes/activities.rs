//! Opening, listing, updating and ending activities.

use axum::Json;
use axum::http::StatusCode;
use porthole_core::{
    Annotated, Correlation, OpenSpec, Place, RegistryError, Row, Size, Status, Write,
};
use serde::Deserialize;

use super::history::MAX_ROWS;
use super::{AppState, Reply};
use crate::author::Author;
use crate::extract::{Body, Name, Params};
use crate::{ApiError, Grant, Search};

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
    place: Option<Place>,
}

pub async fn open(
    app: AppState,
    author: Author,
    Body(body): Body<Open>,
) -> Result<(StatusCode, Json<Annotated<Row>>), ApiError> {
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
    let mut spec = Annotated::from(spec);
    spec.additions.place = body.place;
    app.admit(&author, &mut spec).await?;
    let row = app.store.open_annotated(spec).await?;
    app.glances.opened(&row.key, author.caller(row.session_id.as_deref()));
    Ok((StatusCode::CREATED, Json(app.annotated(row).await)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    call_id: Option<String>,
    job_id: Option<String>,
}

/// The roster; or, for a call or a job, its activities wherever they are kept.
pub async fn list(
    app: AppState,
    grant: Grant,
    Params(filter): Params<Filter>,
) -> Reply<Vec<Annotated<Row>>> {
    let correlation = Correlation { call_id: filter.call_id, job_id: filter.job_id };
    let mut listed = app.registry.list(&grant.caller());
    if correlation == Correlation::default() {
        return Ok(Json(app.listed(listed)));
    }
    listed.retain(|row| row.matches(&correlation));
    let (caller, label) = (grant.caller(), String::new());
    let search = Search { caller, correlation, label, status: None, before: None, limit: MAX_ROWS };
    let mut older = app.store.search(search).await?;
    older.retain(|row| listed.iter().all(|it| it.key != row.key));
    Ok(Json(app.all_annotated(older.into_iter().rev().chain(listed)).await))
}

pub async fn get(app: AppState, grant: Grant, Name(name): Name) -> Reply<Annotated<Row>> {
    Ok(Json(app.annotated(app.store.find(&name, &grant.caller()).await?).await))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    detail: String,
}

pub async fn update(
    app: AppState,
    author: Author,
    Name(name): Name,
    Body(Update { detail }): Body<Update>,
) -> Reply<Annotated<Row>> {
    let key = app.writable(&author, &name).await?;
    Ok(Json(app.annotated(app.write(&key, Write::Detail(detail)).await?).await))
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
    author: Author,
    Name(name): Name,
    Body(End { status, detail, total }): Body<End>,
) -> Reply<Annotated<Row>> {
    let key = app.writable(&author, &name).await?;
    Ok(Json(app.annotated(app.write(&key, Write::End { status, detail, total }).await?).await))
}
