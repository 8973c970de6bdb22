//! Tells when an element is on the screen.

use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, IntersectionObserver, IntersectionObserverEntry};

struct Watching {
    observer: IntersectionObserver,
    _callback: Closure<dyn Fn(Array)>,
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.observer.disconnect();
    }
}

/// Reports how it stands and then each change, until the current reactive owner is disposed of.
pub fn watch(element: &Element, report: Callback<bool>) {
    let callback = Closure::<dyn Fn(Array)>::new(move |entries: Array| {
        report.run(entries.at(-1).unchecked_into::<IntersectionObserverEntry>().is_intersecting());
    });
    if let Ok(observer) = IntersectionObserver::new(callback.as_ref().unchecked_ref()) {
        observer.observe(element);
        StoredValue::new_local(Watching { observer, _callback: callback });
    }
}
