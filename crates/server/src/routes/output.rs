//! Reading and writing output over plain HTTP.

use axum::Json;
use futures_util::StreamExt;
use porthole_core::{
    Channel, Chunk, Handle, Read, RegistryError, Row, Status, check_offset, pieces,
};
use serde::Deserialize;

use super::activities::row_of;
use super::{AppState, Reply};
use crate::extract::{Body, Name, Params};
use crate::{ApiError, Grant};

#[derive(Deserialize)]
pub struct Bounds {
    from: Option<String>,
    to: Option<String>,
}

fn offset(text: Option<String>, otherwise: u64) -> Result<u64, RegistryError> {
    text.map_or(Ok(otherwise), |text| check_offset(text.parse().unwrap_or(f64::NAN)))
}

pub async fn read(
    app: AppState,
    grant: Grant,
    Name(name): Name,
    Params(bounds): Params<Bounds>,
) -> Reply<Read> {
    // An unknown activity is refused before a bad offset is.
    let key = app.registry.get(&name, &grant.caller())?.key;
    let range = offset(bounds.from, 0)?..offset(bounds.to, u64::MAX)?;
    if range.end < range.start {
        return Err(ApiError::invalid("the offset `to` must not be below `from`"));
    }
    Ok(Json(app.registry.read(&key, range, &grant.caller())?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Write {
    text: String,
    channel: Option<Channel>,
    #[serde(default)]
    gap_before: bool,
    at: Option<f64>,
}

pub async fn write(app: AppState, grant: Grant, Name(name): Name, body: Body<Write>) -> Reply<Row> {
    let Write { text, channel, gap_before, at } = body.0;
    let activity = app.writable(&grant, &name)?;
    match at {
        None => activity.append(&text, channel, gap_before),
        Some(at) => {
            let chunk = Chunk { at: check_offset(at)?, text, channel, gap_before, size: None };
            check_offset(chunk.end() as f64)?;
            activity.merge(&chunk);
        }
    }
    row_of(&app, &activity)
}

#[derive(Deserialize)]
pub struct Upload {
    end: Option<String>,
}

pub async fn upload(
    app: AppState,
    grant: Grant,
    Name(name): Name,
    Params(upload): Params<Upload>,
    body: axum::body::Body,
) -> Reply<Row> {
    let activity = app.writable(&grant, &name)?;
    let ends = match upload.end.as_deref() {
        None | Some("0" | "false") => false,
        Some("1" | "true" | "") => true,
        Some(other) => return Err(ApiError::invalid(format!("end must be 1 or 0, not {other:?}"))),
    };
    let connection = activity.connect(app.producer_grace_ms());
    let copied = app.stopping.run_until_cancelled(copy(body, &activity)).await;
    copied.unwrap_or_else(|| Err(ApiError::invalid("the server is stopping")))?;
    if ends {
        activity.end(Status::Completed, None);
    }
    drop(connection);
    // An upload that finished is no lost connection: this write puts the lease back in force.
    activity.skip_to(0);
    row_of(&app, &activity)
}

async fn copy(body: axum::body::Body, activity: &Handle) -> Result<(), ApiError> {
    let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
    let mut store = |bytes: &[u8], last| {
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = decoder.decode_to_string(bytes, &mut text, last);
        pieces(&text).for_each(|piece| activity.append(piece, None, false));
    };
    let mut body = body.into_data_stream();
    while let Some(bytes) = body.next().await {
        store(
            &bytes.map_err(|it| ApiError::invalid(format!("the upload broke off: {it}")))?,
            false,
        );
    }
    store(&[], true);
    Ok(())
}
