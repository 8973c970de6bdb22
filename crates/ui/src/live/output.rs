//! One activity's stream on its way into a log. A long one starts at a checkpoint near its end.

mod giving_way;

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::{Rc, Weak};

use leptos::prelude::*;
use porthole_client::{Client, Observation, Start};
use porthole_core::Ending;
use porthole_core::feed::View;
use porthole_core::limits::MAX_OFFSET;
use porthole_term::{Checkpoint, Playback, Player, Size};
use wasm_bindgen_futures::spawn_local;

use self::giving_way::GivingWay;
use super::earlier::Earlier;
use crate::terminal::Log;

/// Less output than this arrives sooner than the answer about a checkpoint would.
const LONG_BYTES: u64 = 512 << 10;

/// One activity's stream, parsed once for all the panels that show it.
pub struct Output {
    /// What to draw.
    pub log: Log,
    /// How it ended, once all its output is here.
    pub ending: ArcRwSignal<Option<Ending>>,
    /// Why the stream failed.
    pub error: ArcRwSignal<Option<String>>,
    client: Client,
    /// The part that is being read, of work that may have several.
    key: RefCell<String>,
    stream: RefCell<Weak<Stream>>,
    earlier: RefCell<Option<Rc<Earlier>>>,
    giving_way: GivingWay,
    playback: Cell<Playback>,
    is_later_part: Cell<bool>,
}

/// Keeps an output flowing. It is empty while the server is asked where to start.
#[derive(Default)]
pub struct Stream(RefCell<Option<Rc<Observation>>>);

impl Output {
    pub(super) fn new(client: &Client, key: &str) -> Self {
        Self {
            log: Log::new(),
            ending: ArcRwSignal::default(),
            error: ArcRwSignal::default(),
            client: client.clone(),
            key: key.to_owned().into(),
            stream: RefCell::default(),
            earlier: RefCell::default(),
            giving_way: GivingWay::default(),
            playback: Cell::new(Playback::at(0)),
            is_later_part: Cell::new(false),
        }
    }

    /// Streams from where the log stands, for as long as anyone holds the result. `None` once all
    /// the output is here.
    pub fn stream(self: &Rc<Self>) -> Option<Rc<Stream>> {
        if self.ending.read_untracked().as_ref().is_some_and(|ending| !ending.is_lost()) {
            return None;
        }
        if let Some(stream) = self.stream.borrow().upgrade() {
            return Some(stream);
        }
        let stream = Rc::new(Stream::default());
        self.stream.replace(Rc::downgrade(&stream));
        let total = self
            .client
            .roster(|roster| roster.find(&self.key.borrow()).map(|row| row.output_total));
        if self.playback.get().offset() > 0
            || self.is_later_part.get()
            || total.is_some_and(|total| total < LONG_BYTES)
        {
            self.start(&stream);
        } else {
            self.start_near_end(Rc::downgrade(&stream));
        }
        Some(stream)
    }

    fn start_near_end(self: &Rc<Self>, stream: Weak<Stream>) {
        let (client, key, output) =
            (self.client.clone(), self.key.borrow().clone(), Rc::downgrade(self));
        spawn_local(async move {
            let start = client.checkpoint::<Checkpoint>(&key, MAX_OFFSET).await;
            let (Some(output), Some(stream)) = (output.upgrade(), stream.upgrade()) else { return };
            if let Ok(Start { at, state: Some(state) }) = start {
                output.move_to(at, state);
            }
            output.start(&stream);
        });
    }

    /// Puts the log at a checkpoint. What is before that loads when a reader goes there.
    fn move_to(&self, at: u64, state: Checkpoint) {
        if self.log.start_at(state) {
            self.playback.set(Playback::at(at));
            self.earlier.replace(Some(Earlier::offer(
                &self.client,
                &self.key.borrow(),
                &self.log,
                at,
            )));
        }
    }

    fn start(self: &Rc<Self>, stream: &Stream) {
        let output = Rc::downgrade(self);
        let on_frame = move || output.upgrade().iter().for_each(|output| output.catch_up());
        let from = self.playback.get().offset();
        stream.0.replace(Some(Rc::new(self.client.observe_from(
            &self.key.borrow(),
            from,
            on_frame,
        ))));
        self.catch_up();
    }

    /// Starts the stream again if it has failed.
    pub fn retry(&self) {
        self.observation().iter().for_each(|observation| observation.retry());
    }

    /// Goes on into the next part, if this one has ended and its producer has come back since.
    pub fn follow_on(self: &Rc<Self>) {
        let next = self.client.roster(|roster| {
            Some(roster.continuation(roster.find(&self.key.borrow())?)?.key.clone())
        });
        let Some(next) = next.filter(|_| self.ending.read_untracked().is_some()) else { return };
        self.key.replace(next);
        self.playback.set(Playback::at(0));
        self.is_later_part.set(true);
        self.ending.set(None);
        let stream = self.stream.borrow().upgrade();
        stream.iter().for_each(|stream| self.start(stream));
    }

    fn observation(&self) -> Option<Rc<Observation>> {
        self.stream.borrow().upgrade()?.0.borrow().clone()
    }

    fn catch_up(self: &Rc<Self>) {
        let Some(observation) = self.observation() else { return };
        let before = self.playback.get().offset();
        let has_tail = observation.view(|view| {
            self.feed_log(view);
            self.log.set_ended(view.ending().is_some());
            set_if_changed(&self.ending, view.ending().cloned());
            set_if_changed(&self.error, view.error().map(ToString::to_string));
            view.has_backlog_arrived()
        });
        if let Some(earlier) = self.earlier.borrow().clone().filter(|_| has_tail == Some(true)) {
            earlier.allow();
        }
        self.give_way(&observation, self.playback.get().offset() - before);
    }

    fn feed_log(&self, view: &View) {
        let mut playback = self.playback.get();
        let Ok(()) = playback.play_ring(view.output(), &mut &self.log);
        self.playback.set(playback);
    }
}

impl Player for &Log {
    type Error = Infallible;

    fn text(&mut self, text: &str) -> Result<(), Infallible> {
        self.write(text);
        Ok(())
    }

    fn gap(&mut self, bytes: Option<u64>) -> Result<(), Infallible> {
        Log::gap(self, bytes);
        Ok(())
    }

    fn resize(&mut self, size: Size) -> Result<(), Infallible> {
        Log::resize(self, size.cols, size.rows);
        Ok(())
    }

    fn time(&mut self, at: u64) {
        self.set_time(at);
    }
}

fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: &ArcRwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}
