//! The page's middle: the chosen session's header, its activities, the open panels, and its
//! conversation, or else its messages and its drawer. With no session chosen, the board of all sessions comes first.

use leptos::html;
use leptos::prelude::*;
use porthole_core::{Row, SessionState, Status};

use super::dock::Dock;
use super::entries::Entry;
use super::route::{Navigator, Route};
use super::tab::{self, Wishes};
use super::{conversation, messages, notices, older, sessions};
use crate::events::Drawer;
use crate::lang::use_lang;
use crate::live::Live;
use crate::panel::ActivityPanel;
use crate::roster::{Expansion, Roster, RosterList};
use crate::session::Turns;

pub fn board(
    entries: Memo<Vec<Entry>>,
    route: Navigator,
    dock: Dock,
    turns: Turns,
) -> impl IntoView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let session = Memo::new(move |_| route.get().session);
    let open = Memo::new(move |_| route.get().open);
    let rows = Memo::new(move |_| {
        live.roster(|roster| match session.get() {
            Some(id) => roster.join(&roster.listing(Some(&id))),
            None => roster.join(&roster.everything()),
        })
    });
    let title = Memo::new(move |_| match session.get() {
        Some(id) => (entries.read().iter().find(|entry| entry.standing.id == id))
            .map(|entry| entry.standing.title.clone())
            .unwrap_or_else(|| lang.get().pick(format!("Session {id}"), format!("会话 {id}"))),
        None => lang.get().pick("All activity", "全部活动").to_owned(),
    });
    let waiting = Memo::new(move |_| {
        entries.read().iter().filter(|it| it.standing.state == SessionState::Waiting).count()
    });
    tab::show_state(title, rows, waiting);
    provide_context(Wishes::new());
    keep_keys_in_address(open, route);

    let toggle = Callback::new(move |key: String| {
        route.edit(
            |route| if route.open.contains(&key) { route.hide(&key) } else { route.show(key) },
        );
    });
    let expansion = Expansion { keys: open.into(), toggle, in_place: false };
    let ready = Memo::new(move |_| live.roster(|roster| roster.is_ready()));
    let is_narrated = Memo::new(move |_| match session.get() {
        Some(id) => live.events(|events| events.room(&id).is_some()),
        None => live.events(|events| events.rooms().next().is_some()),
    });
    let has_turns = Memo::new(move |_| turns.has_detail() == Some(true));
    let has_cards = Memo::new(move |_| turns.has_detail() == Some(false));
    let is_agent = Memo::new(move |_| session.get().is_some_and(|id| is_of_agent(live, &id)));
    let listed = Memo::new(move |_| {
        let is_told = session.read().is_some() && (is_narrated.get() || has_turns.get());
        let is_listed = |row: &&Row| match (&row.session_id, has_turns.get()) {
            (None, _) => !is_told,
            (_, true) => row.correlation.as_ref().is_none_or(|ids| ids.call_id.is_none()),
            (_, false) => !is_step(live, row),
        };
        rows.read().iter().filter(is_listed).cloned().collect::<Vec<_>>()
    });
    let any_rows = Memo::new(move |_| !listed.read().is_empty());
    // An agent's commands are in its cards, so only the home page adds a search over them.
    let has_history =
        Memo::new(move |_| any_rows.get() || session.read().is_none() && !rows.read().is_empty());
    let any_open = Memo::new(move |_| !open.read().is_empty());
    let is_blank = Memo::new(move |_| {
        ready.get() && !any_rows.get() && !any_open.get() && !is_narrated.get() && !has_turns.get()
    });
    let list = move || {
        view! {
            <div class="board-list" class:beside-panels=move || any_open.get() || session.read().is_some() && is_narrated.get()>
                <RosterList rows=listed expansion />
            </div>
        }
    };
    let main = NodeRef::<html::Main>::new();
    view! {
        <main class="board" id="board" tabindex="-1" node_ref=main>
            <div class="board-top">
                <div class="board-header">
                    <h1 title=title>{title}</h1>
                    {conversation::agent(turns)}
                    {notices::connection_badge()}
                    <Roster rows />
                    {dock.switch()}
                </div>
                {notices::connection_notice()}
                {notices::trouble_notice()}
            </div>
            <div class="board-body" class:above-turns=has_turns>
                {move || (session.read().is_none() && !any_open.get()).then(|| sessions::board(entries, route))}
                {move || any_rows.get().then(list)}
                {move || has_history.get().then(|| older::older(session, expansion))}
                {move || (any_rows.get() && !any_open.get() && !is_narrated.get()).then(notices::hint)}
                {move || is_blank.get().then(|| notices::empty(session.get()))}
                <For each=move || open.get() key=String::clone children=move |key| panel(key, route, main) />
                {move || session.get().filter(|_| has_cards.get()).map(messages::list)}
                {move || (has_cards.get() && is_agent.get()).then(conversation::how_to_get_one)}
            </div>
            {move || session.get().filter(|_| has_turns.get()).map(|_| untrack(|| conversation::conversation(turns, route)))}
            {move || session.get().filter(|_| has_cards.get()).map(|room| view! { <Drawer room /> })}
        </main>
    }
    .into_any()
}

/// An agent's commands show in its steps, and in the list only while they run in the background.
fn is_step(live: Live, row: &Row) -> bool {
    let (Some(ids), Some(session)) = (&row.correlation, &row.session_id) else { return false };
    let is_job = row.status == Status::Running && (ids.job_id.is_some() || row.detail.is_some());
    !is_job && is_of_agent(live, session)
}

fn is_of_agent(live: Live, session: &str) -> bool {
    live.events(|events| events.room(session).is_some_and(|room| room.agent.is_some()))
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
        Route {
            session,
            open: vec![key.get_value()],
            line: Some((key.get_value(), number)),
            place: None,
        }
        .href()
    };
    let on_line = move |number| route.edit(|route| route.line = Some((key.get_value(), number)));
    move || match first_seen.get() {
        Some(row) => view! { <ActivityPanel row on_close line line_href on_line /> }.into_any(),
        None => ready.get().then(|| notices::missing(on_close)).into_any(),
    }
}
