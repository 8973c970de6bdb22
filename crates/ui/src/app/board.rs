//! The page's middle: the chosen session's header, its activities, and the open panels.

use leptos::html;
use leptos::prelude::*;
use porthole_core::Row;

use super::entries::Entry;
use super::route::{Navigator, Route};
use super::tab::{self, Wishes};
use super::{notices, older};
use crate::lang::use_lang;
use crate::live::Live;
use crate::panel::ActivityPanel;
use crate::roster::{Expansion, Roster, RosterList};

pub fn board(entries: Memo<Vec<Entry>>, route: Navigator) -> impl IntoView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let session = Memo::new(move |_| route.get().session);
    let open = Memo::new(move |_| route.get().open);
    let rows = Memo::new(move |_| {
        live.roster(|roster| match session.get() {
            Some(id) => roster.listing(Some(&id)),
            None => roster.everything(),
        })
    });
    let title = Memo::new(move |_| match session.get() {
        Some(id) => (entries.read().iter().find(|entry| entry.id == id))
            .and_then(|entry| entry.title.clone())
            .unwrap_or_else(|| lang.get().pick(format!("Session {id}"), format!("会话 {id}"))),
        None => lang.get().pick("All activity", "全部活动").to_owned(),
    });
    tab::show_state(title, rows);
    provide_context(Wishes::new());
    keep_keys_in_address(open, route);

    let toggle = Callback::new(move |key: String| {
        route.edit(
            |route| if route.open.contains(&key) { route.hide(&key) } else { route.show(key) },
        );
    });
    let expansion = Expansion { keys: open.into(), toggle, in_place: false };
    let ready = Memo::new(move |_| live.roster(|roster| roster.is_ready()));
    let any_rows = Memo::new(move |_| !rows.read().is_empty());
    let any_open = Memo::new(move |_| !open.read().is_empty());
    let list = move || {
        view! {
            <div class="board-list" class:beside-panels=any_open>
                <RosterList rows expansion />
            </div>
            {older::older(session, expansion)}
            {move || (!any_open.get()).then(notices::hint)}
        }
    };
    let main = NodeRef::<html::Main>::new();
    view! {
        <main class="board" id="board" tabindex="-1" node_ref=main>
            <div class="board-top">
                <div class="board-header">
                    <h1 title=title>{title}</h1>
                    {notices::connection_badge()}
                    <Roster rows />
                </div>
                {notices::connection_notice()}
                {notices::trouble_notice()}
            </div>
            <div class="board-body">
                {move || any_rows.get().then(list)}
                {move || (ready.get() && !any_rows.get() && !any_open.get()).then(|| notices::empty(session.get()))}
                <For each=move || open.get() key=String::clone children=move |key| panel(key, route, main) />
            </div>
        </main>
    }
    .into_any()
}

/// An id in a typed address becomes its key, since ids can recur after a restart.
fn keep_keys_in_address(open: Memo<Vec<String>>, route: Navigator) {
    let live = expect_context::<Live>();
    Effect::new(move || {
        let key_of =
            |name: &String| live.roster(|it| it.find(name).map_or(name, |row| &row.key).clone());
        let keys: Vec<_> = open.read().iter().map(key_of).collect();
        if keys != *open.read() {
            route.edit(|route| {
                route.open.clear();
                keys.into_iter().rev().for_each(|key| route.show(key));
                route.line = route.line.take().map(|(name, number)| (key_of(&name), number));
            });
        }
    });
}

fn panel(key: String, route: Navigator, main: NodeRef<html::Main>) -> impl IntoView {
    let live = expect_context::<Live>();
    let key = StoredValue::new(key);
    if let Some(bell) = expect_context::<Wishes>().bell(key) {
        provide_context(bell);
    }
    // An error is the answer too: the server does not know it, until the roster says otherwise.
    let stored = live.ask(move |client| {
        let name = key.get_value();
        let is_listed = client.roster(|roster| roster.find(&name).is_some());
        async move { Ok(if is_listed { None } else { client.row(&name).await.ok() }) }
    });
    // The first sighting only: from then on, the panel keeps itself up to date.
    let first_seen = Memo::new(move |seen: Option<&Option<Row>>| {
        let find = || live.roster(|it| it.rows().find(|row| row.key == *key.read_value()).cloned());
        seen.cloned().flatten().or_else(find).or_else(|| stored.get().flatten())
    });
    let ready = Memo::new(move |_| live.roster(|it| it.is_ready()) && stored.read().is_some());
    let on_close = Callback::new(move |()| {
        // Focus is about to lose its place, and would fall back to the top of the page.
        main.get_untracked().map(|main| main.focus());
        let key = key.get_value();
        route.edit(|route| route.hide(&key));
    });
    let line = Memo::new(move |_| {
        route
            .get()
            .line
            .filter(|(marked, _)| *marked == *key.read_value())
            .map(|(_, number)| number)
    });
    let line_href = move |number| {
        let session = untrack(|| route.get().session);
        Route { session, open: vec![key.get_value()], line: Some((key.get_value(), number)) }.href()
    };
    let on_line = move |number| route.edit(|route| route.line = Some((key.get_value(), number)));
    move || match first_seen.get() {
        Some(row) => view! { <ActivityPanel row on_close line line_href on_line /> }.into_any(),
        None => ready.get().then(|| notices::missing(on_close)).into_any(),
    }
}
