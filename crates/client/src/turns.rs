//! A session's turns, kept up to date: the list of them, and one in full.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use gloo_net::http::Method;
use js_sys::encode_uri_component;
use porthole_core::turn::{Fold, Head, Turn};
use serde::de::DeserializeOwned;
use wasm_bindgen_futures::spawn_local;

use crate::{Client, Connection, Listening, Observation};

impl Client {
    /// Lists a session's turns until the result is dropped, and calls `changed` when they do.
    pub fn list_turns(&self, session: &str, changed: impl Fn() + 'static) -> TurnList {
        let list = Rc::new_cyclic(|list: &Weak<List>| {
            let look = |list: Weak<List>| move || list.upgrade().into_iter().for_each(List::look);
            List {
                _listening: [
                    self.on_roster(look(list.clone())),
                    self.on_events(look(list.clone())),
                    self.on_connection(look(list.clone())),
                ],
                client: self.clone(),
                session: session.to_owned(),
                changed: Box::new(changed),
                heads: RefCell::default(),
                error: RefCell::default(),
                asked_at: Cell::default(),
                is_asking: Cell::default(),
                deleted_at: Cell::default(),
            }
        });
        list.clone().look();
        TurnList(list)
    }

    /// Reads one turn until the result is dropped, and calls `changed` as it grows. A turn that has
    /// no key is read once, so it needs another reader when its head changes.
    pub fn read_turn(
        &self,
        session: &str,
        head: &Head,
        changed: impl Fn() + 'static,
    ) -> TurnReader {
        let reading = Rc::new_cyclic(|reading: &Weak<Reading>| {
            let own = reading.clone();
            let on_frame = move || own.upgrade().iter().for_each(|reading| reading.take_frame());
            let observation = head.key.as_ref().map(|key| self.observe_apart(key, 0, on_frame));
            let fold = RefCell::new(Fold::new(&head.id, &head.prompt, head.started_at));
            Reading {
                observation,
                fold,
                offset: Cell::new(0),
                fetched: RefCell::default(),
                changed: Box::new(changed),
            }
        });
        if head.key.is_none() {
            let query = vec![("id", head.id.clone()), ("since", head.started_at.to_string())];
            let (client, session, waiting) =
                (self.clone(), session.to_owned(), Rc::downgrade(&reading));
            spawn_local(async move {
                let turn = client.of_session(&session, "turn", query).await;
                if let Some(reading) = waiting.upgrade() {
                    reading.fetched.replace(Some(turn));
                    (reading.changed)();
                }
            });
        }
        TurnReader(reading)
    }

    /// A turn's statuses are not an activity's, so the rules for unknown ones do not apply.
    async fn of_session<T: DeserializeOwned>(
        &self,
        session: &str,
        route: &str,
        query: Vec<(&'static str, String)>,
    ) -> Result<T, String> {
        let route = format!("sessions/{}/{route}", encode_uri_component(session));
        let answer = self.fetch(self.0.token(), Method::GET, &route, query).await?;
        serde_json::from_str(&answer).map_err(|error| error.to_string())
    }
}

/// See [`Client::list_turns`].
pub struct TurnList(Rc<List>);

impl TurnList {
    /// The turns, oldest first, once the server has answered.
    pub fn heads(&self) -> Option<Vec<Head>> {
        self.0.heads.borrow().clone()
    }

    /// Why the last request failed.
    pub fn error(&self) -> Option<String> {
        self.0.error.borrow().clone()
    }
}

struct List {
    client: Client,
    session: String,
    changed: Box<dyn Fn()>,
    heads: RefCell<Option<Vec<Head>>>,
    error: RefCell<Option<String>>,
    /// How the session and its room stood at the last request of this connection.
    asked_at: Cell<Option<(u64, u64)>>,
    is_asking: Cell<bool>,
    /// When something was last deleted from the session, which may change any of its turns.
    deleted_at: Cell<Option<u64>>,
    _listening: [Listening; 3],
}

impl List {
    /// Asks again if anything says that the list may have changed.
    fn look(self: Rc<Self>) {
        if self.client.connection() != Connection::Open {
            return self.asked_at.set(None);
        }
        let room = self
            .client
            .events(|events| events.room(&self.session).map_or(0, |room| room.ts.to_bits()));
        let deleted_at = self.client.roster(|roster| {
            roster
                .deletions()
                .iter()
                .rfind(|it| it.session.as_ref() == Some(&self.session))
                .map(|it| it.at)
        });
        if self.deleted_at.replace(deleted_at) != deleted_at {
            self.asked_at.set(None);
        }
        let now = Some((self.client.roster(|roster| roster.revision(&self.session)), room));
        if self.is_asking.get() || self.asked_at.get() == now {
            return;
        }
        let since = self.asked_at.replace(now).map_or(0, |_| self.unsettled_since());
        self.is_asking.set(true);
        let (client, session, waiting) =
            (self.client.clone(), self.session.clone(), Rc::downgrade(&self));
        spawn_local(async move {
            let answer =
                client.of_session(&session, "turns", vec![("since", since.to_string())]).await;
            if let Some(list) = waiting.upgrade() {
                list.take(since, answer);
            }
        });
    }

    /// The start of the first turn that may still change, or else of the last.
    fn unsettled_since(&self) -> u64 {
        let heads = self.heads.borrow();
        let heads = heads.as_deref().unwrap_or_default();
        let unsettled = heads.iter().find(|head| head.status.is_open() || head.key.is_none());
        unsettled.or(heads.last()).map_or(0, |head| head.started_at)
    }

    fn take(self: Rc<Self>, since: u64, answer: Result<Vec<Head>, String>) {
        self.is_asking.set(false);
        let before =
            (self.heads.borrow().clone(), self.error.replace(answer.as_ref().err().cloned()));
        if let Ok(newer) = answer {
            // The turn that was asked from has gone, and older ones may have too.
            if since > 0 && newer.first().is_none_or(|first| first.started_at > since) {
                self.asked_at.set(None);
                return self.look();
            }
            let older = before.0.iter().flatten().filter(|head| head.started_at < since).cloned();
            self.heads.replace(Some(older.chain(newer).collect()));
        }
        if before != (self.heads.borrow().clone(), self.error.borrow().clone()) {
            (self.changed)();
        }
        self.look();
    }
}

/// See [`Client::read_turn`].
pub struct TurnReader(Rc<Reading>);

impl TurnReader {
    /// The turn, once all that there was of it has arrived; or why it cannot be read.
    pub fn turn(&self) -> Option<Result<Turn, String>> {
        let Some(observation) = &self.0.observation else { return self.0.fetched.borrow().clone() };
        observation.view(|view| match view.error() {
            Some(fault) => Some(Err(fault.message.clone())),
            None => view.has_backlog_arrived().then(|| Ok(self.0.fold.borrow().turn().clone())),
        })?
    }
}

struct Reading {
    observation: Option<Observation>,
    fold: RefCell<Fold>,
    offset: Cell<u64>,
    fetched: RefCell<Option<Result<Turn, String>>>,
    changed: Box<dyn Fn()>,
}

impl Reading {
    fn take_frame(&self) {
        let Some(observation) = &self.observation else { return };
        observation.view(|view| {
            let mut fold = self.fold.borrow_mut();
            view.output()
                .walk(self.offset.replace(view.output().total()), |piece| fold.play(piece));
            view.ending()
                .into_iter()
                .for_each(|ending| fold.end(ending.status.into(), ending.finished_at));
        });
        (self.changed)();
    }
}
