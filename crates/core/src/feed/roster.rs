//! The rows and sessions that a viewer knows of.

use std::collections::BTreeMap;

use crate::frames::{Fault, Frame};
use crate::glance::Glance;
use crate::{Additions, Annotated, Correlation, Deletion, Row, Session};

/// How many deletions are remembered.
const MAX_DELETIONS: usize = 10_000;

/// A `BTreeMap`, in the wrapper that [`Roster::sessions`] has been released with.
#[allow(deprecated)]
type Sessions = crate::SortedMap<String, Session>;

/// Rows by session, and sessions by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster {
    /// The unowned rows are under the empty id, which no session can have.
    groups: BTreeMap<String, Vec<Row>>,
    /// By key, for the rows that have any.
    additions: BTreeMap<String, Additions>,
    sessions: Sessions,
    /// Each session's latest turn.
    turns: BTreeMap<String, Annotated<Row>>,
    /// How often each session has been told of since the last baseline.
    revisions: BTreeMap<String, u64>,
    deletions: Vec<Deletion>,
    ready: bool,
    error: Option<Fault>,
    trouble: Option<Fault>,
}

impl Roster {
    /// False until the first baseline.
    pub fn is_ready(&self) -> bool {
        self.ready
    }

    /// Why the roster is no longer kept up to date.
    pub fn error(&self) -> Option<&Fault> {
        self.error.as_ref()
    }

    /// What is wrong with the place where the server keeps activities.
    pub fn trouble(&self) -> Option<&Fault> {
        self.trouble.as_ref()
    }

    /// Every row.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.groups.values().flatten()
    }

    /// One session's rows, or the unowned ones, in opening order.
    pub fn group(&self, session: Option<&str>) -> &[Row] {
        self.groups.get(session.unwrap_or_default()).map_or(&[], Vec::as_slice)
    }

    /// What a session's header lists: its own rows and the unowned ones, running ones first.
    pub fn listing(&self, session: Option<&str>) -> Vec<Row> {
        let own = if session.is_some() { self.group(session) } else { &[] };
        in_roster_order([own, self.group(None)].concat())
    }

    /// Every row, running ones first.
    pub fn everything(&self) -> Vec<Row> {
        in_roster_order(self.rows().cloned().collect())
    }

    /// The row with this id or key.
    pub fn find(&self, name: &str) -> Option<&Row> {
        self.rows().find(|row| row.id == name || row.key.eq_ignore_ascii_case(name))
    }

    /// What the server has said to be deleted, oldest first.
    pub fn deletions(&self) -> &[Deletion] {
        &self.deletions
    }

    /// Whether the work with this row is among that.
    pub fn is_deleted(&self, row: &Row) -> bool {
        self.deletions.iter().any(|deletion| deletion.takes_row(row))
    }

    /// A number that changes whenever the server tells of a change in this session, or in its turns.
    pub fn revision(&self, session: &str) -> u64 {
        self.revisions.get(session).copied().unwrap_or(0)
    }

    /// The additions to the row with this key, if it has any.
    pub fn additions(&self, key: &str) -> Option<&Additions> {
        self.additions.get(key)
    }

    /// What the work that begins with this row tells at a glance.
    pub fn glance(&self, row: &Row) -> Option<&Glance> {
        let last = std::iter::successors(Some(row), |it| self.continuation(it)).last()?;
        self.additions(&last.key)?.glance.as_ref()
    }

    /// The activity in which this one goes on, since its producer came back after all.
    pub fn continuation(&self, row: &Row) -> Option<&Row> {
        let key = row.is_lost().then(|| crate::continuation_key(&row.key))?;
        self.group(row.session_id.as_deref()).iter().find(|it| it.key == key)
    }

    /// The first listed part of the work that `row` is a part of.
    pub fn first_part<'a>(&'a self, row: &'a Row) -> &'a Row {
        let before = |row: &&'a Row| {
            let earlier = self.find(self.additions(&row.key)?.continues.as_ref()?)?;
            self.continuation(earlier).filter(|it| it.key == row.key).and(Some(earlier))
        };
        std::iter::successors(Some(row), before).last().unwrap_or(row)
    }

    /// `row`, standing as the last of its continuations does.
    pub fn joined(&self, row: &Row) -> Row {
        let last =
            std::iter::successors(Some(row), |it| self.continuation(it)).last().unwrap_or(row);
        let last_output_at = last.last_output_at.or(row.last_output_at);
        let (id, key) = (row.id.clone(), row.key.clone());
        Row { id, key, started_at: row.started_at, last_output_at, ..last.clone() }
    }

    /// One row for each piece of work among `rows`, however many parts it has; running ones first.
    pub fn join(&self, rows: &[Row]) -> Vec<Row> {
        let firsts = rows.iter().filter(|row| self.first_part(row).key == row.key);
        in_roster_order(firsts.map(|row| self.joined(row)).collect())
    }

    /// The newest activity of a tool call. If both name a session, it must be the same.
    pub fn of_call(&self, call: &str, session: Option<&str>) -> Option<&Row> {
        self.correlated(&Correlation { call_id: Some(call.to_owned()), job_id: None }, session)
    }

    /// The activity of a tool call that began nearest to `at`, since a call's id may be used again.
    pub fn of_call_near(&self, call: &str, session: Option<&str>, at: u64) -> Option<&Row> {
        let is_its = |row: &&Row| {
            row.correlation.as_ref().is_some_and(|ids| ids.call_id.as_deref() == Some(call))
        };
        let newest = self.of_call(call, session)?;
        let same_session = self.group(newest.session_id.as_deref()).iter();
        same_session.filter(is_its).min_by_key(|row| row.started_at.abs_diff(at))
    }

    /// The newest activity with each of the ids that `wanted` gives. If both name a session, it
    /// must be the same.
    pub fn correlated(&self, wanted: &Correlation, session: Option<&str>) -> Option<&Row> {
        let matches = |row: &&Row| row.matches(wanted);
        match session {
            Some(_) => self.group(None).iter().chain(self.group(session)).rfind(matches),
            None => self.rows().filter(matches).max_by_key(|row| row.started_at),
        }
    }

    /// A session's latest turn, if it is among the most recent.
    pub fn turn(&self, session: &str) -> Option<&Annotated<Row>> {
        self.turns.get(session)
    }

    /// The live sessions, by id.
    pub fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    /// Takes a frame of a control stream; `first` if it is that stream's first.
    pub fn apply(&mut self, frame: Frame, first: bool) {
        match frame {
            Frame::AnnotatedBaseline { activities } => {
                self.additions.clear();
                self.revisions.clear();
                let activities = self.take_additions(activities);
                self.apply(Frame::Baseline { activities }, first);
            }
            Frame::AnnotatedRows { session_id, activities } => {
                *self.revisions.entry(session_id.clone().unwrap_or_default()).or_default() += 1;
                let replaced = self.groups.get(session_id.as_deref().unwrap_or_default());
                replaced
                    .into_iter()
                    .flatten()
                    .for_each(|row| drop(self.additions.remove(&row.key)));
                let activities = self.take_additions(activities);
                self.apply(Frame::Rows { session_id, activities }, first);
            }
            Frame::Baseline { activities } => {
                (self.ready, self.error) = (true, None);
                self.groups.clear();
                for row in activities {
                    let session = row.session_id.clone().unwrap_or_default();
                    self.groups.entry(session).or_default().push(row);
                }
            }
            Frame::Rows { session_id, activities } if activities.is_empty() => {
                self.groups.remove(&session_id.unwrap_or_default());
            }
            Frame::Rows { session_id, activities } => {
                self.groups.insert(session_id.unwrap_or_default(), activities);
            }
            Frame::Sessions { sessions, removed } => {
                self.trouble.take_if(|_| first);
                self.sessions.retain(|id, _| !first && !removed.contains(id));
                self.turns.retain(|id, _| !first && !removed.contains(id));
                self.sessions.extend(sessions.into_iter().map(|it| (it.id.clone(), it)));
            }
            Frame::Turns { latest } => {
                let by_session =
                    |turn: Annotated<Row>| Some((turn.value.session_id.clone()?, turn));
                self.turns.extend(latest.into_iter().filter_map(by_session));
            }
            Frame::Deleted { mut deletions } => {
                deletions.retain(|deletion| !self.deletions.contains(deletion));
                for session in deletions.iter().filter_map(|deletion| deletion.session.clone()) {
                    *self.revisions.entry(session).or_default() += 1;
                }
                self.deletions.append(&mut deletions);
                self.deletions.drain(..self.deletions.len().saturating_sub(MAX_DELETIONS));
            }
            Frame::Trouble { error } => self.trouble = error,
            _ => {}
        }
    }

    fn take_additions(&mut self, rows: Vec<Annotated<Row>>) -> Vec<Row> {
        let split = |Annotated { value: row, additions }: Annotated<Row>| {
            self.additions.extend((!additions.is_empty()).then(|| (row.key.clone(), additions)));
            row
        };
        rows.into_iter().map(split).collect()
    }

    pub(super) fn fail(&mut self, fault: Fault) {
        self.error = Some(fault);
    }
}

fn in_roster_order(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_key(Row::roster_order);
    rows
}
