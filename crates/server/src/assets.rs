//! The page and its files. They hold no data, so they need no token.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    REFERRER_POLICY, VARY,
};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use crate::{ApiError, App};

/// Even if markup did get into the page, it could run nothing and send nothing away.
const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
    img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// One file of the page.
#[derive(Clone, Copy, Debug)]
pub struct Asset {
    /// Its path, with no leading slash. Files under `assets/` have a hash in their name.
    pub path: &'static str,
    /// Its content.
    pub plain: &'static [u8],
    /// The same, compressed with gzip.
    pub gzip: &'static [u8],
}

pub async fn serve(
    State(app): State<Arc<App>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let path = uri.path().strip_prefix('/').filter(|it| !it.is_empty()).unwrap_or("index.html");
    let asset = app.settings.assets.iter().find(|asset| asset.path == path).ok_or_else(|| {
        ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("there is no {}", uri.path()))
    })?;
    if method != Method::GET && method != Method::HEAD {
        return Err(ApiError::method_not_allowed());
    }
    let cache =
        if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
    let common = [
        (CONTENT_TYPE, content_type(path)),
        (CACHE_CONTROL, cache),
        (VARY, "accept-encoding"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
    ];
    let accepted = headers.get(ACCEPT_ENCODING).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let brotli = app.settings.brotli.iter().find(|it| it.0 == path).map(|it| ("br", it.1));
    let mut encodings = brotli.into_iter().chain([("gzip", asset.gzip)]);
    Ok(match encodings.find(|(name, _)| accepted.split(',').any(|it| names(it, name))) {
        Some((name, body)) => (common, [(CONTENT_ENCODING, name)], body).into_response(),
        None => (common, asset.plain).into_response(),
    })
}

/// Whether one entry of `Accept-Encoding` accepts this encoding.
fn names(entry: &str, encoding: &str) -> bool {
    let (name, weight) = entry.split_once(';').unwrap_or((entry, ""));
    let is_refused = weight.trim().trim_start_matches("q=").parse() == Ok(0.0_f32);
    name.trim().eq_ignore_ascii_case(encoding) && !is_refused
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("webmanifest") => "application/manifest+json",
        _ => "application/octet-stream",
    }
}
