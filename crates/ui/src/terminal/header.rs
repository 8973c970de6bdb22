//! The prompt and the facts: what runs, how it stands, and whether it is stuck.

use leptos::prelude::*;
use porthole_core::Status;
use porthole_core::glance::LATE_OUTPUT;

use super::{Insight, Panel};
use crate::boxed::{maybe, memo, text};
use crate::lang::{use_lang, words};
use crate::status::{StatusDot, in_language, outcome_word};
use crate::{clock, glance};

pub fn header(Panel { facts, insight: Insight { glance, place, .. }, .. }: Panel) -> impl IntoView {
    let lang = use_lang();
    let status = memo(move |_| facts.with(|facts| facts.status));
    let state =
        memo(move |_| facts.with(|it| outcome_word(it.status, it.detail.as_deref(), lang.get())));
    let label = move || facts.with(|facts| facts.label.clone());
    let detail =
        move || facts.with(|it| in_language(it.detail.as_deref().unwrap_or_default(), lang.get()));
    let elapsed = move || {
        let facts = facts.read();
        let known = facts.started_at > 0
            && (facts.status == Status::Running || facts.finished_at.is_some());
        if known {
            clock::elapsed(facts.started_at, facts.finished_at, lang.get())
        } else {
            String::new()
        }
    };
    let silent_since = move || {
        let facts = facts.read();
        let known = facts.status == Status::Running && facts.started_at > 0;
        let known = known && !facts.disconnected && facts.detail.as_deref() != Some(LATE_OUTPUT);
        known.then(|| facts.last_output_at.unwrap_or(facts.started_at))
    };
    let disconnected = words("Disconnected", "连接已断开");
    let out_of_touch = move || {
        let shown = facts.with(|facts| facts.disconnected && facts.status == Status::Running);
        if shown { disconnected() } else { "" }
    };

    view! {
        <div class="term-prompt">
            <StatusDot status />
            <span class="term-label" title=text(label)>{text(label)}</span>
        </div>
        <div class="term-facts">
            // Only the status is announced: never the output, the times, or a detail that ticks.
            <span class="term-state" role="status">{text(move || state.get())}</span>
            <span class="term-pill term-detail" title=text(detail)>{text(detail)}</span>
            <span class="term-pill term-warning">{text(out_of_touch)}</span>
            <span class="term-time" title=words("Elapsed time", "已用时间")>{text(elapsed)}</span>
            <span class="term-time">{maybe(move || glance::usually(&glance.read(), lang.get()))}</span>
            {glance::progress(glance)}
            {glance::liveness("term-time", silent_since, glance)}
            <span class="term-place" aria-hidden="true">{maybe(move || place.get())}</span>
        </div>
    }
}
