//! The keys that work all over the page. A panel takes its own first.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use web_sys::{Element, Node};

use super::Page;
use super::dialog::Dialog;
use super::route::View;
use crate::focus;

/// What `j` and `k` go through.
const STOPS: &str =
    "main :is([data-item], .turn-line > button, .step-head, .card-head, .panel .term-output)";
/// Where a key is text, or is the dialog's.
const TYPING: &str = "input:not([type=checkbox]), textarea, select";

pub fn listen(page: Page) {
    let listener = window_event_listener(leptos::ev::keydown, move |event| on_key(page, &event));
    on_cleanup(move || listener.remove());
}

fn on_key(Page { route, dialog, .. }: Page, event: &KeyboardEvent) {
    if (event.ctrl_key() || event.meta_key())
        && !event.alt_key()
        && !event.shift_key()
        && event.key() == "k"
    {
        event.prevent_default();
        return dialog.set(Some(Dialog::Search));
    }
    let is_command = event.ctrl_key() || event.meta_key() || event.alt_key();
    if is_command
        || event.default_prevented()
        || event.is_composing()
        || dialog.get_untracked().is_some()
    {
        return;
    }
    let (here, focused) = (route.get_untracked(), document().active_element());
    let closest = |selector| focused.as_ref()?.closest(selector).ok()?;
    match event.key().as_str() {
        "Escape" if here.events => route.set_dock(false),
        _ if closest(TYPING).is_some() => return,
        "Escape" if here.view() != View::Now => route.back(),
        "j" => step(true),
        "k" => step(false),
        "x" => closest(".item")
            .iter()
            .flat_map(|item| focus::all(item, ".item-dismiss"))
            .for_each(|it| it.click()),
        "g" => dialog.set(Some(Dialog::Jump)),
        "?" => dialog.set(Some(Dialog::Help)),
        _ => return,
    }
    event.prevent_default();
}

/// Moves the focus to the next stop, or to the one before.
pub fn step(forwards: bool) {
    let (Some(page), Some(focused)) = (document().document_element(), document().active_element())
    else {
        return;
    };
    let stops = focus::all(&page, STOPS);
    let lies = |stop: &Element, way| focused.compare_document_position(stop) & way != 0;
    let next = match forwards {
        true => stops.iter().find(|stop| lies(stop, Node::DOCUMENT_POSITION_FOLLOWING)),
        false => stops.iter().rfind(|stop| lies(stop, Node::DOCUMENT_POSITION_PRECEDING)),
    };
    // From outside the list, as from the dock, either key enters it.
    let is_inside = stops.iter().any(|stop| **stop == focused);
    if let Some(stop) = next.or(stops.first().filter(|_| !is_inside)) {
        focus::quietly(stop);
        focus::reveal(stop);
    }
}
