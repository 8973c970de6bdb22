//! The output area, and what the mouse and the keyboard do in it.

use leptos::ev::{Event, KeyboardEvent, MouseEvent, PointerEvent, WheelEvent};
use leptos::html;
use leptos::prelude::*;
use porthole_core::Status;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, Element};

use super::viewport::{Handle, Viewport};
use super::{Panel, wording};
use crate::boxed::{memo, text};
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};

pub fn output(panel: Panel, on_line: Option<Callback<u64>>) -> impl IntoView {
    let (viewport, lang) = (panel.viewport, use_lang());
    let scroller = NodeRef::<html::Div>::new();
    scroller.on_load(move |scroller| _ = viewport.mount(scroller.into()));

    let placeholder = move || {
        let (status, failed) = panel.facts.with(|facts| (facts.status, facts.error.is_some()));
        match status {
            _ if failed || viewport.report.with(|report| report.has_output) => "",
            Status::Running => lang.get().pick("Waiting for output…", "等待输出…"),
            _ if panel.insight.awaits_output.get() => {
                lang.get().pick("The output is not loaded", "输出尚未加载")
            }
            _ => lang.get().pick("No output", "没有输出"),
        }
    };
    // A block that grew only once it was seen would push away what the reader has scrolled to.
    let awaited_lines = move || {
        let is_drawn = viewport.report.with(|report| report.has_output);
        let lines = panel.insight.glance.with(|glance| glance.lines);
        lines.filter(|_| !is_drawn).unwrap_or(1).to_string()
    };
    let new_lines = memo(move |_| viewport.report.with(|report| report.new_lines));
    let follow = move |_| {
        viewport.update(Viewport::follow);
        viewport.focus();
    };
    let on_wheel = move |event: WheelEvent| {
        if event.delta_y() < -event.delta_x().abs() && !event.ctrl_key() {
            viewport.update(Viewport::scrolling_up);
        }
    };
    let on_copy = move |event: Event| {
        if let Some(text) = viewport.update(|viewport| viewport.selected_text()).flatten()
            && let Some(clipboard) = event.unchecked_ref::<ClipboardEvent>().clipboard_data()
        {
            _ = clipboard.set_data("text/plain", &text);
            event.prevent_default();
        }
    };

    let is_pressed = StoredValue::new(false);
    let on_press = move |event: PointerEvent| {
        if event.button() == 0 {
            is_pressed.set_value(true);
            viewport.update(Viewport::press);
        }
    };
    // On the window, since a drag may end anywhere.
    for ending in ["pointerup", "pointercancel"] {
        let listener = window_event_listener_untyped(ending, move |_| {
            if is_pressed.try_update_value(std::mem::take) == Some(true) {
                viewport.update(Viewport::release);
            }
        });
        on_cleanup(move || listener.remove());
    }

    view! {
        <div class="term-body" on:copy=move |event| on_copy(event.into())>
            // A live log would read every line aloud.
            <div
                class="term-output"
                part="output"
                role="log"
                aria-live="off"
                aria-label=words("Output", "输出")
                tabindex="0"
                style=("--term-awaited", text(awaited_lines))
                node_ref=scroller
                on:scroll=move |_| viewport.scrolled()
                on:wheel=on_wheel
                on:pointerdown=on_press
                on:click=move |event| on_click(viewport, on_line, &event)
                on:keydown=move |event| on_key(panel, &event)
            ></div>
            {super::errors::marks(panel)}
            <p class="term-empty">{text(placeholder)}</p>
            <button type="button" class="term-follow" hidden=move || new_lines.get().is_none() on:click=follow>
                {icon(Icon::DOWN)}
                {text(move || wording::new_lines(new_lines.get().unwrap_or(0), lang.get()))}
            </button>
        </div>
    }
}

fn on_click(viewport: Handle, on_line: Option<Callback<u64>>, event: &MouseEvent) {
    let Some(target) = event.target().and_then(|target| target.dyn_into::<Element>().ok()) else {
        return;
    };
    if let Ok(Some(heading)) = target.closest(".term-group") {
        viewport.update(|viewport| viewport.toggle_group(&heading));
    } else if let Some(number) =
        target.get_attribute("data-line").and_then(|line| line.parse().ok())
        && !(event.ctrl_key() || event.meta_key() || event.shift_key())
    {
        viewport.update(|viewport| viewport.mark_line(number));
        viewport.focus();
        if let Some(on_line) = on_line {
            event.prevent_default();
            on_line.run(number);
        }
    }
}

/// The arrows and the page keys scroll natively.
fn on_key(panel: Panel, event: &KeyboardEvent) {
    let viewport = panel.viewport;
    let command = event.ctrl_key() || event.meta_key();
    match (event.key().as_str(), command) {
        _ if event.alt_key() => return,
        ("Home", _) => _ = viewport.update(Viewport::go_to_top),
        ("End", _) => _ = viewport.update(Viewport::follow),
        ("ArrowUp" | "PageUp", _) => {
            return viewport.update(Viewport::scrolling_up).unwrap_or_default();
        }
        ("a", true) => {
            viewport.update(Viewport::select_all);
            viewport.paint();
        }
        ("/", false) => panel.open_search(),
        (key @ ("n" | "N"), false) => {
            _ = viewport.update(|viewport| viewport.next_match(key == "n"))
        }
        (key @ ("e" | "E"), false) => {
            _ = viewport.update(|viewport| viewport.next_error(key == "e"))
        }
        ("w", false) => panel.wrap.update(|wrap| *wrap = !*wrap),
        ("l", false) => {
            _ = viewport
                .update(|viewport| viewport.reading_line_link())
                .flatten()
                .map(|link| link.click())
        }
        _ => return,
    }
    event.prevent_default();
    event.stop_propagation();
}
