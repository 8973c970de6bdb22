//! A whole log as a file, and the tickets that let a browser's plain link fetch one.

use std::io::{self, Write};
use std::task::Waker;

use axum::Json;
use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::response::IntoResponse;
use futures_util::Stream;
use porthole_core::{Caller, RegistryError, Row, Source, Window};
use porthole_term::Format::Text;
use porthole_term::{Playback, Player, Renderer, Size, UNKNOWN_ENDING_NOTICE, gap_notice};
use serde::Deserialize;
use serde_json::{Value, json};

use super::output::READ_BYTES;
use super::{AppState, Reply};
use crate::access::bearer_token;
use crate::extract::{Name, Params};
use crate::{ApiError, Grant};

pub async fn ticket(app: AppState, grant: Grant, Name(name): Name) -> Reply<Value> {
    let key = app.store.find(&name, &grant.caller()).await?.key;
    Ok(Json(json!({ "ticket": app.settings.tickets.mint_ticket(key) })))
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Raw,
    Text,
}

#[derive(Deserialize)]
pub struct Download {
    #[serde(default)]
    format: Format,
    ticket: Option<String>,
}

pub async fn log(
    app: AppState,
    Name(name): Name,
    Params(download): Params<Download>,
    request: Parts,
) -> Result<impl IntoResponse, ApiError> {
    let row = match download.ticket {
        None => {
            app.store.find(&name, &app.grant(bearer_token(&request), &request)?.caller()).await?
        }
        Some(ticket) => {
            let key = app.settings.tickets.redeem(&ticket)?;
            let row =
                app.store.find(&name, &Caller::Everyone).await.ok().filter(|row| row.key == key);
            row.ok_or(RegistryError::UnknownActivity(name))?
        }
    };
    let file_name = row.id.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
    let headers = [
        (CONTENT_TYPE, "text/plain; charset=utf-8".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}.log\"")),
        (CACHE_CONTROL, "no-store".to_owned()),
    ];
    let mut parts = Vec::new();
    for part in app.parts_from(row).await {
        let source = app.store.attach(&part.key, &Caller::Everyone, Waker::noop().clone()).await?;
        parts.push((part, source));
    }
    Ok((headers, Body::from_stream(contents(parts, download.format))))
}

fn contents(
    parts: Vec<(Row, Box<dyn Source>)>,
    format: Format,
) -> impl Stream<Item = io::Result<Vec<u8>>> {
    async_stream::try_stream! {
        let mut file = match format {
            Format::Raw => File::Raw(Raw(Vec::new())),
            Format::Text => File::Text(Box::new(Renderer::new(Text, Size::UNKNOWN, Vec::new()))),
        };
        for (row, source) in &parts {
            let mut playback = Playback::at(0);
            while playback.offset() < row.output_total {
                let window = source.window(playback.offset()..row.output_total, READ_BYTES).await;
                file.play(&mut playback, &window.map_err(io::Error::other)?)?;
                yield std::mem::take(file.written());
            }
        }
        let before_mark = match file {
            File::Raw(_) => "\n",
            File::Text(renderer) => {
                yield renderer.finish()?;
                ""
            }
        };
        if parts.last().is_some_and(|(row, _)| row.is_lost()) {
            yield format!("{before_mark}{UNKNOWN_ENDING_NOTICE}\n").into_bytes();
        }
    }
}

/// A download in the making. In either form, a gap is a line of its own.
enum File {
    Raw(Raw),
    Text(Box<Renderer<Vec<u8>>>),
}

impl File {
    fn play(&mut self, playback: &mut Playback, window: &Window) -> io::Result<()> {
        match self {
            Self::Raw(raw) => playback.play_window(window, raw),
            Self::Text(renderer) => playback.play_window(window, &mut **renderer),
        }
    }

    fn written(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Raw(Raw(bytes)) => bytes,
            Self::Text(renderer) => renderer.get_mut(),
        }
    }
}

/// The text with its escapes.
struct Raw(Vec<u8>);

impl Player for Raw {
    type Error = io::Error;

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.0.write_all(text.as_bytes())
    }

    fn gap(&mut self, bytes: Option<u64>) -> io::Result<()> {
        writeln!(self.0, "\n{}", gap_notice(bytes))
    }

    fn resize(&mut self, _: Size) -> io::Result<()> {
        Ok(())
    }
}
