//! A session's turns, and a step's activity, as signals.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::Connection;
use porthole_core::Row;
use porthole_core::turn::{Head, Outline};

use crate::boxed::{effect, memo};
use crate::live::Live;

/// The list of one session's turns, kept up to date for as long as its reactive owner lives.
#[derive(Clone, Copy)]
pub struct Turns {
    /// The session's id.
    pub session: Signal<Option<String>>,
    /// The turns, oldest first, once the server has answered.
    pub heads: Memo<Option<Vec<Head>>>,
    /// Why the last request failed.
    pub error: Memo<Option<String>>,
}

impl Turns {
    /// Follows whichever session is named.
    pub fn of(live: Live, session: Signal<Option<String>>) -> Self {
        let (list, changed) = (StoredValue::new_local(None), ArcTrigger::new());
        let tell = changed.clone();
        effect(move || {
            let notify = tell.clone();
            let follow = |id: String| (live.client().list_turns(&id, move || notify.notify()), id);
            list.set_value(session.get().map(follow));
            tell.notify();
        });
        // The list of the session before must not show, even for a moment.
        let both = memo(move |_| {
            changed.track();
            let (list, session) = (list.try_read_value()?, session.get());
            let (list, _) = list.as_ref().filter(|(_, id)| Some(id) == session.as_ref())?;
            Some((list.heads(), list.error()))
        });
        let heads = memo(move |_| both.read().as_ref()?.0.clone());
        Self { session, heads, error: memo(move |_| both.read().as_ref()?.1.clone()) }
    }

    /// Whether any turn is kept in full, and not only in the journal. `None` until that is known.
    pub fn has_detail(self) -> Option<bool> {
        let known =
            self.heads.read().as_ref().map(|heads| heads.iter().any(|head| head.key.is_some()));
        known.or(self.error.read().as_ref().map(|_| false))
    }
}

/// A turn as far as it has arrived, or why it cannot be read.
pub type Reading = ReadSignal<Option<Result<Arc<Outline>, String>>>;

/// Reads a turn for as long as the reactive owner lives.
pub fn read(live: Live, session: String, head: Memo<Head>) -> Reading {
    let (reading, set_reading) = signal(None);
    let (reader, changed) = (StoredValue::new_local(None), ArcTrigger::new());
    // A stream tells of its own changes. What only the journal has is asked for again.
    let version = memo(move |_| {
        head.with(|head| (head.key.clone(), head.key.is_none().then(|| head.clone())))
    });
    let tell = changed.clone();
    effect(move || {
        version.with(|_| ());
        let notify = tell.clone();
        let client = live.client();
        reader.set_value(Some(
            client.read_turn(&session, &head.read_untracked(), move || notify.notify()),
        ));
    });
    effect(move || {
        changed.track();
        if let Some(turn) = reader.read_value().as_ref().and_then(|reader| reader.turn()) {
            set_reading.set(Some(turn.map(|turn| Arc::new(turn.into()))));
        }
    });
    reading
}

/// The row with this key: from the roster, or while `is_wanted` from history. It is `Some(None)`
/// if the server has none.
pub fn activity(
    live: Live,
    key: Memo<Option<String>>,
    is_wanted: Signal<bool>,
) -> Memo<Option<Option<Row>>> {
    let listed = memo(move |_| {
        let key = key.get()?;
        live.roster(|roster| Some(roster.joined(roster.find(&key)?)))
    });
    let (stored, is_listed) = (RwSignal::new(None), memo(move |_| listed.read().is_some()));
    let is_due =
        memo(move |_| is_wanted.get() && !is_listed.get() && live.connection() == Connection::Open);
    effect(move || {
        if let Some(key) = key.get().filter(|_| is_due.get()) {
            let client = live.client();
            spawn_local(async move { drop(stored.try_set(Some(client.row(&key).await.ok()))) });
        }
    });
    memo(move |last: Option<&Option<Option<Row>>>| {
        let seen = || last.cloned().flatten().flatten();
        listed.get().or_else(|| stored.get().flatten()).or_else(seen).map(Some).or(stored.get())
    })
}
