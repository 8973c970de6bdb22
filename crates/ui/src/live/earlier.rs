//! Loads a log backwards: each stretch is read from a checkpoint up to where the log begins.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::set_timeout;
use porthole_client::{Client, Observation, Start};
use porthole_term::{Checkpoint, Playback, Stretch};
use wasm_bindgen_futures::spawn_local;

use crate::terminal::{Log, Reach};

/// How far back a reader who scrolls is taken at a time, at least.
const STEP_BYTES: u64 = 512 << 10;
/// The wait after the server could not be asked.
const RETRY: Duration = Duration::from_secs(2);

pub struct Earlier {
    client: Client,
    key: String,
    log: Log,
    /// The offset at which the log begins.
    begins_at: Cell<u64>,
    /// False while the tail or a stretch is on its way.
    idle: Cell<bool>,
    allowed: Cell<bool>,
    load: RefCell<Option<Load>>,
}

struct Load {
    observation: Observation,
    stretch: Stretch,
    from: u64,
    playback: Playback,
}

impl Earlier {
    /// Tells `log`, which begins at this offset, that there is more before it.
    pub fn offer(client: &Client, key: &str, log: &Log, begins_at: u64) -> Rc<Self> {
        let earlier = Rc::new(Self {
            client: client.clone(),
            key: key.to_owned(),
            log: log.clone(),
            begins_at: Cell::new(begins_at),
            idle: Cell::new(false),
            allowed: Cell::new(false),
            load: RefCell::new(None),
        });
        let asked = Rc::downgrade(&earlier);
        log.set_loader(Some(Rc::new(move |reach| {
            asked.upgrade().into_iter().for_each(|earlier| earlier.fetch(reach));
        })));
        earlier
    }

    /// The tail has arrived, so a stretch no longer competes with it.
    pub fn allow(&self) {
        if !self.allowed.replace(true) {
            self.rest();
        }
    }

    /// Each view then says anew whether it wants more.
    fn rest(&self) {
        self.idle.set(true);
        self.log.redraw();
    }

    fn fetch(self: Rc<Self>, reach: Reach) {
        if !self.idle.replace(false) {
            return;
        }
        let before = match reach {
            Reach::Step => self.begins_at.get().saturating_sub(STEP_BYTES),
            Reach::Start => 0,
        };
        let (client, key, waiting) = (self.client.clone(), self.key.clone(), Rc::downgrade(&self));
        spawn_local(async move {
            let start = client.checkpoint::<Checkpoint>(&key, before).await;
            match (start, waiting.upgrade()) {
                (Ok(start), Some(earlier)) => earlier.read_from(start),
                _ => set_timeout(move || waiting.upgrade().iter().for_each(|it| it.rest()), RETRY),
            }
        });
    }

    fn read_from(self: Rc<Self>, Start { at, state }: Start<Checkpoint>) {
        let (from, stretch) = match state.and_then(Stretch::after) {
            Some(stretch) => (at, stretch),
            None => (0, Stretch::default()),
        };
        let listening = Rc::downgrade(&self);
        let on_frame = move || listening.upgrade().iter().for_each(|earlier| earlier.take_frame());
        let observation = self.client.observe_apart(&self.key, from, on_frame);
        let playback = Playback::at(from).until(self.begins_at.get());
        self.load.replace(Some(Load { observation, stretch, from, playback }));
    }

    fn take_frame(&self) {
        let until = self.begins_at.get();
        let is_over = |load: &mut Load| {
            let Load { observation, stretch, playback, .. } = load;
            let stopped = observation.view(|view| {
                let Ok(()) = playback.play_ring(view.output(), stretch);
                !view.is_streaming()
            });
            playback.offset() >= until || stopped != Some(false)
        };
        let Some(load) = self.load.borrow_mut().take_if(is_over) else { return };
        let joined = load.playback.offset() >= until && self.log.prepend(load.stretch);
        self.begins_at.set(load.from);
        if !joined || load.from == 0 {
            self.log.set_loader(None);
        }
        self.rest();
    }
}
