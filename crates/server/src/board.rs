//! Sessions and rooms together: where each stands, and why.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use porthole_core::board::{Evidence, Standing, millis, newest_by_room};
use porthole_core::inbox::Scene;
use porthole_core::turn::Summary;
use porthole_core::{Additions, Row, Session, SessionState};
use serde::{Deserialize, Serialize};

use crate::extract::Params;
use crate::{ApiError, App, Grant, Server, events};

const MAX_PAGE: usize = 1_000;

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
    /// What `describe` makes of each id that a grant reaches: a session's, a room's, or both. A room
    /// with no recent event counts only `with_old`.
    pub(crate) async fn survey<T>(
        &self,
        grant: &Grant,
        with_old: bool,
        describe: impl Fn(Scene, Option<&Session>) -> Option<T>,
    ) -> Result<Vec<T>, ApiError> {
        let (rooms, steps) = events::rooms(self, grant, with_old).await?;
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
            let turn = session.and_then(|_| self.registry.latest_turn(id));
            let additions = &|row: &Row| self.additions_of(row);
            describe(Scene { id: Some(id), evidence, turn: turn.as_ref(), additions, now }, session)
        });
        Ok(described.collect())
    }

    pub(crate) fn additions_of(&self, row: &Row) -> Option<Additions> {
        Some(self.registry.additions(&row.key).as_of(row))
    }
}

/// With either, the list goes through every session that there has been.
#[derive(Deserialize)]
pub struct Paging {
    after: Option<String>,
    limit: Option<usize>,
}

pub async fn sessions(
    State(app): State<Arc<App>>,
    grant: Grant,
    Params(Paging { after, limit }): Params<Paging>,
) -> Result<Json<Vec<Listed>>, ApiError> {
    if limit > Some(MAX_PAGE) {
        return Err(ApiError::invalid(format!("limit may be at most {MAX_PAGE}")));
    }
    let is_paged = after.is_some() || limit.is_some();
    let listed = app.survey(&grant, is_paged, |scene, session| match scene.evidence.room {
        _ if scene.id <= after.as_deref() => None,
        Some(room) if room.agent.is_some() => {
            let Summary { agent, asks, .. } =
                scene.turn.and_then(|turn| turn.additions.turn.clone()).unwrap_or_default();
            scene.standing().map(|standing| {
                let asks = asks.filter(|_| standing.state == SessionState::Waiting);
                Listed::Agent { standing, agent, asks }
            })
        }
        _ => session.cloned().map(|session| {
            let waiting =
                scene.standing().map(|it| it.state).filter(|state| *state == SessionState::Waiting);
            Listed::Plain(Session { state: waiting.unwrap_or(session.state), ..session })
        }),
    });
    let most = if is_paged { limit.unwrap_or(MAX_PAGE) } else { usize::MAX };
    Ok(Json(listed.await?.into_iter().take(most).collect()))
}

impl Server {
    /// The sessions that need a person now, each under the name of its
    /// [`occasion`](Standing::occasion).
    pub async fn needs(&self) -> Result<Vec<(String, Standing)>, ApiError> {
        let everything = Grant { all: true, ..Grant::default() };
        let needs = self.0.survey(&everything, false, |scene, _| {
            let standing = scene.standing().filter(|it| it.state.needs_attention())?;
            Some((standing.occasion(scene.evidence), standing))
        });
        needs.await
    }

    /// Whether this server is the one to do a deed, as [`Store::claim`](crate::Store::claim).
    pub async fn claim(&self, name: &str) -> bool {
        self.0.store.claim(name).await
    }
}
