//! Sessions and rooms together: where each stands, and why.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use porthole_core::board::{Evidence, Standing, millis, newest_by_room};
use porthole_core::turn::Summary;
use porthole_core::{Row, Session, SessionState};
use serde::Serialize;

use crate::{ApiError, App, Grant, Server, events};

/// One entry of `GET /api/sessions`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Listed {
    Plain(Session),
    Agent {
        #[serde(flatten)]
        standing: Standing,
        /// These two are from its latest turn, for a grant that reaches the session itself.
        #[serde(skip_serializing_if = "Option::is_none")]
        agent: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        asks: Option<String>,
    },
}

impl App {
    /// What `describe` makes of each id that a grant reaches: a session's, a room's, or both.
    async fn survey<T>(
        &self,
        grant: &Grant,
        describe: impl Fn(Option<Standing>, Evidence, Option<&Session>) -> Option<T>,
    ) -> Result<Vec<T>, ApiError> {
        let (rooms, steps) = events::rooms(self, grant).await?;
        let (sessions, steps) = (self.registry.sessions(&grant.caller()), newest_by_room(&steps));
        let mut known: BTreeMap<_, _> = rooms.iter().map(|it| (&it.id, (None, Some(it)))).collect();
        for session in &sessions {
            known.entry(&session.id).or_default().0 = Some(session);
        }
        let now = millis(porthole_eventlog::now());
        let described = known.into_iter().filter_map(|(id, (session, room))| {
            let evidence = Evidence {
                title: session.and_then(|session| session.title.as_deref()),
                room,
                step: steps.get(id.as_str()).copied(),
                activities: &session.map(|_| self.registry.group(Some(id))).unwrap_or_default(),
            };
            let additions = |row: &Row| Some(self.registry.additions(&row.key).as_of(row));
            describe(Standing::with_additions(id, evidence, &additions, now), evidence, session)
        });
        Ok(described.collect())
    }
}

pub async fn sessions(
    State(app): State<Arc<App>>,
    grant: Grant,
) -> Result<Json<Vec<Listed>>, ApiError> {
    let listed = app.survey(&grant, |standing, evidence, session| match evidence.room {
        Some(room) if room.agent.is_some() => {
            let turns = session.map(|session| app.registry.turns(&session.id)).unwrap_or_default();
            let latest = turns.into_iter().max_by_key(|turn| turn.value.started_at);
            let Summary { agent, asks, .. } =
                latest.and_then(|turn| turn.additions.turn).unwrap_or_default();
            standing.map(|standing| {
                let asks = asks.filter(|_| standing.state == SessionState::Waiting);
                Listed::Agent { standing, agent, asks }
            })
        }
        _ => session.cloned().map(|session| {
            let waiting =
                standing.map(|it| it.state).filter(|state| *state == SessionState::Waiting);
            Listed::Plain(Session { state: waiting.unwrap_or(session.state), ..session })
        }),
    });
    listed.await.map(Json)
}

impl Server {
    /// The sessions that need a person now, each under the name of its
    /// [`occasion`](Standing::occasion).
    pub async fn needs(&self) -> Result<Vec<(String, Standing)>, ApiError> {
        let everything = Grant { all: true, ..Grant::default() };
        let needs = self.0.survey(&everything, |standing, evidence, _| {
            let standing = standing.filter(|it| it.state.needs_attention())?;
            Some((standing.occasion(evidence), standing))
        });
        needs.await
    }

    /// Whether this server is the one to do a deed, as [`Store::claim`](crate::Store::claim).
    pub async fn claim(&self, name: &str) -> bool {
        self.0.store.claim(name).await
    }
}
