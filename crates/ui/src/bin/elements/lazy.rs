//! The views of events and of a session. Their code is fetched when a page first shows one.

// The split passes Rust's own types between two parts of one program.
#![allow(improper_ctypes, improper_ctypes_definitions)]

use std::time::Duration;

use leptos::prelude::*;
use porthole_ui::boxed::{effect, maybe, memo};
use porthole_ui::events::{Drawer, EventsPanel, RoomCard};
use porthole_ui::lang::words;
use porthole_ui::live::Live;
use porthole_ui::session::{SessionView, Spot, Turns};
use wasm_bindgen_futures::spawn_local;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::host::Host;

const RETRY: Duration = Duration::from_secs(2);

type Loaded<T> = Result<fn(T) -> AnyView, SplitLoaderError>;

pub fn session(host: Host, live: Live) -> AnyView {
    once_loaded(load_session, (host, live))
}

pub fn events(kind: &str, host: Host) -> AnyView {
    once_loaded(load_events, (kind.to_owned(), host))
}

fn once_loaded<T, Loading>(load: fn() -> Loading, given: T) -> AnyView
where
    T: Clone + Send + Sync + 'static,
    Loading: Future<Output = Loaded<T>> + 'static,
{
    let (draw, again) = (RwSignal::new(None), Trigger::new());
    effect(move || {
        again.track();
        spawn_local(async move {
            let loaded = load().await.ok();
            if draw.try_set(Some(loaded)).is_none() && loaded.is_none() {
                set_timeout(move || again.notify(), RETRY);
            }
        });
    });
    let failure = words(
        "Porthole cannot load this view. Trying again…",
        "Porthole 无法加载此视图，正在重试…",
    );
    maybe(move || {
        Some(match draw.get()? {
            Some(draw) => untrack(|| draw(given.clone())),
            None => {
                view! { <p class="message" part="message" role="status">{failure}</p> }.into_any()
            }
        })
    })
    .into_any()
}

#[wasm_split(session, fallible)]
fn load_session() -> Loaded<(Host, Live)> {
    Ok(|(host, live)| {
        let [session, turn, step] = ["session", "turn", "step"].map(|name| host.attribute(name));
        let turns = Turns::of(live, session.into());
        let place = memo(move |_| Some(Spot { turn: turn.get()?, step: step.get() }));
        maybe(move || session.get().map(|_| untrack(|| view! { <SessionView turns place /> })))
            .into_any()
    })
}

#[wasm_split(events, fallible)]
fn load_events() -> Loaded<(String, Host)> {
    Ok(|(kind, host)| {
        let required = |name| {
            let value = host.attribute(name);
            Signal::derive(move || value.get().unwrap_or_default())
        };
        match kind.as_str() {
            "drawer" => view! { <Drawer room=required("room") /> }.into_any(),
            "events" => view! { <EventsPanel room=host.attribute("room") /> }.into_any(),
            _ => {
                let reveal = move |event: String| host.emit("reveal", &[("event", event.into())]);
                view! { <RoomCard room=host.attribute("room") event=required("event") on_reveal=reveal /> }.into_any()
            }
        }
    })
}
