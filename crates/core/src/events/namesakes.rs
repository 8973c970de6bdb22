//! The tasks that share one id, one to a room, and which of them an event belongs to.

use std::collections::{HashMap, HashSet};

use super::bare::{Summary, Task};
use super::event::Event;
use super::fence::Fence;
use super::wire::{Outcome, TaskState, Typed};
use crate::stable_hash;

#[derive(Debug)]
pub(super) struct Namesakes {
    first: RoomTask,
    others: HashMap<Option<String>, RoomTask>,
    /// The events with no room that came while `first` was alone. They stay its own.
    lent: HashSet<u64>,
    /// The private done events. Another writer's summary of one may not say that it is private.
    private_ends: HashSet<u64>,
}

/// One room's task.
#[derive(Debug, Default)]
pub(super) struct RoomTask {
    pub room: Option<String>,
    /// Every event so far is [apart](Event::apart).
    pub apart: bool,
    /// From all its events.
    whole: Account,
    /// From those that its room may read.
    shared: Account,
    /// The fingerprint and the `seq` of the event that finished it.
    ending: Option<(u64, Option<u64>)>,
    /// The start and the event count from the first summary, which outlive deleted archives.
    totals: Option<(f64, u64)>,
}

/// What some events say of a task.
#[derive(Debug, Default)]
struct Account {
    /// The task, and the time of the first event.
    opening: Option<(Task, f64)>,
    rows: u64,
    outcome: Option<Typed<Outcome>>,
}

/// What an event has done to the tasks of its id.
#[derive(Default)]
pub(super) struct Filed {
    /// It has given its room to the task that had none.
    pub adopted: bool,
    /// It belongs to a task that was open until then.
    pub live: bool,
    /// The room of another task, which it has finished.
    pub closed: Option<Option<String>>,
}

/// Knows an event again in a file, where it has no id, and in its summary.
fn fingerprint(ts: f64, line: &str) -> u64 {
    stable_hash((ts.to_bits(), line))
}

fn outcome_of(event: &Event) -> Option<Typed<Outcome>> {
    let outcome = || Outcome { ts: event.ts, line: event.line.clone(), status: event.mishap() };
    event.done.then(|| Typed { item: outcome(), fact: event.meaning() })
}

impl RoomTask {
    pub fn is_open(&self) -> bool {
        self.ending.is_none()
    }

    pub fn is_ended_by(&self, event: &Event) -> bool {
        self.ending.is_some_and(|(print, _)| print == fingerprint(event.ts, &event.line))
    }

    /// Whether its room can tell that it exists.
    pub fn is_shared(&self) -> bool {
        self.shared.opening.is_some()
    }

    /// Whether some of its events speak of this message.
    pub fn is_of(&self, event: &str) -> bool {
        let mut openings = [&self.whole, &self.shared].into_iter().flat_map(|it| &it.opening);
        openings.any(|(task, _)| task.event.as_deref() == Some(event))
    }

    fn accounts(&mut self, private: bool) -> impl Iterator<Item = &mut Account> {
        [&mut self.whole].into_iter().chain((!private).then_some(&mut self.shared))
    }

    fn end(&mut self, outcome: Typed<Outcome>, seq: Option<u64>, private: bool) {
        self.ending.get_or_insert((fingerprint(outcome.ts, &outcome.line), seq));
        self.accounts(private).for_each(|it| _ = it.outcome.get_or_insert(outcome.clone()));
    }
}

impl Account {
    fn note(&mut self, task: &Task, ts: f64) {
        let (known, started) = self.opening.get_or_insert_with(|| (task.clone(), ts));
        known.complete_from(task);
        *started = started.min(ts);
    }
}

impl Namesakes {
    pub fn starting_in(room: Option<String>) -> Self {
        Self {
            first: RoomTask { room, ..RoomTask::default() },
            others: HashMap::new(),
            lent: HashSet::new(),
            private_ends: HashSet::new(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &RoomTask> {
        [&self.first].into_iter().chain(self.others.values())
    }

    pub fn get(&self, room: Option<&str>) -> Option<&RoomTask> {
        let is_first = self.first.room.as_deref() == room;
        if is_first { Some(&self.first) } else { self.others.get(&room.map(str::to_owned)) }
    }

    pub fn get_or_open(&mut self, room: &Option<String>) -> &mut RoomTask {
        if self.first.room == *room {
            return &mut self.first;
        }
        let open = || RoomTask { room: room.clone(), ..RoomTask::default() };
        self.others.entry(room.clone()).or_insert_with(open)
    }

    /// The task that a new event with no room joins. Of several none is chosen, lest it be wrong.
    pub fn only(&self) -> Option<&RoomTask> {
        self.others.is_empty().then_some(&self.first)
    }

    /// Whether the only task has no room yet, and takes that of the event with this `seq`.
    /// Archives are read day by day, so a back-dated done event may be met before earlier events.
    pub fn awaits_room(&self, seq: Option<u64>) -> bool {
        let is_later = |(_, end): (u64, Option<u64>)| seq.is_some() && end > seq;
        self.only().is_some_and(|it| it.room.is_none() && it.ending.is_none_or(is_later))
    }

    /// The room of an event or summary that has been taken in, and names none.
    pub fn room_lent_to(&self, ts: f64, line: &str) -> Option<&str> {
        self.first.room.as_deref().filter(|_| self.lent.contains(&fingerprint(ts, line)))
    }

    pub fn has_private_end(&self, ts: f64, line: &str) -> bool {
        self.private_ends.contains(&fingerprint(ts, line))
    }

    pub fn add(&mut self, event: &Event, task: &Task) -> Filed {
        let adopted = event.room.is_some() && !event.apart && self.awaits_room(event.seq);
        if adopted {
            self.first.room.clone_from(&event.room);
        }
        if event.done && event.is_private() {
            self.private_ends.insert(fingerprint(event.ts, &event.line));
        }
        let room = match (&event.room, self.only()) {
            (Some(_), _) => event.room.clone(),
            (None, Some(only)) => {
                let room = only.room.clone();
                self.lent.insert(fingerprint(event.ts, &event.line));
                room
            }
            (None, None) => return Filed { closed: self.close_by(event), ..Filed::default() },
        };
        let closed = self.get(room.as_deref()).is_none().then(|| self.close_by(event)).flatten();
        let record = self.get_or_open(&room);
        let live = record.is_open();
        record.apart = event.apart && (record.apart || record.whole.rows == 0);
        for account in record.accounts(event.is_private()) {
            account.note(task, event.ts);
            account.rows += 1;
        }
        if let Some(outcome) = outcome_of(event) {
            record.end(outcome, event.seq, event.is_private());
        }
        Filed { adopted, live, closed }
    }

    /// A done event with no task of its own finishes the only open one, whose room is not shown the
    /// text: `event done --task-id` takes the room in which the owner last spoke, or none.
    fn close_by(&mut self, event: &Event) -> Option<Option<String>> {
        let outcome = outcome_of(event).filter(|_| !event.apart)?;
        let records = [&mut self.first].into_iter().chain(self.others.values_mut());
        let mut open = records.filter(|record| record.is_open());
        let only = open.next().filter(|_| open.next().is_none())?;
        only.end(outcome, event.seq, true);
        Some(only.room.clone())
    }

    /// Gives the room of the summary's task.
    pub fn add_summary(&mut self, summary: Typed<Summary>, private: bool) -> Option<String> {
        let Summary { ts, started, rows, line, task, room, .. } = summary.item;
        let room = room.or_else(|| self.room_lent_to(ts, &line).map(str::to_owned));
        let record = self.get_or_open(&room);
        for account in record.accounts(private) {
            let counted = account.opening.as_ref().map(|(_, started)| *started);
            account.note(&task, counted.unwrap_or(started));
        }
        record.totals.get_or_insert((started, rows));
        let outcome = Outcome { ts, line, status: None };
        record.end(Typed { item: outcome, fact: summary.fact }, None, private);
        room
    }

    /// What a viewer inside `fence` knows of one of these tasks.
    pub fn state(&self, record: &RoomTask, fence: &Fence) -> Option<Typed<TaskState>> {
        let account = if fence.admits_private() { &record.whole } else { &record.shared };
        let (task, mut started) =
            account.opening.clone().filter(|_| fence.admits(record.room.as_deref()))?;
        let mut rows = account.rows;
        // Another writer's totals are by id alone, and have private events in them.
        let is_all = self.only().is_some() && rows == record.whole.rows;
        if let Some(totals) = record.totals
            && account.outcome.is_some()
            && (is_all || rows == 0)
        {
            (started, rows) = (started.min(totals.0), rows.max(totals.1));
        }
        let (room, outcome) = (record.room.clone(), account.outcome.clone());
        let (outcome, fact) = outcome.map_or((None, None), |it| (Some(it.item), it.fact));
        let state = TaskState { task, room, started, rows, done: !record.is_open(), outcome };
        Some(Typed { item: state, fact })
    }

    /// Whether a summary of this task may count events that its room cannot read.
    pub fn is_mixed(&self, record: &RoomTask) -> bool {
        self.only().is_none() || record.shared.rows != record.whole.rows
    }
}
