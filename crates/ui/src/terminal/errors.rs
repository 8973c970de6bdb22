//! A failed activity's errors: which one is in view, the way to the others, and their marks.

use leptos::prelude::*;

use super::toolbar::button;
use super::{Panel, wording};
use crate::boxed::{effect, maybe, memo, text};
use crate::icons::Icon;
use crate::lang::use_lang;

/// `asked` is a line that the reader wants instead.
pub fn bar(Panel { viewport, insight, .. }: Panel, asked: Signal<Option<u64>>) -> impl IntoView {
    let lang = use_lang();
    let errors =
        memo(move |_| insight.glance.with(|it| Some((it.cause.clone()?, it.later_errors.clone()))));
    effect(move || {
        let opens = asked.get_untracked().is_none() && insight.opens_at_cause.get_untracked();
        let errors = errors.get();
        viewport.update(|viewport| viewport.set_errors(errors, opens));
    });
    let standing = memo(move |_| viewport.report.with(|report| report.errors));
    let has_any = memo(move |_| standing.get().total > 0);
    let step = move |forwards| _ = viewport.update(|viewport| viewport.next_error(forwards));
    maybe(move || {
        has_any.get().then(|| {
            view! {
                <div class="term-errors" part="errors">
                    <span role="status">{text(move || wording::errors(standing.get().current, standing.get().total, lang.get()))}</span>
                    {button(Icon::UP, ("Previous error", "上一处错误"), move || step(false))}
                    {button(Icon::DOWN, ("Next error", "下一处错误"), move || step(true))}
                </div>
            }
        })
    })
}

/// Where they are, along the scrollbar.
pub fn marks(Panel { viewport, insight, .. }: Panel) -> impl IntoView {
    let places = memo(move |_| {
        let (first, last) = viewport.report.with(|report| report.errors.lines)?;
        let glance = insight.glance.read();
        let numbers = glance.cause.iter().map(|cause| &cause.line).chain(&glance.later_errors);
        let place = |number: &u64| {
            number.saturating_sub(first).min(last - first) * 1000 / (last - first + 1)
        };
        Some(numbers.map(place).collect::<Vec<_>>())
    });
    let mark = |place: u64| view! { <i style:top=format!("{}.{}%", place / 10, place % 10)></i> };
    maybe(move || {
        places.get().map(|all| view! { <div class="term-marks" aria-hidden="true">{all.into_iter().map(mark).collect::<Vec<_>>()}</div> })
    })
}
