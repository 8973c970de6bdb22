//! The streams that keep a viewer's roster and sessions up to date.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use porthole_core::board::millis;
use porthole_core::frames::{Frame, to_json};
use porthole_core::{Caller, Deletion, stable_hash};
use porthole_eventlog::{Deletions, Stage};

use super::Frames;
use crate::App;

/// A change goes at once; those that follow within this time go together.
const COALESCE: Duration = Duration::from_millis(50);
/// Older sessions than the latest so many go by what the journal says of them.
const MAX_TURNS: usize = 200;
/// How many of the latest deletions a viewer is told of, which may have been away for them.
const MAX_DELETIONS: usize = 200;

pub fn rows(app: Arc<App>, caller: Caller) -> Frames {
    Box::pin(async_stream::stream! {
        let changes = app.roster.changes(caller.clone());
        yield Ok(Frame::AnnotatedBaseline { activities: app.listed(app.registry.list(&caller)) });
        loop {
            for session_id in changes.next().await {
                let activities = app.listed(app.registry.group(session_id.as_deref()));
                yield Ok(Frame::AnnotatedRows { session_id, activities });
            }
            tokio::time::sleep(COALESCE).await;
        }
    })
}

pub fn sessions(app: Arc<App>, caller: Caller, is_v2: bool) -> Frames {
    let mut trouble = app.trouble.subscribe();
    if trouble.borrow().is_some() {
        trouble.mark_changed();
    }
    let (mut deletions, mut told) = (app.deletions.all.subscribe(), Vec::new());
    deletions.mark_changed();
    Box::pin(async_stream::stream! {
        let changes = app.roster.changes(caller.clone());
        let sessions = app.registry.sessions(&caller);
        let mut sent: HashMap<_, _> = sessions.iter().map(|it| (it.id.clone(), it.clone())).collect();
        yield Ok(Frame::Sessions { sessions, removed: Vec::new() });
        let mut turns = Turns::default();
        if is_v2 {
            yield Ok(Frame::Clock { now: millis(porthole_eventlog::now()) });
            if let Some(frame) = turns.news(&app, sent.keys()) {
                yield Ok(frame);
            }
        }
        loop {
            let changed = tokio::select! {
                changed = changes.next() => changed,
                _ = deletions.changed(), if is_v2 => {
                    let deletions = untold(&deletions.borrow_and_update(), &caller, &mut told);
                    if !deletions.is_empty() {
                        yield Ok(Frame::Deleted { deletions });
                    }
                    continue;
                }
                _ = trouble.changed() => {
                    let error = trouble.borrow_and_update().clone();
                    yield Ok(Frame::Trouble { error });
                    continue;
                }
            };
            let mut removed: Vec<_> = changed.into_iter().flatten().collect();
            let mut sessions = app.registry.sessions(&Caller::Sessions(removed.clone()));
            let turns = is_v2.then(|| turns.news(&app, &removed)).flatten();
            removed.retain(|id| sessions.iter().all(|it| it.id != *id) && sent.remove(id).is_some());
            sessions.retain(|it| sent.insert(it.id.clone(), it.clone()).as_ref() != Some(it));
            if !sessions.is_empty() || !removed.is_empty() {
                yield Ok(Frame::Sessions { sessions, removed });
            }
            if let Some(frame) = turns {
                yield Ok(frame);
            }
            tokio::time::sleep(COALESCE).await;
        }
    })
}

/// Those of the latest deletions that `caller` may know of, and has not been `told`.
fn untold(all: &Deletions, caller: &Caller, told: &mut Vec<Deletion>) -> Vec<Deletion> {
    // Only once it has gone, or a viewer that asks again could get it again.
    let gone =
        all.iter().rev().filter(|(_, stage)| *stage >= Stage::Turn).map(|(deletion, _)| deletion);
    let seen = gone.filter(|it| caller.may_see(it.session.as_deref()));
    let before =
        std::mem::replace(told, seen.take(MAX_DELETIONS).map(Deletion::for_viewers).collect());
    told.iter().rev().filter(|deletion| !before.contains(deletion)).cloned().collect()
}

/// What one viewer has been sent of each session's latest turn, as a hash.
#[derive(Default)]
struct Turns(HashMap<String, u64>);

impl Turns {
    fn news<'a>(
        &mut self,
        app: &App,
        sessions: impl IntoIterator<Item = &'a String>,
    ) -> Option<Frame> {
        let news = |id: &String| {
            let Some(turn) = app.registry.latest_turn(id) else {
                self.0.remove(id);
                return None;
            };
            let hash = stable_hash(to_json(&(&turn.value.key, turn.value.status, &turn.additions)));
            (self.0.insert(id.clone(), hash) != Some(hash)).then_some(turn)
        };
        let mut latest: Vec<_> = sessions.into_iter().filter_map(news).collect();
        latest.sort_by_key(|turn| Reverse(turn.value.finished_at.unwrap_or(u64::MAX)));
        latest.truncate(MAX_TURNS);
        (!latest.is_empty()).then_some(Frame::Turns { latest })
    }
}
