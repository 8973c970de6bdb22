//! The home page: what needs you, what is running, what has finished since you last looked.

use leptos::prelude::*;
use porthole_core::inbox::Shelf;

use super::line::{self, Layout};
use super::overview::SHELVES;
use super::{Page, frame, notices};
use crate::boxed::{maybe, memo, text};
use crate::focus::Keeper;
use crate::lang::{use_lang, words};

/// How many more cards each request shows.
const PAGE: usize = 30;

pub fn view(page: Page) -> AnyView {
    let (overview, name, busy) =
        (page.inbox.overview, words("Now", "现在"), frame::until_ready(page));
    let count =
        move |shelves: &[Shelf]| shelves.iter().map(|it| overview.read().count(*it)).sum::<usize>();
    let is_blank = memo(move |_| busy().is_none() && count(&SHELVES) == 0);
    let is_calm = memo(move |_| count(&SHELVES[..3]) == 0 && count(&SHELVES) > 0);
    let calm = || view! { <p class="calm">{words("Nothing needs you, and nothing is running.", "没有需要你处理的事，也没有正在运行的工作。")}</p> };
    let keeper = Keeper::new(move || overview.track());
    view! {
        {frame::top(page, memo(move |_| name().to_owned()), (), frame::running(page))}
        <div class="board-body" aria-busy=busy on:focusin=move |event| keeper.entered(event) on:focusout=move |_| keeper.left()>
            {maybe(move || is_blank.get().then(notices::first_steps))}
            {maybe(move || is_calm.get().then(calm))}
            {SHELVES.map(|it| shelf(page, it))}
        </div>
    }
    .into_any()
}

fn shelf(page: Page, shelf: Shelf) -> AnyView {
    let (lang, inbox) = (use_lang(), page.inbox);
    let (name, layout) = match shelf {
        Shelf::NeedsYou => (words("Needs you", "需要你处理"), Layout::Needs),
        Shelf::Running => (words("Running", "正在运行"), Layout::Tiles),
        Shelf::Unread => {
            (words("Finished since you last looked", "上次查看后已结束"), Layout::Lines)
        }
        Shelf::Earlier => (words("Earlier", "更早"), Layout::Lines),
    };
    let cards = memo(move |_| inbox.overview.read().shelves[shelf as usize].cards.clone());
    let hidden =
        memo(move |_| inbox.overview.read().count(shelf).saturating_sub(cards.read().len()));
    let (any, has_more) =
        (memo(move |_| !cards.read().is_empty()), memo(move |_| hidden.get() > 0));
    let more = move || {
        let label = text(move || {
            lang.get().pick(format!("{} more", hidden.get()), format!("还有 {} 项", hidden.get()))
        });
        view! { <button class="show-more" on:click=move |_| *inbox.more[shelf as usize].write() += PAGE>{label}</button> }
    };
    let read_all = move || {
        // Up to the newest that the reader has been shown, whatever their clock says.
        let mark = move |_| {
            let newest = cards.read_untracked().first().map_or(0, |card| card.since);
            super::keyboard::step(true);
            inbox.mark(|reading| reading.read_all(newest));
        };
        view! { <button class="shelf-action" on:click=mark>{words("Mark all read", "全部标为已读")}</button> }
    };
    let section = move || {
        view! {
            <section class="shelf" class:old={shelf == Shelf::Earlier} aria-label=name>
                <div class="shelf-head"><h2>{name}</h2>{(shelf == Shelf::Unread).then(read_all)}</div>
                {line::list(page, cards, layout)}
                {maybe(move || has_more.get().then(more))}
            </section>
        }
    };
    maybe(move || any.get().then(|| untrack(section))).into_any()
}
