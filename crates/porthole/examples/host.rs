//! A Rust host: Porthole's router inside its own axum app, with its own registry and sign-in.
//!
//! `cargo run --example host -- FOLDER`, where `FOLDER` is the unpacked npm package.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Component, PathBuf};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use porthole_core::{Config, Correlation, MemoryRegistry, OpenSpec, Registry, Scope};
use porthole_producer::{Producer, SystemHost};
use porthole_server::{ApiError, Authenticator, Grant, Server, Settings, Tokens};

const PAGE: &str = r#"<!doctype html><html lang="en"><meta charset="utf-8"><title>Rust host</title>
<script type="module" src="/package/porthole.js"></script>
<porthole-provider url="/porthole">
  <porthole-roster></porthole-roster>
  <porthole-terminal job-id="welcome"></porthole-terminal>
</porthole-provider>"#;

struct Host {
    registry: Arc<MemoryRegistry>,
    /// The user behind each cookie. A user is also a Porthole session.
    users: Mutex<HashMap<String, String>>,
    package: PathBuf,
}

impl Authenticator for Host {
    fn authenticate(&self, _token: Option<&str>, request: &Parts) -> Result<Grant, ApiError> {
        let cookies = request.headers.get(header::COOKIE).and_then(|it| it.to_str().ok());
        let users = self.users.lock().unwrap();
        let user = cookies.unwrap_or_default().split("; ").find_map(|cookie| users.get(cookie));
        let user = user.ok_or_else(|| ApiError::unauthorized("please sign in"))?;
        Ok(Grant { sessions: vec![user.clone()], ..Grant::default() })
    }
}

/// Signs a visitor in, where a real host would ask for a password, and does some work for them.
async fn visit(State(host): State<Arc<Host>>, Path(user): Path<String>) -> Response {
    if let Err(refusal) = host.registry.add_owner(&user, &Scope::global()) {
        return ApiError::from(refusal).into_response();
    }
    let cookie = format!("visitor={}", Tokens::new_secret());
    host.users.lock().unwrap().insert(cookie.clone(), user.clone());
    tokio::task::spawn_blocking(move || welcome(host.registry.clone(), &user));
    let cookie = format!("{cookie}; Path=/; HttpOnly; SameSite=Strict");
    ([(header::SET_COOKIE, cookie)], Html(PAGE)).into_response()
}

fn welcome(registry: Arc<MemoryRegistry>, user: &str) -> std::io::Result<()> {
    let mut spec = OpenSpec::new("task", "Welcome");
    spec.correlation = Some(Correlation { call_id: None, job_id: Some("welcome".into()) });
    let mut job = Producer::to_registry(registry).in_session(user).open_with(spec);
    writeln!(job, "Hello, {user}")?;
    job.complete();
    Ok(())
}

/// A real host's bundler, or its file server, does this.
async fn package_file(State(host): State<Arc<Host>>, Path(path): Path<PathBuf>) -> Response {
    let inside = path.components().all(|part| matches!(part, Component::Normal(_)));
    let is_wasm = path.extension().is_some_and(|it| it == "wasm");
    let kind = if is_wasm { "application/wasm" } else { "text/javascript" };
    match inside.then(|| std::fs::read(host.package.join(path))) {
        Some(Ok(content)) => ([(header::CONTENT_TYPE, kind)], content).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let package = std::env::args_os().nth(1).unwrap_or("target/npm".into()).into();
    let registry = Arc::new(MemoryRegistry::new(Config::default(), Arc::new(SystemHost)));
    let host = Arc::new(Host { registry: registry.clone(), users: Mutex::default(), package });

    let porthole = Server::new(registry, host.clone(), Settings::default());
    let app = Router::new()
        .route("/users/{user}", get(visit))
        .route("/package/{*path}", get(package_file))
        .with_state(host)
        .nest_service("/porthole", porthole.router());

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/users/alice", listener.local_addr()?);
    axum::serve(listener, app).await
}
