//! What a viewer holds of the journal.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::bare::BareEvent;
use super::event::Event;
use super::fact::Fact;
use super::liveness::{LiveEvent, Liveness, TaskKey, task_key};
use super::wire::{EventsRequest, Narration, Room, Rooms, TaskState, Typed};
use crate::fault::Fault;

/// Streamed events kept for lists that have yet to take them. A list further behind starts again.
const RECENT_EVENTS: usize = 5_000;

/// The `events` stream, folded: rooms, tasks and live events.
#[derive(Debug, Default)]
pub struct EventsView {
    cursor: Option<String>,
    live: Liveness,
    rooms: Rooms,
    tasks: BTreeMap<TaskKey, Typed<TaskState>>,
    task_of_event: BTreeMap<String, TaskKey>,
    recent: VecDeque<Arc<Event>>,
    /// How many events have ever entered `recent`.
    arrived: u64,
    baselines: u64,
    error: Option<Fault>,
}

/// A point in a view's stream of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    baselines: u64,
    arrived: u64,
}

impl EventsView {
    /// The request that opens the stream, or resumes it where this view stands.
    pub fn request(&self) -> EventsRequest {
        EventsRequest { room: None, after: self.cursor.clone() }
    }

    /// Takes in the stream's next frame.
    pub fn take(&mut self, frame: Narration) {
        if frame.baseline {
            *self = Self { baselines: self.baselines, ..Self::default() };
        }
        self.error = None;
        // Until the first cursor, events are the baseline's: old ones, which history holds too.
        let following = self.cursor.is_some();
        self.rooms.0.extend(frame.rooms.into_iter().map(|room| (room.id.clone(), room)));
        frame.tasks.into_iter().for_each(|state| self.set_task(state));
        for event in frame.events.into_iter().map(Arc::new) {
            self.rooms.note_event(&event);
            if !self.task_holding(&event).is_some_and(|state| state.done) {
                self.live.push(event.clone());
            }
            if following {
                self.remember(event);
            }
        }
        if frame.cursor.is_some() {
            self.baselines += u64::from(!following);
            self.cursor = frame.cursor;
        }
    }

    pub(crate) fn fail(&mut self, fault: Fault) {
        self.error = Some(fault);
    }

    /// Why the view is no longer kept up to date.
    pub fn error(&self) -> Option<&Fault> {
        self.error.as_ref()
    }

    /// Adds tasks that were asked for. What the stream has said of one is newer, and stays.
    pub fn take_tasks(&mut self, states: Vec<Typed<TaskState>>) {
        for state in states {
            // An open task that the stream has not named yet is about to be.
            if state.done && self.task_in(state.room.as_deref(), &state.task.id).is_none() {
                self.set_task(state);
            }
        }
    }

    fn set_task(&mut self, state: Typed<TaskState>) {
        let (room, id) = (state.room.as_deref(), &state.task.id);
        let key = task_key(room, id);
        // An open task with no room takes the first that one of its events names, and keeps its start.
        let is_same = |it: &TaskState| !it.done && it.started >= state.started;
        if room.is_some() && self.task_in(None, id).is_some_and(is_same) {
            self.tasks.remove(&task_key(None, id));
            self.live.adopt(id, &state.room);
        }
        if state.done {
            self.live.close(room, id);
        }
        if let Some(event) = &state.task.event
            && self.task_of_event(event).is_none_or(|other| other.started <= state.started)
        {
            self.task_of_event.insert(event.clone(), key.clone());
        }
        self.tasks.insert(key, state);
    }

    fn remember(&mut self, event: Arc<Event>) {
        if self.recent.len() == RECENT_EVENTS {
            self.recent.pop_front();
        }
        self.recent.push_back(event);
        self.arrived += 1;
    }

    /// How many baselines have arrived whole. When it changes, ask again for what was asked for.
    pub fn baselines(&self) -> u64 {
        self.baselines
    }

    /// Every room that has an event.
    pub fn rooms(&self) -> impl Iterator<Item = &Room> {
        self.rooms.0.values().map(|room| &room.item)
    }

    /// The room with this id.
    pub fn room(&self, id: &str) -> Option<&Room> {
        self.rooms.0.get(id).map(|room| &room.item)
    }

    /// What the reason for the state of a room's agent means.
    pub fn reason_in(&self, room: &str) -> Option<Fact> {
        let room = self.rooms.0.get(room)?;
        room.fact.clone().or_else(|| Fact::of_first_release(&room.agent.as_ref()?.reason))
    }

    /// What the line of a task's outcome means.
    pub fn outcome_of(&self, state: &TaskState) -> Option<Fact> {
        let known = self.tasks.get(&task_key(state.room.as_deref(), &state.task.id));
        let typed = known.and_then(|known| known.fact.clone());
        typed.or_else(|| Fact::of_first_release(&state.outcome.as_ref()?.line))
    }

    /// The events of `room` that are live at `now`, in seconds since the epoch, oldest first.
    pub fn live_events(&self, room: &str, now: f64) -> Vec<LiveEvent> {
        self.live.at(now, |event| event.room.as_deref() == Some(room))
    }

    /// The events of a room's open task, oldest first.
    pub fn live_of_task_in(&self, room: Option<&str>, task: &str) -> Vec<LiveEvent> {
        self.live.of_task(room, task)
    }

    /// The newest event of each open task.
    pub fn newest_steps(&self) -> impl Iterator<Item = &BareEvent> {
        self.live.newest().map(|event| &event.bare)
    }

    /// The next moment after `now` at which an event stops being live with no frame to say so.
    pub fn next_expiry(&self, now: f64) -> Option<f64> {
        self.live.next_expiry(now)
    }

    /// The tasks that the stream has named or that were added, in no useful order.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskState> {
        self.tasks.values().map(|state| &state.item)
    }

    /// The newest task with this id, in any room.
    pub fn task(&self, id: &str) -> Option<&TaskState> {
        self.tasks().filter(|it| it.task.id == id).max_by(|a, b| a.started.total_cmp(&b.started))
    }

    /// A room's task with this id.
    pub fn task_in(&self, room: Option<&str>, id: &str) -> Option<&TaskState> {
        self.tasks.get(&task_key(room, id)).map(|state| &state.item)
    }

    /// The task that an event belongs to.
    pub fn task_holding(&self, event: &BareEvent) -> Option<&TaskState> {
        self.task_in(event.room.as_deref(), event.task_id()?)
    }

    /// The newest task of the message with this id.
    pub fn task_of_event(&self, event: &str) -> Option<&TaskState> {
        self.tasks.get(self.task_of_event.get(event)?).map(|state| &state.item)
    }

    /// The same in one room, since rooms choose their own message ids.
    pub fn task_of_event_in(&self, room: &str, event: &str) -> Option<&TaskState> {
        let is_here = |it: &&TaskState| it.room.as_deref() == Some(room);
        Some(self.task_of_event(event)?).filter(is_here).or_else(|| {
            let own = self.tasks().filter(|it| it.task.event.as_deref() == Some(event));
            own.filter(is_here).max_by(|a, b| a.started.total_cmp(&b.started))
        })
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { baselines: self.baselines, arrived: self.arrived }
    }

    /// The events that have arrived since `mark`, unless some are no longer held.
    pub(super) fn events_since(&self, mark: Mark) -> Option<impl Iterator<Item = &Arc<Event>>> {
        let count = usize::try_from(self.arrived.checked_sub(mark.arrived)?).ok()?;
        let start = self.recent.len().checked_sub(count)?;
        (mark.baselines == self.baselines).then(|| self.recent.range(start..))
    }
}
