//! The page's left side: the sessions, and the reader's switches.

use leptos::prelude::*;
use porthole_core::board::Standing;
use porthole_core::{SessionState, Status};

use super::entries::{Entry, follow, running};
use super::notices::brand;
use super::preferences::Preferences;
use super::route::{Navigator, Route};
use crate::lang::{use_lang, words};
use crate::live::Live;
use crate::roster::count_in_words;
use crate::status::{StatusDot, state_word};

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
        let (id, entry) = (first.standing.id.clone(), follow(entries, first));
        let status = Memo::new(move |_| match entry.read().standing.state {
            SessionState::Working => Some(Status::Running),
            SessionState::Failed => Some(Status::Failed),
            SessionState::Waiting | SessionState::Silent => Some(Status::Killed),
            _ => None,
        });
        let summary = move || {
            let Entry {
                standing: Standing { id, state, prompt, .. },
                running,
                total,
                narrated,
                ..
            } = entry.get();
            let state = match narrated || state.needs_attention() {
                true => state_word(state, lang.get()).to_owned(),
                false => count_in_words(running, total, lang.get()),
            };
            format!("{state} · {}", prompt.unwrap_or(id))
        };
        let title = Signal::derive(move || entry.read().standing.title.clone());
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
                    <For each=listed key=|entry| entry.standing.id.clone() children=session />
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
