//! Keeps a [`Route`] and the address bar the same. Each entry of the browser's history holds where
//! the reader was in its view, so that Back returns there.

use leptos::ev::MouseEvent;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::Element;

use super::route::{Route, View};
use crate::focus;

/// In a narrower window the dock covers the page.
const DOCK_BESIDE_PIXELS: f64 = 1_100.0;
/// For how many frames a view that is still loading may grow to where the reader was.
const PATIENCE_FRAMES: u32 = 180;

/// What an entry of the history holds.
#[derive(Clone, Default)]
struct Stay {
    /// The address of the entry before, if that is of this page.
    from: Option<String>,
    scroll_top: i32,
    /// The item that had the focus.
    item: Option<String>,
}

impl Stay {
    fn current() -> Self {
        let state = window().history().and_then(|it| it.state()).ok().and_then(|it| it.as_string());
        let (from, scroll_top, item) =
            state.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
        Self { from, scroll_top, item }
    }

    fn state(&self) -> JsValue {
        porthole_core::frames::to_json(&(&self.from, self.scroll_top, &self.item)).into()
    }

    fn replace(&self, href: Option<&str>) {
        _ = window().history().and_then(|it| it.replace_state_with_url(&self.state(), "", href));
    }

    /// Notes in the present entry where the reader is.
    fn note() {
        let item = document().active_element().and_then(|it| it.get_attribute("data-item"));
        let scroll_top = scroller().map_or(0, |it| it.scroll_top());
        Self { scroll_top, item, ..Self::current() }.replace(None);
    }
}

fn scroller() -> Option<Element> {
    document().query_selector(".board-body").ok()?
}

/// Whether the dock stands beside the page, and not over it.
pub fn has_room_for_dock() -> bool {
    window().inner_width().ok().and_then(|it| it.as_f64()) >= Some(DOCK_BESIDE_PIXELS)
}

#[derive(Clone, Copy)]
pub struct Navigator {
    route: RwSignal<Route>,
    /// Counts the views that have been entered, so that a return to an earlier one is given up.
    arrivals: StoredValue<u64>,
}

impl Navigator {
    pub fn follow_address_bar() -> Self {
        let current =
            || location().search().ok().and_then(|it| Route::parse(&it)).unwrap_or_default();
        let navigator = Self { route: RwSignal::new(current()), arrivals: StoredValue::new(0) };
        let listeners = [
            window_event_listener(leptos::ev::popstate, move |_| navigator.enter(current())),
            window_event_listener(leptos::ev::pagehide, move |_| Stay::note()),
        ];
        on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
        navigator.return_to(Stay::current(), 0, PATIENCE_FRAMES);
        navigator
    }

    /// Reactive.
    pub fn get(self) -> Route {
        self.route.get()
    }

    pub fn get_untracked(self) -> Route {
        self.route.get_untracked()
    }

    /// Changes the present entry of the history.
    pub fn edit(self, edit: impl FnOnce(&mut Route)) {
        self.route.update(edit);
        Stay::current().replace(Some(&self.route.read_untracked().href()));
    }

    /// Adds an entry. A dock that covers nothing stays open.
    pub fn go(self, mut route: Route) {
        let here = self.get_untracked();
        route.events |= here.events && has_room_for_dock();
        if route != here {
            Stay::note();
            let state = Stay { from: Some(here.href()), ..Stay::default() }.state();
            _ = window()
                .history()
                .and_then(|it| it.push_state_with_url(&state, "", Some(&route.href())));
            self.enter(route);
        }
    }

    /// Takes a plain click on a link to `route`, and leaves any other to the browser.
    pub fn follow(self, route: Route, click: &MouseEvent) {
        if click.button() == 0 && !(click.ctrl_key() || click.meta_key() || click.shift_key()) {
            click.prevent_default();
            self.go(route);
        }
    }

    /// Leaves this view for the one before it, or, after a link from outside, for the one above it.
    pub fn back(self) {
        let here = self.get_untracked();
        let before =
            Stay::current().from.and_then(|href| Route::parse(href.trim_start_matches("./")));
        if before.is_some_and(|before| before.view() != here.view()) {
            return drop(window().history().and_then(|it| it.back()));
        }
        let is_in_session = matches!(here.view(), View::Jobs | View::Past);
        self.go(Route { session: here.session.filter(|_| is_in_session), ..Route::default() });
    }

    /// Opening the dock adds an entry, so that Back closes it. Closing takes that entry away again.
    pub fn set_dock(self, events: bool) {
        let wanted = Route { events, ..self.get_untracked() };
        if events {
            self.go(wanted);
        } else if Stay::current().from == Some(wanted.href()) {
            _ = window().history().and_then(|it| it.back());
        } else {
            self.edit(|route| route.events = false);
        }
    }

    fn enter(self, route: Route) {
        let is_new_view = self.route.read_untracked().view() != route.view();
        self.route.set(route);
        if is_new_view {
            *self.arrivals.write_value() += 1;
            request_animation_frame(|| {
                // Unless the view has put it somewhere itself.
                let page = document().document_element();
                page.iter()
                    .flat_map(|page| focus::all(page, "main:not(:focus-within)"))
                    .for_each(|main| focus::quietly(&main));
            });
            self.return_to(Stay::current(), self.arrivals.get_value(), PATIENCE_FRAMES);
        }
    }

    fn return_to(self, stay: Stay, arrival: u64, frames: u32) {
        if frames == 0 || stay.scroll_top == 0 && stay.item.is_none() {
            return;
        }
        request_animation_frame(move || {
            if self.arrivals.try_get_value() != Some(arrival) {
                return;
            }
            let loaded = scroller().filter(|it| !it.has_attribute("aria-busy"));
            let Some(scroller) = loaded else { return self.return_to(stay, arrival, frames - 1) };
            scroller.set_scroll_top(stay.scroll_top);
            let items = focus::all(&scroller, focus::ITEMS);
            stay.item.and_then(|id| focus::named(&items, &id).map(focus::quietly));
        });
    }
}
