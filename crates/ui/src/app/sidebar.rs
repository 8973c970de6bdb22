//! The page's left side: the sessions, and the reader's switches.

use leptos::prelude::*;
use porthole_core::{SessionState, Status};

use super::entries::{Entry, running};
use super::notices::brand;
use super::preferences::Preferences;
use super::route::{Navigator, Route};
use crate::lang::{use_lang, words};
use crate::live::Live;
use crate::roster::count_in_words;
use crate::status::{StatusDot, status_word};

/// Older sessions than these are reached through the list of all activities, or by their address.
const MAX_LISTED: usize = 500;

pub fn sidebar(
    entries: Memo<Vec<Entry>>,
    route: Navigator,
    preferences: Preferences,
) -> impl IntoView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let totals = Memo::new(move |_| live.roster(|it| (running(it.rows()), it.rows().count())));
    let listed = move || entries.read().iter().take(MAX_LISTED).cloned().collect::<Vec<_>>();
    let session = move |first: Entry| {
        let id = first.id.clone();
        let entry = Memo::new(move |last: Option<&Entry>| {
            entries.read().iter().find(|it| it.id == first.id).or(last).unwrap_or(&first).clone()
        });
        let status = Memo::new(move |_| match entry.read().state {
            SessionState::Working => Some(Status::Running),
            SessionState::Failed => Some(Status::Failed),
            _ => None,
        });
        let summary = move || {
            let Entry { id, running, total, .. } = entry.get();
            let state = match status.get() {
                Some(Status::Failed) => status_word(Status::Failed, lang.get()).to_owned(),
                _ => count_in_words(running, total, lang.get()),
            };
            format!("{state} · {id}")
        };
        let title = Signal::derive(move || entry.get().title.unwrap_or_default());
        link(route, Some(id), title, Signal::derive(summary), status.into())
    };
    let everything = words("All activity", "全部活动");
    let all = link(
        route,
        None,
        Signal::derive(move || everything().to_owned()),
        Signal::derive(move || count_in_words(totals.get().0, totals.get().1, lang.get())),
        Signal::derive(move || (totals.get().0 > 0).then_some(Status::Running)),
    );
    view! {
        <header class="sidebar">
            {brand()}
            <nav aria-label=words("Sessions", "会话")>
                <ul role="list">
                    {all}
                    <For each=listed key=|entry| entry.id.clone() children=session />
                </ul>
            </nav>
            {preferences.switches()}
        </header>
    }
    .into_any()
}

fn link(
    route: Navigator,
    session: Option<String>,
    title: Signal<String>,
    summary: Signal<String>,
    status: Signal<Option<Status>>,
) -> AnyView {
    let target = Route { session: session.clone(), ..Route::default() };
    view! {
        <li>
            <a
                class="session"
                href=target.href()
                aria-current=move || (route.get().session == session).then_some("page")
                on:click=move |click| route.follow(target.clone(), &click)
            >
                <span class="session-mark">
                    {move || status.get().map(|status| view! { <StatusDot status /> })}
                </span>
                <span class="session-title" title=title>{title}</span>
                <span class="session-summary">{summary}</span>
            </a>
        </li>
    }
    .into_any()
}
