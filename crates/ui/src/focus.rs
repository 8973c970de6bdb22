//! Keeps the keyboard's place in a list that changes. A browser drops the focus of an element that
//! is moved or replaced.

use std::time::Duration;

use leptos::ev::FocusEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, FocusOptions, HtmlElement, ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::boxed::effect;

/// What the keyboard can rest on. The attribute's value names it.
pub const ITEMS: &str = "[data-item]";

#[derive(Clone)]
struct Place {
    list: Element,
    id: String,
    index: usize,
}

/// Give it the list's `focusin` and `focusout`.
#[derive(Clone, Copy)]
pub struct Keeper {
    place: StoredValue<Option<Place>, LocalStorage>,
    is_changing: StoredValue<bool>,
}

impl Keeper {
    /// `changes` tracks whatever may move the items.
    pub fn new(changes: impl Fn() + 'static) -> Self {
        let keeper =
            Self { place: StoredValue::new_local(None), is_changing: StoredValue::new(false) };
        effect(move || {
            changes();
            if keeper.place.read_value().is_some() {
                keeper.is_changing.set_value(true);
                set_timeout(move || _ = keeper.restore(), Duration::ZERO);
            }
        });
        keeper
    }

    pub fn entered(self, event: FocusEvent) {
        let place = || {
            let list: Element = event.current_target()?.unchecked_into();
            let item: HtmlElement = event_target(&event);
            let index = all(&list, ITEMS).iter().position(|it| *it == item)?;
            Some(Place { id: item.get_attribute("data-item")?, list, index })
        };
        self.place.try_set_value(place());
    }

    pub fn left(self) {
        let forget = move || {
            let is_away = |place: &mut Place| all(&place.list, ":focus").is_empty();
            if self.is_changing.try_get_value() == Some(false) {
                self.place.write_value().take_if(is_away);
            }
        };
        set_timeout(forget, Duration::ZERO);
    }

    fn restore(self) -> Option<()> {
        self.is_changing.try_set_value(false);
        let Place { list, id, index } = self.place.try_get_value()??;
        document().active_element().filter(|it| it.tag_name() == "BODY")?;
        let items = all(&list, ITEMS);
        named(&items, &id).or(items.get(index)).or(items.last()).map(quietly)
    }
}

/// What `selector` finds under `root`.
pub fn all(root: &Element, selector: &str) -> Vec<HtmlElement> {
    let Ok(found) = root.query_selector_all(selector) else { return Vec::new() };
    (0..found.length()).filter_map(|index| found.get(index)).map(JsCast::unchecked_into).collect()
}

/// The one of [`ITEMS`] that has this name.
pub fn named<'a>(items: &'a [HtmlElement], id: &str) -> Option<&'a HtmlElement> {
    items.iter().find(|item| item.get_attribute("data-item").as_deref() == Some(id))
}

/// Focuses without scrolling.
pub fn quietly(element: &HtmlElement) {
    let options = FocusOptions::new();
    options.set_prevent_scroll(true);
    _ = element.focus_with_options(&options);
}

/// Scrolls as little as brings it into the window.
pub fn reveal(element: &Element) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}
