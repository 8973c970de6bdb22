//! Events that the server writes, which must first be checked against all that is known.

use std::collections::{BTreeSet, HashMap, HashSet};

use porthole_core::events::{
    AgentStatus, Audience, BareEvent, Catalog, Event, Fact, Fence, Kind, Task, first_chars,
};
use porthole_core::stable_hash;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::files;
use crate::lock::Patience;
use crate::reader::{Reader, identity};
use crate::writer::{Writer, is_bookkeeping};

/// The most events in one request.
const POSTED_EVENTS: usize = 1_000;
/// The most bytes in a posted event's line, and in each of its other fields. Every hook call
/// copies the log, so its events must stay small.
const LINE_BYTES: usize = 64 * 1024;
const FIELD_BYTES: usize = 1024;
/// How far a host's clock may be ahead, in seconds. Milliseconds sent as `ts` are far beyond.
const CLOCK_LEAD: f64 = 3_600.0;

/// The answer to a request that posts events.
#[derive(Debug, PartialEq, Serialize)]
pub struct PostedOf<T> {
    /// The events that were written, each with its `seq`.
    pub rows: Vec<T>,
    /// How many were not: they had been posted before, or belong to a bookkeeping task or to deleted work.
    pub skipped: usize,
}

/// An event as a host posts it.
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
    audience: Audience,
    #[serde(default)]
    fact: Value,
    #[serde(default)]
    because: Value,
    #[serde(default)]
    failed: Value,
    key: Option<String>,
    /// Its number in the journal that it is forwarded from.
    seq: Option<u64>,
}

impl Draft {
    fn into_event(self, now: f64) -> std::result::Result<Event, String> {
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
        let mut event = Event::from(BareEvent {
            room: given(self.room),
            task,
            call: given(self.call),
            session: given(self.session),
            tool: String::deserialize(self.tool).ok(),
            agent: AgentStatus::deserialize(self.agent).ok(),
            key: given(self.key),
            ..BareEvent::new(self.ts.unwrap_or(now), kind, &self.line)
        });
        event.audience = self.audience;
        event.failed = event.done && self.failed == true;
        [event.fact, event.because] =
            [self.fact, self.because].map(|fact| Fact::deserialize(fact).ok());
        if self.done && !event.done {
            return Err("`done` is only for rows of kind done".into());
        }
        check(&event, now)?;
        if self.ts.is_some() && event.key.is_none() {
            // With a time of its own, an event is told from any other by what it says.
            event.key = Some(format!("{:016x}", stable_hash((files::json_line(&event), self.seq))));
        }
        event.seq = self.seq;
        Ok(event)
    }
}

fn check(event: &Event, now: f64) -> std::result::Result<(), String> {
    let of_task = event.task.iter().flat_map(|task| [&task.from, &task.event, &task.into]);
    let fields = of_task
        .chain([&event.room, &event.call, &event.session, &event.tool, &event.key])
        .flatten();
    let longest = fields.map(String::as_str).chain(event.task_id()).map(str::len).max();
    let of_agent = event.agent.as_ref().map_or(0, |it| it.title.len() + it.reason.len());
    let of_facts = event.fact.iter().chain(&event.because).map(|fact| fact.subject.len()).max();
    if event.task_id() == Some("") || event.done && event.task.is_none() {
        Err("`task.id` is missing or empty".into())
    } else if !(0.0..now + CLOCK_LEAD).contains(&event.ts) {
        Err("`ts` must be in seconds since the epoch, and not in the future".into())
    } else if event.line.len() > LINE_BYTES {
        Err(format!("`line` is longer than {LINE_BYTES} bytes"))
    } else if of_facts > Some(LINE_BYTES) {
        Err(format!("a fact's `subject` is longer than {LINE_BYTES} bytes"))
    } else if of_agent > LINE_BYTES {
        Err(format!("`agent` is longer than {LINE_BYTES} bytes"))
    } else if event.agent.as_ref().is_some_and(|it| it.since > event.ts) {
        Err("`agent.since` must not be later than `ts`".into())
    } else if longest > Some(FIELD_BYTES) {
        Err(format!("an id is longer than {FIELD_BYTES} bytes"))
    } else {
        Ok(())
    }
}

/// Ties a posted event to a task inside the fence, so that it can touch no other room's task of
/// the same id. `opened` has the rooms that earlier events of the request gave that id.
fn place(event: &mut Event, opened: &BTreeSet<Option<String>>, catalog: &Catalog, fence: &Fence) {
    let Some(id) = event.task_id().map(str::to_owned) else { return };
    if *fence == Fence::Workspace {
        // A forwarded event has a `seq`, and means what it meant in its own journal.
        let is_first = !opened.contains(&event.room)
            && !opened.contains(&None)
            && !catalog.knows_in(event.room.as_deref(), &id);
        if event.done && event.room.is_some() && event.seq.is_none() && is_first {
            event.apart = true;
        }
        return;
    }
    if event.room.is_none() {
        let opened = opened.iter().flatten().map(String::as_str);
        let rooms: BTreeSet<_> = opened.chain(catalog.rooms_with(&id, fence)).collect();
        event.room = rooms.first().filter(|_| rooms.len() == 1).map(|room| (*room).to_owned());
    }
    if !event.room.as_ref().is_some_and(|room| catalog.joins(room, &id)) {
        event.apart = true;
    }
}

/// The events of a request's `body`: one event, an array, or `{"rows": […]}`. One that is bad refuses them all.
pub fn parse_events(body: Value, now: f64) -> Result<Vec<Event>> {
    let drafts = match body {
        Value::Array(drafts) => drafts,
        Value::Object(mut fields) => match fields.remove("rows") {
            Some(Value::Array(drafts)) => drafts,
            _ => vec![Value::Object(fields)],
        },
        other => vec![other],
    };
    if drafts.len() > POSTED_EVENTS {
        return Err(Error::Invalid(format!("a request may hold at most {POSTED_EVENTS} rows")));
    }
    let parse = |draft: Value| match draft {
        Value::Object(_) => Draft::deserialize(draft).map_err(|e| e.to_string())?.into_event(now),
        _ => Err("must be an object".into()),
    };
    let events = drafts.into_iter().map(parse).zip(1..);
    events
        .map(|(event, number)| event.map_err(|why| Error::Invalid(format!("row {number}: {why}"))))
        .collect()
}

impl Reader {
    /// Appends the events of a request's `body`. One bad or foreign event refuses them all. Events
    /// with a `key` or a `ts` are written at most once.
    pub fn post_events(&self, body: Value, fence: &Fence, now: f64) -> Result<PostedOf<Event>> {
        self.post_parsed(parse_events(body, now)?, fence)
    }

    /// The same for what [`parse_events`] has made of it.
    pub fn post_parsed(&self, events: Vec<Event>, fence: &Fence) -> Result<PostedOf<Event>> {
        let mut writer = self.writer()?;
        let PostedOf { rows: events, skipped } = self.screen(events, fence)?;
        Ok(PostedOf { rows: writer.append(events)?, skipped })
    }

    /// What [`post_events`](Self::post_events) would write, for a journal that only copies another.
    pub fn vet_events(&self, body: Value, fence: &Fence, now: f64) -> Result<PostedOf<Event>> {
        self.vet_parsed(parse_events(body, now)?, fence)
    }

    /// The same for what [`parse_events`] has made of it.
    pub fn vet_parsed(&self, events: Vec<Event>, fence: &Fence) -> Result<PostedOf<Event>> {
        let mut posted = self.screen(events, fence)?;
        posted.rows.iter_mut().for_each(|event| event.seq = None);
        Ok(posted)
    }

    /// As [`Catalog::is_foreign_to`].
    pub fn is_foreign_to(&self, room: &str, machine: &str) -> Result<bool> {
        Ok(self.known_in_full()?.catalog.is_foreign_to(room, machine))
    }

    /// Stamps events that came under an invite. One with no room takes that of the machine's own
    /// task, or else the machine's name.
    pub fn stamp(&self, events: &mut [Event], machine: &str) -> Result<()> {
        let (known, mut opened) = (self.known_in_full()?, HashMap::<String, String>::new());
        for event in events {
            let of_task = |id: &str| {
                let mut rooms = known.catalog.rooms_with(id, &Fence::Workspace).into_iter();
                let own = rooms.find(|room| !known.catalog.is_foreign_to(room, machine));
                opened.get(id).cloned().or(own.map(str::to_owned))
            };
            let room = event
                .room
                .clone()
                .or_else(|| of_task(event.task_id()?))
                .unwrap_or_else(|| machine.to_owned());
            opened.extend(event.task_id().map(|id| (id.to_owned(), room.clone())));
            (event.room, event.machine) = (Some(room), Some(machine.to_owned()));
        }
        Ok(())
    }

    /// Appends events that were numbered elsewhere, under those numbers, except for repeats.
    pub fn replicate_events(&self, events: Vec<Event>) -> Result<()> {
        let mut writer = self.writer()?;
        writer.append_numbered(self.screen(events, &Fence::Workspace)?.rows).map(drop)
    }

    /// Refuses foreign events, and leaves out those that are not to be written.
    fn screen(&self, mut events: Vec<Event>, fence: &Fence) -> Result<PostedOf<Event>> {
        let (sent, known) = (events.len(), self.known_in_full()?);
        // An event with no room may belong to a task that an earlier event of the request opens.
        let mut opened = HashMap::<_, BTreeSet<_>>::new();
        for (event, number) in events.iter_mut().zip(1..) {
            let rooms = opened.entry(event.task_id().map(str::to_owned)).or_default();
            place(event, rooms, &known.catalog, fence);
            if !fence.admits(event.room.as_deref()) {
                return Err(Error::Fenced(number));
            }
            rooms.insert(event.room.clone());
        }
        let mut seen = HashSet::new();
        events.retain_mut(|event| {
            known.deletions.iter().for_each(|deletion| _ = deletion.unquote(event));
            identity(event).is_none_or(|id| !known.posted.contains(&id) && seen.insert(id))
                && !event.task_id().is_some_and(is_bookkeeping)
                && !known.deletions.iter().any(|deletion| deletion.bars(event))
        });
        Ok(PostedOf { skipped: sent - events.len(), rows: events })
    }

    /// Appends those of `events` whose task has no event yet.
    pub fn open_tasks(&self, mut events: Vec<Event>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let mut writer = self.writer()?;
        let known = self.known_in_full()?;
        let mut seen = HashSet::new();
        events.retain(|event| {
            event.task_id().is_some_and(|id| {
                !known.catalog.knows_in(event.room.as_deref(), id)
                    && seen.insert((event.room.clone(), id.to_owned()))
            })
        });
        drop(known);
        writer.append(events).map(drop)
    }

    /// Catches up before locking, so that little is left to read while agents wait.
    fn writer(&self) -> Result<Writer<'_>> {
        drop(self.known_in_full()?);
        Writer::lock(self.journal(), Patience::MODERATE)
    }
}
