//! The session header's action: a count that opens into the list of activities and their panels.

mod list;
mod row;

use leptos::ev::{self, KeyboardEvent};
use leptos::html;
use leptos::prelude::*;
pub use list::{Expansion, RosterList};
use porthole_core::{Row, Status};
pub use row::roster_row;
pub(crate) use row::{name as row_name, note as row_note};

use crate::boxed::{effect, maybe, memo, text};
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang};
use crate::status::StatusDot;

/// The count that names a group of rows: how many are running, or else how many there are.
pub fn count_in_words(running: usize, total: usize, lang: Lang) -> String {
    match (running, total) {
        (0, 1) => lang.pick("1 activity", "1 项活动").to_owned(),
        (0, _) => format!("{total} {}", lang.pick("activities", "项活动")),
        _ => format!("{running} {}", lang.pick("running", "项运行中")),
    }
}

/// A button that opens the list in a popover. With no rows it is absent. Panels in it hold a
/// stream only while it is open, and are open again when it is. It needs a `Live` in context.
#[component]
pub fn Roster(
    /// The rows, in the order in which they are listed.
    #[prop(into)]
    rows: Signal<Vec<Row>>,
    /// Hears of each row that the reader expands (true) or collapses, by its key.
    #[prop(optional, into)]
    on_toggle: Option<Callback<(String, bool)>>,
) -> impl IntoView {
    let lang = use_lang();
    let (open, expanded) = (RwSignal::new(false), RwSignal::new(Vec::<String>::new()));
    let (root, trigger) = (NodeRef::<html::Div>::new(), NodeRef::<html::Button>::new());
    let counts = memo(move |_| {
        let rows = rows.read();
        (rows.iter().filter(|row| row.status == Status::Running).count(), rows.len())
    });
    let (any, running) = (memo(move |_| counts.get().1 > 0), memo(move |_| counts.get().0 > 0));
    effect(move || {
        let rows = rows.read();
        expanded.update(|keys| keys.retain(|key| rows.iter().any(|row| row.key == *key)));
        if rows.is_empty() {
            open.set(false);
        }
    });

    let toggle = Callback::new(move |key: String| {
        let expands = !expanded.read_untracked().contains(&key);
        expanded.update(|keys| {
            if expands { keys.push(key.clone()) } else { keys.retain(|it| *it != key) }
        });
        if let Some(on_toggle) = on_toggle {
            on_toggle.run((key, expands));
        }
    });
    // The composed path, because inside a shadow root the event's target is only the host.
    let outside = window_event_listener(ev::pointerdown, move |event| {
        let inside = |root| event.composed_path().includes(&web_sys::HtmlDivElement::into(root), 0);
        if open.get_untracked() && !root.get_untracked().is_some_and(inside) {
            open.set(false);
        }
    });
    on_cleanup(move || outside.remove());
    let on_click = move |_| {
        // Safari gives a clicked button no focus, so Escape would go to the page.
        trigger.get_untracked().map(|trigger| trigger.focus());
        open.update(|open| *open = !*open);
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Escape" && open.get_untracked() {
            open.set(false);
            trigger.get_untracked().map(|trigger| trigger.focus());
            event.stop_propagation();
        }
    };

    let popover = move || {
        let expansion = Expansion { keys: expanded.into(), toggle, in_place: true };
        let popover = NodeRef::<html::Div>::new();
        popover.on_load(|popover| keep_in_window(&popover));
        view! { <div class="roster-popover" part="popover" node_ref=popover><RosterList rows expansion /></div> }
    };
    maybe(move || {
        any.get().then(|| {
            view! {
                <div class="roster" node_ref=root on:keydown=on_key>
                    <button
                        class="roster-trigger"
                        part="trigger"
                        node_ref=trigger
                        aria-expanded=text(move || open.get().to_string())
                        on:click=on_click
                    >
                        {maybe(move || running.get().then(|| view! { <StatusDot status=Status::Running /> }))}
                        {text(move || count_in_words(counts.get().0, counts.get().1, lang.get()))}
                        {icon(Icon::DOWN)}
                    </button>
                    {maybe(move || open.get().then(popover))}
                </div>
            }
            .into_any()
        })
    })
}

/// It hangs from the button's right edge, which may be nearer to the window's left than it is wide.
fn keep_in_window(popover: &web_sys::HtmlElement) {
    const MARGIN_PIXELS: f64 = 12.0;
    let outside = (popover.get_bounding_client_rect().left() - MARGIN_PIXELS).min(0.0);
    _ = popover.style().set_property("right", &format!("{outside}px"));
}
