//! One narrated row, and the output that it opens into.

use std::collections::BTreeSet;
use std::sync::Arc;

use js_sys::Date;
use leptos::prelude::*;
use porthole_core::events::{Kind, LiveRow, Row};
use porthole_core::{Correlation, Status};

use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang, words};
use crate::live::Live;
use crate::panel::ActivityPanel;
use crate::status::status_word;

/// The height of a panel that opens inside a list.
const PANEL_LINES: u32 = 14;
/// A call this much older than every listed activity is not the start of one of them.
const RECENT_MS: f64 = 1_000.0;

/// The ids of the rows in one list whose output is showing.
pub type Opened = RwSignal<BTreeSet<String>>;

pub fn kind_word(kind: Kind, lang: Lang) -> &'static str {
    match kind {
        Kind::Processing => lang.pick("Processing", "处理"),
        Kind::Thinking => lang.pick("Thinking", "思考"),
        Kind::Working => lang.pick("Working", "执行"),
        Kind::Notice => lang.pick("Notice", "通知"),
        Kind::Done => lang.pick("Done", "完成"),
    }
}

pub fn date_of(ts: f64) -> Date {
    Date::new(&(ts * 1000.0).into())
}

/// A flat list, oldest first.
pub fn list(rows: Signal<Vec<LiveRow>>, opened: Opened) -> AnyView {
    let key = |it: &LiveRow| it.row.row_id.clone();
    let first_ids = Memo::new(move |_| -> BTreeSet<_> {
        rows.read().iter().filter(|it| it.first).map(key).collect()
    });
    let item = move |LiveRow { row, .. }| {
        let id = row.row_id.clone();
        item(row, Signal::derive(move || first_ids.read().contains(&id)), None, opened)
    };
    view! {
        <ol class="events-list" part="list" role="list">
            <For each=move || rows.get() key=key children=item />
        </ol>
    }
    .into_any()
}

/// `first` gives it the square dot of a task's first row. `about` says whose row it is.
pub fn item(row: Arc<Row>, first: Signal<bool>, about: Option<String>, opened: Opened) -> AnyView {
    let (lang, kind) = (use_lang(), row.kind);
    let mark = move || match first.get() {
        true => lang.get().pick("Start of a task", "任务开始"),
        false => kind_word(kind, lang.get()),
    };
    let date = date_of(row.ts);
    let time =
        format!("{:02}:{:02}:{:02}", date.get_hours(), date.get_minutes(), date.get_seconds());
    let (text, output) = match row.call.is_some() {
        true => step(row, opened),
        false => (line(&row).into_any(), ().into_any()),
    };
    view! {
        <li class="event" part="row" data-kind=kind.name()>
            <span class="event-mark" class:first=first role="img" aria-label=mark title=mark></span>
            {text}
            <time>{time}</time>
            {about.map(|about| view! { <span class="event-about" dir="auto">{about}</span> })}
            {output}
        </li>
    }
    .into_any()
}

fn line(row: &Row) -> impl IntoView + use<> {
    view! { <span class="event-line" dir="auto">{row.line.clone()}</span> }
}

/// Asks for a call's activity, if the call is old enough for that to have left the roster.
fn in_history(live: Live, row: &Row) -> Option<Signal<Option<porthole_core::Row>>> {
    let listed_since = live.client().roster(|roster| {
        let group = roster.group(row.session.as_deref()).iter();
        group.filter(|it| it.ending().is_some()).map(|it| it.started_at as f64).reduce(f64::min)
    });
    let is_old = row.ts * 1000.0 < listed_since.unwrap_or_else(Date::now) - RECENT_MS;
    let call = Correlation { call_id: row.call.clone(), job_id: None };
    is_old.then(|| live.in_history(call, row.session.clone()))
}

/// The text and the panel of a tool call's row. It becomes a button once the call has an activity.
fn step(row: Arc<Row>, opened: Opened) -> (AnyView, AnyView) {
    let (live, lang, row) = (expect_context::<Live>(), use_lang(), StoredValue::new(row));
    let stored = row.with_value(|row| in_history(live, row));
    // What has been seen stays when the server forgets it.
    let activity = Memo::new(move |last: Option<&Option<porthole_core::Row>>| {
        let row = row.read_value();
        let listed =
            live.roster(|it| it.of_call(row.call.as_deref()?, row.session.as_deref()).cloned());
        let lost = |row| porthole_core::Row { disconnected: true, ..row };
        listed.or_else(|| last.cloned().flatten().map(lost)).or_else(|| stored?.get())
    });
    let key = Memo::new(move |_| activity.read().as_ref().map(|it| it.key.clone()));
    let is_open = Memo::new(move |_| opened.read().contains(&row.read_value().row_id));
    let toggle = move |_| {
        let (mut opened, id) = (opened.write(), row.read_value().row_id.clone());
        if !opened.remove(&id) {
            opened.insert(id);
        }
    };
    let status = move || activity.read().as_ref().map(|it| it.status.as_str());
    let state = move || {
        let activity = activity.get()?;
        Some(match (activity.status, activity.disconnected) {
            (Status::Running, true) => lang.get().pick("Disconnected", "已断开").to_owned(),
            (Status::Completed, _) => status_word(Status::Completed, lang.get()).to_owned(),
            (status, _) => activity.detail.unwrap_or(status_word(status, lang.get()).to_owned()),
        })
    };
    let text = move || match key.read().is_some() {
        false => line(&row.read_value()).into_any(),
        true => view! {
            <button
                class="event-step"
                title=words("Show or hide its output", "显示或隐藏输出")
                aria-expanded=move || is_open.get().to_string()
                on:click=toggle
            >
                {line(&row.read_value())}
                <span class="event-state" data-status=status>
                    <span>{state}</span>
                    {icon(Icon::DOWN)}
                </span>
            </button>
        }
        .into_any(),
    };
    let output = move || {
        key.track();
        let row = is_open.get().then(|| activity.get_untracked())??;
        Some(view! { <ActivityPanel row max_lines=PANEL_LINES /> })
    };
    (text.into_any(), output.into_any())
}
