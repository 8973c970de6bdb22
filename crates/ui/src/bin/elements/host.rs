//! The custom element, as the components inside it see it.

use js_sys::{Function, Object, Reflect};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use porthole_ui::boxed::memo;

struct Bridge {
    changed: ArcTrigger,
    attribute: Function,
    tell: Function,
}

#[derive(Clone, Copy)]
pub struct Host(StoredValue<Bridge, LocalStorage>);

impl Host {
    pub fn new(changed: ArcTrigger, attribute: Function, tell: Function) -> Self {
        Self(StoredValue::new_local(Bridge { changed, attribute, tell }))
    }

    /// An attribute that is there, even if it is empty. Reactive.
    fn read(self, name: &str) -> Option<String> {
        let bridge = self.0.try_read_value()?;
        bridge.changed.track();
        bridge.attribute.call1(&JsValue::NULL, &name.into()).ok()?.as_string()
    }

    /// An attribute with something in it.
    pub fn attribute(self, name: &'static str) -> Memo<Option<String>> {
        memo(move |_| self.read(name).filter(|value| !value.trim().is_empty()))
    }

    /// A boolean attribute. Templates that can only write strings switch it off with `false`.
    pub fn flag(self, name: &'static str) -> Memo<bool> {
        memo(move |_| self.read(name).is_some_and(|value| value != "false"))
    }

    /// Has the element dispatch `porthole-NAME`, with these fields as its detail.
    pub fn emit(self, name: &str, fields: &[(&str, JsValue)]) {
        let detail = Object::new();
        for (field, value) in fields {
            _ = Reflect::set(&detail, &(*field).into(), value);
        }
        self.tell(name, &detail);
    }

    /// Says whether there is an activity to show in place of the element's children.
    pub fn set_found(self, found: bool) {
        self.tell("found", &found.into());
    }

    fn tell(self, name: &str, detail: &JsValue) {
        self.0.try_with_value(|bridge| bridge.tell.call2(&JsValue::NULL, &name.into(), detail));
    }
}
