//! What a server could tell someone of, and the route that has it send a test alert.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use futures_util::future::BoxFuture;
use porthole_core::alerts::{Alert, Trial};
use porthole_core::board::{Evidence, millis};
use porthole_core::inbox::Scene;

use crate::{ApiError, App, Grant, Server, events};

pub type TryOut = Box<dyn Fn() -> BoxFuture<'static, Vec<Trial>> + Send + Sync>;

impl Server {
    /// Every alert that is true now. Agents' finished turns are among them only if asked for, since
    /// that reads all of the journal's tasks.
    pub async fn alerts(&self, with_turns: bool) -> Result<Vec<Alert>, ApiError> {
        let (app, everything) = (&self.0, Grant { all: true, ..Grant::default() });
        let mut tasks =
            if with_turns { events::tasks(app, &everything).await? } else { Vec::new() };
        tasks.sort_by(|a, b| a.started.total_cmp(&b.started));
        let latest = BTreeMap::from_iter(tasks.iter().map(|task| (task.room.as_deref(), &**task)));
        let of_session =
            |scene: Scene, _: Option<&_>| Some(scene.alerts(latest.get(&scene.id).copied()));
        let owned = app.survey(&everything, false, of_session).await?;
        let unowned = Scene {
            id: None,
            evidence: Evidence { activities: &app.registry.group(None), ..Evidence::default() },
            turn: None,
            additions: &|row| app.additions_of(row),
            now: millis(porthole_eventlog::now()),
        };
        Ok(owned.into_iter().flatten().chain(unowned.alerts(None)).collect())
    }

    /// Says what `POST /api/alerts/test` does. Only the first call counts.
    pub fn on_test_alert<F>(&self, try_out: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Vec<Trial>> + Send + 'static,
    {
        self.0.try_alerts.get_or_init(|| Box::new(move || Box::pin(try_out())));
    }
}

pub async fn test(State(app): State<Arc<App>>, grant: Grant) -> Result<Json<Vec<Trial>>, ApiError> {
    grant.check_write(None)?;
    Ok(Json(match app.try_alerts.get() {
        Some(try_out) => try_out().await,
        None => Vec::new(),
    }))
}
