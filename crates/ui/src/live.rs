//! A client as Leptos sees it: its state as signals, and one parsed log for each activity.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use leptos::prelude::*;
use porthole_client::{Client, Connection, Listening, Observation};
use porthole_core::events::EventsView;
use porthole_core::feed::{Roster, View};
use porthole_core::{Ending, Piece, Size};

use crate::terminal::Log;

/// One server connection, for all the components under the owner that made it.
#[derive(Clone, Copy)]
pub struct Live {
    inner: StoredValue<Rc<Inner>, LocalStorage>,
    roster_changed: Trigger,
    events_changed: Trigger,
    connection: RwSignal<Connection>,
}

struct Inner {
    client: Client,
    outputs: RefCell<BTreeMap<String, Weak<Output>>>,
    _listening: [Listening; 3],
}

impl Live {
    /// Wraps `client`, until the current reactive owner is disposed of.
    pub fn new(client: Client) -> Self {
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
            Inner { client, outputs: RefCell::default(), _listening }
        }));
        Self { inner, roster_changed, events_changed, connection }
    }

    /// The client itself.
    pub fn client(self) -> Client {
        self.inner.with_value(|inner| inner.client.clone())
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

    /// Reads the journal's rooms, tasks and live rows, once the client follows them. Reactive.
    pub fn events<T>(self, read: impl FnOnce(&EventsView) -> T) -> T {
        self.events_changed.track();
        self.client().events(read)
    }

    /// The output of the activity with this key. Its stream is open for as long as anyone holds it.
    pub fn output(self, key: &str) -> Rc<Output> {
        let inner = self.inner.get_value();
        let mut outputs = inner.outputs.borrow_mut();
        outputs.retain(|_, output| output.strong_count() > 0);
        outputs.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let output = Output::observe(&inner.client, key);
            outputs.insert(key.to_owned(), Rc::downgrade(&output));
            output
        })
    }
}

/// One activity's stream, parsed once for all the panels that show it.
pub struct Output {
    /// What to draw.
    pub log: Log,
    /// How it ended, once all its output is here.
    pub ending: ArcRwSignal<Option<Ending>>,
    /// Why the stream failed.
    pub error: ArcRwSignal<Option<String>>,
    observation: Observation,
    /// How far `log` has been fed, and at what terminal size.
    fed: Cell<(u64, Size)>,
}

impl Output {
    fn observe(client: &Client, key: &str) -> Rc<Self> {
        let output = Rc::new_cyclic(|output: &Weak<Self>| {
            let output = output.clone();
            let on_frame = move || {
                if let Some(output) = output.upgrade() {
                    output.catch_up();
                }
            };
            Self {
                log: Log::new(),
                ending: ArcRwSignal::default(),
                error: ArcRwSignal::default(),
                observation: client.observe(key, on_frame),
                fed: Cell::default(),
            }
        });
        output.catch_up();
        output
    }

    /// Starts the stream again if it has failed.
    pub fn retry(&self) {
        self.observation.retry();
    }

    fn catch_up(&self) {
        self.observation.view(|view| {
            self.feed_log(view);
            set_if_changed(&self.ending, view.ending().cloned());
            set_if_changed(&self.error, view.error().map(ToString::to_string));
        });
    }

    fn feed_log(&self, view: &View) {
        let (from, mut current) = self.fed.get();
        view.output().walk(from, |piece| match piece {
            Piece::Gap(bytes) => self.log.gap(bytes),
            Piece::Text { text, size, .. } => {
                if let Some(size) = size.filter(|size| *size != current) {
                    self.log.resize(size.cols, size.rows);
                    current = size;
                }
                self.log.write(text);
            }
        });
        self.fed.set((view.output().total(), current));
    }
}

fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: &ArcRwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}
