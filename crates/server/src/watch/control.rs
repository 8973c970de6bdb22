//! The streams that keep a viewer's roster and sessions up to date.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use porthole_core::Caller;
use porthole_core::board::millis;
use porthole_core::frames::Frame;

use super::Frames;
use crate::App;

/// A change goes at once; those that follow within this time go together.
const COALESCE: Duration = Duration::from_millis(50);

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
    Box::pin(async_stream::stream! {
        let changes = app.roster.changes(caller.clone());
        let sessions = app.registry.sessions(&caller);
        let mut sent: HashMap<_, _> = sessions.iter().map(|it| (it.id.clone(), it.clone())).collect();
        yield Ok(Frame::Sessions { sessions, removed: Vec::new() });
        if is_v2 {
            yield Ok(Frame::Clock { now: millis(porthole_eventlog::now()) });
        }
        loop {
            let changed = tokio::select! {
                changed = changes.next() => changed,
                _ = trouble.changed() => {
                    let error = trouble.borrow_and_update().clone();
                    yield Ok(Frame::Trouble { error });
                    continue;
                }
            };
            let mut removed: Vec<_> = changed.into_iter().flatten().collect();
            let mut sessions = app.registry.sessions(&Caller::Sessions(removed.clone()));
            removed.retain(|id| sessions.iter().all(|it| it.id != *id) && sent.remove(id).is_some());
            sessions.retain(|it| sent.insert(it.id.clone(), it.clone()).as_ref() != Some(it));
            if !sessions.is_empty() || !removed.is_empty() {
                yield Ok(Frame::Sessions { sessions, removed });
            }
            tokio::time::sleep(COALESCE).await;
        }
    })
}
