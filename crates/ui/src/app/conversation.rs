//! A session's conversation in the app, where its turns and steps have addresses.

use leptos::prelude::*;

use super::history::Navigator;
use super::route::Route;
use crate::lang::words;
use crate::session::{Addresses, SessionView, Spot, Turns};

pub fn conversation(turns: Turns, route: Navigator) -> AnyView {
    let to = move |place: Spot| Route {
        session: turns.session.get_untracked(),
        place: Some(place),
        ..Route::default()
    };
    let addresses = Addresses {
        href: Callback::new(move |place| to(place).href()),
        follow: Callback::new(move |(place, click)| route.follow(to(place), &click)),
    };
    let place = Memo::new(move |_| route.get().place);
    view! { <SessionView turns place addresses /> }.into_any()
}

/// The agent's name, beside the session's.
pub fn agent(turns: Turns) -> impl IntoView {
    let name = Memo::new(move |_| {
        turns.heads.read().iter().flatten().rev().find_map(|head| head.agent.clone())
    });
    move || name.get().map(|name| view! { <span class="board-agent">{name}</span> })
}

/// For an agent's session of which only the journal has a record.
pub fn how_to_get_one() -> impl IntoView {
    let advice = words(
        "This session has no whole prompts, diffs or answers: its hooks are from an earlier release or keep no detail, or its turns have expired. To get them from now on, run this where the agent runs: ",
        "此会话没有完整的提示、差异和答复：它的钩子来自较早的版本或不保留细节，或者对话已过期。如需今后保留，请在智能体所在的机器上运行：",
    );
    view! { <p class="hint">{advice}<code>"porthole hooks install"</code></p> }
}
