//! A list of steps, of which a long one shows its end.

use std::collections::BTreeSet;

use leptos::prelude::*;
use porthole_core::signal::Class;
use porthole_core::turn::{Item, State};

use super::step::step;
use super::turn::Open;
use super::wording;
use crate::boxed::{boxed, maybe, memo, text};
use crate::clock::elapsed;
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang};

/// How many lines show at first, and how many more at each request.
const PAGE: usize = 60;

/// The steps under `parent`, which is `depth` deep.
pub fn list(open: Open, parent: Option<String>, depth: usize) -> AnyView {
    let items = memo(move |_| open.outline.read().items(parent.as_deref()).to_vec());
    paged(open, items, depth)
}

fn paged(open: Open, items: Memo<Vec<Item>>, depth: usize) -> AnyView {
    let (lang, following) = (use_lang(), open.shared.following);
    let (earlier, later) = (RwSignal::new(0), RwSignal::new(0));
    let wanted = memo(move |_| {
        let wanted = open.wanted.read();
        items.read().iter().position(|item| item.steps.iter().any(|id| wanted.contains(id)))
    });
    // Where the first page starts. It moves on only while the reader follows the end.
    let anchor = memo(move |last: Option<&usize>| {
        let newest = items.read().len().saturating_sub(PAGE);
        let around = wanted.get().map(|place| place.saturating_sub(PAGE / 2));
        around.or(last.copied().filter(|_| !following.is_on())).unwrap_or(newest).min(newest)
    });
    let range = memo(move |_| {
        let (count, anchor) = (items.read().len(), anchor.get());
        let end = if wanted.get().is_some() { anchor + PAGE + later.get() } else { count };
        anchor.saturating_sub(earlier.get())..end.min(count)
    });
    let shown = move || {
        let (outline, range) = (open.outline.read(), range.get());
        // What asks for a person shows, however far back it is.
        let asks = |item: &Item| {
            outline.step(&item.steps[0]).is_some_and(|step| step.status == State::Waiting)
        };
        let items = items.read();
        let listed =
            items.iter().enumerate().filter(|(place, item)| range.contains(place) || asks(item));
        listed.map(|(_, item)| (item.steps[0].clone(), item.is_quiet)).collect::<Vec<_>>()
    };
    let line = move |(first, is_quiet): (String, bool)| match is_quiet {
        true => quiet(open, items, first, depth),
        false => step(open, first, depth),
    };
    let more = move |count: Memo<usize>,
                     added: RwSignal<usize>,
                     label: fn(usize, Lang) -> String| {
        let any = memo(move |_| count.get() > 0);
        let show = move |_| {
            following.stop();
            *added.write() += PAGE;
        };
        let button = move || view! { <button class="conversation-more" on:click=show>{text(move || label(count.get(), lang.get()))}</button> };
        maybe(move || any.get().then(button))
    };
    view! {
        {more(memo(move |_| range.read().start), earlier, wording::earlier_steps)}
        <ol class="steps" role="list"><For each=shown key=Clone::clone children=line /></ol>
        {more(memo(move |_| items.read().len() - range.read().end), later, wording::later_steps)}
    }
    .into_any()
}

/// Reads and searches in a row, as one line.
fn quiet(open: Open, items: Memo<Vec<Item>>, first: String, depth: usize) -> AnyView {
    let (lang, chosen) = (use_lang(), open.choice("reads", &first));
    let ids = memo(move |_| {
        let own = items.read().iter().rfind(|item| item.steps[0] == first).cloned();
        own.map(|item| item.steps).unwrap_or_default()
    });
    let is_open = memo(move |_| {
        chosen.get().unwrap_or_else(|| open.wanted.read().iter().any(|id| ids.read().contains(id)))
    });
    let facts = memo(move |_| {
        let (outline, ids) = (open.outline.read(), ids.read());
        let steps = || ids.iter().filter_map(|id| outline.step(id));
        let files: BTreeSet<_> = steps()
            .filter(|it| it.class == Class::Read)
            .map(|it| it.matter.path.as_ref().unwrap_or(&it.id))
            .collect();
        let searches = steps().filter(|step| step.class == Class::Search).count();
        let ran = steps().try_fold(0, |sum: u64, step| Some(sum.saturating_add(step.duration_ms?)));
        (files.len() as u64, searches as u64, ran, steps().any(|step| step.status.is_open()))
    });
    let toggle = move |_| {
        open.shared.following.stop();
        chosen.set(Some(!is_open.get_untracked()));
    };
    let each = move || {
        let single = |id: &String| Item { steps: vec![id.clone()], is_quiet: false };
        let items = memo(move |_| ids.read().iter().map(single).collect());
        view! { <div class="step-body nested">{paged(open, items, depth + 1)}</div> }
    };
    view! {
        <li class="step quiet" data-state=boxed(move || if facts.get().3 { "running" } else { "completed" })>
            <div class="step-line">
                <button class="step-head" aria-expanded=text(move || is_open.get().to_string()) on:click=toggle>
                    <span class="mark">{icon(Icon::DOWN)}</span>
                    <span class="step-gist">{text(move || wording::looked(facts.get().0, facts.get().1, lang.get()))}</span>
                    <span class="step-facts">{text(move || facts.get().2.map(|ms| elapsed(0, Some(ms), lang.get())).unwrap_or_default())}</span>
                </button>
            </div>
            {maybe(move || is_open.get().then(|| untrack(each)))}
        </li>
    }
    .into_any()
}
