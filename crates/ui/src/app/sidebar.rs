//! The page's left side, or on a phone its foot: the views, and the sessions by name.

use leptos::prelude::*;
use porthole_core::inbox::Shelf;

use super::dialog::Dialog;
use super::notices::brand;
use super::overview::Named;
use super::route::{Route, View};
use super::{Page, dock};
use crate::boxed::{boxed, maybe, memo, text};
use crate::focus::Keeper;
use crate::icons::{Icon, icon};
use crate::lang::words;

const INBOX: Icon = Icon("M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.8h3l1-1.8H14");
const JUMP: Icon = Icon("M2.5 12.5V9a3 3 0 0 1 3-3h8M10.5 3l3 3-3 3");
const KEYS: Icon = Icon("M1.5 4h13v8h-13zM4.5 6.8v.01M7 6.8v.01M9.2 6.8v.01M11.5 6.8v.01M5 9.5h6");

pub fn sidebar(page: Page) -> AnyView {
    let Page { route, inbox, dialog, preferences, .. } = page;
    let needs = memo(move |_| inbox.overview.read().count(Shelf::NeedsYou));
    let sessions = memo(move |_| inbox.overview.read().sessions.clone());
    let (any, keeper) =
        (memo(move |_| !sessions.read().is_empty()), Keeper::new(move || sessions.track()));
    let view = move |target: Route, look: Icon, name: AnyView| {
        let own = target.view();
        view! {
            <a
                class="place"
                href=target.href()
                aria-current=boxed(move || (route.get().view() == own).then_some("page"))
                on:click=move |click| route.follow(target.clone(), &click)
            >
                {icon(look)} {name}
            </a>
        }
    };
    let count = maybe(move || {
        (needs.get() > 0).then(|| view! { <span class="place-count">{needs.get()}</span> })
    });
    let list = move || {
        let name = words("Sessions", "会话");
        view! {
            <nav class="sessions" aria-label=name on:focusin=move |event| keeper.entered(event) on:focusout=move |_| keeper.left()>
                <p class="sidebar-heading" aria-hidden="true">{name}</p>
                <ul role="list">
                    <For each=move || sessions.get() key=|it| it.id.clone() children=move |it| session(page, sessions, it) />
                </ul>
            </nav>
        }
    };
    let keys = words("Keyboard shortcuts", "键盘快捷键");
    view! {
        <header class="sidebar">
            {brand()}
            <nav class="places" aria-label=words("Views", "视图")>
                {view(Route::default(), INBOX, view! { <span>{words("Now", "现在")}</span> {count} }.into_any())}
                {view(Route::of_past(None), Icon::CLOCK, view! { <span>{words("Past runs", "运行记录")}</span> }.into_any())}
                {dock::switch(page, "place", view! { <span>{words("Events", "事件")}</span> })}
                <button class="place" aria-haspopup="dialog" on:click=move |_| dialog.set(Some(Dialog::Jump))>
                    {icon(JUMP)} <span>{words("Go to", "前往")}</span> <kbd aria-hidden="true">"g"</kbd>
                </button>
                <button class="place" aria-haspopup="dialog" on:click=move |_| dialog.set(Some(Dialog::Search))>
                    {icon(Icon::SEARCH)} <span>{words("Search all", "搜索全部")}</span> <kbd aria-hidden="true">"Ctrl K"</kbd>
                </button>
            </nav>
            {maybe(move || any.get().then(list))}
            <div class="sidebar-foot">
                {preferences.switches()}
                <button class="tool" aria-label=keys title=keys on:click=move |_| dialog.set(Some(Dialog::Help))>{icon(KEYS)}</button>
            </div>
        </header>
    }
    .into_any()
}

fn session(Page { route, .. }: Page, sessions: Memo<Vec<Named>>, first: Named) -> AnyView {
    let (target, id) = (Route::of_session(&first.id), first.id.clone());
    let own = memo(move |last: Option<&Named>| {
        sessions.read().iter().find(|it| it.id == first.id).or(last).unwrap_or(&first).clone()
    });
    let current = move || {
        let route = route.get();
        let word = if matches!(route.view(), View::Session(_)) { "page" } else { "true" };
        (route.session.as_ref() == Some(&own.read().id)).then_some(word)
    };
    let name = move || own.read().name.clone();
    view! {
        <li>
            <a
                class="place"
                href=target.href()
                title=text(name)
                data-item=id
                data-phase=boxed(move || own.read().phase)
                aria-current=boxed(current)
                on:click=move |click| route.follow(target.clone(), &click)
            >
                <span class="item-dot" aria-hidden="true"></span>
                <span>{text(name)}</span>
            </a>
        </li>
    }
    .into_any()
}
