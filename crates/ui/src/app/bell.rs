//! A notification from the browser when a job ends, for a reader who has asked for one.

use leptos::prelude::*;
use porthole_core::Row;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Notification, NotificationOptions, ServiceWorkerRegistration};

use crate::lang::{Lang, use_lang};
use crate::live::Live;
use crate::status::{in_language, status_word};
use crate::terminal::Bell;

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
    let detail = row.detail.as_ref().map(|it| format!(" · {}", in_language(it, lang)));
    options.set_body(&format!("{status}{}", detail.unwrap_or_default()));
    // Two tabs that both asked give one notification.
    options.set_tag(&row.key);
    match Notification::new_with_options(&row.label, &options) {
        Ok(notification) => {
            let show_page = wasm_bindgen::closure::Closure::once_into_js(|| _ = window().focus());
            notification.set_onclick(Some(show_page.unchecked_ref()));
        }
        // Chrome for Android lets only a service worker notify.
        Err(_) => {
            let label = row.label.clone();
            spawn_local(async move { _ = notify_by_worker(&label, &options).await });
        }
    }
}

async fn notify_by_worker(title: &str, options: &NotificationOptions) -> Result<JsValue, JsValue> {
    let workers = window().navigator().service_worker();
    JsFuture::from(workers.register("bell.js")).await?;
    let worker: ServiceWorkerRegistration =
        JsFuture::from(workers.ready()?).await?.unchecked_into();
    JsFuture::from(worker.show_notification_with_options(title, options)?).await
}
