//! The sessions as the page lists them. A session and the room of the same id are one.

use std::collections::BTreeSet;

use leptos::prelude::*;
use porthole_core::board::{Evidence, Standing, newest_by_room};
use porthole_core::events::{EventsView, Fact};
use porthole_core::feed::Roster;
use porthole_core::{Row, Status};

use crate::clock::now;
use crate::live::Live;

/// One session, in the sidebar and on the board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub standing: Standing,
    /// What its reason means, if that is an agent's.
    pub reason: Option<Fact>,
    pub running: usize,
    pub total: usize,
    /// It has rows in the journal.
    pub narrated: bool,
}

/// Those that need a person come first. Reactive.
pub fn list(live: Live) -> Vec<Entry> {
    let now = now();
    let mut entries = live.roster(|roster| live.events(|events| describe(roster, events, now)));
    entries.sort_by_cached_key(|entry| entry.standing.order(now));
    entries
}

fn describe(roster: &Roster, events: &EventsView, now: u64) -> Vec<Entry> {
    let steps = newest_by_room(events.newest_steps());
    let ids: BTreeSet<_> =
        roster.sessions().keys().chain(events.rooms().map(|it| &it.id)).collect();
    let entry = |id: &String| {
        let evidence = Evidence {
            title: roster.sessions().get(id).and_then(|session| session.title.as_deref()),
            room: events.room(id),
            step: steps.get(id.as_str()).copied(),
            activities: roster.group(Some(id)),
        };
        Some(Entry {
            standing: Standing::with_additions(
                id,
                evidence,
                &|row| roster.additions(&row.key).cloned(),
                now,
            )?,
            reason: events.reason_in(id),
            running: running(evidence.activities),
            total: evidence.activities.len(),
            narrated: evidence.room.is_some(),
        })
    };
    ids.into_iter().filter_map(entry).collect()
}

/// One entry as it changes. Once it has left the list, it stays as it last was.
pub fn follow(entries: Memo<Vec<Entry>>, first: Entry) -> Memo<Entry> {
    Memo::new(move |last: Option<&Entry>| {
        let entries = entries.read();
        entries
            .iter()
            .find(|it| it.standing.id == first.standing.id)
            .or(last)
            .unwrap_or(&first)
            .clone()
    })
}

pub fn running<'a>(rows: impl IntoIterator<Item = &'a Row>) -> usize {
    rows.into_iter().filter(|row| row.status == Status::Running).count()
}
