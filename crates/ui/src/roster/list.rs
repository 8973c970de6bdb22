//! The list of activities.

use leptos::prelude::*;
use porthole_core::Row;

use super::row::row_button;
use crate::boxed::{maybe, memo};
use crate::focus::Keeper;
use crate::lang::words;
use crate::panel::ActivityPanel;

/// Rows are drawn this many at a time.
const PAGE: usize = 100;
/// The height of a panel that opens inside the list.
const PANEL_LINES: u32 = 12;

/// Which rows of a list are expanded, and where their panels go.
#[derive(Clone, Copy)]
pub struct Expansion {
    /// The keys of the expanded rows.
    pub keys: Signal<Vec<String>>,
    /// Asks for the row with this key to be expanded or collapsed.
    pub toggle: Callback<String>,
    /// The list draws each panel under its row. Otherwise its owner draws them.
    pub in_place: bool,
}

/// One row for each activity. A collapsed row costs no output traffic.
#[component]
pub fn RosterList(
    /// The rows, in the order in which they are listed.
    #[prop(into)]
    rows: Signal<Vec<Row>>,
    /// Which are expanded.
    expansion: Expansion,
    /// How many are drawn before the reader asks for more.
    #[prop(default = PAGE)]
    page: usize,
) -> impl IntoView {
    let limit = RwSignal::new(page);
    let shown = memo(move |_| rows.read().iter().take(limit.get()).cloned().collect::<Vec<_>>());
    let more = memo(move |_| rows.read().len() > limit.get());
    let item = move |first: Row| {
        let row = memo(move |last: Option<&Row>| {
            shown.read().iter().find(|row| row.key == first.key).or(last).unwrap_or(&first).clone()
        });
        let expanded = memo(move |_| expansion.keys.read().contains(&row.read().key));
        let panel =
            move || view! { <ActivityPanel row=row.get_untracked() max_lines=PANEL_LINES /> };
        view! {
            <li>
                {row_button(row, expanded, expansion.toggle, expansion.in_place)}
                {maybe(move || (expansion.in_place && expanded.get()).then(panel))}
            </li>
        }
    };
    let show_more = move || {
        view! {
            <button class="roster-more" on:click=move |_| *limit.write() += PAGE>
                {words("Show more", "显示更多")}
            </button>
        }
    };
    let keeper = Keeper::new(move || shown.track());
    view! {
        <ul
            class="roster-list"
            part="list"
            role="list"
            aria-label=words("Activities", "活动")
            on:focusin=move |event| keeper.entered(event)
            on:focusout=move |_| keeper.left()
        >
            <For each=move || shown.get() key=|row| row.key.clone() children=item />
        </ul>
        {maybe(move || more.get().then(show_more))}
    }
    .into_any()
}
