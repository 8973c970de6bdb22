//! The app at `/`: the sidebar, one view beside it, and the dock when it is asked for.

mod bell;
mod card;
mod chooser;
mod conversation;
mod deleting;
mod dialog;
mod dock;
mod face;
mod frame;
mod help;
mod history;
mod inbox;
mod jobs;
mod jump;
mod keyboard;
mod line;
mod link;
mod messages;
mod notices;
mod now;
mod overview;
mod past;
mod preferences;
mod route;
mod search;
mod session;
mod sidebar;
mod tab;

use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::{Client, Connection, Options, SearchQuery, Token};

use crate::boxed::effect;
use crate::lang::{Lang, words};
use crate::live::Live;
use history::Navigator;
use inbox::Inbox;
use route::View;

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
        connected(live, &server, preferences).into_any()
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

/// What the parts of the page share.
#[derive(Clone, Copy)]
struct Page {
    live: Live,
    route: Navigator,
    inbox: Inbox,
    /// The dialog that is open.
    dialog: RwSignal<Option<dialog::Dialog>>,
    /// The last search, which the next one starts from.
    search: RwSignal<SearchQuery>,
    preferences: preferences::Preferences,
}

fn connected(
    live: Live,
    server: &str,
    preferences: preferences::Preferences,
) -> impl IntoView + use<> {
    provide_context(live);
    provide_context(preferences::TAB_MEMORY);
    provide_context(bell::Wishes::new());
    live.client().follow_events();
    let route = Navigator::follow_address_bar();
    let inbox = Inbox::new(live, route, server);
    let page = Page {
        live,
        route,
        inbox,
        dialog: RwSignal::new(None),
        search: RwSignal::default(),
        preferences,
    };
    keyboard::listen(page);
    // A reader who comes back should not sit out the back-off.
    let focus = window_event_listener(leptos::ev::focus, move |_| live.client().reconnect());
    on_cleanup(move || focus.remove());

    // Once something has been shown it stays, under a notice.
    let refusal = Memo::new(move |_| match live.connection() {
        Connection::Refused(reason) if !live.roster(|roster| roster.is_ready()) => Some(reason),
        _ => None,
    });
    let view = Memo::new(move |_| route.get().view());
    let main = move || {
        let view = view.get();
        untrack(|| match view {
            View::Now => now::view(page),
            View::Past => past::view(page),
            View::Session(id) => session::view(page, id),
            View::Jobs => jobs::view(page),
        })
    };
    move || match refusal.get() {
        Some(reason) => notices::locked(Some(reason)).into_any(),
        None => view! {
            <div class="app" data-view=move || view.read().name()>
                <a class="skip-link" href="#board">{words("Skip to activities", "跳到活动")}</a>
                {sidebar::sidebar(page)}
                <main class="board" id="board" tabindex="-1">{main}</main>
                {dock::dock(page)}
                {dialog::dialog(page)}
            </div>
        }
        .into_any(),
    }
}
