//! Reading and writing output over plain HTTP.

use std::ops::Range;
use std::task::Waker;

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use porthole_core::frames::to_json;
use porthole_core::{
    Annotated, Channel, Chunk, RegistryError, Row, Source, Status, Write, check_offset,
};
use serde::Deserialize;

use super::{AppState, Reply};
use crate::author::Author;
use crate::extract::{Body, Name, Params};
use crate::{ApiError, App, Grant};

/// How much of a long answer is read at a time.
pub const READ_BYTES: usize = 256 * 1024;

#[derive(Deserialize)]
pub struct Bounds {
    from: Option<String>,
    to: Option<String>,
}

pub fn offset(text: Option<String>, otherwise: u64) -> Result<u64, RegistryError> {
    text.map_or(Ok(otherwise), |text| check_offset(text.parse().unwrap_or(f64::NAN)))
}

pub async fn read(
    app: AppState,
    grant: Grant,
    Name(name): Name,
    Params(bounds): Params<Bounds>,
) -> Result<Response, ApiError> {
    // An unknown activity is refused before a bad offset is.
    let (caller, row) = (grant.caller(), app.store.find(&name, &grant.caller()).await?);
    let range = offset(bounds.from, 0)?..offset(bounds.to, u64::MAX)?;
    if range.end < range.start {
        return Err(ApiError::invalid("the offset `to` must not be below `from`"));
    }
    // The ring has the chunks as they were written, so it answers whenever it has all that is kept.
    if let Ok(read) = app.registry.read(&row.key, range.clone(), &caller)
        && read.chunks.first().map_or(read.next, |it| it.at) <= range.start.max(row.output_earliest)
    {
        return Ok(Json(read).into_response());
    }
    let source = app.store.attach(&row.key, &caller, Waker::noop().clone()).await?;
    let end = range.end.min(row.output_total);
    let start = if range.start < end { character_at(&*source, range.start).await? } else { end };
    let body = read_in_parts(source, start..end);
    Ok(([(CONTENT_TYPE, "application/json")], axum::body::Body::from_stream(body)).into_response())
}

/// Where the character that has the byte at `offset` starts, so that no part of it counts as lost.
async fn character_at(source: &dyn Source, offset: u64) -> Result<u64, RegistryError> {
    let mut reached = offset.saturating_sub(size_of::<char>() as u64 - 1);
    while reached < offset {
        let character = source.window(reached..offset, 1).await?;
        if character.next > offset {
            return Ok(character.start().min(offset));
        }
        reached = character.next;
    }
    Ok(offset)
}

/// A read's JSON, never held whole: it may be as long as history is.
fn read_in_parts(
    source: Box<dyn Source>,
    Range { mut start, end }: Range<u64>,
) -> impl Stream<Item = Result<String, RegistryError>> {
    async_stream::try_stream! {
        let (mut lossy, mut comma) = (false, "");
        yield r#"{"chunks":["#.to_owned();
        while start < end {
            let window = source.window(start..end, READ_BYTES).await?;
            lossy |= window.chunks.first().is_none_or(|first| first.at > start);
            start = window.next;
            let item = |chunk| [std::mem::replace(&mut comma, ","), &to_json(chunk)].concat();
            yield window.chunks.iter().map(item).collect();
        }
        yield format!(r#"],"next":{end},"lossy":{lossy}}}"#);
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Text {
    text: String,
    channel: Option<Channel>,
    #[serde(default)]
    gap_before: bool,
    at: Option<f64>,
}

pub async fn write(
    app: AppState,
    author: Author,
    Name(name): Name,
    body: Body<Text>,
) -> Reply<Annotated<Row>> {
    let Text { text, channel, gap_before, at } = body.0;
    let key = app.writable(&author, &name).await?;
    let write = match at.map(check_offset).transpose()? {
        None => Write::Append { text, channel, gap_before },
        Some(at) => Write::Merge {
            chunks: vec![Chunk { at, text, channel, gap_before, size: None }],
            next: 0,
        },
    };
    Ok(Json(app.annotated(app.write(&key, write).await?).await))
}

#[derive(Deserialize)]
pub struct Upload {
    end: Option<String>,
}

pub async fn upload(
    app: AppState,
    author: Author,
    Name(name): Name,
    Params(upload): Params<Upload>,
    body: axum::body::Body,
) -> Reply<Annotated<Row>> {
    let key = app.writable(&author, &name).await?;
    let ends = crate::extract::switch("end", upload.end)?;
    let connection = app.store.connect(&key, app.producer_grace_ms());
    let copied = app.requests.stopping.run_until_cancelled(copy(body, &app, &key)).await;
    copied.ok_or_else(|| RegistryError::Unavailable("the server is stopping".into()))??;
    if ends {
        app.write(&key, Write::End { status: Status::Completed, detail: None, total: 0 }).await?;
    }
    drop(connection);
    // An upload that finished is no lost connection: this write puts the lease back in force.
    let row = app.write(&key, Write::Merge { chunks: Vec::new(), next: 0 }).await?;
    Ok(Json(app.annotated(row).await))
}

async fn copy(body: axum::body::Body, app: &App, key: &str) -> Result<(), ApiError> {
    let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
    let mut decode = |bytes: &[u8], last| {
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = decoder.decode_to_string(bytes, &mut text, last);
        Write::Raw(text)
    };
    let mut body = body.into_data_stream();
    while let Some(bytes) = body.next().await {
        let bytes = bytes.map_err(|it| ApiError::invalid(format!("the upload broke off: {it}")))?;
        app.write(key, decode(&bytes, false)).await?;
    }
    app.write(key, decode(&[], true)).await?;
    Ok(())
}
