//! Liveness: a task's events are live until its done event, any other event for a quarter of an hour.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::event::Event;

/// How long an event with no task stays live, in seconds.
const LOOSE_EVENT_LIFE: f64 = 15.0 * 60.0;

/// How long open work may give no sign of life before it counts as silent, in seconds.
pub const SILENT_AFTER: f64 = 3.0 * 60.0;

/// A live event, as a drawer or a card lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveEvent {
    /// The event.
    pub event: Arc<Event>,
    /// Whether it is the first of its task in the list.
    pub first: bool,
}

impl LiveEvent {
    /// How many are kept of one task, and of one room's events with no task. The oldest go first,
    /// so a busy task never pushes out another's.
    pub const MOST: usize = 500;
}

/// A task's id and its room.
pub(super) type TaskKey = (String, Option<String>);

pub(super) fn task_key(room: Option<&str>, task: &str) -> TaskKey {
    (task.to_owned(), room.map(str::to_owned))
}

/// Events with their place in the order of arrival.
type Group = VecDeque<(u64, Arc<Event>)>;

/// The events that may be live. Its owner knows which tasks are finished, and keeps theirs out.
#[derive(Debug, Default)]
pub(super) struct Liveness {
    by_task: BTreeMap<TaskKey, Group>,
    loose_by_room: BTreeMap<String, Group>,
    pushed: u64,
}

impl Liveness {
    pub fn push(&mut self, event: Arc<Event>) {
        let room = event.room.as_deref();
        let group = match event.task_id() {
            Some(id) if event.done => return self.close(room, id),
            Some(id) => self.by_task.entry(task_key(room, id)).or_default(),
            // Such as the end of a session: news for the board, and no work under way.
            None if event.agent.is_some() => return,
            None => self.loose_by_room.entry(event.room.clone().unwrap_or_default()).or_default(),
        };
        if group.len() == LiveEvent::MOST {
            group.pop_front();
        }
        self.pushed += 1;
        group.push_back((self.pushed, event));
    }

    pub fn close(&mut self, room: Option<&str>, task: &str) {
        self.by_task.remove(&task_key(room, task));
    }

    /// Gives a room to the events of a task that had none.
    pub fn adopt(&mut self, task: &str, room: &Option<String>) {
        if let Some(mut group) = self.by_task.remove(&task_key(None, task)) {
            group.iter_mut().for_each(|(_, event)| Arc::make_mut(event).room.clone_from(room));
            self.by_task.insert(task_key(room.as_deref(), task), group);
        }
    }

    /// The events that are live at `now` and that `wanted` accepts, oldest first.
    pub fn at(&self, now: f64, wanted: impl Fn(&Event) -> bool) -> Vec<LiveEvent> {
        let mut placed = Vec::new();
        for group in self.by_task.values() {
            for (index, (place, event)) in
                group.iter().filter(|(_, event)| wanted(event)).enumerate()
            {
                placed.push((*place, LiveEvent { event: event.clone(), first: index == 0 }));
            }
        }
        for (place, event) in self.loose_by_room.values().flatten() {
            if now < event.ts + LOOSE_EVENT_LIFE && wanted(event) {
                placed.push((*place, LiveEvent { event: event.clone(), first: false }));
            }
        }
        placed.sort_unstable_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, event)| event).collect()
    }

    /// The events of open tasks, and each room's last quarter of an hour of other events, oldest first.
    pub fn candidates(&self) -> Vec<Event> {
        let mut placed: Vec<_> = self.by_task.values().flatten().collect();
        for group in self.loose_by_room.values() {
            let newest = group.back().map_or(0.0, |(_, event)| event.ts);
            placed.extend(group.iter().filter(|(_, event)| newest < event.ts + LOOSE_EVENT_LIFE));
        }
        placed.sort_by_key(|(place, _)| place);
        placed.into_iter().map(|(_, event)| Event::clone(event)).collect()
    }

    /// The live events of one task, oldest first.
    pub fn of_task(&self, room: Option<&str>, task: &str) -> Vec<LiveEvent> {
        let events = self.by_task.get(&task_key(room, task)).into_iter().flatten().enumerate();
        events
            .map(|(index, (_, event))| LiveEvent { event: event.clone(), first: index == 0 })
            .collect()
    }

    /// The newest event of each open task.
    pub fn newest(&self) -> impl Iterator<Item = &Event> {
        self.by_task.values().filter_map(|group| Some(&*group.back()?.1))
    }

    /// The next moment after `now` at which an event stops being live by itself.
    pub fn next_expiry(&self, now: f64) -> Option<f64> {
        let ends =
            self.loose_by_room.values().flatten().map(|(_, event)| event.ts + LOOSE_EVENT_LIFE);
        ends.filter(|end| *end > now).min_by(f64::total_cmp)
    }
}
