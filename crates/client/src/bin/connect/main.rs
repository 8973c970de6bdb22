//! The wasm behind `connect()`: the feed as plain JavaScript values, with no Leptos.
//!
//! `www/package/connect.js` makes stores of it, and `www/package/wasm/connect.d.ts` has its types.

mod turns;

use std::cell::Cell;

use js_sys::{Date, Function};
use porthole_client::{Client, Listening, Observation, Options, listener};
use porthole_core::Annotated;
use porthole_core::events::{Event, TaskState};
use porthole_core::{Channel, Piece, Row, Session, Status};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use self::turns::Turns;

fn main() {}

/// It fails only for a number past 2^53, which no offset or time is.
fn to_script(value: &impl Serialize) -> JsValue {
    value
        .serialize(&serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true))
        .unwrap_or_default()
}

fn seconds() -> f64 {
    Date::now() / 1000.0
}

#[derive(Serialize)]
struct Roster<'a> {
    ready: bool,
    activities: Vec<Annotated<Row>>,
    sessions: Vec<&'a Session>,
}

#[derive(Serialize)]
struct Events<'a> {
    rows: Vec<&'a Event>,
    tasks: Vec<&'a TaskState>,
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct Chunk<'a> {
    at: u64,
    end: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<Channel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<u64>,
}

#[derive(Serialize)]
struct State<'a> {
    status: Status,
    detail: Option<&'a str>,
    done: bool,
    error: Option<&'a str>,
}

/// One connection.
#[wasm_bindgen(js_name = Feed)]
pub struct Link {
    client: Client,
    _on_connection: Listening,
}

/// Calls its listener until it is freed.
#[wasm_bindgen]
pub struct Subscription {
    _listening: Listening,
}

#[wasm_bindgen(js_class = Feed)]
impl Link {
    /// Starts connecting, and calls `changed` whenever [`standing`](Self::standing) does.
    #[wasm_bindgen(constructor)]
    pub fn new(url: &str, token: JsValue, changed: Function) -> Self {
        let client = Client::connect(Options::new(url, token.into()));
        Self { _on_connection: client.on_connection(listener(changed)), client }
    }

    /// The connection's state, and the reason for a refusal.
    pub fn standing(&self) -> Vec<JsValue> {
        self.client.connection().for_script()
    }

    /// Cuts the wait before the next attempt short.
    pub fn reconnect(&self) {
        self.client.reconnect();
    }

    /// The activities and sessions.
    pub fn roster(&self) -> JsValue {
        self.client.roster(|roster| {
            let sessions = roster.sessions().values().collect();
            let annotated = |value: Row| Annotated {
                additions: roster.additions(&value.key).cloned().unwrap_or_default(),
                value,
            };
            to_script(&Roster {
                ready: roster.is_ready(),
                activities: roster.everything().into_iter().map(annotated).collect(),
                sessions,
            })
        })
    }

    /// Hears of changes to the roster.
    #[wasm_bindgen(js_name = onRoster)]
    pub fn on_roster(&self, changed: Function) -> Subscription {
        Subscription { _listening: self.client.on_roster(listener(changed)) }
    }

    /// A room's live rows and its tasks.
    pub fn events(&self, room: &str) -> JsValue {
        self.client.events(|events| {
            let live = events.live_events(room, seconds());
            to_script(&Events {
                rows: live.iter().map(|live| &*live.event).collect(),
                tasks: events.tasks().filter(|task| task.room.as_deref() == Some(room)).collect(),
                error: events.error().map(|fault| &*fault.message),
            })
        })
    }

    /// When a row next stops being live with no frame to say so, in seconds since the epoch.
    #[wasm_bindgen(js_name = nextExpiry)]
    pub fn next_expiry(&self) -> Option<f64> {
        self.client.events(|events| events.next_expiry(seconds()))
    }

    /// Follows the journal, and hears of changes to it.
    #[wasm_bindgen(js_name = onEvents)]
    pub fn on_events(&self, changed: Function) -> Subscription {
        self.client.follow_events();
        Subscription { _listening: self.client.on_events(listener(changed)) }
    }

    /// Lists a session's turns until the result is freed.
    pub fn turns(&self, session: &str, changed: Function) -> Turns {
        Turns::of(&self.client, session, changed)
    }

    /// Observes an activity until the result is freed, and calls `changed` after each frame.
    pub fn observe(&self, activity: &str, changed: Function) -> Stream {
        Stream {
            observation: self.client.observe(activity, listener(changed)),
            client: self.client.clone(),
            activity: activity.to_owned(),
            taken: Cell::new(0),
        }
    }
}

/// One share in an activity's stream.
#[wasm_bindgen]
pub struct Stream {
    observation: Observation,
    client: Client,
    activity: String,
    taken: Cell<u64>,
}

#[wasm_bindgen]
impl Stream {
    /// The chunks that have arrived since the last call.
    pub fn take(&self) -> Option<js_sys::Array> {
        self.observation.view(|view| {
            let (chunks, mut at) =
                (js_sys::Array::new(), self.taken.replace(view.output().total()));
            view.output().walk(at, |piece| {
                let (text, channel, lost) = match piece {
                    Piece::Gap(bytes) => (None, None, Some(bytes.unwrap_or(0))),
                    Piece::Text { text, channel, .. } => (Some(text), channel, None),
                };
                let end = at + lost.unwrap_or(text.unwrap_or_default().len() as u64);
                chunks.push(&to_script(&Chunk { at, end, text, channel, lost }));
                at = end;
            });
            chunks
        })
    }

    /// The offset of the first byte that is still held.
    pub fn earliest(&self) -> f64 {
        self.observation.view(|view| view.output().earliest()).unwrap_or(0) as f64
    }

    /// All but the output.
    pub fn state(&self) -> JsValue {
        // The stream gives a detail only at its start and its end.
        let listed = self.client.roster(|roster| {
            Some(
                roster.find(&self.activity).filter(|row| row.finished_at.is_none())?.detail.clone(),
            )
        });
        let state = self.observation.view(|view| {
            to_script(&State {
                status: view.status(),
                detail: listed
                    .as_ref()
                    .filter(|_| view.ending().is_none())
                    .map_or(view.detail(), Option::as_deref),
                done: view.ending().is_some(),
                error: view.error().map(|fault| &*fault.message),
            })
        });
        state.unwrap_or_default()
    }

    /// Starts the stream again if it has failed, and the roster lists its activity.
    pub fn retry(&self) {
        if self.client.roster(|roster| roster.find(&self.activity).is_some()) {
            self.observation.retry();
        }
    }
}
