//! Porthole's feed on a browser's socket, with no interface of its own.
//!
//! One [`Client`] is one socket, however many activities it observes. The rules (merging,
//! sharing, resuming) are [`porthole_core::feed`]'s; this crate moves its messages.

#![forbid(unsafe_code)]

mod deleting;
mod download;
mod events;
mod history;
mod http;
mod listeners;
mod observation;
mod renewal;
mod script;
mod search;
mod socket;
mod turns;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_channel::mpsc::{self, UnboundedSender};
use futures_util::future::{AbortHandle, LocalBoxFuture, abortable};
pub use history::{HistoryQuery, Start};
pub use http::{OUT_OF_REACH, is_server};
pub use listeners::Listening;
use listeners::{Listeners, Topic};
pub use observation::{Observation, Pause};
use porthole_core::Additions;
use porthole_core::feed::{Change, Claim, DEFAULT_RETAIN_BYTES, Feed, Roster};
use porthole_core::frames::Frame;
use porthole_core::frames::watch::ServerMessage;
pub use script::listener;
pub use search::{SearchQuery, Searching};
pub use turns::{TurnList, TurnReader};

/// The differences from the server's clock that are put down to this machine's. Less may be only a
/// frame's time on the way; and with more, the server is as likely the one that has lost the date.
const DRIFT_MS: std::ops::Range<f64> = 3_000.0..86_400_000.0;

/// Where a client gets its token.
#[derive(Clone)]
pub enum Token {
    /// This one. Once it is refused, the client stops.
    Fixed(String),
    /// Asked before each connection, so an expired token is replaced. The client keeps what it
    /// holds, so each must reach the same: another viewer needs another client.
    Fetch(Rc<dyn Fn() -> LocalBoxFuture<'static, Result<String, String>>>),
}

impl Token {
    async fn get(&self) -> Result<String, String> {
        match self {
            Self::Fixed(token) => Ok(token.clone()),
            Self::Fetch(fetch) => fetch().await,
        }
    }
}

/// What a client is made from.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The server, such as `http://127.0.0.1:7420`, with its path prefix if it has one.
    pub url: String,
    /// Its token.
    pub token: Token,
    /// Output kept for each observed activity.
    pub retain_bytes: usize,
}

impl Options {
    /// The usual options for this server and token.
    pub fn new(url: &str, token: Token) -> Self {
        Self {
            url: url.trim_end_matches('/').to_owned(),
            token,
            retain_bytes: DEFAULT_RETAIN_BYTES,
        }
    }
}

/// How a client stands with its server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Connection {
    /// The first attempt is under way.
    Connecting,
    /// Frames are flowing.
    Open,
    /// The server cannot be reached. The client keeps trying, and will resume.
    Lost,
    /// The server said no, for this reason.
    Refused(String),
}

/// A connection to one server. Clones share it, and it closes when the last is dropped.
#[derive(Clone)]
pub struct Client(Rc<Shared>);

struct Shared {
    options: Options,
    /// That of the options, until it is renewed.
    token: RefCell<Token>,
    feed: RefCell<Feed>,
    connection: RefCell<Connection>,
    /// How far the server's clock is ahead of this machine's, in milliseconds.
    clock_offset: Cell<f64>,
    /// By key, the additions to rows that have come from history.
    recalled: RefCell<BTreeMap<String, Additions>>,
    listeners: Listeners,
    nudges: UnboundedSender<socket::Nudge>,
    task: AbortHandle,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Client {
    /// Starts connecting, and returns at once.
    pub fn connect(options: Options) -> Self {
        Self(Rc::new_cyclic(|shared| {
            let (nudges, nudged) = mpsc::unbounded();
            let (running, task) = abortable(socket::run(shared.clone(), options.clone(), nudged));
            wasm_bindgen_futures::spawn_local(async {
                let _ = running.await;
            });
            Shared {
                feed: RefCell::new(Feed::new(options.retain_bytes)),
                token: RefCell::new(options.token.clone()),
                options,
                connection: RefCell::new(Connection::Connecting),
                clock_offset: Cell::new(0.0),
                recalled: RefCell::default(),
                listeners: Listeners::default(),
                nudges,
                task,
            }
        }))
    }

    /// How it stands with the server now.
    pub fn connection(&self) -> Connection {
        self.0.connection.borrow().clone()
    }

    /// Calls `listener` whenever [`connection`](Self::connection) changes.
    pub fn on_connection(&self, listener: impl Fn() + 'static) -> Listening {
        self.0.listeners.add(Topic::Connection, Rc::new(listener))
    }

    /// How many milliseconds to add to this machine's clock to get the server's, which rows' times are by.
    pub fn clock_offset(&self) -> f64 {
        self.0.clock_offset.get()
    }

    /// Cuts the wait before the next attempt short.
    pub fn reconnect(&self) {
        self.0.nudge(socket::Nudge::Reconnect);
    }

    /// Reads the rows and sessions. `read` must not observe or release.
    pub fn roster<T>(&self, read: impl FnOnce(&Roster) -> T) -> T {
        read(self.0.feed.borrow().roster())
    }

    /// Calls `listener` whenever the roster changes.
    pub fn on_roster(&self, listener: impl Fn() + 'static) -> Listening {
        self.0.listeners.add(Topic::Feed(Change::Roster), Rc::new(listener))
    }

    /// Observes an activity, by id or key, until the result is dropped. All observations of one
    /// activity share one stream. `listener` runs after each frame, before it is acknowledged.
    pub fn observe(&self, activity: &str, listener: impl Fn() + 'static) -> Observation {
        self.observe_from(activity, 0, listener)
    }

    /// The same from an offset. Only observations with the same offset share.
    pub fn observe_from(
        &self,
        activity: &str,
        from: u64,
        listener: impl Fn() + 'static,
    ) -> Observation {
        let claim = self.0.feed.borrow_mut().observe_from(activity, from);
        self.listen_to(claim, Rc::new(listener))
    }

    /// The same on a stream of its own, so that `listener` misses no frame.
    pub fn observe_apart(
        &self,
        activity: &str,
        from: u64,
        listener: impl Fn() + 'static,
    ) -> Observation {
        let claim = self.0.feed.borrow_mut().observe_apart(activity, from);
        self.listen_to(claim, Rc::new(listener))
    }

    fn listen_to(&self, claim: Claim, listener: Rc<dyn Fn()>) -> Observation {
        Observation::new(self.0.clone(), claim, listener)
    }

    /// How many of its observations may still get output.
    pub fn streaming(&self) -> usize {
        self.0.feed.borrow().streaming()
    }
}

impl Shared {
    fn token(&self) -> Token {
        self.token.borrow().clone()
    }

    fn nudge(&self, nudge: socket::Nudge) {
        // It fails only once the task has given up for good.
        let _ = self.nudges.unbounded_send(nudge);
    }

    fn set_connection(&self, connection: Connection) {
        if self.connection.replace(connection.clone()) != connection {
            self.listeners.notify(Topic::Connection);
        }
    }

    fn receive(&self, message: ServerMessage) {
        self.set_connection(Connection::Open);
        if let ServerMessage::Item { value: Frame::Clock { now }, .. } = message {
            let offset = Some(now as f64 - js_sys::Date::now())
                .filter(|offset| DRIFT_MS.contains(&offset.abs()));
            self.clock_offset.set(offset.unwrap_or(0.0));
        }
        let change = self.feed.borrow_mut().receive(message);
        if let Some(change) = change {
            self.listeners.notify(Topic::Feed(change));
        }
    }
}
