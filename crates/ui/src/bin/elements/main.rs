//! The wasm behind the custom elements: the app's own components, drawn into shadow roots.
//!
//! `www/package/browser/` has the element classes, and `www/package/wasm/elements.d.ts` the types of
//! what is exported here.

mod activities;
mod host;
mod lazy;

use std::any::Any;

use host::Host;
use js_sys::Function;
use leptos::prelude::*;
use porthole_client::{Client, Listening, Options, listener};
use porthole_ui::lang::Lang;
use porthole_ui::live::Live;
use porthole_ui::panel::StreamOnlyOnScreen;
use wasm_bindgen::prelude::*;

fn main() {}

/// A provider's connection. Free its views before it.
#[wasm_bindgen]
pub struct Hub {
    live: Live,
    _on_connection: Listening,
    _owner: Owner,
}

/// What one element shows, until this is freed.
#[wasm_bindgen]
pub struct View {
    attributes: ArcTrigger,
    _mounted: Box<dyn Any>,
}

#[wasm_bindgen]
impl Hub {
    /// Starts connecting, and calls `changed` whenever [`standing`](Self::standing) does.
    #[wasm_bindgen(constructor)]
    pub fn new(url: &str, token: JsValue, changed: Function) -> Self {
        let client = Client::connect(Options::new(url, token.into()));
        let (_on_connection, owner) = (client.on_connection(listener(changed)), Owner::new());
        Self { live: owner.with(|| Live::new(client)), _on_connection, _owner: owner }
    }

    /// The connection's state, and the reason for a refusal.
    pub fn standing(&self) -> Vec<JsValue> {
        self.live.client().connection().for_script()
    }

    /// Cuts the wait before the next attempt short.
    pub fn reconnect(&self) {
        self.live.client().reconnect();
    }

    /// Draws the element `porthole-KIND` into `parent`.
    pub fn show(
        &self,
        kind: String,
        parent: web_sys::HtmlElement,
        attribute: Function,
        tell: Function,
    ) -> View {
        let (live, attributes) = (self.live, ArcTrigger::new());
        let changed = attributes.clone();
        let mounted = leptos::mount::mount_to(parent, move || {
            let (host, live) = (Host::new(changed, attribute, tell), live.scoped());
            let lang = host.attribute("lang");
            provide_context(Signal::derive(move || {
                Lang::from_tag(&lang.get().unwrap_or_default())
            }));
            provide_context(live);
            provide_context(StreamOnlyOnScreen);
            content(&kind, host, live)
        });
        View { attributes, _mounted: Box::new(mounted) }
    }
}

#[wasm_bindgen]
impl View {
    /// Reads the element's attributes again.
    pub fn refresh(&self) {
        self.attributes.notify();
    }
}

fn content(kind: &str, host: Host, live: Live) -> AnyView {
    match kind {
        "roster" => activities::roster(host, live),
        "terminal" => activities::terminal(host, live),
        "session" => lazy::session(host, live),
        kind => lazy::events(kind, host),
    }
}
