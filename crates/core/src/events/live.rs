//! Liveness: a task's rows are live until its done row, any other row for a quarter of an hour.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Row;
use crate::SortedMap;

/// How long a row with no task stays live, in seconds.
const LOOSE_ROW_LIFE: f64 = 15.0 * 60.0;

/// How long open work may give no sign of life before it counts as silent, in seconds.
pub const SILENT_AFTER: f64 = 3.0 * 60.0;

/// A live row, as a drawer or a card lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveRow {
    /// The row.
    pub row: Arc<Row>,
    /// Whether it is the first of its task in the list.
    pub first: bool,
}

impl LiveRow {
    /// How many are kept of one task, and of one room's rows with no task. The oldest go first,
    /// so a busy task never pushes out another's.
    pub const MOST: usize = 500;
}

/// A task's id and its room.
pub(super) type TaskKey = (String, Option<String>);

pub(super) fn task_key(room: Option<&str>, task: &str) -> TaskKey {
    (task.to_owned(), room.map(str::to_owned))
}

/// Rows with their place in the order of arrival.
type Group = VecDeque<(u64, Arc<Row>)>;

/// The rows that may be live. Its owner knows which tasks are finished, and keeps theirs out.
#[derive(Debug, Default)]
pub(super) struct Live {
    by_task: SortedMap<TaskKey, Group>,
    loose_by_room: SortedMap<String, Group>,
    pushed: u64,
}

impl Live {
    pub fn push(&mut self, row: Arc<Row>) {
        let room = row.room.as_deref();
        let group = match row.task_id() {
            Some(id) if row.done => return self.close(room, id),
            Some(id) => self.by_task.get_or_insert_with(task_key(room, id), Group::new),
            // Such as the end of a session: news for the board, and no work under way.
            None if row.agent.is_some() => return,
            None => self
                .loose_by_room
                .get_or_insert_with(row.room.clone().unwrap_or_default(), Group::new),
        };
        if group.len() == LiveRow::MOST {
            group.pop_front();
        }
        self.pushed += 1;
        group.push_back((self.pushed, row));
    }

    pub fn close(&mut self, room: Option<&str>, task: &str) {
        self.by_task.remove(&task_key(room, task));
    }

    /// Gives a room to the rows of a task that had none.
    pub fn adopt(&mut self, task: &str, room: &Option<String>) {
        if let Some(mut group) = self.by_task.remove(&task_key(None, task)) {
            group.iter_mut().for_each(|(_, row)| Arc::make_mut(row).room.clone_from(room));
            self.by_task.insert(task_key(room.as_deref(), task), group);
        }
    }

    /// The rows that are live at `now` and that `wanted` accepts, oldest first.
    pub fn rows(&self, now: f64, wanted: impl Fn(&Row) -> bool) -> Vec<LiveRow> {
        let mut placed = Vec::new();
        for group in self.by_task.values() {
            for (index, (place, row)) in group.iter().filter(|(_, row)| wanted(row)).enumerate() {
                placed.push((*place, LiveRow { row: row.clone(), first: index == 0 }));
            }
        }
        for (place, row) in self.loose_by_room.values().flatten() {
            if now < row.ts + LOOSE_ROW_LIFE && wanted(row) {
                placed.push((*place, LiveRow { row: row.clone(), first: false }));
            }
        }
        placed.sort_unstable_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, row)| row).collect()
    }

    /// The rows of open tasks, and each room's last quarter of an hour of other rows, oldest first.
    pub fn candidates(&self) -> Vec<Row> {
        let mut placed: Vec<_> = self.by_task.values().flatten().collect();
        for group in self.loose_by_room.values() {
            let newest = group.back().map_or(0.0, |(_, row)| row.ts);
            placed.extend(group.iter().filter(|(_, row)| newest < row.ts + LOOSE_ROW_LIFE));
        }
        placed.sort_by_key(|(place, _)| place);
        placed.into_iter().map(|(_, row)| Row::clone(row)).collect()
    }

    /// The live rows of one task, oldest first.
    pub fn of_task(&self, room: Option<&str>, task: &str) -> Vec<LiveRow> {
        let rows = self.by_task.get(&task_key(room, task)).into_iter().flatten().enumerate();
        rows.map(|(index, (_, row))| LiveRow { row: row.clone(), first: index == 0 }).collect()
    }

    /// The newest row of each open task.
    pub fn newest(&self) -> impl Iterator<Item = &Row> {
        self.by_task.values().filter_map(|group| Some(&*group.back()?.1))
    }

    /// The next moment after `now` at which a row stops being live by itself.
    pub fn next_expiry(&self, now: f64) -> Option<f64> {
        let ends = self.loose_by_room.values().flatten().map(|(_, row)| row.ts + LOOSE_ROW_LIFE);
        ends.filter(|end| *end > now).min_by(f64::total_cmp)
    }
}
