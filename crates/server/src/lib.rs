//! Porthole's server as an axum router. It moves frames; the rules are `porthole-core`'s.

#![forbid(unsafe_code)]

mod access;
mod assets;
mod error;
mod events;
mod extract;
mod guard;
mod produce;
mod roster;
mod routes;
mod settings;
mod socket;
mod store;
mod tokens;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use access::{Authenticator, Grant};
pub use assets::Asset;
use axum::Router;
use axum::routing::get;
pub use error::ApiError;
use porthole_core::Registry;
use porthole_core::frames::Fault;
pub use settings::{Hosts, PublicUrl, Settings, parse_origin};
pub use store::{Checkpoint, Health, Search, Store};
pub use tokens::{Claims, Tokens};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How often the registry looks at its deadlines.
const TICK: Duration = Duration::from_millis(250);

/// A server: give its [`router`](Self::router) to axum, or mount it in an app of your own.
#[derive(Clone)]
pub struct Server(Arc<App>);

/// What every route shares.
struct App {
    store: Arc<dyn Store>,
    /// The store's own: the roster, to list and listen to.
    registry: Arc<dyn Registry>,
    trouble: tokio::sync::watch::Sender<Option<Fault>>,
    authenticator: Arc<dyn Authenticator>,
    settings: Settings,
    roster: roster::Hub,
    events: Option<Arc<events::Hub>>,
    stopping: CancellationToken,
    sockets: TaskTracker,
}

impl Server {
    /// Serves `registry` to those whom `authenticator` admits. Call it inside a Tokio runtime.
    pub fn new(
        registry: Arc<dyn Registry>,
        authenticator: Arc<dyn Authenticator>,
        settings: Settings,
    ) -> Self {
        Self::with_store(Arc::new(store::Transient(registry)), authenticator, settings)
    }

    /// The same, for activities that are kept in more than a registry.
    pub fn with_store(
        store: Arc<dyn Store>,
        authenticator: Arc<dyn Authenticator>,
        settings: Settings,
    ) -> Self {
        let (registry, trouble) = (store.registry().clone(), tokio::sync::watch::Sender::new(None));
        let roster = roster::Hub::new(&registry);
        let (stopping, sockets) = (CancellationToken::new(), TaskTracker::new());
        let events = events::Hub::start(&settings, &stopping);
        let app = Arc::new(App {
            store,
            registry,
            trouble,
            authenticator,
            settings,
            roster,
            events,
            stopping,
            sockets,
        });
        let alive = Arc::downgrade(&app);
        tokio::spawn(async move {
            while let Some(app) = alive.upgrade() {
                app.registry.tick();
                app.roster.refresh(&*app.registry);
                let trouble = app.store.health().trouble;
                app.trouble.send_if_modified(|told| std::mem::replace(told, trouble) != *told);
                drop(app);
                tokio::time::sleep(TICK).await;
            }
        });
        Self(app)
    }

    /// Every route, behind the checks on Host and Origin.
    pub fn router(&self) -> Router {
        let routes = routes::router()
            .merge(events::router())
            .route("/api/watch", get(watch::upgrade))
            .route("/api/produce", get(produce::upgrade))
            .route("/healthz", get(async || "ok\n"))
            .method_not_allowed_fallback(async || ApiError::method_not_allowed())
            .fallback(assets::serve)
            .with_state(self.0.clone());
        guard::wrap(routes, &self.0)
    }

    /// Closes every socket and upload. Producers and viewers resume when a server is back.
    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.sockets.close();
        self.0.sockets.wait().await;
        self.0.store.close().await;
    }
}

impl App {
    fn producer_grace_ms(&self) -> u64 {
        self.settings.producer_grace.as_millis().try_into().unwrap_or(u64::MAX)
    }
}
