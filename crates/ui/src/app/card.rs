//! All that one line of a list shows of a job or a session.

use porthole_core::board::Standing;
use porthole_core::events::{EventsView, Fact};
use porthole_core::feed::Roster;
use porthole_core::glance::Glance;
use porthole_core::inbox::{Item, Phase, Scene, Work};
use porthole_core::turn::Summary;
use porthole_core::{Additions, Row, Status};

use super::route::Route;

#[derive(Clone, Debug, PartialEq)]
pub struct Card {
    pub id: String,
    pub phase: Phase,
    pub since: u64,
    pub is_unread: bool,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Job(Box<Job>),
    Session(Box<Session>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub row: Row,
    pub glance: Glance,
    /// Its session and machine, or its place.
    pub whereabouts: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub standing: Standing,
    /// What its reason means, if that is an agent's.
    pub reason: Option<Fact>,
    /// Its latest turn.
    pub turn: Summary,
    /// The last line of the command that it runs, or that asks for input.
    pub output: Option<String>,
}

impl Card {
    pub fn of(
        item: &Item,
        scene: &Scene,
        roster: &Roster,
        events: &EventsView,
        is_unread: bool,
    ) -> Self {
        let subject = match &item.work {
            Work::Job(row) => {
                let additions = roster.additions(&row.key).cloned().unwrap_or_default();
                job(roster.joined(roster.first_part(row)), additions, roster, events)
            }
            Work::Session(standing) => {
                let newest =
                    || scene.running_steps().rev().find_map(|row| roster.glance(row)?.line.clone());
                Subject::Session(Box::new(Session {
                    standing: Standing::clone(standing),
                    reason: events.reason_in(&standing.id),
                    turn: scene
                        .turn
                        .and_then(|turn| turn.additions.turn.clone())
                        .unwrap_or_default(),
                    output: scene.question().or_else(newest),
                }))
            }
        };
        Self { id: item.id().to_owned(), phase: item.phase, since: item.since, is_unread, subject }
    }

    /// A run as history has it.
    pub fn of_run(row: Row, additions: Additions, roster: &Roster, events: &EventsView) -> Self {
        let phase = match row.status {
            Status::Running => Phase::Running,
            Status::Failed => Phase::Failed,
            _ => Phase::Finished,
        };
        let (id, since) = (row.key.clone(), row.finished_at.unwrap_or(row.started_at));
        Self { id, phase, since, is_unread: false, subject: job(row, additions, roster, events) }
    }

    pub fn route(&self) -> Route {
        match &self.subject {
            Subject::Job(job) => Route::of_job(job.row.key.clone(), job.row.session_id.clone()),
            Subject::Session(_) => Route::of_session(&self.id),
        }
    }
}

fn job(
    row: Row,
    Additions { glance, place, .. }: Additions,
    roster: &Roster,
    events: &EventsView,
) -> Subject {
    let session = row.session_id.as_deref().map(|id| session_name(id, roster, events));
    let whereabouts = match (session, place) {
        (Some(name), Some(place)) if !name.ends_with(&place.host) => {
            format!("{name} · {}", place.host)
        }
        (Some(name), _) => name.to_owned(),
        (None, place) => place.map(|place| place.title()).unwrap_or_default(),
    };
    Subject::Job(Box::new(Job { glance: glance.unwrap_or_default().as_of(&row), row, whereabouts }))
}

/// What a session is called, whether or not it has anything to show.
pub fn session_name<'a>(id: &'a str, roster: &'a Roster, events: &'a EventsView) -> &'a str {
    let given = roster.sessions().get(id).and_then(|session| session.title.as_deref());
    given.or(events.room(id).map(|room| room.title())).unwrap_or(id)
}
