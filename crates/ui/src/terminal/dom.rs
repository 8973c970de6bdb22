//! Small steps on the DOM. Styles go through CSSOM, which a strict content policy allows.

use leptos::prelude::document;
use wasm_bindgen::{JsCast, UnwrapThrowExt};
use web_sys::{Element, HtmlElement};

pub fn create(tag: &str, class: &str) -> HtmlElement {
    let element = document().create_element(tag).unwrap_throw();
    if !class.is_empty() {
        element.set_class_name(class);
    }
    element.unchecked_into()
}

pub fn set(element: &Element, name: &str, value: &str) {
    _ = element.set_attribute(name, value);
}

pub fn set_style(element: &HtmlElement, property: &str, value: &str) {
    _ = element.style().set_property(property, value);
}

pub fn set_pixels(element: &HtmlElement, property: &str, pixels: i32) {
    set_style(element, property, &format!("{pixels}px"));
}

pub fn toggle(element: &Element, class: &str, on: bool) {
    _ = element.class_list().toggle_with_force(class, on);
}

pub fn find(within: &Element, selector: &str) -> Option<HtmlElement> {
    within.query_selector(selector).ok().flatten().map(JsCast::unchecked_into)
}

/// Moves the focus and leaves the scrolling alone.
pub fn focus(element: &HtmlElement) {
    let options = web_sys::FocusOptions::new();
    options.set_prevent_scroll(true);
    _ = element.focus_with_options(&options);
}
