//! What a step opens into: what it asks, its command and output, its diff, its input or its error.

use leptos::prelude::*;
use porthole_core::Row;
use porthole_core::turn::{Matter, State, Step};

use super::turn::Open;
use super::{diff, markdown, steps, wording};
use crate::boxed::{maybe, memo, text};
use crate::lang::{use_lang, words};
use crate::panel::ActivityPanel;

/// The height of a command's output, and of one in the background.
const LINES: (u32, u32) = (14, 5);

pub fn has_any(step: &Step) -> bool {
    let Matter { text, command, diff, input, error, options, .. } = &step.matter;
    [text, command, diff, error, &step.activity].iter().any(|it| it.is_some())
        || input.is_some()
        || !options.is_empty()
        || step.status == State::Waiting
}

/// Whether it runs, and its agent will give its output only at its end.
pub fn awaits_output(step: &Step) -> bool {
    step.matter.late_output && step.status == State::Running
}

pub fn body(
    open: Open,
    step: Memo<Step>,
    activity: Memo<Option<Option<Row>>>,
    has_nested: Memo<bool>,
    depth: usize,
) -> AnyView {
    let lang = use_lang();
    let part = |pick: fn(&Step) -> Option<String>, draw: fn(String) -> AnyView| {
        let value = memo(move |_| pick(&step.read()));
        maybe(move || value.get().map(draw))
    };
    let options = memo(move |_| step.read().matter.options.clone());
    let options = move || {
        let items: Vec<_> =
            options.get().into_iter().map(|it| view! { <li dir="auto">{it}</li> }).collect();
        (!items.is_empty()).then(|| view! { <ol class="step-options">{items}</ol> })
    };
    let key =
        memo(move |_| activity.read().as_ref().map(|row| row.as_ref().map(|row| row.key.clone())));
    let has_ended = memo(move |_| !step.read().status.is_open());
    let is_awaited = memo(move |_| awaits_output(&step.read()));
    let output = move || {
        match key.get().filter(|_| !is_awaited.get())?.and(activity.get_untracked().flatten()) {
        Some(row) => {
            let max_lines = if step.read_untracked().background { LINES.1 } else { LINES.0 };
            Some(view! { <ActivityPanel row max_lines /> }.into_any())
        }
        None => has_ended.get().then(|| {
            view! { <p class="turn-note">{words("Its output is not on the server.", "服务器上没有它的输出。")}</p> }.into_any()
        }),
    }
    };
    let nested = move || view! { <div class="nested">{steps::list(open, Some(step.get().id), depth + 1)}</div> };
    let is_waiting = memo(move |_| step.read().status == State::Waiting);
    let seat = move || {
        text(move || wording::where_to_answer(&open.outline.read().turn().seat, lang.get()))
    };
    view! {
        {part(|it| it.matter.text.clone().filter(|text| *text != it.title), markdown::prose)}
        {part(|it| it.matter.command.clone().filter(|command| *command != it.title || it.status == State::Waiting), |it| block("step-command", it))}
        {part(|it| it.matter.diff.clone(), diff::diff)}
        {part(input, |it| block("step-input", it))}
        {maybe(options)}
        {maybe(output)}
        {maybe(move || has_nested.get().then(|| untrack(nested)))}
        {part(|it| it.matter.error.clone(), |it| block("step-error", it))}
        {maybe(move || is_waiting.get().then(|| view! { <p class="step-seat" role="status">{seat()}</p> }))}
    }
    .into_any()
}

fn input(step: &Step) -> Option<String> {
    let input = step.matter.input.as_ref()?;
    Some(input.as_str().map_or_else(|| format!("{input:#}"), str::to_owned))
}

fn block(class: &'static str, text: String) -> AnyView {
    let scrolls = text.len() > 400 || text.lines().nth(10).is_some();
    view! { <pre class=class class:long=scrolls tabindex=scrolls.then_some("0")>{text}</pre> }
        .into_any()
}
