//! One activity in a line: what it is, whether it is alive, and how it ended.

use leptos::prelude::*;
use porthole_core::{Row, Status};

use crate::boxed::{boxed, maybe, memo, text};
use crate::clock::{elapsed, moment};
use crate::glance;
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang};
use crate::status::{StatusDot, in_language, outcome_word, spoken};

/// The button that stands for an activity. `toggle` gets its key.
pub fn roster_row(row: Memo<Row>, expanded: Memo<bool>, toggle: Callback<String>) -> impl IntoView {
    row_button(row, expanded, toggle, true)
}

/// The same. One that opens no panel `in_place` leads elsewhere, and is named by what it holds, as a link is.
pub(super) fn row_button(
    row: Memo<Row>,
    expanded: Memo<bool>,
    toggle: Callback<String>,
    in_place: bool,
) -> impl IntoView {
    let lang = use_lang();
    let (name, unspoken) =
        (move || name(&row.read(), expanded.get(), lang.get()), (!in_place).then_some("true"));
    let status = memo(move |_| row.read().status);
    let glance = glance::of(move || Some(row.get()));
    let line = memo(move |_| {
        glance::open_line(&glance.read(), status.get())
            .filter(|line| row.read().detail.as_ref() != Some(line))
    });
    let cause = boxed(move || line.get().filter(|_| status.get() == Status::Failed));
    view! {
        <button
            class="roster-row"
            part="row"
            data-item=row.read_untracked().key.clone()
            {..leptos::attr::custom::custom_attribute("aria-description", cause)}
            data-status=text(move || status.get().as_str())
            aria-expanded=text(move || expanded.get().to_string())
            aria-label=in_place.then(|| text(name))
            on:click=move |_| toggle.run(row.with_untracked(|row| row.key.clone()))
        >
            {(!in_place).then(|| spoken(text(name)))}
            <StatusDot status />
            <span class="roster-kind" aria-hidden=unspoken>{text(move || row.read().kind.clone())}</span>
            <span class="roster-label" aria-hidden=unspoken title=text(move || row.read().label.clone())>
                {text(move || row.read().label.clone())}
            </span>
            <span class="roster-facts" aria-hidden=unspoken>
                <span class="roster-state">{text(move || state(&row.read(), lang.get()))}</span>
                {glance::liveness("roster-quiet", move || glance::quiet_since(&row.read()), glance.into())}
                <span class="roster-when" aria-hidden="true">
                    {maybe(move || row.read().finished_at.map(|at| moment(at, lang.get())))}
                </span>
                <span class="roster-time">
                    {text(move || row.with(|row| elapsed(row.started_at, row.finished_at, lang.get())))}
                </span>
            </span>
            {icon(Icon::DOWN)}
            <span class="roster-glance" aria-hidden="true">
                <span class="roster-line">{maybe(move || line.get().filter(|_| !expanded.get()))}</span>
                {glance::progress(glance.into())}
                <span class="roster-usual">{maybe(move || glance::usually(&glance.read(), lang.get()))}</span>
            </span>
        </button>
    }
}

/// The detail, or else the status word.
fn state(row: &Row, lang: Lang) -> String {
    note(row, lang)
        .unwrap_or_else(|| outcome_word(row.status, row.detail.as_deref(), lang).to_owned())
}

/// What it says of itself beside its status.
pub fn note(row: &Row, lang: Lang) -> Option<String> {
    if row.disconnected {
        return Some(lang.pick("producer disconnected", "生产者已断开").to_owned());
    }
    let detail = row.detail.as_deref().filter(|detail| !detail.is_empty() && !row.is_lost())?;
    Some(in_language(detail, lang))
}

/// It always has the status, and no time: a name that ticks would be read out again and again.
pub fn name(row: &Row, expanded: bool, lang: Lang) -> String {
    let action = if expanded {
        lang.pick("Hide output of ", "隐藏输出：")
    } else {
        lang.pick("Show output of ", "显示输出：")
    };
    let note = note(row, lang);
    let parts = [
        Some(row.label.as_str()),
        Some(outcome_word(row.status, row.detail.as_deref(), lang)),
        note.as_deref(),
    ];
    action.to_owned() + &parts.into_iter().flatten().collect::<Vec<_>>().join(lang.pick(", ", "，"))
}
