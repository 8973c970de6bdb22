//! The first release's forms of the journal's types and methods. They leave an event's typed
//! fields out, and so must not be used to pass events on: those hold its audience.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::backlog::Backlog;
use super::bare::BareEvent;
use super::catalog::Catalog;
use super::event::Event;
use super::fence::Fence;
use super::liveness::LiveEvent;
use super::view::EventsView;
use super::wire::{Narration, PageOf, Room, TaskState, Typed};
use crate::Status;

/// A page of [`BareEvent`]s.
pub type Page = PageOf<BareEvent>;
/// A [`Backlog`] of [`BareEvent`]s.
pub type History = Backlog<BareEvent>;

/// A [`Narration`] without its typed fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EventsFrame {
    /// As [`Narration::baseline`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
    /// As [`Narration::events`].
    pub rows: Vec<BareEvent>,
    /// As [`Narration::tasks`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskState>,
    /// As [`Narration::rooms`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rooms: Vec<Room>,
    /// As [`Narration::cursor`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

fn converted<T, U: From<T>>(items: impl IntoIterator<Item = T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

fn untyped<T>(items: Vec<Typed<T>>) -> Vec<T> {
    items.into_iter().map(|typed| typed.item).collect()
}

impl From<Narration> for EventsFrame {
    fn from(Narration { baseline, events, tasks, rooms, cursor }: Narration) -> Self {
        Self {
            baseline,
            rows: converted(events),
            tasks: untyped(tasks),
            rooms: untyped(rooms),
            cursor,
        }
    }
}

impl From<EventsFrame> for Narration {
    fn from(EventsFrame { baseline, rows, tasks, rooms, cursor }: EventsFrame) -> Self {
        Self {
            baseline,
            events: converted(rows),
            tasks: converted(tasks),
            rooms: converted(rooms),
            cursor,
        }
    }
}

/// A [`LiveEvent`] without its typed fields.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveRow {
    /// The event.
    pub row: Arc<BareEvent>,
    /// Whether it is the first of its task in the list.
    pub first: bool,
}

impl LiveRow {
    /// As [`LiveEvent::MOST`].
    pub const MOST: usize = LiveEvent::MOST;
}

impl From<LiveEvent> for LiveRow {
    fn from(LiveEvent { event, first }: LiveEvent) -> Self {
        Self { row: Arc::new(event.bare.clone()), first }
    }
}

impl BareEvent {
    /// The line of the done event of an agent's turn that was cut short.
    pub const INTERRUPTED: &str = "interrupted";

    /// As [`Event::mishap`].
    pub fn mishap(&self) -> Option<Status> {
        Event::from(self.clone()).mishap()
    }
}

impl Catalog {
    /// As [`add`](Self::add).
    pub fn add_row(&mut self, row: BareEvent) {
        self.add(row.into());
    }

    /// As [`admitted`](Self::admitted).
    pub fn admit(&self, row: BareEvent, fence: &Fence) -> Option<BareEvent> {
        self.admitted(row.into(), fence).map(BareEvent::from)
    }

    /// As [`task_states`](Self::task_states).
    pub fn tasks(&self, fence: &Fence, event: Option<&str>) -> Vec<TaskState> {
        untyped(self.task_states(fence, event))
    }

    /// As [`room_states`](Self::room_states).
    pub fn rooms(&self, fence: &Fence) -> Vec<Room> {
        untyped(self.room_states(fence))
    }

    /// As [`live_events`](Self::live_events), in every room.
    pub fn live_rows(&self) -> Vec<BareEvent> {
        converted(self.live_events(&Fence::Workspace))
    }

    /// As [`narration`](Self::narration).
    pub fn frame(&self, rows: &[BareEvent], fence: &Fence) -> EventsFrame {
        self.narration(&converted(rows.iter().cloned()), fence).into()
    }
}

impl EventsView {
    /// As [`take`](Self::take).
    pub fn apply(&mut self, frame: EventsFrame) {
        self.take(frame.into());
    }

    /// As [`take_tasks`](Self::take_tasks).
    pub fn add_tasks(&mut self, states: Vec<TaskState>) {
        self.take_tasks(converted(states));
    }

    /// As [`live_events`](Self::live_events).
    pub fn live_in_room(&self, room: &str, now: f64) -> Vec<LiveRow> {
        converted(self.live_events(room, now))
    }

    /// As [`live_of_task_in`](Self::live_of_task_in), for the newest task with this id.
    pub fn live_of_task(&self, task: &str) -> Vec<LiveRow> {
        converted(self.live_of_task_in(self.task(task).and_then(|it| it.room.as_deref()), task))
    }
}
