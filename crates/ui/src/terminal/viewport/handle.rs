//! Reaches a viewport from event handlers, and asks for at most one paint per frame.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{HtmlElement, IntersectionObserver, ResizeObserver};

use super::{Report, Skip, Viewport};
use crate::boxed::effect;
use crate::lang::use_lang;
use crate::terminal::{Log, dom};

/// Asks for a frame when the view's size changes, or when it is moved in the page, which silently
/// resets its scrolling.
struct Observers {
    resize: ResizeObserver,
    intersection: IntersectionObserver,
    _callbacks: [Closure<dyn Fn()>; 2],
}

impl Drop for Observers {
    fn drop(&mut self) {
        self.resize.disconnect();
        self.intersection.disconnect();
    }
}

#[derive(Default)]
struct Frames {
    requested: Cell<bool>,
    /// New output asks for no frame.
    resting: Cell<bool>,
    scrolled: Cell<bool>,
    scroller: Option<HtmlElement>,
    watching: Option<(Rc<dyn Fn()>, Observers)>,
}

#[derive(Clone, Copy)]
pub struct Handle {
    viewport: StoredValue<Viewport, LocalStorage>,
    /// Apart from the viewport, because the browser sends some events in the middle of a paint.
    frames: StoredValue<Frames, LocalStorage>,
    pub report: RwSignal<Report>,
}

impl Handle {
    pub fn new(log: Log, line_href: Option<Callback<u64, String>>) -> Self {
        let has_output = log.read(|history| !history.range().is_empty());
        let handle = Self {
            viewport: StoredValue::new_local(Viewport::new(log, line_href)),
            frames: StoredValue::new_local(Frames::default()),
            report: RwSignal::new(Report { has_output, ..Report::default() }),
        };
        let lang = use_lang();
        effect(move || {
            let lang = lang.get();
            handle.update(|viewport| viewport.lang = lang);
        });
        handle
    }

    pub fn mount(self, scroller: HtmlElement) -> Result<(), JsValue> {
        let resized = Closure::<dyn Fn()>::new(move || _ = self.update(|it| it.scroll.note_size()));
        let moved = Closure::<dyn Fn()>::new(move || self.request_frame());
        let observers = Observers {
            resize: ResizeObserver::new(resized.as_ref().unchecked_ref())?,
            intersection: IntersectionObserver::new(moved.as_ref().unchecked_ref())?,
            _callbacks: [resized, moved],
        };
        let watcher: Rc<dyn Fn()> = Rc::new(move || self.output_changed());
        observers.resize.observe(&scroller);
        // One that was moved out of sight has its rows scrolled away, so they never come into view.
        observers.intersection.observe(&scroller);
        self.update(|viewport| {
            viewport.scroll.mount(&scroller);
            viewport.log.watch(&watcher);
            observers.intersection.observe(&viewport.rows.container);
        });
        self.frames.update_value(|frames| {
            frames.scroller = Some(scroller);
            frames.watching = Some((watcher, observers));
        });
        Ok(())
    }

    /// Changes the viewport and draws the result. `None` once the block is gone.
    pub fn update<T>(self, change: impl FnOnce(&mut Viewport) -> T) -> Option<T> {
        self.request_frame();
        self.viewport.try_update_value(|viewport| {
            let changed = change(viewport);
            viewport.pin_if_read();
            changed
        })
    }

    pub fn scrolled(self) {
        self.frames.try_with_value(|frames| frames.scrolled.set(true));
        self.request_frame();
    }

    pub fn focus(self) {
        if let Some(scroller) =
            self.frames.try_with_value(|frames| frames.scroller.clone()).flatten()
        {
            dom::focus(&scroller);
        }
    }

    fn request_frame(self) {
        if self.frames.try_with_value(|frames| frames.requested.replace(true)) == Some(false) {
            crate::sharing::in_a_frame(move || {
                self.frames.try_with_value(|frames| frames.requested.set(false));
                match self.viewport.try_update_value(Viewport::skip).flatten() {
                    Some(Skip::OneFrame) => self.request_frame(),
                    Some(Skip::For(ms)) => self.rest(ms),
                    None => self.paint(),
                }
            });
        }
    }

    /// While any frame is asked for, other views' output waits for the display's next one.
    fn rest(self, ms: f64) {
        if self.frames.try_with_value(|frames| frames.resting.replace(true)) == Some(false) {
            let wake = move || {
                self.frames.try_with_value(|frames| frames.resting.set(false));
                self.request_frame();
            };
            set_timeout(wake, Duration::from_millis(ms.ceil() as u64));
        }
    }

    fn output_changed(self) {
        if self.frames.try_with_value(|frames| frames.resting.get()) == Some(false) {
            self.request_frame();
        }
    }

    pub fn paint(self) {
        let Some(scrolled) = self.frames.try_with_value(|frames| frames.scrolled.take()) else {
            return;
        };
        let painted =
            untrack(|| self.viewport.try_update_value(|viewport| viewport.paint(scrolled)));
        let Some(report) = painted.flatten() else { return };
        if report.search.scanning {
            self.request_frame();
        }
        self.report.maybe_update(|old| std::mem::replace(old, report) != report);
    }
}
