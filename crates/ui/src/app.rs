//! The app at `/`: sessions on the left, the chosen one's activities and messages beside them, and
//! the dock on the right.

mod board;
mod conversation;
mod dock;
mod entries;
mod link;
mod messages;
mod notices;
mod older;
mod preferences;
mod route;
mod sessions;
mod sidebar;
mod tab;

use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::{Client, Connection, Options, Token};

use crate::boxed::effect;
use crate::lang::{Lang, words};
use crate::live::Live;
use crate::session::Turns;

/// The whole page.
#[component]
pub fn App() -> impl IntoView {
    let preferences = preferences::Preferences::load();
    provide_context(Signal::<Lang>::from(preferences.lang));
    let (server, set_server) = signal(None);
    spawn_local(async move { set_server.set(Some(link::server_url().await)) });
    move || server.get().map(|server| untrack(|| of_server(server, preferences)))
}

fn of_server(server: String, preferences: preferences::Preferences) -> impl IntoView {
    let token = link::token(&server);
    // Another viewer's token starts the whole page again, and a renewed one changes nothing.
    let restart = Trigger::new();
    move || {
        restart.track();
        let Some(first) = token.get_untracked() else {
            token.track();
            return notices::locked(None).into_any();
        };
        let live = Live::new(Client::connect(Options::new(&server, Token::Fixed(first.clone()))));
        follow_token(live, token, first, restart);
        connected(live, preferences).into_any()
    }
}

fn follow_token(live: Live, token: ReadSignal<Option<String>>, first: String, restart: Trigger) {
    let mut first = Some(first);
    effect(move || {
        let newest = token.get();
        if first.take() == newest {
            return;
        }
        let client = live.client();
        spawn_local(async move {
            if !client.renew(Token::Fixed(newest.unwrap_or_default())).await {
                restart.notify();
            }
        });
    });
}

fn connected(live: Live, preferences: preferences::Preferences) -> impl IntoView {
    provide_context(live);
    let route = route::Navigator::follow_address_bar();
    live.client().follow_events();
    let entries = Memo::new(move |_| entries::list(live));
    let session = Memo::new(move |_| route.get().session);
    let turns = Turns::of(live, session.into());
    let dock = dock::Dock::new(live, turns);
    // A reader who comes back should not sit out the back-off.
    let focus = window_event_listener(leptos::ev::focus, move |_| live.client().reconnect());
    on_cleanup(move || focus.remove());

    // Once something has been shown it stays, under a notice.
    let refusal = Memo::new(move |_| match live.connection() {
        Connection::Refused(reason) if !live.roster(|roster| roster.is_ready()) => Some(reason),
        _ => None,
    });
    move || match refusal.get() {
        Some(reason) => notices::locked(Some(reason)).into_any(),
        None => view! {
            <div class="app">
                <a class="skip-link" href="#board">{words("Skip to activities", "跳到活动")}</a>
                {sidebar::sidebar(entries, route, preferences)}
                {board::board(entries, route, dock, turns)}
                {dock.view(route)}
            </div>
        }
        .into_any(),
    }
}
