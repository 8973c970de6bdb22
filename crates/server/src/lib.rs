//! Porthole's server as an axum router. It moves frames; the rules are `porthole-core`'s.

#![forbid(unsafe_code)]

mod access;
mod alerts;
mod assets;
mod author;
mod board;
mod connections;
mod deleting;
mod error;
mod events;
mod extract;
mod gate;
mod glances;
mod guard;
mod invites;
mod metrics;
mod parts;
mod produce;
mod roster;
mod routes;
mod settings;
mod socket;
mod tokens;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use access::{Authenticator, Grant};
pub use assets::Asset;
use axum::Router;
use axum::routing::get;
pub use error::ApiError;
use futures_util::{StreamExt, stream};
use gate::Gate;
use porthole_core::frames::Fault;
use porthole_core::{Annotated, Caller, Registry, Row};
pub use porthole_store::{Caps, Checkpoint, Health, Replay, Search, SharedJournal, Store};
pub use settings::{Hosts, PublicUrl, Settings, parse_origin};
pub use tokens::{Claims, Tokens};
use tokio::net::TcpListener;

/// How often the registry looks at its deadlines.
const TICK: Duration = Duration::from_millis(250);
/// How long a stopping server goes on taking what producers have sent, and answering requests.
const INTAKE_DRAIN: Duration = Duration::from_secs(1);
/// How long viewers then have to take the rest.
const VIEWER_DRAIN: Duration = Duration::from_secs(2);

/// A server: let it [`serve`](Self::serve), or mount its [`router`](Self::router) in your own app.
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
    glances: glances::Glances,
    deletions: deleting::Ledger,
    invites: Arc<dyn porthole_store::Invites>,
    events: Option<Arc<events::Hub>>,
    metrics: metrics::Metrics,
    try_alerts: std::sync::OnceLock<alerts::TryOut>,
    requests: Gate,
    producers: Gate,
    viewers: Gate,
}

impl Server {
    /// Serves `registry` to those whom `authenticator` admits. Call it inside a Tokio runtime.
    pub fn new(
        registry: Arc<dyn Registry>,
        authenticator: Arc<dyn Authenticator>,
        settings: Settings,
    ) -> Self {
        Self::with_store(Arc::new(porthole_store::Transient(registry)), authenticator, settings)
    }

    /// The same, for activities that are kept in more than a registry.
    pub fn with_store(
        store: Arc<dyn Store>,
        authenticator: Arc<dyn Authenticator>,
        settings: Settings,
    ) -> Self {
        let (registry, trouble) = (store.registry().clone(), tokio::sync::watch::Sender::new(None));
        let roster = roster::Hub::new(&registry);
        let viewers = Gate::new(VIEWER_DRAIN);
        let events = events::Hub::start(&settings, store.journal(), &viewers.stopping);
        let metrics = metrics::Metrics::new(&registry.list(&Caller::Everyone));
        let deletions = deleting::Ledger::open(&settings);
        let app = Arc::new(App {
            deletions,
            invites: store
                .invites()
                .unwrap_or_else(|| Arc::new(invites::OwnInvites::open(&settings))),
            store,
            registry,
            trouble,
            authenticator,
            settings,
            roster,
            glances: Default::default(),
            events,
            metrics,
            try_alerts: Default::default(),
            requests: Gate::new(INTAKE_DRAIN),
            producers: Gate::new(INTAKE_DRAIN),
            viewers,
        });
        let alive = Arc::downgrade(&app);
        tokio::spawn(glances::Glances::keep_up(alive.clone()));
        tokio::spawn(deleting::keep_up(alive.clone()));
        tokio::spawn(async move {
            while let Some(app) = alive.upgrade() {
                app.registry.tick();
                let stirred = app.roster.refresh(&*app.registry);
                // A producer in this process writes to the registry itself.
                for row in stirred.iter().filter(|row| {
                    !app.store.is_shared() && row.output_total > 0 && app.needs_glance(row)
                }) {
                    app.glances.wrote(&row.key, row.output_total);
                }
                if stirred.iter().any(Row::is_lost) {
                    app.metrics.count_unknown_endings(&app.registry.list(&Caller::Everyone));
                }
                app.report_trouble();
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
            .route("/metrics", get(metrics::show))
            .method_not_allowed_fallback(async || ApiError::method_not_allowed())
            .fallback(assets::serve)
            .with_state(self.0.clone());
        guard::wrap(routes, &self.0)
    }

    /// Answers on `listener` until [`stop`](Self::stop), to at most `connections` at a time.
    pub async fn serve(&self, listener: TcpListener, connections: usize) {
        // Before any new work can come into a session whose deletion was cut short.
        self.0.finish_deletions().await;
        connections::serve(self.0.clone(), self.router(), listener, connections).await;
    }

    /// Takes what producers have sent, gives viewers what it holds, and closes every socket and
    /// the store. Both resume when a server is back.
    pub async fn stop(&self) {
        tokio::join!(self.0.requests.close(), self.0.producers.close());
        self.0.viewers.close().await;
        self.0.store.close().await;
    }
}

impl App {
    /// Tells viewers and the log when the store's trouble changes.
    fn report_trouble(&self) {
        let trouble = self.store.health().trouble;
        if *self.trouble.borrow() != trouble {
            match &trouble {
                Some(fault) => tracing::warn!("{fault}"),
                None => tracing::info!("the store works again"),
            }
            self.trouble.send_replace(trouble);
        }
    }

    fn needs_glance(&self, row: &Row) -> bool {
        self.registry.additions(&row.key).turn.is_none()
    }

    /// Rows of the roster, as viewers get them.
    fn listed(&self, rows: Vec<Row>) -> Vec<Annotated<Row>> {
        let annotate = |value: Row| Annotated {
            additions: self.registry.additions(&value.key).as_of(&value),
            value,
        };
        rows.into_iter().map(annotate).collect()
    }

    /// The same for any row.
    async fn annotated(&self, value: Row) -> Annotated<Row> {
        Annotated { additions: self.store.additions(&value.key).await.as_of(&value), value }
    }

    async fn all_annotated(&self, rows: impl IntoIterator<Item = Row>) -> Vec<Annotated<Row>> {
        stream::iter(rows).then(|row| self.annotated(row)).collect().await
    }

    fn producer_grace_ms(&self) -> u64 {
        self.settings.producer_grace.as_millis().try_into().unwrap_or(u64::MAX)
    }
}
