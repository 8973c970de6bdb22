//! A client as Leptos sees it: its state as signals, and one parsed log for each activity.

mod earlier;
mod output;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use leptos::prelude::*;
pub use output::Output;
use porthole_client::{Client, Connection, HistoryQuery, Listening};
use porthole_core::events::EventsView;
use porthole_core::feed::Roster;
use porthole_core::{Additions, Correlation, Row};
use wasm_bindgen_futures::spawn_local;

use crate::boxed::effect;

/// One server connection, for all the components under the owner that made it.
#[derive(Clone, Copy)]
pub struct Live {
    inner: StoredValue<Rc<Inner>, LocalStorage>,
    roster_changed: Trigger,
    events_changed: Trigger,
    connection: RwSignal<Connection>,
}

type Outputs = Rc<RefCell<BTreeMap<String, Weak<Output>>>>;

struct Inner {
    client: Client,
    outputs: Outputs,
    _listening: [Listening; 3],
}

impl Live {
    /// Wraps `client`, until the current reactive owner is disposed of.
    pub fn new(client: Client) -> Self {
        Self::sharing(client, Outputs::default())
    }

    /// The same connection and logs, with signals that end with the current reactive owner. A
    /// signal remembers its readers until it next changes, so views that come and go take their own.
    pub fn scoped(self) -> Self {
        Self::sharing(self.client(), self.inner.with_value(|inner| inner.outputs.clone()))
    }

    fn sharing(client: Client, outputs: Outputs) -> Self {
        let (roster_changed, connection) = (Trigger::new(), RwSignal::new(client.connection()));
        let events_changed = Trigger::new();
        let inner = StoredValue::new_local(Rc::new_cyclic(|inner: &Weak<Inner>| {
            let inner = inner.clone();
            let on_connection = move || {
                inner.upgrade().map(|inner| connection.try_set(inner.client.connection()));
            };
            let _listening = [
                client.on_roster(move || roster_changed.notify()),
                client.on_events(move || events_changed.notify()),
                client.on_connection(on_connection),
            ];
            Inner { client, outputs, _listening }
        }));
        Self { inner, roster_changed, events_changed, connection }
    }

    /// The client itself.
    pub fn client(self) -> Client {
        self.inner.with_value(|inner| inner.client.clone())
    }

    /// How far the server's clock is ahead of this machine's, in milliseconds.
    pub fn clock_offset(self) -> f64 {
        self.inner.try_with_value(|inner| inner.client.clock_offset()).unwrap_or(0.0)
    }

    /// How the client stands with the server. Reactive.
    pub fn connection(self) -> Connection {
        self.connection.get()
    }

    /// Reads the rows and sessions. Reactive.
    pub fn roster<T>(self, read: impl FnOnce(&Roster) -> T) -> T {
        self.roster_changed.track();
        self.client().roster(read)
    }

    /// What a row has beside the fields of the first release. Reactive.
    pub fn additions(self, row: &Row) -> Additions {
        self.roster_changed.track();
        self.client().additions(row)
    }

    /// Reads the journal's rooms, tasks and live rows, once the client follows them. Reactive.
    pub fn events<T>(self, read: impl FnOnce(&EventsView) -> T) -> T {
        self.events_changed.track();
        self.client().events(read)
    }

    /// The newest activity with these ids in history, once the server has said. Reactive.
    pub fn in_history(
        self,
        correlation: Correlation,
        session: Option<String>,
    ) -> Signal<Option<Row>> {
        let query =
            HistoryQuery { session, correlation, limit: Some(1), ..HistoryQuery::default() };
        let rows = self.ask(move |client| {
            let query = query.clone();
            async move { client.history(query).await }
        });
        Signal::derive(move || rows.read().as_ref()?.first().cloned())
    }

    /// The answer to a request, once there is one. Each connection asks until there is. Reactive.
    pub fn ask<T, Answer>(
        self,
        request: impl Fn(Client) -> Answer + 'static,
    ) -> ReadSignal<Option<T>>
    where
        T: Send + Sync + 'static,
        Answer: Future<Output = Result<T, String>> + 'static,
    {
        let (answer, set_answer) = signal(None);
        effect(move || {
            if self.connection() == Connection::Open && answer.read_untracked().is_none() {
                let asked = request(self.client());
                spawn_local(async move {
                    set_answer.try_set(asked.await.ok());
                });
            }
        });
        answer
    }

    /// The output of the activity with this key. It is kept for as long as anyone holds it.
    pub fn output(self, key: &str) -> Rc<Output> {
        let inner = self.inner.get_value();
        let mut outputs = inner.outputs.borrow_mut();
        outputs.retain(|_, output| output.strong_count() > 0);
        outputs.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let output = Rc::new(Output::new(&inner.client, key));
            outputs.insert(key.to_owned(), Rc::downgrade(&output));
            output
        })
    }
}
