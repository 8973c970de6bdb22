//! What the printed link tells the page: the server, and the token.

use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::{Url, UrlSearchParams};

use super::preferences::{recall, remember};

/// The folder that the page came from, so that a proxy's path prefix is kept.
pub fn server_url() -> String {
    // Trunk's proxy drops the socket's subprotocol, and a browser then refuses the socket.
    if cfg!(feature = "trunk") {
        return "http://127.0.0.1:7420/".to_owned();
    }
    let here = location().href().unwrap_or_default();
    Url::new_with_base(".", &here).map(|url| url.href()).unwrap_or_default()
}

/// The token in the link, or else the one kept from an earlier link.
pub fn token() -> ReadSignal<Option<String>> {
    // Servers behind one proxy share an origin, and so a storage.
    let name = format!("token:{}", server_url());
    let kept = recall(&name);
    let take = move || take_from_address_bar().inspect(|token| remember(&name, token));
    let (token, set_token) = signal(take().or(kept));
    // A link that differs only in its fragment does not load the page again.
    let listener = window_event_listener(leptos::ev::hashchange, move |_| {
        if let Some(token) = take() {
            set_token.set(Some(token));
        }
    });
    on_cleanup(move || listener.remove());
    token
}

/// Leaves the address bar and the history without it, so that a copied address is safe to share.
fn take_from_address_bar() -> Option<String> {
    let url = Url::new(&location().href().ok()?).ok()?;
    let token =
        UrlSearchParams::new_with_str(url.hash().trim_start_matches('#')).ok()?.get("token")?;
    url.set_hash("");
    _ = window().history().ok()?.replace_state_with_url(&JsValue::NULL, "", Some(&url.href()));
    Some(token)
}
