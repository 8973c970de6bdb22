//! Cards on the page, each of which leads to its job or its session.

use leptos::prelude::*;
use porthole_client::Connection;
use porthole_core::Status;
use porthole_core::inbox::Phase;
use wasm_bindgen::JsCast;

use super::Page;
use super::card::{Card, Subject};
use super::face::{Face, Gist, Manner};
use crate::boxed::{Boxed, boxed, maybe, memo, text};
use crate::clock::now;
use crate::lang::{use_lang, words};
use crate::roster::row_name;
use crate::session::{markdown, wording};
use crate::status::spoken;

/// What sort of list it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A failure or a silence in it can be dismissed.
    Needs,
    Tiles,
    Lines,
    /// Its endings have dates.
    Dated,
}

pub fn list(page: Page, cards: Memo<Vec<Card>>, layout: Layout) -> AnyView {
    let places = memo(move |_| {
        let cards = cards.read();
        std::collections::HashMap::<_, _>::from_iter(
            cards.iter().zip(0..).map(|(card, at)| (card.id.clone(), at)),
        )
    });
    let ids = memo(move |_| Vec::from_iter(cards.read().iter().map(|card| card.id.clone())));
    let draw = move |id: String| {
        let find = move || cards.read().get::<usize>(*places.read().get(&id)?).cloned();
        let first = untrack(&find)?;
        // Once it has left the list, it stays as it last was.
        Some(line(
            page,
            memo(move |last: Option<&Card>| {
                find().unwrap_or_else(|| last.unwrap_or(&first).clone())
            }),
            layout,
        ))
    };
    view! {
        <ul class="items" class:tiles={layout == Layout::Tiles} role="list">
            <For each=move || ids.get() key=String::clone children=draw />
        </ul>
    }
    .into_any()
}

fn line(page: Page, card: Memo<Card>, layout: Layout) -> AnyView {
    let (lang, first) = (use_lang(), card.get_untracked());
    let face = memo(move |_| {
        let is_dated = layout == Layout::Dated;
        let now = if is_dated && card.read().phase.has_ended() { 0 } else { now() };
        let is_live = page.live.connection() == Connection::Open;
        Face::of(&card.read(), Manner { lang: lang.get(), now, is_live, is_dated })
    });
    let (target, id) = (first.route(), first.id.clone());
    let opener = match first.subject {
        Subject::Job(_) => {
            let name = text(move || match &card.read().subject {
                Subject::Job(job) => row_name(&job.row, false, lang.get()),
                Subject::Session(_) => String::new(),
            });
            view! {
                <button
                    class="item-open job"
                    data-item=id
                    on:click=move |click| {
                        // Safari focuses no button that is clicked, and Back should return to it.
                        if let Some(button) = click.current_target() {
                            crate::focus::quietly(button.unchecked_ref());
                        }
                        page.route.go(target.clone());
                    }
                >
                    {content(face, Some(name))}
                </button>
            }
            .into_any()
        }
        Subject::Session(_) => view! {
            <a class="item-open" data-item=id href=target.href() on:click=move |click| page.route.follow(target.clone(), &click)>
                {content(face, None)}
            </a>
        }
        .into_any(),
    };
    let can_dismiss = memo(move |_| layout == Layout::Needs && card.read().phase > Phase::Input);
    let tone = memo(move |_| match card.read().subject {
        Subject::Job(ref job) if job.row.status == Status::Killed => "killed",
        _ => card.read().phase.as_str(),
    });
    view! {
        <li class="item" class:unread=boxed(move || card.read().is_unread) data-phase=boxed(move || tone.get())>
            {opener}
            {maybe(move || can_dismiss.get().then(|| dismiss(page, card, face)))}
        </li>
    }
    .into_any()
}

/// A job's `name` stands for its title, and says what a press does.
fn content(face: Memo<Face>, name: Option<Boxed<String>>) -> AnyView {
    let part = move |read: fn(&Face) -> &String| {
        let part = memo(move |_| read(&face.read()).clone());
        maybe(move || Some(part.get()).filter(|it| !it.is_empty()))
    };
    let (gist, counts) =
        (memo(move |_| face.read().gist.clone()), memo(move |_| face.read().counts));
    let (progress, has_progress) =
        (memo(move |_| face.read().progress), memo(move |_| face.read().progress.is_some()));
    let bar = move || {
        let value = text(move || progress.get().unwrap_or(0).to_string());
        view! { <span class="progress"><progress max="100" value=value aria-label=words("Progress", "进度")></progress></span> }
    };
    let draw_gist = |gist| match gist {
        Gist::Output(line) => view! { <samp>{line}</samp> }.into_any(),
        Gist::Wish(lead, what) => view! { {lead}" "<code>{what}</code> }.into_any(),
        Gist::Words(words) => words.into_any(),
        Gist::Markdown(source) => markdown::line(source),
    };
    let is_named = name.is_some();
    view! {
        {name.map(spoken)}
        <span class="item-dot"></span>
        <span class="item-title" aria-hidden=is_named.then_some("true")>{part(|it| &it.title)}</span>
        <span class="item-meta">{part(|it| &it.meta)}{maybe(move || counts.get().map(|(added, removed)| wording::counts(added, removed)))}</span>
        <span class="item-when">{part(|it| &it.when)}</span>
        {maybe(move || has_progress.get().then(bar))}
        <span class="item-note" dir="auto">{part(|it| &it.note)}</span>
        <span class="item-gist" dir="auto">{maybe(move || gist.get().map(draw_gist))}</span>
    }
    .into_any()
}

fn dismiss(page: Page, card: Memo<Card>, face: Memo<Face>) -> impl IntoView {
    let word = words("Dismiss", "忽略");
    let dismiss = move |_| {
        super::keyboard::step(true);
        let Card { id, since, .. } = card.get_untracked();
        page.inbox.mark(|reading| reading.dismiss(&id, since));
    };
    let name = text(move || format!("{} {}", word(), face.read().title));
    view! { <button class="item-dismiss" aria-label=name on:click=dismiss>{word}</button> }
}
