//! What the agent is doing in one room, now.

use std::time::Duration;

use leptos::prelude::*;

use super::phrases::line_of;
use super::row;
use super::{pulse, use_journal};
use crate::boxed::{effect, maybe, memo, text};
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::memory;

const AGENT: Icon = Icon("M3 5.5h10V13H3zM8 5.5v-3M6 8.5V10M10 8.5V10M1 8.5V10M15 8.5V10");
/// A timer is no good for longer: it stands still while the machine sleeps.
const LONGEST_WAIT: f64 = 30.0;

/// A room's live rows: the newest, or all of them. It draws nothing while none is live.
#[component]
pub fn Drawer(
    /// The room's id.
    #[prop(into)]
    room: Signal<String>,
) -> impl IntoView {
    let (live, lang, expiry) = (use_journal(), use_lang(), Trigger::new());
    let seconds = || crate::clock::server_time() / 1000.0;
    let rows = memo(move |_| {
        expiry.track();
        live.events(|events| events.live_events(&room.read(), seconds()))
    });
    effect(move || {
        expiry.track();
        let Some(due) = live.events(|events| events.next_expiry(seconds())) else { return };
        let wait = Duration::from_secs_f64((due - seconds()).clamp(0.0, LONGEST_WAIT));
        if let Ok(timer) = set_timeout_with_handle(move || expiry.notify(), wait) {
            on_cleanup(move || timer.clear());
        }
    });
    let newest = memo(move |_| rows.read().last().map(|it| it.event.clone()));
    let any = memo(move |_| newest.read().is_some());
    let lull = memo(move |_| pulse::lull(live, Some(&room.read()), newest.read().as_ref()?.ts));
    let chosen = memory::choice(format!("drawer {}", room.read_untracked()));
    let opened = memory::ids(format!("drawer's rows {}", room.read_untracked()));
    let expanded = memo(move |_| chosen.get() == Some(true));
    // A new element for each row, so that its animation plays.
    let line = move || {
        let key = |row: &std::sync::Arc<porthole_core::events::Event>| row.row_id.clone();
        view! {
            <For each=move || newest.get() key=key let:row>
                <span class="drawer-line" dir="auto">{text(move || line_of(&row, lang.get()))}</span>
            </For>
        }
    };
    let list = move || {
        view! { <div class="drawer-rows" tabindex="0">{row::list(rows.into(), opened)}</div> }
    };
    let drawer = move || {
        view! {
            <section class="drawer" part="drawer" aria-label=words("Live events", "实时事件")>
                <button
                    class="drawer-head"
                    aria-expanded=text(move || expanded.get().to_string())
                    on:click=move |_| chosen.set(Some(!expanded.get_untracked()))
                >
                    <span class="drawer-avatar" part="avatar">{icon(AGENT)}</span>
                    {pulse::dots(lull)}
                    <span class="drawer-window">{line()}</span>
                    {pulse::note(lull)}
                    {icon(Icon::UP)}
                </button>
                {maybe(move || expanded.get().then(list))}
            </section>
        }
        .into_any()
    };
    maybe(move || any.get().then(drawer))
}
