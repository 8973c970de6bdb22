//! One activity's stream on its way into a log. A long one starts at a checkpoint near its end.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use leptos::prelude::*;
use porthole_client::{Client, Observation, Start};
use porthole_core::feed::View;
use porthole_core::limits::MAX_OFFSET;
use porthole_core::{Ending, Piece, Size};
use porthole_term::Checkpoint;
use wasm_bindgen_futures::spawn_local;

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
    observation: OnceCell<Observation>,
    earlier: OnceCell<Rc<Earlier>>,
    /// How far `log` has been fed, and at what terminal size, if that is known.
    fed: Cell<(u64, Option<Size>)>,
}

impl Output {
    pub(super) fn observe(client: &Client, key: &str) -> Rc<Self> {
        let output = Rc::new(Self {
            log: Log::new(),
            ending: ArcRwSignal::default(),
            error: ArcRwSignal::default(),
            observation: OnceCell::new(),
            earlier: OnceCell::new(),
            fed: Cell::new((0, Some(Size::default()))),
        });
        let total = client.roster(|roster| roster.find(key).map(|row| row.output_total));
        if total.is_some_and(|total| total < LONG_BYTES) {
            output.start(client, key);
            return output;
        }
        let (client, key, waiting) = (client.clone(), key.to_owned(), Rc::downgrade(&output));
        spawn_local(async move {
            let start = client.checkpoint::<Checkpoint>(&key, MAX_OFFSET).await;
            let Some(output) = waiting.upgrade() else { return };
            if let Ok(Start { at, state: Some(state) }) = start
                && output.log.start_at(state)
            {
                output.fed.set((at, None));
                output.earlier.get_or_init(|| Earlier::offer(&client, &key, &output.log, at));
            }
            output.start(&client, &key);
        });
        output
    }

    fn start(self: &Rc<Self>, client: &Client, key: &str) {
        let output = Rc::downgrade(self);
        let on_frame = move || output.upgrade().iter().for_each(|output| output.catch_up());
        self.observation.get_or_init(|| client.observe_from(key, self.fed.get().0, on_frame));
        self.catch_up();
    }

    /// Starts the stream again if it has failed.
    pub fn retry(&self) {
        self.observation.get().into_iter().for_each(Observation::retry);
    }

    fn catch_up(&self) {
        let Some(observation) = self.observation.get() else { return };
        let has_tail = observation.view(|view| {
            self.feed_log(view);
            set_if_changed(&self.ending, view.ending().cloned());
            set_if_changed(&self.error, view.error().map(ToString::to_string));
            view.has_backlog_arrived()
        });
        if let Some(earlier) = self.earlier.get().filter(|_| has_tail == Some(true)) {
            earlier.allow();
        }
    }

    fn feed_log(&self, view: &View) {
        let (from, mut current) = self.fed.get();
        view.output().walk(from, |piece| match piece {
            Piece::Gap(bytes) => self.log.gap(bytes),
            Piece::Text { text, size, .. } => {
                if let Some(size) = size.filter(|size| Some(*size) != current) {
                    self.log.resize(size.cols, size.rows);
                    current = Some(size);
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
