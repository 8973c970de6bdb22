//! One narrated row.

use std::collections::HashSet;
use std::sync::Arc;

use js_sys::Date;
use leptos::prelude::*;
use porthole_core::Status;
use porthole_core::events::{Event, Kind, LiveEvent};

use super::phrases::line_of;
use super::step::step;
use crate::boxed::{boxed, memo, text};
use crate::lang::{Lang, use_lang};

/// The ids of the rows in one list whose output is showing.
pub type Opened = RwSignal<HashSet<String>>;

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

/// The time of day of a row's `ts`, by the reader's clock.
pub fn clock_time(ts: f64) -> String {
    let date = date_of(ts);
    format!("{:02}:{:02}:{:02}", date.get_hours(), date.get_minutes(), date.get_seconds())
}

/// A flat list, oldest first.
pub fn list(rows: Signal<Vec<LiveEvent>>, opened: Opened) -> AnyView {
    let key = |it: &LiveEvent| it.event.row_id.clone();
    let first_ids = memo(move |_| -> HashSet<_> {
        rows.read().iter().filter(|it| it.first).map(key).collect()
    });
    let item = move |LiveEvent { event: row, .. }| {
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
pub fn item(
    row: Arc<Event>,
    first: Signal<bool>,
    about: Option<AnyView>,
    opened: Opened,
) -> AnyView {
    let (lang, kind) = (use_lang(), row.kind);
    let mark = move || match first.get() {
        true => lang.get().pick("Start of a task", "任务开始"),
        false => kind_word(kind, lang.get()),
    };
    let (time, status) = (clock_time(row.ts), row.mishap().map(Status::as_str));
    let (words, output) = match row.call.is_some() {
        true => step(row, opened),
        false => (line(row).into_any(), ().into_any()),
    };
    view! {
        <li class="event" part="row" data-kind=kind.name() data-status=status>
            <span class="event-mark" class:first=boxed(move || first.get()) role="img" aria-label=text(mark) title=text(mark)></span>
            {words}
            <time>{time}</time>
            {about.map(|about| view! { <span class="event-about" dir="auto">{about}</span> })}
            {output}
        </li>
    }
    .into_any()
}

pub fn line(row: Arc<Event>) -> impl IntoView {
    let lang = use_lang();
    view! { <span class="event-line" dir="auto">{text(move || line_of(&row, lang.get()))}</span> }
}
