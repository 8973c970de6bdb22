//! What the whole journal says about each task and room, and what of it a fence lets through.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::bare::{BareEvent, Summary};
use super::event::Event;
use super::fence::Fence;
use super::liveness::Liveness;
use super::namesakes::{Namesakes, RoomTask};
use super::wire::{Narration, Room, Rooms, TaskState, Typed};

/// Everything known of the journal but the text of its finished events.
#[derive(Debug, Default)]
pub struct Catalog {
    /// By id. Each room chooses its own, so a task is an id in a room.
    tasks: HashMap<String, Namesakes>,
    /// From every event.
    whole: Digest,
    /// From the events that are not private, so that those leave no trace in what a room is told.
    shared: Digest,
    /// For each room, the invite of its first event, if that had one.
    founders: HashMap<String, Option<String>>,
}

#[derive(Debug, Default)]
struct Digest {
    rooms: Rooms,
    live: Liveness,
}

impl Catalog {
    fn digest(&self, fence: &Fence) -> &Digest {
        if fence.admits_private() { &self.whole } else { &self.shared }
    }

    fn digests(&mut self, private: bool) -> impl Iterator<Item = &mut Digest> {
        [&mut self.whole].into_iter().chain((!private).then_some(&mut self.shared))
    }

    fn namesakes(&mut self, id: &str, room: &Option<String>) -> &mut Namesakes {
        self.tasks.entry(id.to_owned()).or_insert_with(|| Namesakes::starting_in(room.clone()))
    }

    fn record(&self, room: Option<&str>, id: &str) -> Option<&RoomTask> {
        self.tasks.get(id)?.get(room)
    }

    /// Takes in the journal's next event.
    pub fn add(&mut self, mut event: Event) {
        let private = event.is_private();
        if let Some(room) = event.room.as_ref().filter(|room| !self.founders.contains_key(*room)) {
            self.founders.insert(room.clone(), event.machine.clone());
        }
        self.digests(private).for_each(|digest| digest.rooms.note_event(&event));
        if let Some(task) = event.task.clone() {
            let filed = self.namesakes(&task.id, &event.room).add(&event, &task);
            event.room = self.room_taken(&event).map(str::to_owned);
            for Digest { live, .. } in self.digests(false) {
                if filed.adopted {
                    live.adopt(&task.id, &event.room);
                }
                for room in filed.closed.iter().chain(event.done.then_some(&event.room)) {
                    live.close(room.as_deref(), &task.id);
                }
            }
            if !filed.live {
                return;
            }
        }
        let event = Arc::new(event);
        self.digests(private).for_each(|digest| digest.live.push(event.clone()));
    }

    /// For a catalog that has not had the journal's start: says that a room has an open task with this id.
    pub fn recall(&mut self, id: &str, room: String) {
        let room = Some(room);
        self.namesakes(id, &room).get_or_open(&room);
    }

    /// Takes in a line of the summaries file, after its done event if that is still kept.
    pub fn add_summary(&mut self, summary: Summary) {
        self.add_summary_as(summary.into(), false);
    }

    /// The same, of a line that may have a fact, and may say that it is [private](Event::is_private).
    pub fn add_summary_as(&mut self, summary: Typed<Summary>, private: bool) {
        let Summary { ts, line, task, room, .. } = &*summary;
        let private = private || self.namesakes(&task.id, room).has_private_end(*ts, line);
        if let Some(room) = room {
            for digest in self.digests(private) {
                digest.rooms.note(room, *ts, line, Some(task));
            }
        }
        let (id, room) = (task.id.clone(), room.clone());
        let room = self.namesakes(&id, &room).add_summary(summary, private);
        self.digests(false).for_each(|digest| digest.live.close(room.as_deref(), &id));
    }

    /// The room of a new event: its `own`, else that of the only task with this id.
    pub fn room_of<'a>(&'a self, own: Option<&'a str>, task: Option<&str>) -> Option<&'a str> {
        own.or_else(|| self.tasks.get(task?)?.only()?.room.as_deref())
    }

    /// The room of an event that has been taken in. A later task of the same id does not change it.
    fn room_taken<'a>(&'a self, event: &'a Event) -> Option<&'a str> {
        let lent = || self.tasks.get(event.task_id()?)?.room_lent_to(event.ts, &event.line);
        event.room.as_deref().or_else(lent)
    }

    fn admits(&self, event: &Event, fence: &Fence) -> bool {
        fence.admits(self.room_taken(event)) && (fence.admits_private() || !event.is_private())
    }

    /// The event with its room resolved, if a viewer inside the fence may read it.
    pub fn admitted(&self, mut event: Event, fence: &Fence) -> Option<Event> {
        event.room = self.room_taken(&event).map(str::to_owned);
        self.admits(&event, fence).then_some(event)
    }

    /// The summary as a viewer inside the fence may read it, with totals of no other events.
    pub fn admit_summary(&self, summary: Summary, fence: &Fence) -> Option<Summary> {
        let Summary { ts, line, task, room, .. } = &summary;
        let namesakes = self.tasks.get(&task.id)?;
        let record =
            namesakes.get(room.as_deref().or_else(|| namesakes.room_lent_to(*ts, line)))?;
        let TaskState { started, rows: count, .. } = namesakes.state(record, fence)?.item;
        if fence.admits_private() {
            Some(summary)
        } else if namesakes.has_private_end(*ts, line) {
            None
        } else if namesakes.is_mixed(record) {
            Some(Summary { started, rows: count, ..summary })
        } else {
            Some(summary)
        }
    }

    /// The rooms inside the fence that can tell that they have a task with this id.
    pub fn rooms_with<'a>(&'a self, task: &'a str, fence: &'a Fence) -> Vec<&'a str> {
        match fence {
            Fence::Workspace => {
                let records = self.tasks.get(task).into_iter().flat_map(Namesakes::all);
                records.filter_map(|record| record.room.as_deref()).collect()
            }
            Fence::Rooms(rooms) => {
                let has =
                    |room: &&str| self.record(Some(room), task).is_some_and(RoomTask::is_shared);
                rooms.iter().map(String::as_str).filter(has).collect()
            }
        }
    }

    /// Whether a writer inside `fence` may add `event`. Nothing outside the fence counts, so the
    /// answer tells nothing of it. A writer of some rooms only must then give the event its room,
    /// and set it [apart](Event::apart) unless it [joins](Self::joins) a task.
    pub fn may_write(&self, event: &BareEvent, fence: &Fence) -> bool {
        fence.admits(event.room.as_deref())
            || event.room.is_none()
                && event.task_id().is_some_and(|id| self.rooms_with(id, fence).len() == 1)
    }

    /// Whether the room has events, and the first did not come under the invite with this name.
    pub fn is_foreign_to(&self, room: &str, machine: &str) -> bool {
        self.founders.get(room).is_some_and(|founder| founder.as_deref() != Some(machine))
    }

    /// Whether this room has the task in the open, from an event that is not [apart](Event::apart).
    pub fn joins(&self, room: &str, task: &str) -> bool {
        self.record(Some(room), task).is_some_and(|record| record.is_shared() && !record.apart)
    }

    /// Whether a task with this id has an event or a summary, in any room.
    pub fn knows(&self, task: &str) -> bool {
        self.tasks.contains_key(task)
    }

    /// Whether an event of this room and task would not be the task's first.
    pub fn knows_in(&self, room: Option<&str>, task: &str) -> bool {
        self.tasks.get(task).is_some_and(|it| it.get(room).is_some() || it.awaits_room(None))
    }

    /// The tasks inside the fence, oldest first; with `event`, only those of that message.
    pub fn task_states(&self, fence: &Fence, event: Option<&str>) -> Vec<Typed<TaskState>> {
        let mut states = Vec::new();
        for namesakes in self.tasks.values() {
            let records = namesakes.all().filter(|it| event.is_none_or(|event| it.is_of(event)));
            states.extend(records.filter_map(|record| namesakes.state(record, fence)));
        }
        states.retain(|state| event.is_none() || state.task.event.as_deref() == event);
        states.sort_by(|a, b| {
            let by_name = || (&a.task.id, &a.room).cmp(&(&b.task.id, &b.room));
            a.started.total_cmp(&b.started).then_with(by_name)
        });
        states
    }

    /// The rooms inside the fence.
    pub fn room_states(&self, fence: &Fence) -> Vec<Typed<Room>> {
        let rooms = self.digest(fence).rooms.0.values();
        rooms.filter(|room| fence.admits(Some(&room.id))).cloned().collect()
    }

    /// The newest event of each open task inside the fence.
    pub fn newest_steps(&self, fence: &Fence) -> Vec<BareEvent> {
        let newest = self.digest(fence).live.newest().filter(|event| self.admits(event, fence));
        newest.map(|event| event.bare.clone()).collect()
    }

    /// The events that a viewer inside the fence may find live, whatever its clock says, oldest first.
    pub fn live_events(&self, fence: &Fence) -> Vec<Event> {
        let mut events = self.digest(fence).live.candidates();
        events.retain(|event| self.admits(event, fence));
        events
    }

    /// What a viewer inside the fence learns from `events`, which the catalog has already taken in.
    /// A done event that it may not read is withheld, but its task is still reported as done.
    pub fn narration(&self, events: &[Event], fence: &Fence) -> Narration {
        let mut touched = BTreeMap::new();
        for event in events {
            let Some((id, namesakes)) = event.task_id().and_then(|id| self.tasks.get_key_value(id))
            else {
                continue;
            };
            let own = namesakes.get(self.room_taken(event)).filter(|_| self.admits(event, fence));
            let all = event.done.then(|| namesakes.all()).into_iter().flatten();
            for record in all.filter(|record| record.is_ended_by(event)).chain(own) {
                touched.insert((id, &record.room), (namesakes, record));
            }
        }
        Narration {
            events: events.iter().filter_map(|event| self.admitted(event.clone(), fence)).collect(),
            tasks: touched.into_values().filter_map(|(all, one)| all.state(one, fence)).collect(),
            ..Narration::default()
        }
    }
}
