//! The sessions as the page lists them.

use porthole_core::feed::Roster;
use porthole_core::{Row, Session, SessionState, Status};

/// One session in the sidebar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: String,
    /// Its title; without one, the label of its first activity.
    pub title: Option<String>,
    pub running: usize,
    pub total: usize,
    pub state: SessionState,
    /// When its newest activity started.
    latest: u64,
}

/// The most recently active come first.
pub fn list(roster: &Roster) -> Vec<Entry> {
    let describe = |session: &Session| {
        let rows = roster.group(Some(&session.id));
        Entry {
            id: session.id.clone(),
            title: session.title.clone().or_else(|| Some(rows.first()?.label.clone())),
            running: running(rows),
            total: rows.len(),
            state: SessionState::of(rows),
            latest: rows.iter().map(|row| row.started_at).max().unwrap_or(0),
        }
    };
    let mut entries: Vec<_> = roster.sessions().values().map(describe).collect();
    entries.retain(|entry| entry.title.is_some());
    entries.sort_by_key(|entry| (entry.running == 0, std::cmp::Reverse(entry.latest)));
    entries
}

pub fn running<'a>(rows: impl IntoIterator<Item = &'a Row>) -> usize {
    rows.into_iter().filter(|row| row.status == Status::Running).count()
}
