//! The home page's board: every session, by who needs a person first.

use leptos::prelude::*;

use super::entries::{Entry, follow};
use super::route::{Navigator, Route};
use crate::clock::{duration, now};
use crate::events::translated;
use crate::lang::{Lang, use_lang, words};
use crate::status::state_word;

const PAGE: usize = 20;

pub fn board(entries: Memo<Vec<Entry>>, route: Navigator) -> AnyView {
    let limit = RwSignal::new(PAGE);
    let shown = move || entries.read().iter().take(limit.get()).cloned().collect::<Vec<_>>();
    let any = Memo::new(move |_| !entries.read().is_empty());
    let more = Memo::new(move |_| entries.read().len() > limit.get());
    let list = move || {
        view! {
            <ul class="standings" role="list" aria-label=words("Board", "看板")>
                <For each=shown key=|it| it.standing.id.clone() children=move |it| line(follow(entries, it), route) />
            </ul>
        }
    };
    let show_more = move || {
        let text = words("Show more sessions", "显示更多会话");
        view! { <button class="show-more" on:click=move |_| *limit.write() += PAGE>{text}</button> }
    };
    view! { {move || any.get().then(list)} {move || more.get().then(show_more)} }.into_any()
}

fn line(entry: Memo<Entry>, route: Navigator) -> AnyView {
    let (lang, standing) = (use_lang(), Memo::new(move |_| entry.get().standing));
    let target = Route { session: Some(standing.get_untracked().id), ..Route::default() };
    let age = move || duration(now().saturating_sub(standing.read().since), lang.get());
    view! {
        <li>
            <a
                class="standing"
                class:urgent=move || standing.read().state.needs_attention()
                data-state=move || state_word(standing.read().state, Lang::En)
                href=target.href()
                on:click=move |click| route.follow(target.clone(), &click)
            >
                <span class="standing-state">{move || state_word(standing.read().state, lang.get())}</span>
                <span class="standing-title">{move || standing.get().title}</span>
                <span class="standing-age">{age}</span>
                <span class="standing-prompt" dir="auto">{move || standing.get().prompt}</span>
                <span class="standing-reason" dir="auto">{move || translated(&standing.read().reason, entry.get().reason, lang.get())}</span>
            </a>
        </li>
    }
    .into_any()
}
