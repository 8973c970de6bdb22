//! Keeps a conversation's end in view, until the reader goes elsewhere.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{HtmlElement, ResizeObserver};

use crate::boxed::{effect, memo};

/// This near to the end is at the end.
const SLACK_PIXELS: i32 = 24;

#[derive(Clone, Copy)]
pub struct Following {
    pub scroller: NodeRef<Div>,
    pub content: NodeRef<Div>,
    is_on: RwSignal<bool>,
    is_away: Memo<bool>,
    /// The scroller's position and its content's height, when last looked at.
    last: StoredValue<(i32, i32)>,
    /// What an address names stays in view while what is above it loads.
    held: StoredValue<Option<HtmlElement>, LocalStorage>,
    is_at_end: RwSignal<bool>,
    /// Until the reader scrolls, the end being in view is no reason to follow it.
    is_parked: StoredValue<bool>,
}

struct Watching {
    observer: ResizeObserver,
    _callback: Closure<dyn Fn()>,
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.observer.disconnect();
    }
}

impl Following {
    pub fn new() -> Self {
        let (is_on, is_at_end) = (RwSignal::new(true), RwSignal::new(true));
        let following = Self {
            scroller: NodeRef::new(),
            content: NodeRef::new(),
            is_on,
            is_away: memo(move |_| !is_on.get() && !is_at_end.get()),
            last: StoredValue::new((0, 0)),
            held: StoredValue::new_local(None),
            is_parked: StoredValue::new(false),
            is_at_end,
        };
        effect(move || {
            let (Some(scroller), Some(content)) =
                (following.scroller.get(), following.content.get())
            else {
                return;
            };
            let callback = Closure::<dyn Fn()>::new(move || following.resized());
            if let Ok(observer) = ResizeObserver::new(callback.as_ref().unchecked_ref()) {
                observer.observe(&scroller);
                observer.observe(&content);
                StoredValue::new_local(Watching { observer, _callback: callback });
            }
        });
        following
    }

    /// Whether the end is out of view. Reactive.
    pub fn is_away(self) -> bool {
        self.is_away.get()
    }

    pub fn is_on(self) -> bool {
        self.is_on.get_untracked()
    }

    /// What the reader has just opened must stay where it is.
    pub fn stop(self) {
        self.is_on.set(false);
        self.held.set_value(None);
        self.is_parked.set_value(false);
    }

    /// The same for what has yet to load.
    pub fn park(self) {
        self.stop();
        self.is_parked.set_value(true);
    }

    pub fn resume(self) {
        self.stop();
        self.is_on.set(true);
        self.resized();
        self.scroller.get_untracked().map(|scroller| scroller.focus());
    }

    /// Goes to what an address names.
    pub fn reveal(self, element: &HtmlElement) {
        self.park();
        self.held.set_value(Some(element.clone()));
        _ = element.focus();
        self.resized();
    }

    pub fn scrolled(self) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        let (last_top, last_height) = self.last.get_value();
        // The browser also scrolls, when the content shrinks.
        if scroller.scroll_height() == last_height && scroller.scroll_top() != last_top {
            self.stop();
        }
        self.look(&scroller);
    }

    fn resized(self) {
        let Some(scroller) = self.scroller.try_get_untracked().flatten() else { return };
        if let Some(held) = self.held.get_value() {
            let below =
                held.get_bounding_client_rect().top() - scroller.get_bounding_client_rect().top();
            scroller.set_scroll_top(scroller.scroll_top() + below as i32 - SLACK_PIXELS);
        } else if self.is_on() {
            scroller.set_scroll_top(scroller.scroll_height());
        }
        self.look(&scroller);
    }

    fn look(self, scroller: &HtmlElement) {
        let (top, height) = (scroller.scroll_top(), scroller.scroll_height());
        let is_at_end = height - top - scroller.client_height() <= SLACK_PIXELS;
        self.last.set_value((top, height));
        self.is_at_end.set(is_at_end);
        if is_at_end && !self.is_parked.get_value() {
            self.is_on.set(true);
        }
    }
}
