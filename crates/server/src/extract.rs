//! axum's extractors, refusing in Porthole's form of error.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::ApiError;

/// The largest JSON body, and the largest message from a producer.
pub const MAX_BODY_BYTES: usize = 8 << 20;

/// A JSON body, whatever its Content-Type says: `curl -d` sends the wrong one.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, ApiError> {
        axum::extract::DefaultBodyLimit::max(MAX_BODY_BYTES).apply(&mut request);
        let bytes = Bytes::from_request(request, state).await.map_err(|refusal| {
            match refusal.status() {
                status @ StatusCode::PAYLOAD_TOO_LARGE => {
                    let message = format!("the body is over the limit of {MAX_BODY_BYTES} bytes");
                    ApiError::new(status, "too_long", message)
                }
                _ => ApiError::invalid(refusal.body_text()),
            }
        })?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let body = axum::Json::from_bytes(json).map_err(|it| ApiError::invalid(it.body_text()))?;
        Ok(Self(body.0))
    }
}

/// The query string.
pub struct Params<T>(pub T);

pub fn query<T: DeserializeOwned>(request: &Parts) -> Result<T, ApiError> {
    let query =
        Query::try_from_uri(&request.uri).map_err(|it| ApiError::invalid(it.body_text()))?;
    Ok(query.0)
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        query(request).map(Self)
    }
}

/// A parameter of the query that is on or off.
pub fn switch(name: &str, value: Option<String>) -> Result<bool, ApiError> {
    match value.as_deref() {
        None | Some("0" | "false") => Ok(false),
        Some("1" | "true" | "") => Ok(true),
        Some(other) => Err(ApiError::invalid(format!("{name} must be 1 or 0, not {other:?}"))),
    }
}

/// The `{id}` in the path.
pub struct Name(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(request, state).await;
        path.map(|Path(name)| Self(name)).map_err(|it| ApiError::invalid(it.body_text()))
    }
}
