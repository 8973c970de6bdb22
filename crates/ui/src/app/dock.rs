//! The Events view: the journal's whole history, beside the page or over it.

use leptos::html;
use leptos::prelude::*;

use super::Page;
use super::card::session_name;
use super::history::has_room_for_dock;
use super::route::Route;
use crate::boxed::{effect, maybe, memo, text};
use crate::events::{EventsPanel, SessionLink};
use crate::focus;
use crate::icons::{Icon, icon};
use crate::lang::words;

const PANEL: Icon = Icon("M2 3h12v10H2zM10 3v10");

/// A button that opens and closes it. The stylesheet shows one at a time.
pub fn switch(
    Page { route, .. }: Page,
    class: &'static str,
    label: impl IntoView + 'static,
) -> AnyView {
    view! {
        <button
            class=format!("{class} dock-switch")
            aria-label=words("Events", "事件")
            aria-expanded=text(move || route.get().events.to_string())
            on:click=move |_| route.set_dock(!route.get_untracked().events)
        >
            {icon(PANEL)} {label.into_any()}
        </button>
    }
    .into_any()
}

pub fn dock(page: Page) -> AnyView {
    let route = page.route;
    let (session, narrowed) = (memo(move |_| route.get().session), RwSignal::new(false));
    let is_open = memo(move |_| route.get().events);
    let room = Signal::derive(move || session.get().filter(|_| narrowed.get()));
    let mut was_open = false;
    effect(move || {
        if std::mem::replace(&mut was_open, is_open.get()) && !was_open {
            request_animation_frame(return_focus);
        }
    });
    let narrow = move || {
        view! {
            <label>
                <input type="checkbox" prop:checked=narrowed on:change=move |it| narrowed.set(event_target_checked(&it)) />
                {words("This session only", "仅此会话")}
            </label>
        }
    };
    let dock = move || {
        provide_context(SessionLink(Callback::new(move |id| session_link(page, id))));
        let closer = NodeRef::<html::Button>::new();
        // Where it covers the page, the keyboard must follow it.
        closer.on_load(move |button| drop((!has_room_for_dock()).then(|| button.focus())));
        view! {
            <aside class="dock" aria-label=words("Dock", "侧栏")>
                <div class="dock-header">
                    <h2>{words("Events", "事件")}</h2>
                    {move || session.read().is_some().then(narrow)}
                    <button class="tool" node_ref=closer aria-label=words("Close events", "关闭事件") on:click=move |_| route.set_dock(false)>
                        {icon(Icon::CLOSE)}
                    </button>
                </div>
                <EventsPanel room />
            </aside>
        }
    };
    maybe(move || is_open.get().then(dock)).into_any()
}

/// To the switch that shows, if the focus has gone with the dock.
fn return_focus() {
    if let Some(body) = document().active_element().filter(|it| it.tag_name() == "BODY") {
        focus::all(&body, ".dock-switch").iter().for_each(focus::quietly);
    }
}

fn session_link(Page { live, route, .. }: Page, id: String) -> AnyView {
    let (client, target) = (live.client(), Route::of_session(&id));
    let name = client
        .roster(|roster| client.events(|events| session_name(&id, roster, events).to_owned()));
    view! { <a href=target.href() on:click=move |click| route.follow(target.clone(), &click)>{name}</a> }.into_any()
}
