//! Past runs: every activity that the server keeps, newest first, with filters.

mod runs;

use std::collections::BTreeSet;

use leptos::prelude::*;

use super::card::session_name;
use super::dialog::Dialog;
use super::line::{self, Layout};
use super::route::{Filters, STATUSES, status_named};
use super::{Page, frame};
use crate::boxed::{maybe, memo, text};
use crate::focus::Keeper;
use crate::lang::{use_lang, words};
use crate::status::{in_language, status_word};
use runs::{Runs, Stage};

/// The most places that the filter offers.
const MAX_PLACES: usize = 500;

pub fn view(page: Page) -> AnyView {
    let (Page { live, route, .. }, lang) = (page, use_lang());
    // As they last were, while the view is being left.
    let wanted = memo(move |last: Option<&(Option<String>, Filters)>| {
        let route = route.get();
        route.past.map(|filters| (route.session, filters)).or(last.cloned()).unwrap_or_default()
    });
    let runs = Runs::new(page, wanted);
    let session = move || {
        let id = wanted.get().0?;
        let name = live
            .roster(|roster| live.events(|events| session_name(&id, roster, events).to_owned()));
        Some(view! { <span class="board-agent">{name}</span> })
    };
    let remark = move || {
        let lang = lang.get();
        match runs.stage.get() {
            Stage::Failed(cause) => {
                format!(
                    "{}{}",
                    lang.pick("Past runs did not load: ", "运行记录加载失败："),
                    in_language(&cause, lang)
                )
            }
            _ if !runs.cards.read().is_empty() => String::new(),
            Stage::Loading => lang.pick("Loading…", "加载中…").to_owned(),
            _ if wanted.read().1 == Filters::default() => {
                lang.pick("Nothing has run yet", "还没有运行记录").to_owned()
            }
            _ => lang.pick("Nothing matches", "没有匹配的活动").to_owned(),
        }
    };
    let (any, name) =
        (memo(move |_| !runs.cards.read().is_empty()), words("Past runs", "运行记录"));
    let more = move || view! { <button class="show-more" on:click=move |_| runs.show_more()>{words("Show older", "显示更早的活动")}</button> };
    let has_label = memo(move |_| !wanted.read().1.label.trim().is_empty());
    let further = move || {
        let search = move |_| {
            page.search.update(|query| {
                (query.text, query.regex) = (wanted.get_untracked().1.label.trim().into(), false)
            });
            page.dialog.set(Some(Dialog::Search));
        };
        view! { <button class="show-more" on:click=search>{words("Look for it in all output", "在全部输出中查找")}</button> }
    };
    let keeper = Keeper::new(move || runs.cards.track());
    view! {
        {frame::top(page, memo(move |_| name().to_owned()), maybe(session), frame::running(page))}
        <div
            class="board-body"
            aria-busy=move || (runs.stage.get() == Stage::Loading).then_some("true")
            on:focusin=move |event| keeper.entered(event)
            on:focusout=move |_| keeper.left()
        >
            {filters(page, memo(move |_| wanted.get().1), runs)}
            {maybe(move || any.get().then(|| line::list(page, runs.cards, Layout::Dated)))}
            {maybe(move || runs.has_more.get().then(more))}
            <p class="hint" role="status">{text(remark)}</p>
            {maybe(move || has_label.get().then(further))}
        </div>
    }
    .into_any()
}

fn filters(page: Page, filters: Memo<Filters>, runs: Runs) -> AnyView {
    let lang = use_lang();
    let set = move |change: fn(&mut Filters, String)| {
        move |event: web_sys::Event| {
            page.route.edit(|route| {
                route.past.iter_mut().for_each(|it| change(it, event_target_value(&event)))
            });
        }
    };
    let places = memo(move |known: Option<&BTreeSet<String>>| {
        let mut places = known.cloned().unwrap_or_default();
        places.extend(runs.places().into_iter().take(MAX_PLACES.saturating_sub(places.len())));
        places.extend(Some(filters.get().place).filter(|place| !place.is_empty()));
        places
    });
    let place = move |place: String| {
        let (value, own) = (place.clone(), place.clone());
        view! { <option value=value prop:selected=move || filters.read().place == own>{place}</option> }
    };
    let status = move |status| {
        view! {
            <option value=porthole_core::Status::as_str(status) prop:selected=move || filters.read().status == Some(status)>
                {text(move || status_word(status, lang.get()))}
            </option>
        }
    };
    let by_label = words("Filter by label", "按名称筛选");
    view! {
        <div class="filters" role="search" aria-label=words("Filters", "筛选")>
            <input
                type="search"
                maxlength="1000"
                spellcheck="false"
                aria-label=by_label
                placeholder=by_label
                prop:value=move || filters.get().label
                on:input=set(|it, label| it.label = label)
            />
            <select aria-label=words("Filter by status", "按状态筛选") on:change=set(|it, word| it.status = status_named(&word))>
                <option value="">{words("Any status", "全部状态")}</option>
                {STATUSES.map(status)}
            </select>
            <select aria-label=words("Filter by place", "按位置筛选") on:change=set(|it, place| it.place = place)>
                <option value="">{words("Any place", "全部位置")}</option>
                <For each=move || places.get() key=String::clone children=place />
            </select>
            <input
                type="date"
                aria-label=words("Filter by day", "按日期筛选")
                prop:value=move || filters.get().day
                on:change=set(|it, day| it.day = day)
            />
        </div>
    }
    .into_any()
}
