//! What the whole journal says about each task and room, and what of it a fence lets through.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::live::Live;
use super::namesakes::{Namesakes, Record};
use super::{EventsFrame, Fence, Room, Row, Summary, TaskState};

/// Everything known of the journal but the text of its finished rows.
#[derive(Debug, Default)]
pub struct Catalog {
    /// By id. Each room chooses its own, so a task is an id in a room.
    tasks: HashMap<String, Namesakes>,
    /// From every row.
    whole: Digest,
    /// From the rows that are not private, so that those leave no trace in what a room is told.
    shared: Digest,
}

#[derive(Debug, Default)]
struct Digest {
    rooms: crate::SortedMap<String, Room>,
    live: Live,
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

    fn record(&self, room: Option<&str>, id: &str) -> Option<&Record> {
        self.tasks.get(id)?.get(room)
    }

    /// Takes in the journal's next row.
    pub fn add_row(&mut self, mut row: Row) {
        let private = row.is_private();
        self.digests(private).for_each(|digest| Room::note_row(&mut digest.rooms, &row));
        if let Some(task) = &row.task {
            let filed = self.namesakes(&task.id, &row.room).add_row(&row, task);
            row.room = self.room_taken(&row).map(str::to_owned);
            for Digest { live, .. } in self.digests(false) {
                if filed.adopted {
                    live.adopt(&task.id, &row.room);
                }
                for room in filed.closed.iter().chain(row.done.then_some(&row.room)) {
                    live.close(room.as_deref(), &task.id);
                }
            }
            if !filed.live {
                return;
            }
        }
        let row = Arc::new(row);
        self.digests(private).for_each(|digest| digest.live.push(row.clone()));
    }

    /// Takes in a line of the summaries file, after its done row if that is still kept.
    pub fn add_summary(&mut self, summary: Summary) {
        self.add_summary_as(summary, false);
    }

    /// The same, of a line that may say that it is [private](Row::is_private).
    pub fn add_summary_as(&mut self, summary: Summary, private: bool) {
        let Summary { ts, line, task, room, .. } = &summary;
        let private = private || self.namesakes(&task.id, room).has_private_end(*ts, line);
        if let Some(room) = room {
            for digest in self.digests(private) {
                Room::note(&mut digest.rooms, room, *ts, line, Some(task));
            }
        }
        let (id, room) = (task.id.clone(), room.clone());
        let room = self.namesakes(&id, &room).add_summary(summary, private);
        self.digests(false).for_each(|digest| digest.live.close(room.as_deref(), &id));
    }

    /// The room of a new row: its `own`, else that of the only task with this id.
    pub fn room_of<'a>(&'a self, own: Option<&'a str>, task: Option<&str>) -> Option<&'a str> {
        own.or_else(|| self.tasks.get(task?)?.only()?.room.as_deref())
    }

    /// The room of a row that has been taken in. A later task of the same id does not change it.
    fn room_taken<'a>(&'a self, row: &'a Row) -> Option<&'a str> {
        let lent = || self.tasks.get(row.task_id()?)?.room_lent_to(row.ts, &row.line);
        row.room.as_deref().or_else(lent)
    }

    fn admits(&self, row: &Row, fence: &Fence) -> bool {
        fence.admits(self.room_taken(row)) && (fence.admits_private() || !row.is_private())
    }

    /// The row with its room resolved, if a viewer inside the fence may read it.
    pub fn admit(&self, mut row: Row, fence: &Fence) -> Option<Row> {
        row.room = self.room_taken(&row).map(str::to_owned);
        self.admits(&row, fence).then_some(row)
    }

    /// The summary as a viewer inside the fence may read it, with totals of no other rows.
    pub fn admit_summary(&self, summary: Summary, fence: &Fence) -> Option<Summary> {
        let Summary { ts, line, task, room, .. } = &summary;
        let namesakes = self.tasks.get(&task.id)?;
        let record =
            namesakes.get(room.as_deref().or_else(|| namesakes.room_lent_to(*ts, line)))?;
        let TaskState { started, rows, .. } = namesakes.state(record, fence)?;
        if fence.admits_private() {
            Some(summary)
        } else if namesakes.has_private_end(*ts, line) {
            None
        } else if namesakes.is_mixed(record) {
            Some(Summary { started, rows, ..summary })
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
                    |room: &&str| self.record(Some(room), task).is_some_and(Record::is_shared);
                rooms.iter().map(String::as_str).filter(has).collect()
            }
        }
    }

    /// Whether a writer inside `fence` may add `row`. Nothing outside the fence counts, so the
    /// answer tells nothing of it. A writer of some rooms only must then give the row its room,
    /// and set it [apart](Row::is_apart) unless it [joins](Self::joins) a task.
    pub fn may_write(&self, row: &Row, fence: &Fence) -> bool {
        fence.admits(row.room.as_deref())
            || row.room.is_none()
                && row.task_id().is_some_and(|id| self.rooms_with(id, fence).len() == 1)
    }

    /// Whether this room has the task in the open, from a row that is not [apart](Row::is_apart).
    pub fn joins(&self, room: &str, task: &str) -> bool {
        self.record(Some(room), task).is_some_and(|record| record.is_shared() && !record.apart)
    }

    /// Whether a task with this id has a row or a summary, in any room.
    pub fn knows(&self, task: &str) -> bool {
        self.tasks.contains_key(task)
    }

    /// Whether a row of this room and task would not be the task's first.
    pub fn knows_in(&self, room: Option<&str>, task: &str) -> bool {
        self.tasks.get(task).is_some_and(|it| it.get(room).is_some() || it.awaits_room(None))
    }

    /// The tasks inside the fence, oldest first; with `event`, only those of that message.
    pub fn tasks(&self, fence: &Fence, event: Option<&str>) -> Vec<TaskState> {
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
    pub fn rooms(&self, fence: &Fence) -> Vec<Room> {
        let rooms = self.digest(fence).rooms.values();
        rooms.filter(|room| fence.admits(Some(&room.id))).cloned().collect()
    }

    /// The newest row of each open task inside the fence.
    pub fn newest_steps(&self, fence: &Fence) -> Vec<Row> {
        self.digest(fence).live.newest().filter(|row| self.admits(row, fence)).cloned().collect()
    }

    /// The rows that a viewer may find live, whatever its clock says, oldest first.
    pub fn live_rows(&self) -> Vec<Row> {
        self.live_rows_inside(&Fence::Workspace)
    }

    /// The same for a viewer inside the fence.
    pub fn live_rows_inside(&self, fence: &Fence) -> Vec<Row> {
        let mut rows = self.digest(fence).live.candidates();
        rows.retain(|row| self.admits(row, fence));
        rows
    }

    /// What a viewer inside the fence learns from `rows`, which the catalog has already taken in.
    /// A done row that it may not read is withheld, but its task is still reported as done.
    pub fn frame(&self, rows: &[Row], fence: &Fence) -> EventsFrame {
        let mut touched = BTreeMap::new();
        for row in rows {
            let Some((id, namesakes)) = row.task_id().and_then(|id| self.tasks.get_key_value(id))
            else {
                continue;
            };
            let own = namesakes.get(self.room_taken(row)).filter(|_| self.admits(row, fence));
            let all = row.done.then(|| namesakes.all()).into_iter().flatten();
            for record in all.filter(|record| record.is_ended_by(row)).chain(own) {
                touched.insert((id, &record.room), (namesakes, record));
            }
        }
        EventsFrame {
            rows: rows.iter().filter_map(|row| self.admit(row.clone(), fence)).collect(),
            tasks: touched.into_values().filter_map(|(all, one)| all.state(one, fence)).collect(),
            ..EventsFrame::default()
        }
    }
}
