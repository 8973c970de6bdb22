//! The HTTP API for activities and sessions.

mod activities;
mod deletion;
mod download;
mod history;
mod invites;
mod output;
mod search;
mod sessions;
mod turns;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, patch, post};

use crate::App;

type AppState = axum::extract::State<Arc<App>>;
type Reply<T> = Result<axum::Json<T>, crate::ApiError>;

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/api/activities", get(activities::list).post(activities::open))
        .route(
            "/api/activities/{id}",
            get(activities::get).patch(activities::update).delete(deletion::of_run),
        )
        .route("/api/activities/{id}/end", post(activities::end))
        .route(
            "/api/activities/{id}/output",
            get(output::read).post(output::write).put(output::upload),
        )
        .route("/api/activities/{id}/log", get(download::log))
        .route("/api/activities/{id}/ticket", post(download::ticket))
        .route("/api/activities/{id}/checkpoint", get(history::checkpoint))
        .route("/api/alerts/test", post(crate::alerts::test))
        .route("/api/history", get(history::search))
        .route("/api/invites", get(invites::list))
        .route("/api/invites/{name}", post(invites::add).delete(invites::revoke))
        .route("/api/reach", get(crate::access::reach))
        .route("/api/search", get(search::search))
        .route("/api/sessions", get(crate::board::sessions))
        .route("/api/sessions/{id}", patch(sessions::rename).delete(deletion::of_session))
        .route("/api/sessions/{id}/turns", get(turns::list))
        .route("/api/sessions/{id}/turn", get(turns::get))
}
