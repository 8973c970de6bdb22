//! What the whole journal says about each task and room, and what of it a fence lets through.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::live::Live;
use super::{EventsFrame, Fence, Outcome, Room, Row, Summary, Task, TaskState};

/// Everything known of the journal but the text of its finished rows.
#[derive(Debug, Default)]
pub struct Catalog {
    tasks: HashMap<String, Record>,
    rooms: crate::SortedMap<String, Room>,
    live: Live,
}

#[derive(Debug, Default)]
struct Record {
    /// Nothing stops a writer from filing one task's rows under several rooms, and what each
    /// room was told must stay apart.
    parts: Vec<Part>,
    /// The first done row, and the room that it names.
    ending: Option<(Option<String>, Outcome)>,
    /// The start and the row count from the first summary, which outlive deleted archives.
    totals: Option<(f64, u64)>,
}

#[derive(Debug)]
struct Part {
    room: Option<String>,
    task: Task,
    started: f64,
    rows: u64,
}

impl Record {
    fn part(&mut self, room: Option<&String>, task: &Task, ts: f64) -> &mut Part {
        let known = self.parts.iter().position(|part| part.room.as_ref() == room);
        let index = known.unwrap_or_else(|| {
            self.parts.push(Part { room: room.cloned(), task: task.clone(), started: ts, rows: 0 });
            self.parts.len() - 1
        });
        let part = &mut self.parts[index];
        part.task.complete_from(task);
        part.started = part.started.min(ts);
        part
    }

    /// The room of a row that names `own`. A task of several rooms lends none, lest it be wrong.
    fn resolve<'a>(&'a self, own: Option<&'a str>) -> Option<&'a str> {
        let mut rooms = self.parts.iter().filter_map(|part| part.room.as_deref());
        own.or_else(|| rooms.next().filter(|_| rooms.next().is_none()))
    }

    fn state(&self, fence: &Fence) -> Option<TaskState> {
        let admits = |room: &Option<String>| fence.admits(self.resolve(room.as_deref()));
        let mut parts = self.parts.iter().filter(|part| admits(&part.room));
        let first = parts.next()?;
        let mut state = TaskState {
            task: first.task.clone(),
            room: self.resolve(first.room.as_deref()).map(str::to_owned),
            started: first.started,
            rows: first.rows,
            done: self.ending.is_some(),
            outcome: self.ending.clone().filter(|(room, _)| admits(room)).map(|(_, end)| end),
        };
        for part in parts {
            state.task.complete_from(&part.task);
            state.room = state.room.or_else(|| part.room.clone());
            state.started = state.started.min(part.started);
            state.rows += part.rows;
        }
        if let (Some((started, rows)), Some(_)) = (self.totals, &state.outcome) {
            (state.started, state.rows) = (state.started.min(started), state.rows.max(rows));
        }
        Some(state)
    }
}

impl Catalog {
    /// Takes in the journal's next row.
    pub fn add_row(&mut self, row: Row) {
        let mut finished = false;
        if let Some(task) = &row.task {
            let record = self.tasks.entry(task.id.clone()).or_default();
            record.part(row.room.as_ref(), task, row.ts).rows += 1;
            finished = record.ending.is_some();
            if row.done && !finished {
                let outcome = Outcome { ts: row.ts, line: row.line.clone(), status: row.mishap() };
                record.ending = Some((row.room.clone(), outcome));
            }
        }
        Room::note_row(&mut self.rooms, &row);
        if !finished {
            self.live.push(Arc::new(row));
        }
    }

    /// Takes in a line of the summaries file.
    pub fn add_summary(&mut self, summary: Summary) {
        let Summary { ts, started, rows, line, task, room, .. } = summary;
        if let Some(room) = &room {
            Room::note(&mut self.rooms, room, ts, &line, Some(&task));
        }
        self.live.close(&task.id);
        let record = self.tasks.entry(task.id.clone()).or_default();
        record.part(room.as_ref(), &task, started);
        record.totals.get_or_insert((started, rows));
        record.ending.get_or_insert((room, Outcome { ts, line, status: None }));
    }

    /// The room of a row or summary: its `own`, else its task's.
    pub fn room_of<'a>(&'a self, own: Option<&'a str>, task: Option<&str>) -> Option<&'a str> {
        task.and_then(|id| self.tasks.get(id)).map_or(own, |record| record.resolve(own))
    }

    /// The row with its room resolved, if that room is inside the fence.
    pub fn admit(&self, mut row: Row, fence: &Fence) -> Option<Row> {
        row.room = self.room_of(row.room.as_deref(), row.task_id()).map(str::to_owned);
        fence.admits(row.room.as_deref()).then_some(row)
    }

    /// Whether a writer inside `fence` may add `row`. A task with a row outside is not theirs to
    /// add to: they could close it, or draw its later rows into their own room.
    pub fn may_write(&self, row: &Row, fence: &Fence) -> bool {
        let record = row.task_id().and_then(|id| self.tasks.get(id));
        fence.admits(self.room_of(row.room.as_deref(), row.task_id()))
            && record.is_none_or(|record| {
                record.parts.iter().all(|part| fence.admits(record.resolve(part.room.as_deref())))
            })
    }

    /// Whether the task has a row or a summary.
    pub fn knows(&self, task: &str) -> bool {
        self.tasks.contains_key(task)
    }

    /// The tasks inside the fence, oldest first; with `event`, only those of that message.
    pub fn tasks(&self, fence: &Fence, event: Option<&str>) -> Vec<TaskState> {
        let is_wanted = |task: &Task| event.is_none() || task.event.as_deref() == event;
        let records =
            self.tasks.values().filter(|record| record.parts.iter().any(|p| is_wanted(&p.task)));
        let mut states: Vec<_> = records.filter_map(|record| record.state(fence)).collect();
        states.retain(|state| is_wanted(&state.task));
        states.sort_by(|a, b| a.started.total_cmp(&b.started).then(a.task.id.cmp(&b.task.id)));
        states
    }

    /// The rooms inside the fence.
    pub fn rooms(&self, fence: &Fence) -> Vec<Room> {
        self.rooms.values().filter(|room| fence.admits(Some(&room.id))).cloned().collect()
    }

    /// The newest row of each open task inside the fence.
    pub fn newest_steps(&self, fence: &Fence) -> Vec<Row> {
        self.live.newest().filter_map(|row| self.admit(row.clone(), fence)).collect()
    }

    /// The rows that a viewer may find live, whatever its clock says, oldest first.
    pub fn live_rows(&self) -> Vec<Row> {
        self.live.candidates()
    }

    /// What a viewer inside the fence learns from `rows`, which the catalog has already taken in.
    /// A done row outside the fence stays outside, but its task is still reported as done.
    pub fn frame(&self, rows: &[Row], fence: &Fence) -> EventsFrame {
        let touched: BTreeSet<_> = rows
            .iter()
            .filter(|row| {
                row.done || fence.admits(self.room_of(row.room.as_deref(), row.task_id()))
            })
            .filter_map(Row::task_id)
            .collect();
        EventsFrame {
            rows: rows.iter().filter_map(|row| self.admit(row.clone(), fence)).collect(),
            tasks: touched.into_iter().filter_map(|id| self.tasks.get(id)?.state(fence)).collect(),
            ..EventsFrame::default()
        }
    }
}
