//! What a request passes before it reaches a route: Host, Origin, and a proxy's path prefix.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use tower_http::cors::{Any, CorsLayer};

use crate::{ApiError, App, Hosts, Settings};

pub fn wrap(routes: Router, app: &Arc<App>) -> Router {
    // Only requests that `admit` lets in come this far.
    let cors = CorsLayer::new()
        .allow_origin(tower_http::cors::AllowOrigin::mirror_request())
        .allow_methods(Any)
        .allow_headers([AUTHORIZATION, CONTENT_TYPE])
        .max_age(Duration::from_secs(600));
    // An outer router, so that the path is rewritten before it is matched.
    Router::new().fallback_service(routes.layer(cors)).layer(from_fn_with_state(app.clone(), admit))
}

async fn admit(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    if let Err(refusal) = check(&app.settings, &request) {
        // A page learns nothing from a refused socket, so it asks here, and may read why.
        let is_probe = path_of(&app.settings, &request) == "/healthz";
        return (is_probe.then_some([(ACCESS_CONTROL_ALLOW_ORIGIN, "*")]), refusal).into_response();
    }
    // Some proxies take the prefix off and some leave it on.
    let prefix = app.settings.public_url.as_ref().map_or("", |url| &url.prefix);
    let target = request.uri().path_and_query().map_or("", |it| it.as_str());
    if let Some(rest) = target.strip_prefix(prefix).filter(|_| !prefix.is_empty()) {
        if rest.is_empty() || rest.starts_with('?') {
            return Redirect::temporary(&format!("{prefix}/{rest}")).into_response();
        }
        if let Some(inner) = rest.parse().ok().filter(|_| rest.starts_with('/')) {
            *request.uri_mut() = inner;
        }
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn check(settings: &Settings, request: &Request) -> Result<(), ApiError> {
    let header = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
    let host =
        header(HOST).or(request.uri().authority().map(Authority::as_str)).unwrap_or_default();
    if !answers_to(settings, host) {
        let message = format!("this server does not answer to {host:?}; see --public-url");
        return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden_host", message));
    }
    // The module holds no data, and must load in order to say that an origin is not allowed.
    let path = path_of(settings, request);
    let is_module = matches!(path, "/porthole.js" | "/connect.js") || path.starts_with("/assets/");
    match header(ORIGIN).filter(|_| !is_module) {
        Some(origin) if !admits_origin(settings, origin, host) => {
            let message = format!("the origin {origin:?} is not allowed; see --allow-origin");
            Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden_origin", message))
        }
        _ => Ok(()),
    }
}

/// The path below a proxy's prefix.
fn path_of<'a>(settings: &Settings, request: &'a Request) -> &'a str {
    let (path, public) = (request.uri().path(), settings.public_url.as_ref());
    let inner = public.and_then(|url| path.strip_prefix(&url.prefix));
    inner.filter(|inner| inner.starts_with('/')).unwrap_or(path)
}

fn answers_to(settings: &Settings, host: &str) -> bool {
    let authority = host.parse::<Authority>().ok();
    let name = authority.as_ref().map_or("", Authority::host).to_ascii_lowercase();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    let by_rule = match settings.hosts {
        Hosts::Loopback => address.is_ok_and(|address| address.is_loopback()),
        Hosts::Addresses => address.is_ok(),
        Hosts::Any => true,
    };
    by_rule || name == "localhost" || settings.public_url.as_ref().is_some_and(|it| it.host == name)
}

fn admits_origin(settings: &Settings, origin: &str, host: &str) -> bool {
    let own = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
    own.is_some_and(|own| own.eq_ignore_ascii_case(host))
        || settings.public_url.as_ref().is_some_and(|url| url.origin == origin)
        || settings.allowed_origins.iter().any(|allowed| allowed == origin)
}
