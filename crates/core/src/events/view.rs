//! What a viewer holds of the journal.

use std::collections::VecDeque;
use std::sync::Arc;

use super::live::{Live, TaskKey, task_key};
use super::{EventsFrame, EventsRequest, LiveRow, Room, Row, TaskState};
use crate::SortedMap;
use crate::frames::Fault;

/// Streamed rows kept for lists that have yet to take them. A list further behind starts again.
const RECENT_ROWS: usize = 5_000;

/// The `events` stream, folded: rooms, tasks and live rows.
#[derive(Debug, Default)]
pub struct EventsView {
    cursor: Option<String>,
    live: Live,
    rooms: SortedMap<String, Room>,
    tasks: SortedMap<TaskKey, TaskState>,
    task_of_event: SortedMap<String, TaskKey>,
    recent: VecDeque<Arc<Row>>,
    /// How many rows have ever entered `recent`.
    arrived: u64,
    baselines: u64,
    error: Option<Fault>,
}

/// A point in a view's stream of rows.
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
    pub fn apply(&mut self, frame: EventsFrame) {
        if frame.baseline {
            *self = Self { baselines: self.baselines, ..Self::default() };
        }
        self.error = None;
        // Until the first cursor, rows are the baseline's: old ones, which history holds too.
        let following = self.cursor.is_some();
        self.rooms.extend(frame.rooms.into_iter().map(|room| (room.id.clone(), room)));
        frame.tasks.into_iter().for_each(|state| self.set_task(state));
        for row in frame.rows.into_iter().map(Arc::new) {
            Room::note_row(&mut self.rooms, &row);
            if !self.task_of_row(&row).is_some_and(|state| state.done) {
                self.live.push(row.clone());
            }
            if following {
                self.remember(row);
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
    pub fn add_tasks(&mut self, states: Vec<TaskState>) {
        for state in states {
            // An open task that the stream has not named yet is about to be.
            if state.done && self.task_in(state.room.as_deref(), &state.task.id).is_none() {
                self.set_task(state);
            }
        }
    }

    fn set_task(&mut self, state: TaskState) {
        let (room, id) = (state.room.as_deref(), &state.task.id);
        let key = task_key(room, id);
        // An open task with no room takes the first that one of its rows names, and keeps its start.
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

    fn remember(&mut self, row: Arc<Row>) {
        if self.recent.len() == RECENT_ROWS {
            self.recent.pop_front();
        }
        self.recent.push_back(row);
        self.arrived += 1;
    }

    /// How many baselines have arrived whole. When it changes, ask again for what was asked for.
    pub fn baselines(&self) -> u64 {
        self.baselines
    }

    /// Every room that has a row.
    pub fn rooms(&self) -> impl Iterator<Item = &Room> {
        self.rooms.values()
    }

    /// The room with this id.
    pub fn room(&self, id: &str) -> Option<&Room> {
        self.rooms.get(id)
    }

    /// The rows of `room` that are live at `now`, in seconds since the epoch, oldest first.
    pub fn live_in_room(&self, room: &str, now: f64) -> Vec<LiveRow> {
        self.live.rows(now, |row| row.room.as_deref() == Some(room))
    }

    /// The rows of the [`task`](Self::task) with this id while it is open, oldest first.
    pub fn live_of_task(&self, task: &str) -> Vec<LiveRow> {
        self.live_of_task_in(self.task(task).and_then(|it| it.room.as_deref()), task)
    }

    /// The rows of a room's open task, oldest first.
    pub fn live_of_task_in(&self, room: Option<&str>, task: &str) -> Vec<LiveRow> {
        self.live.of_task(room, task)
    }

    /// The newest row of each open task.
    pub fn newest_steps(&self) -> impl Iterator<Item = &Row> {
        self.live.newest()
    }

    /// The next moment after `now` at which a row stops being live with no frame to say so.
    pub fn next_expiry(&self, now: f64) -> Option<f64> {
        self.live.next_expiry(now)
    }

    /// The tasks that the stream has named or that were added, in no useful order.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskState> {
        self.tasks.values()
    }

    /// The newest task with this id, in any room.
    pub fn task(&self, id: &str) -> Option<&TaskState> {
        self.tasks().filter(|it| it.task.id == id).max_by(|a, b| a.started.total_cmp(&b.started))
    }

    /// A room's task with this id.
    pub fn task_in(&self, room: Option<&str>, id: &str) -> Option<&TaskState> {
        self.tasks.get(&task_key(room, id))
    }

    /// The task that a row belongs to.
    pub fn task_of_row(&self, row: &Row) -> Option<&TaskState> {
        self.task_in(row.room.as_deref(), row.task_id()?)
    }

    /// The newest task of the message with this id.
    pub fn task_of_event(&self, event: &str) -> Option<&TaskState> {
        self.tasks.get(self.task_of_event.get(event)?)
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

    /// The rows that have arrived since `mark`, unless some are no longer held.
    pub(super) fn rows_since(&self, mark: Mark) -> Option<impl Iterator<Item = &Arc<Row>>> {
        let count = usize::try_from(self.arrived.checked_sub(mark.arrived)?).ok()?;
        let start = self.recent.len().checked_sub(count)?;
        (mark.baselines == self.baselines).then(|| self.recent.range(start..))
    }
}
