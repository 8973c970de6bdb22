//! How a glance reads: whether work is stuck, how far it is, and why it failed.

use leptos::prelude::*;
use porthole_client::Connection;
use porthole_core::glance::{Exertion, Glance, LATE_OUTPUT, Vitals};
use porthole_core::{Row, Status};

use crate::boxed::{boxed, maybe, memo, text};
use crate::clock::{SILENCE_LONG_MS, SILENCE_SHOWN_MS, duration, now};
use crate::lang::{Lang, use_lang, words};
use crate::live::Live;

/// A row's glance, from the connection in context. It is empty where there is none.
pub fn of(row: impl Fn() -> Option<Row> + Send + Sync + 'static) -> Memo<Glance> {
    let live = use_context::<Live>();
    memo(move |_| {
        live.zip(row()).and_then(|(live, row)| live.additions(&row).glance).unwrap_or_default()
    })
}

/// When a running row's silence began. Of one whose output is not arriving, nobody knows.
pub fn quiet_since(row: &Row) -> Option<u64> {
    (row.status == Status::Running
        && !row.disconnected
        && row.detail.as_deref() != Some(LATE_OUTPUT))
    .then(|| row.last_output_at.unwrap_or(row.started_at))
}

/// The line that matters: the cause of a failure, or else the last line.
pub fn line(glance: &Glance) -> Option<String> {
    glance.cause.as_ref().map(|cause| &cause.text).or(glance.line.as_ref()).cloned()
}

/// The same, only for work that runs or has failed, so that a list of successes stays quiet.
pub fn open_line(glance: &Glance, status: Status) -> Option<String> {
    line(glance).filter(|_| matches!(status, Status::Running | Status::Failed))
}

/// Says whether quiet work is slow or stuck. `since` gives when the silence began.
pub fn liveness(
    class: &'static str,
    since: impl Fn() -> Option<u64> + Send + Sync + 'static,
    glance: Signal<Glance>,
) -> AnyView {
    let (lang, since) = (use_lang(), boxed(since));
    let live = use_context::<Live>();
    // With the server out of reach, it is the page that hears nothing.
    let is_heard = move || live.is_none_or(|live| live.connection() == Connection::Open);
    let quiet =
        memo(move |_| since().filter(|_| is_heard()).map(|since| now().saturating_sub(since)));
    let vitals = memo(move |_| glance.read().vitals.clone());
    let words = move || quiet_words(quiet.get()?, vitals.get(), lang.get());
    let is_long = boxed(move || match vitals.read().as_ref().map(|it| it.state) {
        Some(Exertion::Busy) => false,
        state => state == Some(Exertion::Input) || quiet.get() >= Some(SILENCE_LONG_MS),
    });
    let title = boxed(move || vitals.read().as_ref().map(load));
    view! { <span class=class class:long=is_long title=title>{maybe(words)}</span> }.into_any()
}

/// What its processes use.
pub(crate) fn load(vitals: &Vitals) -> String {
    format!("{} · {} · {} MB", vitals.process, cpu(vitals), vitals.rss_bytes / 1_000_000)
}

fn cpu(vitals: &Vitals) -> String {
    format!("{}% CPU", (vitals.cpu * 100.0).round() as u64)
}

pub(crate) fn quiet_words(ms: u64, vitals: Option<Vitals>, lang: Lang) -> Option<String> {
    let time = duration(ms, lang);
    Some(match vitals.as_ref().map(|it| (it.state, &it.process, cpu(it))) {
        Some((Exertion::Input, ..)) => lang.pick("Waiting for input", "等待输入").to_owned(),
        _ if ms < SILENCE_SHOWN_MS => return None,
        Some((Exertion::Busy, process, cpu)) => lang.pick(
            format!("Quiet for {time}, but busy: {process}, {cpu}"),
            format!("{time}无输出，但仍在忙：{process}，{cpu}"),
        ),
        Some(_) => {
            lang.pick(format!("no output for {time}, and idle"), format!("{time}无输出，且空闲"))
        }
        None => lang.pick(format!("no output for {time}"), format!("{time}无输出")),
    })
}

/// How long the command usually takes. What takes less than a second is not worth a word.
pub fn usually(glance: &Glance, lang: Lang) -> Option<String> {
    let time = duration(glance.usual_ms.filter(|ms| *ms >= 1000)?.saturating_add(500), lang);
    Some(lang.pick(format!("usually {time}"), format!("通常 {time}")))
}

/// A bar, with the percentage and the time left. It is absent while there is no progress.
pub fn progress(glance: Signal<Glance>) -> AnyView {
    let lang = use_lang();
    let percent = memo(move |_| glance.read().progress.map(|it| (it * 100.0 + 1e-6) as u64));
    let has_any = memo(move |_| percent.read().is_some());
    let label = move || {
        let left = glance.read().ends_at.and_then(|at| at.checked_sub(now())).map(|ms| {
            let time = duration(ms.saturating_add(999), lang.get());
            lang.get().pick(format!(" · {time} left"), format!(" · 还剩 {time}"))
        });
        format!("{}%{}", percent.get().unwrap_or(0), left.unwrap_or_default())
    };
    let value = move || text(move || percent.get().unwrap_or(0).to_string());
    let bar = move || view! { <span class="progress"><progress max="100" value=value() aria-label=words("Progress", "进度")></progress>{text(label)}</span> };
    maybe(move || has_any.get().then(bar)).into_any()
}
