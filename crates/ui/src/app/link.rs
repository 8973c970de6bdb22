//! What the printed link tells the page: the server, and the token.

use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::{Url, UrlSearchParams};

use super::preferences::{recall, remember};

/// The server of this page. A page that a server has sent says so itself. One from a static host
/// has it from its last link, or else looks at its own folder and then at its origin.
pub async fn server_url() -> String {
    if let Some(named) = named_by_page().or_else(named_by_link) {
        return resolved(&named);
    }
    let folder = resolved(".");
    if porthole_client::is_server(&folder).await { folder } else { resolved("/") }
}

fn named_by_page() -> Option<String> {
    document().query_selector("meta[name=porthole-server]").ok()??.get_attribute("content")
}

/// Every link decides afresh, so that a token never goes to a server that an earlier link named.
fn named_by_link() -> Option<String> {
    let name = format!("server:{}", resolved("."));
    let of_link = in_fragment("token").map(|_| in_fragment("server").unwrap_or_default());
    of_link
        .inspect(|server| remember(&name, server))
        .or_else(|| recall(&name))
        .filter(|server| !server.is_empty())
}

/// A URL from the page's own, ending in a slash. A proxy's path prefix is kept.
fn resolved(url: &str) -> String {
    let whole = Url::new_with_base(url, &location().href().unwrap_or_default());
    format!("{}/", whole.map(|url| url.href()).unwrap_or_default().trim_end_matches('/'))
}

/// The token in the link, or else the one kept from an earlier link to this server.
pub fn token(server: &str) -> ReadSignal<Option<String>> {
    // Servers behind one proxy share an origin, and so a storage.
    let name = format!("token:{server}");
    let kept = recall(&name);
    let take = move || take_from_address_bar().inspect(|token| remember(&name, token));
    let (token, set_token) = signal(take().or(kept));
    let named = named_by_link();
    // A link that differs only in its fragment does not load the page again.
    let listener = window_event_listener(leptos::ev::hashchange, move |_| {
        if named_by_page().is_none() && named_by_link() != named {
            _ = location().reload();
        } else if let Some(token) = take() {
            set_token.set(Some(token));
        }
    });
    on_cleanup(move || listener.remove());
    token
}

fn in_fragment(name: &str) -> Option<String> {
    UrlSearchParams::new_with_str(location().hash().ok()?.trim_start_matches('#')).ok()?.get(name)
}

/// Leaves the address bar and the history without it, so that a copied address is safe to share.
fn take_from_address_bar() -> Option<String> {
    let (token, url) = (in_fragment("token")?, Url::new(&location().href().ok()?).ok()?);
    url.set_hash("");
    _ = window().history().ok()?.replace_state_with_url(&JsValue::NULL, "", Some(&url.href()));
    Some(token)
}
