//! What the page tells a reader who is looking elsewhere: the tab's title and icon, and
//! notifications.

use leptos::prelude::*;
use porthole_core::{Row, Status};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Notification, NotificationOptions};

use crate::lang::{Lang, use_lang};
use crate::live::Live;
use crate::status::status_word;
use crate::terminal::Bell;

/// Keeps the tab up to date with `rows`, which are in the roster's order, and with how many
/// sessions are `waiting` for the reader.
pub fn show_state(title: Memo<String>, rows: Memo<Vec<Row>>, waiting: Memo<usize>) {
    let lang = use_lang();
    let state = Memo::new(move |_| {
        let rows = rows.read();
        let running = rows.iter().take_while(|row| row.status == Status::Running).count();
        (running, rows.get(running).is_some_and(|last| last.status == Status::Failed))
    });
    Effect::new(move || {
        let ((running, failed), lang) = (state.get(), lang.get());
        let waiting = waiting.get();
        let parts = [
            (waiting > 0).then(|| format!("{waiting} {}", lang.pick("waiting", "个会话在等你"))),
            failed.then(|| format!("✗ {}", status_word(Status::Failed, lang))),
            (running > 0).then(|| format!("● {running} {}", lang.pick("running", "项运行中"))),
            Some(title.get()),
            Some("Porthole".to_owned()),
        ];
        document().set_title(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "));
    });
    Effect::new(move || {
        let icon = match state.get() {
            (_, true) => "icon-failed.svg",
            (1.., _) => "icon-running.svg",
            _ => "icon.svg",
        };
        if let Ok(Some(link)) = document().query_selector("link[rel=icon]") {
            _ = link.set_attribute("href", icon);
        }
    });
}

/// The activities whose end the reader wants to hear of. A wish outlasts the activity's panel.
#[derive(Clone, Copy)]
pub struct Wishes(RwSignal<Vec<String>>);

impl Wishes {
    pub fn new() -> Self {
        let (live, lang) = (expect_context::<Live>(), use_lang());
        let keys = RwSignal::new(Vec::<String>::new());
        Effect::new(move || {
            let ended = |key: &String| {
                live.roster(|roster| roster.find(key).filter(|row| row.ending().is_some()).cloned())
            };
            let ended: Vec<_> = keys.read().iter().filter_map(ended).collect();
            for row in ended {
                notify(&row, lang.get_untracked());
                keys.write().retain(|key| *key != row.key);
            }
        });
        Self(keys)
    }

    /// The switch for one activity. A browser has none on a page that is not secure.
    pub fn bell(self, key: StoredValue<String>) -> Option<Bell> {
        js_sys::Reflect::has(&window(), &"Notification".into()).ok().filter(|has| *has)?;
        let refused = RwSignal::new(false);
        let on = Signal::derive(move || self.0.read().contains(&key.read_value()));
        let toggle = Callback::new(move |()| {
            let key = key.get_value();
            if on.get_untracked() {
                return self.0.write().retain(|wished| *wished != key);
            }
            let Ok(answer) = Notification::request_permission() else { return };
            spawn_local(async move {
                let granted = JsFuture::from(answer).await.is_ok_and(|answer| answer == "granted");
                refused.try_set(!granted);
                self.0.try_update(|keys| keys.extend(granted.then_some(key)));
            });
        });
        Some(Bell { on, refused: refused.into(), toggle })
    }
}

fn notify(row: &Row, lang: Lang) {
    let options = NotificationOptions::new();
    let status = status_word(row.status, lang);
    options.set_body(&row.detail.as_ref().map_or(status.into(), |it| format!("{status} · {it}")));
    // Two tabs that both asked give one notification.
    options.set_tag(&row.key);
    if let Ok(notification) = Notification::new_with_options(&row.label, &options) {
        let show_page = wasm_bindgen::closure::Closure::once_into_js(|| _ = window().focus());
        notification.set_onclick(Some(show_page.unchecked_ref()));
    }
}
