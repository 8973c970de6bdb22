//! Refusals, as HTTP carries them.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use porthole_core::RegistryError;
use porthole_core::frames::Fault;
use serde_json::json;

/// A refusal: `{"error": {"code", "message"}}` with a status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    status: StatusCode,
    fault: Fault,
    /// A token was given, and it is what was refused.
    of_token: bool,
}

impl ApiError {
    /// A refusal with this status, code and message.
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, fault: Fault::new(code, message), of_token: false }
    }

    /// The same refusal, as one of the token that was given.
    pub(crate) fn of_token(self) -> Self {
        Self { of_token: true, ..self }
    }

    /// Whether the request was sound, and may succeed later.
    pub(crate) fn is_servers_own(&self) -> bool {
        self.status.is_server_error()
    }

    /// 401: the caller is not known.
    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    /// 403: the caller is known, and may not do this.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn method_not_allowed() -> Self {
        let message = "this route does not take that method";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
    }
}

impl From<RegistryError> for ApiError {
    fn from(error: RegistryError) -> Self {
        use RegistryError::*;
        let status = match error {
            UnknownActivity(_) | ForeignActivity(_) | OwnerNotLive(_) => StatusCode::NOT_FOUND,
            KeyInUse => StatusCode::CONFLICT,
            KeyDisposed => StatusCode::GONE,
            TooLong { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            TooMany { .. } => StatusCode::TOO_MANY_REQUESTS,
            NoRegistry | Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self { status, fault: error.into(), of_token: false }
    }
}

impl From<ApiError> for Fault {
    fn from(error: ApiError) -> Self {
        error.fault
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Fault { code, message, .. } = self.fault;
        // RFC 6750, section 3: a request with no token is told of no error.
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some(match self.of_token {
            true => [(WWW_AUTHENTICATE, r#"Bearer realm="porthole", error="invalid_token""#)],
            false => [(WWW_AUTHENTICATE, r#"Bearer realm="porthole""#)],
        });
        let body = Json(json!({ "error": { "code": code, "message": message } }));
        (self.status, challenge, body).into_response()
    }
}
