//! All the work that the page knows of, sorted on to the inbox's shelves. Only what is shown is
//! copied, however much there is.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use porthole_core::Row;
use porthole_core::board::{Evidence, newest_by_room};
use porthole_core::events::EventsView;
use porthole_core::feed::Roster;
use porthole_core::inbox::{Item, Phase, Reading, Scene, Shelf, Work};

use super::card::{Card, session_name};
use super::route::{Route, View};

pub const SHELVES: [Shelf; 4] = [Shelf::NeedsYou, Shelf::Running, Shelf::Unread, Shelf::Earlier];
/// Other sessions than so many are reached by the jump.
const SIDEBAR_SESSIONS: usize = 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    /// In the order of [`SHELVES`].
    pub shelves: [Shelved; 4],
    /// Those that need a person come first.
    pub sessions: Vec<Named>,
    /// What has ended, is open and is not yet marked as read: each id, and since when.
    pub being_read: Vec<(String, u64)>,
    pub has_failure: bool,
    /// Something is under way, so the time alone may change this.
    pub is_ticking: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shelved {
    pub cards: Vec<Card>,
    pub count: usize,
}

/// A session in the sidebar, with the phase of its foremost line, unless that is old news.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Named {
    pub id: String,
    pub name: String,
    pub phase: Option<&'static str>,
}

/// Whose overview it is.
pub struct Reader<'a> {
    pub reading: &'a Reading,
    pub route: &'a Route,
    /// How many cards each shelf shows.
    pub limits: [usize; 4],
}

impl Overview {
    pub fn of(roster: &Roster, events: &EventsView, reader: &Reader, now: u64) -> Self {
        let (steps, reading) = (newest_by_room(events.newest_steps()), reader.reading);
        let additions = |row: &Row| roster.additions(&row.key).cloned();
        let ids: BTreeSet<_> =
            roster.sessions().keys().chain(events.rooms().map(|it| &it.id)).collect();
        let scenes = ids.into_iter().map(|id| Some(id.as_str())).chain([None]).map(|id| {
            let evidence = Evidence {
                title: id.and_then(|id| roster.sessions().get(id)?.title.as_deref()),
                room: id.and_then(|id| events.room(id)),
                step: id.and_then(|id| steps.get(id).copied()),
                activities: roster.group(id),
            };
            Scene {
                id,
                evidence,
                turn: id.and_then(|id| roster.turn(id)),
                additions: &additions,
                now,
            }
        });
        let scenes: Vec<_> = scenes.collect();
        let mut lines = Vec::new();
        for scene in &scenes {
            lines.extend(
                scene.items().into_iter().map(|item| (reading.shelf(&item, now), item, scene)),
            );
        }
        lines.sort_by_cached_key(|(shelf, item, _)| (*shelf, order(*shelf, item)));

        let (mut overview, mut named) = (Self::default(), BTreeSet::new());
        for (shelf, item, scene) in &lines {
            let is_unread = item.phase.has_ended() && !reading.has_read(item.id(), item.since);
            let Shelved { cards, count } = &mut overview.shelves[*shelf as usize];
            *count += 1;
            if cards.len() < reader.limits[*shelf as usize] {
                cards.push(Card::of(
                    item,
                    scene,
                    roster,
                    events,
                    is_unread && *shelf != Shelf::Earlier,
                ));
            }
            if let Some(id) =
                scene.id.filter(|id| named.len() < SIDEBAR_SESSIONS && named.insert(*id))
            {
                let phase = (*shelf != Shelf::Earlier).then_some(item.phase.as_str());
                let name = session_name(id, roster, events).to_owned();
                overview.sessions.push(Named { id: id.to_owned(), name, phase });
            }
            if is_unread && is_open(item, reader.route, roster) {
                overview.being_read.push((item.id().to_owned(), item.since));
            }
            overview.has_failure |= (*shelf, item.phase) == (Shelf::NeedsYou, Phase::Failed);
            overview.is_ticking |= !item.phase.has_ended();
        }
        // A session may have a name, and nothing else yet.
        let bare = roster.sessions().values().filter(|it| !named.contains(it.id.as_str()));
        let bare = bare.filter_map(|it| {
            Some(Named { id: it.id.clone(), name: it.title.clone()?, phase: None })
        });
        overview.sessions.extend(bare.take(SIDEBAR_SESSIONS - named.len()));
        overview
    }

    pub fn count(&self, shelf: Shelf) -> usize {
        self.shelves[shelf as usize].count
    }
}

/// What asks goes first, the longest first. What runs holds still. Of the rest, the latest is first.
fn order(shelf: Shelf, item: &Item) -> (Option<Phase>, Reverse<u64>) {
    match (shelf, &item.work) {
        (Shelf::Running, Work::Job(row)) => {
            (Some(Phase::Running), Reverse(u64::MAX - row.started_at))
        }
        (Shelf::Running, Work::Session(_)) => (None, Reverse(0)),
        (Shelf::NeedsYou, _) if item.phase <= Phase::Input => {
            (None, Reverse(u64::MAX - item.since))
        }
        (Shelf::NeedsYou, _) => (Some(item.phase), Reverse(item.since)),
        _ => (None, Reverse(item.since)),
    }
}

fn is_open(item: &Item, route: &Route, roster: &Roster) -> bool {
    match &item.work {
        Work::Job(row) => {
            route.open.iter().any(|key| *key == row.key || *key == roster.first_part(row).key)
        }
        Work::Session(standing) => {
            route.session.as_ref() == Some(&standing.id) && matches!(route.view(), View::Session(_))
        }
    }
}
