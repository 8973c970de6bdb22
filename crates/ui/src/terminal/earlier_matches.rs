//! The matches in the part of a long log that is not loaded, which the server finds.

use leptos::prelude::*;
use porthole_client::SearchQuery;
use porthole_core::search::Match;

use super::Panel;
use super::matcher::Query;
use crate::boxed::{maybe, memo, text};
use crate::lang::use_lang;
use crate::live::Live;
use crate::searching::{self, Stage, excerpt};
use crate::status::in_language;

const MOST: usize = 200;

/// In context, it has a search load no more of the log with this key, while there is one.
#[derive(Clone, Copy)]
pub struct LongLog(pub Signal<Option<String>>);

pub fn list(panel: Panel, key: Signal<Option<String>>, typed: Memo<Query>) -> AnyView {
    let (lang, unloaded) = (use_lang(), memo(move |_| panel.viewport.report.read().unloaded_lines));
    let has_unloaded = memo(move |_| unloaded.get() > 0);
    let query = memo(move |_| {
        let (mut query, Query { text, match_case, regex }) = (SearchQuery::default(), typed.get());
        (query.text, query.match_case, query.regex, query.limit) =
            (text, match_case, regex, Some(MOST));
        query.activity = Some(key.get().filter(|_| has_unloaded.get())?);
        Some(query)
    });
    let results = searching::follow(expect_context::<Live>(), query);
    let earlier = memo(move |_| {
        let results = results.read();
        let all = results.found.iter().flat_map(|found| &found.matches);
        Vec::from_iter(all.filter(|it| it.line <= Some(unloaded.get())).cloned())
    });
    let heading = memo(move |_| {
        let (count, lang, results) = (earlier.read().len(), lang.get(), results.read());
        let has_all = results.found.iter().map(|found| found.matches.len()).sum::<usize>() > count;
        Some(match &results.stage {
            Stage::Idle => return None,
            Stage::Failed(cause) => format!(
                "{}{}",
                lang.pick("Earlier output was not searched: ", "未能搜索更早的输出："),
                in_language(cause, lang)
            ),
            Stage::Searching if count == 0 => {
                lang.pick("Searching earlier output…", "正在搜索更早的输出…").into()
            }
            Stage::Done(Some(_)) if !has_all => lang.pick(
                format!("In earlier output: the first {count}"),
                format!("更早的输出中：前 {count} 行"),
            ),
            _ => lang
                .pick(format!("In earlier output: {count}"), format!("更早的输出中：{count} 行")),
        })
    });
    let line = move |found: Match| {
        let go = move |_| _ = panel.viewport.update(|viewport| viewport.go_to_line(found.line));
        view! { <li><button type="button" on:click=go><span>{found.line}</span>" "{excerpt(&found)}</button></li> }
    };
    let is_shown = memo(move |_| heading.read().is_some());
    let list = move || {
        view! {
            <div class="term-earlier">
                <p role="status">{text(move || heading.get().unwrap_or_default())}</p>
                <ul role="list">{move || earlier.get().into_iter().map(line).collect_view()}</ul>
            </div>
        }
    };
    maybe(move || is_shown.get().then(list)).into_any()
}
