//! The page's right side: the journal's whole history.

use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use super::preferences::{recall, remember};
use super::route::Navigator;
use crate::events::EventsPanel;
use crate::icons::{Icon, icon};
use crate::lang::words;
use crate::live::Live;
use crate::session::Turns;

const PANEL: Icon = Icon("M2 3h12v10H2zM10 3v10");
/// In a narrower window the dock would crowd the page, so it opens only when asked.
const ROOMY_PIXELS: f64 = 1_280.0;

#[derive(Clone, Copy)]
pub struct Dock {
    /// The reader's choice. Without one, it is open once there is something in it that no
    /// conversation says already.
    chosen: RwSignal<Option<bool>>,
    open: Memo<bool>,
    roomy: bool,
    switch: NodeRef<html::Button>,
}

impl Dock {
    pub fn new(live: Live, turns: Turns) -> Self {
        let roomy = window().inner_width().ok().and_then(|it| it.as_f64()) >= Some(ROOMY_PIXELS);
        let chosen =
            RwSignal::new(if roomy { recall("dock").map(|it| it == "open") } else { Some(false) });
        let any_room = move || live.events(|events| events.rooms().next().is_some());
        let has_room = move || turns.session.read().is_none() || turns.has_detail() == Some(false);
        let open = Memo::new(move |_| chosen.get().unwrap_or_else(|| any_room() && has_room()));
        Self { chosen, open, roomy, switch: NodeRef::new() }
    }

    fn set(self, open: bool) {
        self.chosen.set(Some(open));
        if self.roomy {
            remember("dock", if open { "open" } else { "closed" });
        }
    }

    pub fn switch(self) -> impl IntoView {
        let label = words("Events", "事件");
        view! {
            <button
                class="dock-switch"
                node_ref=self.switch
                title=label
                aria-label=label
                aria-expanded=move || self.open.get().to_string()
                on:click=move |_| self.set(!self.open.get_untracked())
            >
                {icon(PANEL)}
            </button>
        }
    }

    pub fn view(self, route: Navigator) -> impl IntoView {
        let (session, narrowed) = (Memo::new(move |_| route.get().session), RwSignal::new(false));
        let room = Signal::derive(move || session.get().filter(|_| narrowed.get()));
        let close = move || {
            self.set(false);
            self.switch.get_untracked().map(|switch| switch.focus());
        };
        let on_key = move |event: KeyboardEvent| {
            if event.key() == "Escape" && !event.is_composing() {
                close();
            }
        };
        let narrow = move || {
            view! {
                <label>
                    <input type="checkbox" prop:checked=narrowed on:change=move |it| narrowed.set(event_target_checked(&it)) />
                    {words("This session only", "仅此会话")}
                </label>
            }
        };
        let dock = move || {
            let closer = NodeRef::<html::Button>::new();
            // Where it covers the page, the keyboard must follow it.
            closer.on_load(move |button| drop((!self.roomy).then(|| button.focus())));
            view! {
                <aside class="dock" aria-label=words("Dock", "侧栏") on:keydown=on_key>
                    <div class="dock-header">
                        <h2>{words("Events", "事件")}</h2>
                        {move || session.read().is_some().then(narrow)}
                        <button class="dock-switch" node_ref=closer aria-label=words("Close events", "关闭事件") on:click=move |_| close()>
                            {icon(Icon::CLOSE)}
                        </button>
                    </div>
                    <EventsPanel room />
                </aside>
            }
            .into_any()
        };
        move || self.open.get().then(dock)
    }
}
