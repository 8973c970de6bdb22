//! Rows that the server writes, which must first be checked against all that is known.

use std::collections::{BTreeSet, HashMap, HashSet};

use porthole_core::events::{AgentStatus, Catalog, Fence, Kind, Row, Task, first_chars};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reader;
use super::snapshot::hash_of;
use crate::writer::Writer;
use crate::{Error, Patience, Result, files};

/// The most rows in one request.
const POSTED_ROWS: usize = 1_000;
/// The most bytes in a posted row's line, and in each of its other fields. Every hook call
/// copies the log, so its rows must stay small.
const LINE_BYTES: usize = 64 * 1024;
const FIELD_BYTES: usize = 1024;
/// How far a host's clock may be ahead, in seconds. Milliseconds sent as `ts` are far beyond.
const CLOCK_LEAD: f64 = 3_600.0;

/// The answer to a request that posts rows.
#[derive(Debug, PartialEq, Serialize)]
pub struct Posted {
    /// The rows that were written, each with its `seq`.
    pub rows: Vec<Row>,
    /// How many were not: they had been posted before, or belong to a bookkeeping task.
    pub skipped: usize,
}

/// A row as a host posts it.
#[derive(Deserialize)]
struct Draft {
    ts: Option<f64>,
    line: String,
    kind: Option<String>,
    room: Option<String>,
    task: Option<Task>,
    #[serde(default)]
    done: bool,
    call: Option<String>,
    session: Option<String>,
    #[serde(default)]
    tool: Value,
    #[serde(default)]
    agent: Value,
    #[serde(default)]
    audience: Value,
    key: Option<String>,
    /// Its number in the journal that it is forwarded from.
    seq: Option<u64>,
}

impl Draft {
    fn into_row(self, now: f64) -> std::result::Result<Row, String> {
        let kind = match self.kind.as_deref() {
            None if self.done => Kind::Done,
            None => Kind::Notice,
            Some(name) => Kind::from_name(name)
                .ok_or("`kind` must be processing, thinking, working, notice or done")?,
        };
        let given = |field: Option<String>| field.filter(|text| !text.is_empty());
        let task = self.task.map(|task| Task {
            text: task.text.map(|text| first_chars(&text, Task::TEXT_CHARS).to_owned()),
            ..task
        });
        let mut row = Row {
            room: given(self.room),
            task,
            call: given(self.call),
            session: given(self.session),
            tool: String::deserialize(self.tool).ok(),
            agent: AgentStatus::deserialize(self.agent).ok(),
            key: given(self.key),
            ..Row::new(self.ts.unwrap_or(now), kind, &self.line)
        };
        if !self.audience.is_null() {
            row.restrict_to(self.audience.as_str().unwrap_or_default());
        }
        if self.done && !row.done {
            return Err("`done` is only for rows of kind done".into());
        }
        check(&row, now)?;
        if self.ts.is_some() && row.key.is_none() {
            // With a time of its own, a row is told from any other by what it says.
            row.key = Some(format!("{:016x}", hash_of((files::json_line(&row), self.seq))));
        }
        Ok(Row { seq: self.seq, ..row })
    }
}

fn check(row: &Row, now: f64) -> std::result::Result<(), String> {
    let of_task = row.task.iter().flat_map(|task| [&task.from, &task.event, &task.into]);
    let fields = of_task.chain([&row.room, &row.call, &row.session, &row.tool, &row.key]).flatten();
    let longest = fields.map(String::as_str).chain(row.task_id()).map(str::len).max();
    let of_agent = row.agent.as_ref().map_or(0, |it| it.title.len() + it.reason.len());
    if row.task_id() == Some("") || row.done && row.task.is_none() {
        Err("`task.id` is missing or empty".into())
    } else if !(0.0..now + CLOCK_LEAD).contains(&row.ts) {
        Err("`ts` must be in seconds since the epoch, and not in the future".into())
    } else if row.line.len() > LINE_BYTES {
        Err(format!("`line` is longer than {LINE_BYTES} bytes"))
    } else if of_agent > LINE_BYTES {
        Err(format!("`agent` is longer than {LINE_BYTES} bytes"))
    } else if row.agent.as_ref().is_some_and(|it| it.since > row.ts) {
        Err("`agent.since` must not be later than `ts`".into())
    } else if longest > Some(FIELD_BYTES) {
        Err(format!("an id is longer than {FIELD_BYTES} bytes"))
    } else {
        Ok(())
    }
}

/// What a retry of a posted row has in common with it. Each room, task and audience has its own keys.
pub(super) fn identity(row: &Row) -> Option<u64> {
    identity_in(row.room.as_deref(), row)
}

pub(super) fn identity_in(room: Option<&str>, row: &Row) -> Option<u64> {
    row.key.as_ref().map(|key| hash_of((key, room, row.task_id(), row.is_private())))
}

/// Ties a posted row to a task inside the fence, so that it can touch no other room's task of
/// the same id. `opened` has the rooms that earlier rows of the request gave that id.
fn place(row: &mut Row, opened: &BTreeSet<Option<String>>, catalog: &Catalog, fence: &Fence) {
    let Some(id) = row.task_id().map(str::to_owned) else { return };
    if *fence == Fence::Workspace {
        // A forwarded row has a `seq`, and means what it meant in its own journal.
        let is_first = !opened.contains(&row.room)
            && !opened.contains(&None)
            && !catalog.knows_in(row.room.as_deref(), &id);
        if row.done && row.room.is_some() && row.seq.is_none() && is_first {
            row.set_apart();
        }
        return;
    }
    if row.room.is_none() {
        let opened = opened.iter().flatten().map(String::as_str);
        let rooms: BTreeSet<_> = opened.chain(catalog.rooms_with(&id, fence)).collect();
        row.room = rooms.first().filter(|_| rooms.len() == 1).map(|room| (*room).to_owned());
    }
    if !row.room.as_ref().is_some_and(|room| catalog.joins(room, &id)) {
        row.set_apart();
    }
}

fn parse_rows(body: Value, now: f64) -> Result<Vec<Row>> {
    let drafts = match body {
        Value::Array(drafts) => drafts,
        Value::Object(mut fields) => match fields.remove("rows") {
            Some(Value::Array(drafts)) => drafts,
            _ => vec![Value::Object(fields)],
        },
        other => vec![other],
    };
    if drafts.len() > POSTED_ROWS {
        return Err(Error::Invalid(format!("a request may hold at most {POSTED_ROWS} rows")));
    }
    let parse = |draft: Value| match draft {
        Value::Object(_) => Draft::deserialize(draft).map_err(|e| e.to_string())?.into_row(now),
        _ => Err("must be an object".into()),
    };
    let rows = drafts.into_iter().map(parse).zip(1..);
    rows.map(|(row, number)| row.map_err(|why| Error::Invalid(format!("row {number}: {why}"))))
        .collect()
}

impl Reader {
    /// Appends the rows of a request's `body`: one row, an array, or `{"rows": […]}`. One bad or
    /// foreign row refuses them all. Rows with a `key` or a `ts` are written at most once.
    pub fn post(&self, body: Value, fence: &Fence, now: f64) -> Result<Posted> {
        let rows = parse_rows(body, now)?;
        let mut writer = self.writer()?;
        let Posted { rows, skipped } = self.screen(rows, fence)?;
        Ok(Posted { rows: writer.append(rows)?, skipped })
    }

    /// What [`post`](Self::post) would write, for a journal that only copies another.
    pub fn vet(&self, body: Value, fence: &Fence, now: f64) -> Result<Posted> {
        let mut posted = self.screen(parse_rows(body, now)?, fence)?;
        posted.rows.iter_mut().for_each(|row| row.seq = None);
        Ok(posted)
    }

    /// Appends rows that were numbered elsewhere, under those numbers, except for repeats.
    pub fn replicate(&self, rows: Vec<Row>) -> Result<()> {
        let mut writer = self.writer()?;
        writer.append_numbered(self.screen(rows, &Fence::Workspace)?.rows).map(drop)
    }

    /// Refuses foreign rows, and leaves out those that are not to be written.
    fn screen(&self, mut rows: Vec<Row>, fence: &Fence) -> Result<Posted> {
        let (sent, known) = (rows.len(), self.known()?);
        // A row with no room may belong to a task that an earlier row of the request opens.
        let mut opened = HashMap::<_, BTreeSet<_>>::new();
        for (row, number) in rows.iter_mut().zip(1..) {
            let rooms = opened.entry(row.task_id().map(str::to_owned)).or_default();
            place(row, rooms, &known.catalog, fence);
            if !fence.admits(row.room.as_deref()) {
                return Err(Error::Fenced(number));
            }
            rooms.insert(row.room.clone());
        }
        let mut seen = HashSet::new();
        rows.retain(|row| {
            identity(row).is_none_or(|id| !known.posted.contains(&id) && seen.insert(id))
                && !row.task_id().is_some_and(crate::is_bookkeeping)
        });
        Ok(Posted { skipped: sent - rows.len(), rows })
    }

    /// Appends those of `rows` whose task has no row yet.
    pub(crate) fn open_tasks(&self, mut rows: Vec<Row>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut writer = self.writer()?;
        let known = self.known()?;
        let mut seen = HashSet::new();
        rows.retain(|row| {
            row.task_id().is_some_and(|id| {
                !known.catalog.knows_in(row.room.as_deref(), id)
                    && seen.insert((row.room.clone(), id.to_owned()))
            })
        });
        drop(known);
        writer.append(rows).map(drop)
    }

    /// Catches up before locking, so that little is left to read while agents wait.
    fn writer(&self) -> Result<Writer<'_>> {
        drop(self.known()?);
        Writer::lock(&self.journal, Patience::MODERATE)
    }
}
