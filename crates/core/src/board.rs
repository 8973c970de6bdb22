//! Who needs a person: each session's state, from its agent's events and its activities together.
//!
//! Nothing else counts but the time, so every page and every server with the same events agrees.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::events::{self, Room, SILENT_AFTER, Statement, Topic};
use crate::glance::{Exertion, Glance};
use crate::{Additions, Row, SessionState, Status};

/// After this long, a failure or a silence no longer goes before work that is under way.
pub const STALE_MS: u64 = 24 * 3_600_000;

/// One line of the board. Times are milliseconds since the epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Standing {
    /// The id of the session, and of its room.
    pub id: String,
    /// The name that someone gave it, else its agent's or its room's, else its id.
    pub title: String,
    /// Its agent's latest prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Where it stands.
    pub state: SessionState,
    /// Why, in a line; it may be empty.
    pub reason: String,
    /// When that reason arose; for a silent session, its last sign of life.
    pub since: u64,
}

/// What is known under one id.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence<'a> {
    /// The name that someone gave the session.
    pub title: Option<&'a str>,
    /// The room of the same id.
    pub room: Option<&'a Room>,
    /// The room's newest event of an open task.
    pub step: Option<&'a events::BareEvent>,
    /// The session's activities, in any order.
    pub activities: &'a [Row],
}

impl Evidence<'_> {
    fn last_row(&self) -> u64 {
        millis(self.room.map_or(0.0, |room| room.ts).max(self.step.map_or(0.0, |row| row.ts)))
    }

    fn running(&self) -> impl Iterator<Item = &Row> {
        self.activities.iter().filter(|row| row.status == Status::Running)
    }
}

/// The newest of `rows` in each room.
pub fn newest_by_room<'a>(
    rows: impl IntoIterator<Item = &'a events::BareEvent>,
) -> BTreeMap<&'a str, &'a events::BareEvent> {
    let mut steps = BTreeMap::new();
    for (room, row) in rows.into_iter().filter_map(|row| Some((row.room.as_deref()?, row))) {
        let newest = steps.entry(room).or_insert(row);
        // Work under way says more than a task that waits its turn.
        *newest = if (!row.is_queued(), row.ts) > (!newest.is_queued(), newest.ts) {
            row
        } else {
            newest
        };
    }
    steps
}

/// A time of the journal, in milliseconds.
pub fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0) as u64
}

/// When these activities last started, wrote or ended.
pub fn last_sign(activities: &[Row]) -> u64 {
    let sign = |row: &Row| row.finished_at.or(row.last_output_at).unwrap_or(row.started_at);
    activities.iter().map(sign).max().unwrap_or(0)
}

/// When the processes of these running activities were last busy.
pub fn last_work<'a>(glances: impl IntoIterator<Item = &'a Glance>, now: u64) -> u64 {
    let busy_at = |glance: &Glance| {
        if glance.exertion() == Some(Exertion::Busy) { Some(now) } else { glance.busy_at }
    };
    glances.into_iter().filter_map(busy_at).max().unwrap_or(0)
}

/// Gives a row's additions, as they are true of it now.
pub type Lookup<'a> = &'a dyn Fn(&Row) -> Option<Additions>;

impl Standing {
    /// How the session stands at `now`; `None` if there is nothing to call it by.
    pub fn of(id: &str, evidence: Evidence, now: u64) -> Option<Self> {
        Self::with_additions(id, evidence, &|_| None, now)
    }

    /// The same, going by its rows' vitals too.
    pub fn with_additions(
        id: &str,
        evidence: Evidence,
        additions: Lookup,
        now: u64,
    ) -> Option<Self> {
        let Evidence { title, room, step, activities } = evidence;
        // Not by an activity: those come and go, and a name must hold still.
        let title = title.or(room.map(Room::title)).or(activities.first().map(|_| id))?;
        let glances: Vec<_> =
            evidence.running().filter_map(|row| Some((row, additions(row)?.glance?))).collect();
        let asking =
            glances.iter().filter(|(_, glance)| glance.exertion() == Some(Exertion::Input));
        let asking =
            asking.map(|(row, _)| (row.last_output_at.unwrap_or(row.started_at), &row.label)).min();
        let (agent, last_row) = (room.and_then(|room| room.agent.as_ref()), evidence.last_row());
        let running = evidence.running().max_by_key(|row| (row.started_at, &row.key));
        let settled = activities.iter().max_by_key(|row| (row.finished_at, &row.key));
        // An agent knows best: it may be idle beside a server that it has left running.
        let (state, reason, since) = match (agent, step, running, settled) {
            (Some(agent), ..) => (agent.state, agent.reason.clone(), millis(agent.since)),
            (_, Some(row), None, _) if row.is_queued() => {
                (SessionState::Idle, row.line.clone(), millis(row.ts))
            }
            (_, Some(row), ..) => (SessionState::Working, row.line.clone(), millis(row.ts)),
            (_, _, Some(row), _) => (SessionState::Working, row.label.clone(), row.started_at),
            (.., Some(row)) if row.finished_at >= Some(last_row) => {
                let detail = row.detail.as_deref().unwrap_or(row.status.as_str());
                let reason = format!("{}: {detail}", row.label);
                (SessionState::of([row]), reason, row.finished_at.unwrap_or(0))
            }
            _ => (SessionState::Idle, String::new(), last_row),
        };
        let (state, reason, since) = match asking.filter(|_| state != SessionState::Waiting) {
            Some((since, label)) => {
                (SessionState::Waiting, Statement::new(Topic::NeedsInput, label).line, since)
            }
            None => (state, reason, since),
        };
        let sign =
            last_sign(activities).max(last_row).max(last_work(glances.iter().map(|it| &it.1), now));
        let is_silent = state == SessionState::Working && now >= sign + millis(SILENT_AFTER);
        let (state, since) = if is_silent { (SessionState::Silent, sign) } else { (state, since) };
        let prompt = room.and_then(|room| room.message.clone()).filter(|prompt| prompt != title);
        Some(Self { id: id.to_owned(), title: title.to_owned(), prompt, state, reason, since })
    }

    /// When the session entered its state.
    pub fn entered(&self) -> u64 {
        self.since + if self.state == SessionState::Silent { millis(SILENT_AFTER) } else { 0 }
    }

    /// Whether its need is too old to go first, or to be worth an alert.
    pub fn is_stale(&self, now: u64) -> bool {
        now.saturating_sub(self.since) > STALE_MS
    }

    /// Names this one occasion of needing a person, alike on every server and after a restart.
    pub fn occasion(&self, evidence: Evidence) -> String {
        let Self { id, state, since, .. } = self;
        if *state != SessionState::Silent {
            return format!("{state:?} {since} {id}");
        }
        // Not by `since`: output that is sent again to a new server is stamped again.
        let started = evidence.activities.iter().map(|row| row.started_at).max().unwrap_or(0);
        let bytes = evidence.running().fold(0, |sum, row| row.output_total.wrapping_add(sum));
        format!("Silent {} {started} {bytes} {id}", evidence.last_row())
    }

    /// Sorts by who needs a person first. Working sessions go by title, so that the board holds
    /// still; those that wait, longest first; the others, latest first.
    pub fn order(&self, now: u64) -> impl Ord + use<> {
        let (state, time) = match self.state {
            SessionState::Failed | SessionState::Silent if self.is_stale(now) => {
                (SessionState::Idle, self.since)
            }
            SessionState::Waiting => (self.state, u64::MAX - self.since),
            SessionState::Working => (self.state, 0),
            state => (state, self.since),
        };
        (state, Reverse(time), self.title.clone(), self.id.clone())
    }
}

#[cfg(test)]
mod tests {
    use SessionState::{Ended, Failed, Idle, Silent, Waiting, Working};

    use super::*;
    use crate::events::AgentStatus;

    const MINUTE: u64 = 60_000;

    fn agent(state: SessionState, activities: &[Row], now: u64) -> Standing {
        let status = AgentStatus { title: "t".into(), state, reason: "why".into(), since: 1.0 };
        let room = Room { ts: 1.0, agent: Some(status), ..Room::default() };
        let evidence = Evidence { room: Some(&room), activities, ..Evidence::default() };
        Standing::of("s", evidence, now).unwrap()
    }

    #[test]
    fn only_work_falls_silent_and_output_is_a_sign_of_life() {
        let printing = [Row { last_output_at: Some(9 * MINUTE), ..Row::default() }];
        assert_eq!(agent(Working, &[], 3 * MINUTE).state, Working);
        assert_eq!(agent(Working, &[], 4 * MINUTE).state, Silent);
        assert_eq!(agent(Working, &printing, 10 * MINUTE).state, Working);
        let silent = agent(Working, &printing, 13 * MINUTE);
        assert_eq!(
            (silent.state, silent.since, silent.entered()),
            (Silent, 9 * MINUTE, 12 * MINUTE)
        );
        for state in [Waiting, Failed, Idle, Ended] {
            assert_eq!(agent(state, &printing, 60 * MINUTE).state, state);
        }
    }

    #[test]
    fn a_quiet_job_that_is_busy_is_not_silent_and_one_that_wants_input_waits() {
        let rows = [Row { label: "make".into(), last_output_at: Some(7), ..Row::default() }];
        let of = |state, busy_at| {
            let vitals = Some(crate::glance::Vitals { state, ..Default::default() });
            let additions = Additions::glancing(Glance { vitals, busy_at, ..Glance::default() });
            let evidence = Evidence { activities: &rows, ..Evidence::default() };
            Standing::with_additions("s", evidence, &|_| Some(additions.clone()), 60 * MINUTE)
                .unwrap()
        };
        assert_eq!(of(Exertion::Busy, None).state, Working);
        assert_eq!(of(Exertion::Idle, Some(59 * MINUTE)).state, Working);
        assert_eq!(of(Exertion::Idle, Some(50 * MINUTE)).state, Silent);
        let Standing { title, state, reason, since, .. } = of(Exertion::Input, None);
        assert_eq!((&*title, state, &*reason, since), ("s", Waiting, "Waiting for input: make", 7));
    }

    #[test]
    fn a_session_with_no_agent_goes_by_its_activities() {
        let failed = Row {
            label: "make".into(),
            status: Status::Failed,
            detail: Some("exit code: 2".into()),
            finished_at: Some(5),
            ..Row::default()
        };
        let of = |activities| Standing::of("s", Evidence { activities, ..Evidence::default() }, 9);
        let rows = [failed, Row { label: "retry".into(), ..Row::default() }];
        let standing = of(&rows[..1]).unwrap();
        assert_eq!((standing.state, &*standing.reason), (Failed, "make: exit code: 2"));
        assert_eq!(of(&rows).map(|it| (it.state, it.reason)), Some((Working, "retry".into())));
        assert_eq!(of(&[]), None);
    }

    #[test]
    fn a_task_that_nobody_has_picked_up_is_queued_however_long() {
        let (room, queued) =
            (Room::default(), events::BareEvent::new(1.0, events::Kind::Notice, "queued"));
        let evidence = Evidence { room: Some(&room), step: Some(&queued), ..Evidence::default() };
        let standing = Standing::of("s", evidence, 60 * MINUTE).unwrap();
        assert_eq!((standing.state, &*standing.reason), (Idle, "queued"));
    }

    #[test]
    fn a_silence_keeps_its_name_until_there_is_new_output() {
        let occasion = |output_total, stamped| {
            let rows = [Row { output_total, last_output_at: Some(stamped), ..Row::default() }];
            let evidence = Evidence { activities: &rows, ..Evidence::default() };
            Standing::of("s", evidence, 60 * MINUTE).unwrap().occasion(evidence)
        };
        assert_eq!(occasion(7, MINUTE), occasion(7, 2 * MINUTE));
        assert_ne!(occasion(7, MINUTE), occasion(8, MINUTE));
    }

    #[test]
    fn the_order_in_which_activities_arrived_does_not_count() {
        let row = |key: &str, status| Row {
            key: key.into(),
            label: key.into(),
            status,
            finished_at: Some(5),
            ..Row::default()
        };
        let of = |activities| Standing::of("s", Evidence { activities, ..Evidence::default() }, 9);
        let (a, b) = (row("a", Status::Failed), row("b", Status::Completed));
        let (one_way, the_other) = ([a.clone(), b.clone()], [b, a]);
        assert_eq!(of(&one_way), of(&the_other));
    }

    #[test]
    fn the_board_is_sorted_by_need_until_a_need_is_stale() {
        let states = [Ended, Idle, Working, Silent, Failed, Waiting];
        let sorted = |now| {
            let mut board = states.map(|state| agent(state, &[], 0));
            board.sort_by_key(|it| it.order(now));
            board.map(|it| it.state)
        };
        assert_eq!(sorted(0), [Waiting, Failed, Silent, Working, Idle, Ended]);
        assert_eq!(sorted(2 * STALE_MS)[..2], [Waiting, Working]);
    }
}
