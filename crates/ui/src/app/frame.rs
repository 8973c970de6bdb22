//! What every view has at its top: its name, the connection, and a roster.

use leptos::prelude::*;
use porthole_core::Row;

use super::route::View;
use super::{Page, dock, notices, tab};
use crate::icons::{Icon, icon};
use crate::lang::words;
use crate::roster::Roster;

const BACK: Icon = Icon("M10 3 5 8l5 5");

/// `beside` stands after the name. The roster lists `rows`, of which the tab tells too.
pub fn top(
    page: Page,
    title: Memo<String>,
    beside: impl IntoView + 'static,
    rows: Memo<Vec<Row>>,
) -> AnyView {
    tab::show_state(page, title, rows);
    let route = page.route.get_untracked();
    let back = (route.session.is_some() || route.view() == View::Jobs).then(|| {
        let name = words("Back", "返回");
        view! { <button class="tool back" aria-label=name title=name on:click=move |_| page.route.back()>{icon(BACK)}</button> }
    });
    let on_toggle = move |(key, _): (String, bool)| {
        if let Some(ended) = page.live.client().roster(|roster| roster.find(&key)?.finished_at) {
            page.inbox.mark(|reading| reading.read(&key, ended));
        }
    };
    view! {
        <div class="board-top">
            <div class="board-header">
                {back}
                <h1 title=title>{title}</h1>
                <div class="board-beside">{beside.into_any()}</div>
                {notices::connection_badge()}
                <Roster rows on_toggle />
                {dock::switch(page, "tool", ())}
            </div>
            {notices::connection_notice()}
            {notices::trouble_notice()}
        </div>
    }
    .into_any()
}

/// The rows that are running, for a view of everything.
pub fn running(page: Page) -> Memo<Vec<Row>> {
    Memo::new(move |_| {
        page.inbox.news.track();
        page.live.client().roster(|roster| {
            let running = roster.rows().filter(|row| row.finished_at.is_none());
            roster.join(&running.map(|row| roster.first_part(row).clone()).collect::<Vec<_>>())
        })
    })
}

/// Gives `aria-busy` until the roster has come.
pub fn until_ready(page: Page) -> impl Fn() -> Option<&'static str> + Copy + Send + Sync {
    let is_ready = Memo::new(move |_| {
        page.inbox.news.track();
        page.live.client().roster(|roster| roster.is_ready())
    });
    move || (!is_ready.get()).then_some("true")
}
