//! An edit's diff.

use leptos::prelude::*;
use porthole_core::turn::{DiffLine, Side, diff_lines};

use super::wording;
use crate::boxed::{boxed, maybe, text};
use crate::lang::{use_lang, words};

/// More lines than these wait for a click.
const FIRST_LINES: usize = 300;

pub fn diff(diff: String) -> AnyView {
    let (lang, is_whole) = (use_lang(), RwSignal::new(false));
    let hidden = diff_lines(&diff).len().saturating_sub(FIRST_LINES);
    let lines = move || {
        let count = if is_whole.get() { usize::MAX } else { FIRST_LINES };
        diff_lines(&diff).into_iter().take(count).map(line).collect::<Vec<_>>()
    };
    let more = move || {
        let label = text(move || wording::more_lines(hidden, lang.get()));
        view! { <button class="conversation-more" on:click=move |_| is_whole.set(true)>{label}</button> }
    };
    view! {
        <div class="diff" part="diff" tabindex="0" role="group" aria-label=words("Diff", "差异")><div>{boxed(lines)}</div></div>
        {maybe(move || (hidden > 0 && !is_whole.get()).then(more))}
    }
    .into_any()
}

fn line(DiffLine { side, number, text }: DiffLine) -> AnyView {
    let (class, sign) = match side {
        Side::Both => ("diff-line", " "),
        Side::Added => ("diff-line added", "+"),
        Side::Removed => ("diff-line removed", "-"),
        Side::Note => ("diff-line note", " "),
    };
    view! {
        <div class=class>
            <span class="diff-number" aria-hidden="true" data-number=number.map(|it| it.to_string())></span>
            <span class="diff-sign">{sign}</span>
            <span>{text.to_owned()}</span>
        </div>
    }
    .into_any()
}
