//! The activities that have left the roster, a page at a time, and a search over all of them.

use leptos::prelude::*;
use porthole_client::{Client, HistoryQuery};
use porthole_core::{Row, Status};
use wasm_bindgen_futures::spawn_local;

use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::live::Live;
use crate::roster::{Expansion, RosterList};
use crate::status::status_word;

const PAGE_ROWS: usize = 50;
/// Asked for at once while the roster's own rows are being passed over.
const SKIPPING_ROWS: usize = 500;
const STATUSES: [Status; 4] = [Status::Running, Status::Completed, Status::Failed, Status::Killed];

#[derive(Clone, Default)]
struct Found {
    /// Differs for each query, so that a late answer to an old one is dropped.
    generation: u64,
    rows: Vec<Row>,
    loading: bool,
    exhausted: bool,
    error: Option<String>,
}

pub fn older(session: Memo<Option<String>>, expansion: Expansion) -> AnyView {
    let open = RwSignal::new(false);
    view! {
        <section class="older">
            <button
                class="older-toggle"
                aria-expanded=move || open.get().to_string()
                on:click=move |_| open.update(|open| *open = !*open)
            >
                {icon(Icon::DOWN)}
                {words("History", "历史记录")}
            </button>
            {move || open.get().then(|| results(session, expansion))}
        </section>
    }
    .into_any()
}

fn results(session: Memo<Option<String>>, expansion: Expansion) -> AnyView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let (label, status) = (RwSignal::new(String::new()), RwSignal::new(None));
    let query = Memo::new(move |_| HistoryQuery {
        session: session.get(),
        label: label.read().trim().to_owned(),
        status: status.get(),
        ..HistoryQuery::default()
    });
    let found = RwSignal::new(Found::default());
    let load = move || {
        let (generation, before) =
            found.with_untracked(|it| (it.generation, it.rows.last().cloned()));
        let (client, query) = (live.client(), HistoryQuery { before, ..query.get_untracked() });
        found.update(|found| (found.loading, found.error) = (true, None));
        spawn_local(async move {
            let page = next_page(&client, query).await;
            found.try_update(|found| match page {
                _ if found.generation != generation => {}
                Ok(page) => {
                    (found.loading, found.exhausted) = (false, page.len() <= PAGE_ROWS);
                    found.rows.extend(page.into_iter().take(PAGE_ROWS));
                }
                Err(cause) => (found.loading, found.error) = (false, Some(cause)),
            });
        });
    };
    Effect::new(move || {
        query.track();
        found.update(|found| {
            *found = Found { generation: found.generation + 1, ..Found::default() }
        });
        untrack(load);
    });

    let rows = Memo::new(move |_| {
        let fresh = |row: &Row| match row.status {
            Status::Running => live.roster(|it| it.find(&row.key).unwrap_or(row).clone()),
            _ => row.clone(),
        };
        found.read().rows.iter().map(fresh).collect::<Vec<_>>()
    });
    let remark = move || {
        let (found, lang) = (found.read(), lang.get());
        match &found.error {
            Some(cause) => {
                format!("{}{cause}", lang.pick("History did not load: ", "历史记录加载失败："))
            }
            None if !found.rows.is_empty() => String::new(),
            None if !found.exhausted => lang.pick("Loading…", "加载中…").to_owned(),
            None if is_filter(&query.read()) => {
                lang.pick("Nothing matches", "没有匹配的活动").to_owned()
            }
            None => lang.pick("Nothing is older than the list above", "没有更早的活动").to_owned(),
        }
    };
    let has_more = Memo::new(move |_| {
        found.with(|it| !it.exhausted && (!it.rows.is_empty() || it.error.is_some()))
    });
    let more = move || {
        view! {
            <button class="roster-more" on:click=move |_| if !found.read_untracked().loading { load() }>
                {words("Show older", "显示更早的活动")}
            </button>
        }
    };
    let option = move |status: Status| {
        view! { <option value=status.as_str()>{move || status_word(status, lang.get())}</option> }
    };
    let choose = move |event| {
        let word = event_target_value(&event);
        status.set(STATUSES.into_iter().find(|status| status.as_str() == word));
    };
    let by_label = words("Filter by label", "按名称筛选");
    view! {
        <div class="older-filters">
            <input
                type="search"
                maxlength="1000"
                spellcheck="false"
                aria-label=by_label
                placeholder=by_label
                on:input=move |event| label.set(event_target_value(&event))
            />
            <select aria-label=words("Filter by status", "按状态筛选") on:change=choose>
                <option value="">{words("Any status", "全部状态")}</option>
                {STATUSES.map(option)}
            </select>
        </div>
        <div class="board-list" hidden=move || rows.read().is_empty() && !has_more.get()>
            <RosterList rows expansion page=usize::MAX />
            {move || has_more.get().then(more)}
        </div>
        <p class="older-remark" role="status">{remark}</p>
    }
    .into_any()
}

fn is_filter(query: &HistoryQuery) -> bool {
    !query.label.is_empty() || query.status.is_some()
}

/// A page, and more if there is more. With no filter it leaves out what the roster shows.
async fn next_page(client: &Client, mut query: HistoryQuery) -> Result<Vec<Row>, String> {
    let limit = if is_filter(&query) { PAGE_ROWS + 1 } else { SKIPPING_ROWS };
    let mut page = Vec::new();
    loop {
        let rows = client.history(HistoryQuery { limit: Some(limit), ..query.clone() }).await?;
        let is_last = rows.len() < limit;
        query.before = rows.last().cloned();
        client.roster(|roster| {
            let is_listed = |row: &Row| {
                roster.group(row.session_id.as_deref()).iter().any(|it| it.key == row.key)
            };
            page.extend(rows.into_iter().filter(|row| is_filter(&query) || !is_listed(row)));
        });
        if is_last || page.len() > PAGE_ROWS {
            return Ok(page);
        }
    }
}
