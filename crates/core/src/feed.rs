//! The viewer's side of `/api/watch`, with no socket in sight: the roster, shared observations,
//! and resuming.
//!
//! A driver tells the [`Feed`] when the socket comes and goes, hands it each message, and sends
//! whatever [`Feed::take_outbox`] gives.

mod allowance;
mod roster;
mod view;

pub use allowance::Allowance;
pub use roster::Roster;
pub use view::View;

use std::collections::BTreeMap;

use crate::Backoff;
use crate::events::{EventsView, Narration, TaskState, Typed};
use crate::frames::watch::{self, ClientMessage, ObserveRequest, Payload, ServerMessage};
use crate::frames::{Fault, Frame};
use crate::limits::WATCH_WINDOW_BYTES;

/// How a viewer waits between attempts to connect.
pub const RECONNECT: Backoff = Backoff::new(500, 10_000);

/// How much output a feed keeps for each activity, unless told otherwise.
pub const DEFAULT_RETAIN_BYTES: usize = 1 << 20;

/// Names an observation. It is never used again for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ViewId(u64);

/// One viewer's share in an observation. Giving it back consumes it, so it works once.
#[derive(Debug)]
#[must_use = "the stream stays open until this is released"]
pub struct Claim(ViewId);

impl Claim {
    /// The observation that it shares in.
    pub fn view(&self) -> ViewId {
        self.0
    }
}

/// What a message changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The rows or the sessions.
    Roster,
    /// One observation.
    View(ViewId),
    /// The journal's rows, tasks or rooms.
    Events,
}

/// What a stream is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Rows,
    Sessions,
    Events,
    View(ViewId),
}

struct Stream {
    purpose: Purpose,
    /// Its first frame has come.
    opened: bool,
    acked: u64,
}

struct Observation {
    /// What it was first asked for by.
    name: String,
    claims: usize,
    /// While there is any, nothing is acknowledged.
    pauses: usize,
    /// Where it started, if others who start there may share it.
    shared_from: Option<u64>,
    view: View,
}

/// Everything that one viewer knows.
pub struct Feed {
    retain_bytes: usize,
    roster: Roster,
    events: EventsView,
    follows_events: bool,
    observations: BTreeMap<ViewId, Observation>,
    /// The streams of the present socket; `None` while there is none.
    streams: Option<BTreeMap<String, Stream>>,
    outbox: Vec<ClientMessage<Payload>>,
    counter: u64,
}

impl Feed {
    /// A feed that keeps the last `retain_bytes` of each activity that it observes.
    pub fn new(retain_bytes: usize) -> Self {
        Self {
            retain_bytes,
            roster: Roster::default(),
            events: EventsView::default(),
            follows_events: false,
            observations: BTreeMap::default(),
            streams: None,
            outbox: Vec::new(),
            counter: 0,
        }
    }

    /// The rows and sessions. They stay through an outage, until the next baseline.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// The journal as far as it is known: empty until [`Self::follow_events`].
    pub fn events(&self) -> &EventsView {
        &self.events
    }

    /// Follows the journal from now on.
    pub fn follow_events(&mut self) {
        if !std::mem::replace(&mut self.follows_events, true) {
            self.open(Purpose::Events);
        }
    }

    /// Adds the answer of `GET /api/events/tasks` to what is known.
    pub fn add_tasks(&mut self, tasks: Vec<TaskState>) {
        self.events.add_tasks(tasks);
    }

    /// The same with its typed fields.
    pub fn take_tasks(&mut self, tasks: Vec<Typed<TaskState>>) {
        self.events.take_tasks(tasks);
    }

    /// An observation, for as long as someone has a claim on it.
    pub fn view(&self, id: ViewId) -> Option<&View> {
        self.observations.get(&id).map(|observation| &observation.view)
    }

    /// The messages to send now.
    pub fn take_outbox(&mut self) -> Vec<ClientMessage<Payload>> {
        std::mem::take(&mut self.outbox)
    }

    /// A socket is open: every unfinished stream starts again from its offset.
    pub fn connected(&mut self) {
        self.disconnected();
        self.streams = Some(BTreeMap::default());
        let unfinished = self.observations.iter().filter(|(_, it)| !it.view.is_finished());
        let views: Vec<_> = unfinished.map(|(id, _)| Purpose::View(*id)).collect();
        [Purpose::Rows, Purpose::Sessions, Purpose::Events]
            .into_iter()
            .chain(views)
            .for_each(|it| self.open(it));
    }

    /// The socket is gone.
    pub fn disconnected(&mut self) {
        self.streams = None;
        self.outbox.clear();
    }

    /// Observes an activity by id or key. All claims on one activity share one stream.
    pub fn observe(&mut self, name: &str) -> Claim {
        self.observe_from(name, 0)
    }

    /// The same from an offset. Only claims with the same offset share.
    pub fn observe_from(&mut self, name: &str, from: u64) -> Claim {
        let name = self.roster.find(name).map_or(name, |row| &row.key).to_owned();
        let shared = self.observations.iter().find(|(_, it)| {
            it.shared_from == Some(from) && it.view.key().unwrap_or(&it.name) == name
        });
        if let Some((&id, _)) = shared
            && let Some(observation) = self.observations.get_mut(&id)
        {
            observation.claims += 1;
            self.retry(id);
            return Claim(id);
        }
        self.add_observation(name, from, Some(from))
    }

    /// Observes from an offset on a stream of its own, so that no text has gone by already.
    pub fn observe_apart(&mut self, name: &str, from: u64) -> Claim {
        self.add_observation(name.to_owned(), from, None)
    }

    fn add_observation(&mut self, name: String, from: u64, shared_from: Option<u64>) -> Claim {
        self.counter += 1;
        let id = ViewId(self.counter);
        let view = View::starting_at(from, self.retain_bytes);
        self.observations.insert(id, Observation { name, claims: 1, pauses: 0, shared_from, view });
        self.open(Purpose::View(id));
        Claim(id)
    }

    /// Starts an observation again if it has failed.
    pub fn retry(&mut self, id: ViewId) {
        if self.observations.get_mut(&id).is_some_and(|it| it.view.clear_error()) {
            self.open(Purpose::View(id));
        }
    }

    /// How many observations may still get output.
    pub fn streaming(&self) -> usize {
        self.observations.values().filter(|it| it.view.is_streaming()).count()
    }

    /// Has the server stop once its window is full, until [`resume`](Self::resume). It drops a viewer that pauses for long.
    pub fn pause(&mut self, id: ViewId) {
        self.observations.entry(id).and_modify(|it| it.pauses += 1);
    }

    /// Ends one pause.
    pub fn resume(&mut self, id: ViewId) {
        self.observations.entry(id).and_modify(|it| it.pauses = it.pauses.saturating_sub(1));
        self.acknowledge(id);
    }

    fn acknowledge(&mut self, id: ViewId) -> Option<()> {
        let next = self.observations.get(&id).filter(|it| it.pauses == 0)?.view.output().total();
        let (stream_id, stream) =
            self.streams.as_mut()?.iter_mut().find(|(_, it)| it.purpose == Purpose::View(id))?;
        (stream.opened && next - stream.acked >= WATCH_WINDOW_BYTES / 4).then(|| {
            stream.acked = next;
            self.outbox.push(ClientMessage::Ack { stream_id: stream_id.clone(), next });
        })
    }

    /// Gives a claim back. The last one cancels the stream and discards the text.
    pub fn release(&mut self, Claim(id): Claim) {
        let Some(observation) = self.observations.get_mut(&id) else { return };
        observation.claims -= 1;
        if observation.claims == 0 {
            self.observations.remove(&id);
            let Some(streams) = &mut self.streams else { return };
            let own = streams.iter().find(|(_, stream)| stream.purpose == Purpose::View(id));
            if let Some(stream_id) = own.map(|(stream_id, _)| stream_id.clone()) {
                streams.remove(&stream_id);
                self.outbox.push(ClientMessage::Cancel { stream_id });
            }
        }
    }

    fn open(&mut self, purpose: Purpose) {
        let Some((endpoint, payload)) = self.request(purpose) else { return };
        let Some(streams) = &mut self.streams else { return };
        self.counter += 1;
        let stream_id = self.counter.to_string();
        streams.insert(stream_id.clone(), Stream { purpose, opened: false, acked: 0 });
        self.outbox.push(ClientMessage::Open { stream_id, endpoint: endpoint.into(), payload });
    }

    fn request(&self, purpose: Purpose) -> Option<(&'static str, Payload)> {
        Some(match purpose {
            Purpose::Rows => (watch::CONTROL, Payload::default()),
            Purpose::Sessions => (watch::SESSIONS, Payload::default()),
            Purpose::Events if !self.follows_events => return None,
            Purpose::Events => (watch::EVENTS, self.events.request().into()),
            Purpose::View(id) => {
                let Observation { name, view, .. } = self.observations.get(&id)?;
                let request = ObserveRequest {
                    activity: view.key().unwrap_or(name).to_owned(),
                    from: Some(view.output().total()),
                    resume: view.key().is_some(),
                };
                (watch::OBSERVE, request.into())
            }
        })
    }

    /// Takes a message from the server. One for a stream that was cancelled changes nothing.
    pub fn receive(&mut self, message: ServerMessage) -> Option<Change> {
        let (stream_id, fault) = match message {
            ServerMessage::Item { stream_id, value } => return self.take_frame(stream_id, value),
            ServerMessage::End { stream_id } => (stream_id, None),
            ServerMessage::Error { stream_id, error } => (stream_id, Some(error)),
            ServerMessage::Beat => return None,
        };
        let stream = self.streams.as_mut()?.remove(&stream_id)?;
        if fault.is_none() && stream.opened {
            self.open(stream.purpose);
            return None;
        }
        let fault = fault
            .unwrap_or_else(|| Fault::new("stream_ended", "the stream ended before it opened"));
        match stream.purpose {
            Purpose::View(id) => {
                self.observations.get_mut(&id)?.view.fail(fault);
                Some(Change::View(id))
            }
            Purpose::Events => {
                self.events.fail(fault);
                Some(Change::Events)
            }
            Purpose::Rows | Purpose::Sessions => {
                self.roster.fail(fault);
                Some(Change::Roster)
            }
        }
    }

    fn narrate(&mut self, narration: Narration) -> Option<Change> {
        self.events.take(narration);
        Some(Change::Events)
    }

    fn take_frame(&mut self, stream_id: String, frame: Frame) -> Option<Change> {
        let streams = self.streams.as_mut()?;
        let stream = streams.get_mut(&stream_id)?;
        let first = !std::mem::replace(&mut stream.opened, true);
        let (id, frame) = match (stream.purpose, frame) {
            (_, Frame::Events(bare)) => return self.narrate(bare.into()),
            (_, Frame::Narration(narration)) => return self.narrate(narration),
            (Purpose::View(id), frame) => (id, frame),
            (_, frame) => {
                self.roster.apply(frame, first);
                return Some(Change::Roster);
            }
        };
        let view = &mut self.observations.get_mut(&id)?.view;
        view.apply(frame);
        if view.is_finished() {
            streams.remove(&stream_id);
        } else if first {
            stream.acked = view.output().total();
        } else {
            self.acknowledge(id);
        }
        Some(Change::View(id))
    }
}
