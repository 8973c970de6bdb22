//! The address bar as the page's state: `?session=S&turn=T&step=P&open=KEY&open=KEY&line=KEY:N`.

use leptos::ev::MouseEvent;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

use crate::session::Spot;

/// No address opens more panels than this; opening another closes the oldest.
const MAX_PANELS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// Without one, every activity is listed.
    pub session: Option<String>,
    /// The open panels, by key, newest first. An id will do until the roster turns it into a key.
    pub open: Vec<String>,
    /// A marked line, and the panel that it is in.
    pub line: Option<(String, u64)>,
    /// A turn or a step of the session.
    pub place: Option<Spot>,
}

impl Route {
    fn parse(query: &str) -> Option<Self> {
        let params = UrlSearchParams::new_with_str(query).ok()?;
        let line = params.get("line").and_then(|line| {
            let (key, number) = line.rsplit_once(':')?;
            Some((key.to_owned(), number.parse().ok()?))
        });
        let place = params.get("turn").map(|turn| Spot { turn, step: params.get("step") });
        let mut route = Self { session: params.get("session"), open: Vec::new(), line, place };
        params
            .get_all("open")
            .iter()
            .rev()
            .filter_map(|it| it.as_string())
            .for_each(|it| route.show(it));
        Some(route)
    }

    pub fn href(&self) -> String {
        let line = self.line.as_ref().map(|(key, number)| format!("{key}:{number}"));
        let params = (self.session.iter().map(|id| ("session", id)))
            .chain(self.place.iter().map(|place| ("turn", &place.turn)))
            .chain(self.place.iter().flat_map(|place| &place.step).map(|step| ("step", step)))
            .chain(self.open.iter().map(|key| ("open", key)))
            .chain(line.iter().map(|line| ("line", line)));
        let pairs =
            params.map(|(name, value)| format!("{name}={}", js_sys::encode_uri_component(value)));
        let query = pairs.collect::<Vec<_>>().join("&");
        if query.is_empty() { "./".to_owned() } else { format!("?{query}") }
    }

    /// Opens a panel above the others, next to the row that was pressed.
    pub fn show(&mut self, key: String) {
        self.open.retain(|open| *open != key);
        self.open.insert(0, key);
        self.open.truncate(MAX_PANELS);
    }

    pub fn hide(&mut self, key: &str) {
        self.open.retain(|open| open != key);
        self.line.take_if(|(marked, _)| marked == key);
    }
}

/// Keeps a [`Route`] and the address bar the same.
#[derive(Clone, Copy)]
pub struct Navigator(RwSignal<Route>);

impl Navigator {
    pub fn follow_address_bar() -> Self {
        let current =
            || location().search().ok().and_then(|it| Route::parse(&it)).unwrap_or_default();
        let route = RwSignal::new(current());
        let listener = window_event_listener(leptos::ev::popstate, move |_| route.set(current()));
        on_cleanup(move || listener.remove());
        Self(route)
    }

    /// Reactive.
    pub fn get(self) -> Route {
        self.0.get()
    }

    /// Changes the present entry of the history.
    pub fn edit(self, edit: impl FnOnce(&mut Route)) {
        self.0.update(edit);
        if let Ok(history) = window().history() {
            let href = self.0.read_untracked().href();
            _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&href));
        }
    }

    /// Takes a plain click on a link to `route`, and leaves any other to the browser.
    pub fn follow(self, route: Route, click: &MouseEvent) {
        if click.button() != 0 || click.ctrl_key() || click.meta_key() || click.shift_key() {
            return;
        }
        click.prevent_default();
        if let Ok(history) = window().history() {
            _ = history.push_state_with_url(&JsValue::NULL, "", Some(&route.href()));
        }
        self.0.set(route);
    }
}
