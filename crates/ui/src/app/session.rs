//! One session: its conversation, or else its messages and its drawer, under its own jobs.

use leptos::prelude::*;
use porthole_core::{Row, Status};

use super::card::session_name;
use super::route::Route;
use super::{Page, conversation, deleting, frame, messages, notices};
use crate::boxed::{maybe, memo};
use crate::events::Drawer;
use crate::lang::words;
use crate::live::Live;
use crate::roster::{Expansion, RosterList};
use crate::session::Turns;

pub fn view(page: Page, id: String) -> AnyView {
    let (Page { live, route, .. }, busy) = (page, frame::until_ready(page));
    let (turns, id) = (Turns::of(live, Signal::stored(Some(id.clone()))), StoredValue::new(id));
    let rows =
        memo(move |_| live.roster(|roster| roster.join(&roster.listing(Some(&id.read_value())))));
    let title = memo(move |_| {
        live.roster(|roster| {
            live.events(|events| session_name(&id.read_value(), roster, events).to_owned())
        })
    });
    let is_narrated = memo(move |_| live.events(|events| events.room(&id.read_value()).is_some()));
    let has_turns = memo(move |_| turns.has_detail() == Some(true));
    let has_cards = memo(move |_| turns.has_detail() == Some(false));
    let is_agent = memo(move |_| is_of_agent(live, &id.read_value()));
    // An old room has tasks, and no recent event.
    let is_told = memo(move |_| {
        is_narrated.get() || turns.heads.read().as_ref().is_some_and(|heads| !heads.is_empty())
    });
    let listed = memo(move |_| {
        let is_listed = |row: &&Row| match (&row.session_id, has_turns.get()) {
            (None, _) => !is_told.get(),
            (_, true) => row.correlation.as_ref().is_none_or(|ids| ids.call_id.is_none()),
            (_, false) => !is_step(live, row),
        };
        rows.read().iter().filter(is_listed).cloned().collect::<Vec<_>>()
    });
    let any_rows = memo(move |_| !listed.read().is_empty());
    let is_blank = memo(move |_| busy().is_none() && !any_rows.get() && !is_told.get());

    let toggle = Callback::new(move |key| route.go(Route::of_job(key, Some(id.get_value()))));
    let expansion = Expansion { keys: Signal::default(), toggle, in_place: false };
    let list = move || {
        view! { <div class="board-list" class:beside-panels=is_told><RosterList rows=listed expansion /></div> }
    };
    let past = move || {
        let target = Route::of_past(Some(id.get_value()));
        view! {
            <a class="board-link" href=target.href() on:click=move |click| route.follow(target.clone(), &click)>
                {words("All its runs", "全部运行记录")}
            </a>
        }
    };
    let has_own = memo(move |_| {
        is_told.get() || live.roster(|roster| roster.sessions().get(&*id.read_value()).is_some())
    });
    let delete = move || {
        untrack(|| {
            deleting::button(page, Some(id.get_value()), ("Delete this session", "删除这个会话"))
        })
    };
    let beside = view! { {conversation::agent(turns)} {maybe(move || any_rows.get().then(past))} {maybe(move || has_own.get().then(delete))} };
    view! {
        {frame::top(page, title, beside, rows)}
        <div class="board-body" class:above-turns=has_turns aria-busy=busy>
            {maybe(move || any_rows.get().then(list))}
            {maybe(move || is_blank.get().then(|| notices::empty(&id.read_value())))}
            {maybe(move || has_cards.get().then(|| messages::list(id.get_value())))}
            {maybe(move || (has_cards.get() && is_agent.get()).then(conversation::how_to_get_one))}
        </div>
        {maybe(move || has_turns.get().then(|| untrack(|| conversation::conversation(turns, route))))}
        {maybe(move || has_cards.get().then(|| view! { <Drawer room=id.get_value() /> }))}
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
