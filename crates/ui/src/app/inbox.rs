//! The overview as a signal, and the reader's marks, which all their tabs share.

use std::time::Duration;

use leptos::prelude::*;
use porthole_client::Connection;
use porthole_core::frames::to_json;
use porthole_core::inbox::Reading;

use super::history::Navigator;
use super::overview::{Overview, Reader, SHELVES};
use super::preferences::{recall, remember};
use crate::boxed::effect;
use crate::clock::{now, server_time};
use crate::live::Live;
use crate::memory;

/// News is taken at once, and then no oftener than this.
const PACE: Duration = Duration::from_millis(100);
/// How many cards each shelf shows at first.
const FIRST_CARDS: [usize; 4] = [30, 60, 12, 5];

#[derive(Clone, Copy)]
pub struct Inbox {
    pub overview: Memo<Overview>,
    /// How many further cards the reader has asked for on each shelf.
    pub more: [RwSignal<usize>; 4],
    /// Follows the roster and the journal at the pace, for whatever goes through all of them.
    pub news: Trigger,
    reading: RwSignal<Reading>,
    /// Where the marks are stored.
    name: StoredValue<String>,
}

impl Inbox {
    pub fn new(live: Live, route: Navigator, server: &str) -> Self {
        let name = StoredValue::new(format!("reading:{server}"));
        let stored = move || serde_json::from_str::<Reading>(&recall(&name.read_value())?).ok();
        let reading = RwSignal::new(stored().unwrap_or_else(|| Reading::new(server_time() as u64)));
        let (news, more) =
            (paced_news(live), SHELVES.map(|shelf| memory::more(format!("{shelf:?}"))));
        let heard_at = StoredValue::new(0);
        let overview = Memo::new(move |_| {
            news.track();
            // With the server out of reach, nothing is known to have fallen silent.
            if live.connection() == Connection::Open {
                heard_at.set_value(server_time() as u64);
            }
            let limits = std::array::from_fn(|shelf| FIRST_CARDS[shelf] + more[shelf].get());
            let (client, reader) =
                (live.client(), Reader { reading: &reading.read(), route: &route.get(), limits });
            let overview = client.roster(|roster| {
                client.events(|events| Overview::of(roster, events, &reader, heard_at.get_value()))
            });
            overview.is_ticking.then(now);
            overview
        });
        let inbox = Self { overview, more, news, reading, name };
        inbox.mark(|_| ());

        let shown = Trigger::new();
        let listeners = [
            window_event_listener_untyped("storage", move |_| {
                stored().into_iter().for_each(|it| reading.set(it))
            }),
            window_event_listener_untyped("visibilitychange", move |_| shown.notify()),
        ];
        on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
        effect(move || {
            shown.track();
            let open = overview.read().being_read.clone();
            if !open.is_empty() && !document().hidden() {
                inbox.mark(|reading| open.iter().for_each(|(id, since)| reading.read(id, *since)));
            }
        });
        inbox
    }

    pub fn mark(self, mark: impl FnOnce(&mut Reading)) {
        self.reading.update(mark);
        remember(&self.name.read_value(), &to_json(&*self.reading.read_untracked()));
    }
}

fn paced_news(live: Live) -> Trigger {
    let (news, rested) = (Trigger::new(), Trigger::new());
    let is_resting = StoredValue::new(false);
    let changes = Memo::new(move |count: Option<&u64>| {
        live.roster(|_| live.events(|_| count.map_or(0, |it| it + 1)))
    });
    let mut told = 0;
    effect(move || {
        rested.track();
        if changes.get() != told && !is_resting.get_value() {
            told = changes.get_untracked();
            is_resting.set_value(true);
            news.notify();
            set_timeout(
                move || _ = is_resting.try_set_value(false).is_none().then(|| rested.notify()),
                PACE,
            );
        }
    });
    news
}
