//! The search field, its options and its count.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::matcher::Query;
use super::toolbar::{button, switch};
use super::{LongLog, Panel, earlier_matches, wording};
use crate::boxed::{effect, maybe, memo, text};
use crate::icons::Icon;
use crate::lang::{use_lang, words};

pub fn search_bar(panel: Panel) -> impl IntoView {
    let (viewport, lang) = (panel.viewport, use_lang());
    let typed = RwSignal::new(String::new());
    let (match_case, regex, refusal) =
        (RwSignal::new(false), RwSignal::new(false), RwSignal::new(None::<String>));
    let valid = memo(move |_| refusal.read().is_none());
    let query = memo(move |_| Query {
        text: typed.get(),
        match_case: match_case.get(),
        regex: regex.get(),
    });
    let long = use_context().map(|LongLog(key)| key);
    let is_long = memo(move |_| long.is_some_and(|key| key.read().is_some()));
    effect(move || {
        let searches_all = !is_long.get();
        viewport.update(|viewport| viewport.searches_all = searches_all);
    });
    effect(move || {
        let query = query.get();
        refusal.set(viewport.update(|viewport| viewport.search(&query)).and_then(Result::err));
    });
    effect(move || _ = panel.search_input.get().map(|input| input.focus()));
    on_cleanup(move || _ = viewport.update(|viewport| viewport.search(&Query::default())));

    let progress = memo(move |_| viewport.report.with(|report| report.search));
    let count = move || {
        let (progress, lang) = (progress.get(), lang.get());
        if typed.with(String::is_empty) {
            String::new()
        } else if !valid.get() {
            lang.pick("Invalid pattern", "表达式无效").to_owned()
        } else if progress.scanning && progress.total == 0 {
            lang.pick("Searching…", "搜索中…").to_owned()
        } else {
            wording::matches(progress.current, progress.total, lang)
                + if progress.scanning { "+" } else { "" }
        }
    };
    // Spoken when the reader moves or asks anew, and not each time that output adds a match.
    let moment = memo(move |_| {
        let progress = progress.get();
        (
            typed.get(),
            valid.get(),
            progress.current.filter(|_| !progress.scanning),
            progress.total > 0,
        )
    });
    let spoken = move || moment.with(|_| untrack(count));

    let fault = move || {
        let is_slow = || {
            progress.get().has_given_up.then(|| {
                lang.get()
                    .pick("it is too slow, so the search has stopped", "它太慢，搜索已停止")
                    .to_owned()
            })
        };
        let (why, start) = (
            refusal.get().or_else(is_slow)?,
            lang.get().pick("This pattern cannot be used: ", "无法使用这个表达式："),
        );
        Some(view! { <p class="term-error">{start}{why}</p> })
    };
    let step = move |forwards| _ = viewport.update(|viewport| viewport.next_match(forwards));
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.is_composing() {
            event.prevent_default();
            step(!event.shift_key());
        }
    };
    let name = words("Search the output", "搜索输出");
    let tools = vec![
        switch(Icon::CASE, ("Match case", "区分大小写"), match_case),
        switch(Icon::REGEX, ("Regular expression", "正则表达式"), regex),
        button(Icon::UP, ("Previous match", "上一处"), move || step(false)),
        button(Icon::DOWN, ("Next match", "下一处"), move || step(true)),
        button(Icon::CLOSE, ("Close search", "关闭搜索"), move || panel.close_search()),
    ];
    view! {
        <div class="term-search">
            <input
                type="text"
                role="searchbox"
                maxlength="1000"
                spellcheck="false"
                autocapitalize="off"
                aria-label=name
                placeholder=name
                aria-invalid=text(move || if valid.get() { "false" } else { "true" })
                node_ref=panel.search_input
                on:input=move |event| typed.set(event_target_value(&event))
                on:keydown=on_key
            />
            <span class="term-count" aria-hidden="true">{text(count)}</span>
            <span class="term-unseen" role="status">{text(spoken)}</span>
            <div class="term-tools">{tools}</div>
        </div>
        {maybe(fault)}
        {long.map(|key| earlier_matches::list(panel, key, query))}
    }
}
