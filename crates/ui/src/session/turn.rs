//! One turn: a line while it is folded, and else its prompt, steps and answer.

use std::sync::Arc;

use leptos::html;
use leptos::prelude::*;
use porthole_core::turn::{Head, Outline, State};

use super::source::{self, Reading};
use super::wording::{self, mark, state_word};
use super::{Shared, Spot, aside, markdown, steps};
use crate::boxed::{boxed, effect, maybe, memo, text};
use crate::clock::{elapsed, is_today, moment};
use crate::events::pulse;
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::panel::StreamOnlyOnScreen;
use crate::status::in_language;

/// What the parts of one open turn share.
#[derive(Clone, Copy)]
pub struct Open {
    pub shared: Shared,
    pub outline: Signal<Arc<Outline>>,
    /// The ids of the step that the address names, and of all that it stands under.
    pub wanted: Memo<Vec<String>>,
}

impl Open {
    /// What the reader has chosen for a line of this turn.
    pub fn choice(self, sort: &str, step: &str) -> RwSignal<Option<bool>> {
        self.shared.choice(sort, &format!("{} {step}", self.outline.read_untracked().turn().id))
    }
}

pub fn turn(shared: Shared, first: Head) -> AnyView {
    provide_context(StreamOnlyOnScreen);
    let (lang, heads, id) = (use_lang(), shared.turns.heads, StoredValue::new(first.id.clone()));
    let head = memo(move |last: Option<&Head>| {
        heads
            .read()
            .iter()
            .flatten()
            .rfind(|head| head.id == first.id)
            .or(last)
            .unwrap_or(&first)
            .clone()
    });
    let is_last = memo(move |_| {
        heads.read().iter().flatten().next_back().is_some_and(|last| last.id == *id.read_value())
    });
    let place = memo(move |_| shared.place.get().filter(|place| place.turn == *id.read_value()));
    let (state, chosen) =
        (memo(move |_| head.read().status), shared.choice("turn", &id.read_value()));
    let is_open = memo(move |was: Option<&bool>| {
        // It does not fold under a reader's eyes.
        let is_read = was == Some(&true) && !shared.following.is_on();
        chosen
            .get()
            .unwrap_or(is_last.get() | state.get().is_open() | place.read().is_some() | is_read)
    });
    let root = NodeRef::<html::Article>::new();
    effect(move || {
        let (Some(place), Some(root)) = (place.get(), root.get()) else { return };
        chosen.set(Some(true));
        if place.step.is_none() {
            shared.following.reveal(&root);
        }
    });
    let toggle = move |_| {
        shared.following.park();
        chosen.set(Some(!is_open.get_untracked()));
    };
    let prompt = text(move || match head.get().prompt {
        prompt if prompt.is_empty() => {
            lang.get().pick("The agent went on by itself", "智能体自行继续").into()
        }
        prompt => prompt,
    });
    let answer = memo(move |_| head.get().answer.filter(|_| !is_open.get()));
    let totals = text(move || {
        let (head, lang) = (head.read(), lang.get());
        let time = (head.finished_at.is_some() || head.status.is_open())
            .then(|| elapsed(head.started_at, head.finished_at, lang));
        let date =
            (!is_today(head.started_at) && !is_open.get()).then(|| moment(head.started_at, lang));
        date.into_iter()
            .chain(head.steps.map(|steps| wording::steps(steps, lang)))
            .chain(time)
            .collect::<Vec<_>>()
            .join(" · ")
    });
    view! {
        <article class="turn" part="turn" tabindex="-1" node_ref=root data-state=boxed(move || state.get().as_str())>
            <h2 class="turn-line">
                <button aria-expanded=text(move || is_open.get().to_string()) on:click=toggle>
                    {mark(state)}
                    <span class="turn-gist">
                        <span class="turn-asked" dir="auto">{prompt}</span>
                        {maybe(move || answer.get().map(|it| view! { " — " {markdown::line(it)} }))}
                    </span>
                    <span class="turn-totals">{totals}</span>
                    {icon(Icon::DOWN)}
                </button>
            </h2>
            {maybe(move || is_open.get().then(|| untrack(|| opened(shared, head, place))))}
        </article>
    }
    .into_any()
}

fn opened(shared: Shared, head: Memo<Head>, place: Memo<Option<Spot>>) -> AnyView {
    let reading: Reading =
        source::read(shared.live, shared.turns.session.get().unwrap_or_default(), head);
    let outline = Signal::derive(move || reading.get().and_then(Result::ok).unwrap_or_default());
    let wanted = memo(move |_| {
        let step = place.get().and_then(|place| place.step);
        step.map(|step| outline.read().lineage(&step)).unwrap_or_default()
    });
    let outcome = memo(move |_| {
        reading.read().as_ref().map(|it| it.as_ref().map(|_| ()).map_err(Clone::clone))
    });
    let failed = words("This turn could not be read: ", "无法读取这一轮：");
    boxed(move || match outcome.get() {
        None => view! { <p class="turn-note">{words("Loading…", "加载中…")}</p> }.into_any(),
        Some(Err(cause)) => {
            let cause = in_language(&cause, use_lang().get());
            view! { <p class="turn-note" role="alert">{failed} {cause}</p> }.into_any()
        }
        Some(Ok(())) => untrack(|| whole(Open { shared, outline, wanted }, head)),
    })
    .into_any()
}

fn whole(open: Open, head: Memo<Head>) -> AnyView {
    let (lang, Open { shared, outline, .. }) = (use_lang(), open);
    let Head { id, started_at, .. } = head.get();
    let prompt = memo(move |_| outline.read().turn().prompt.clone());
    let answer = memo(move |_| outline.read().turn().answer.clone());
    let state = memo(move |_| outline.read().turn().status);
    let is_incomplete = memo(move |_| outline.read().turn().incomplete);
    let is_brief = memo(move |_| head.read().key.is_none());
    let time =
        move || view! { <time>{text(move || moment(started_at, lang.get()))}</time> }.into_any();
    let time = shared.link(Spot { turn: id, step: None }, "turn-link", time()).unwrap_or_else(time);
    let note = |en, zh| view! { <p class="turn-note">{words(en, zh)}</p> };
    let ending = move || {
        let state = Some(state.get()).filter(|it| !it.is_open() && *it != State::Completed)?;
        Some(view! { <p class="turn-ending">{text(move || state_word(state, lang.get()))}</p> })
    };
    view! {
        <div class="turn-body">
            <div class="turn-main">
                <div class="turn-prompt" part="prompt">
                    {maybe(move || Some(prompt.get()).filter(|it| !it.is_empty()).map(|it| view! { <p dir="auto" tabindex=is_long(&it).then_some("0") class:long=is_long(&it)>{it.clone()}</p> }))}
                    {time}
                </div>
                {steps::list(open, None, 0)}
                {thinking(open)}
                {maybe(ending)}
                {maybe(move || answer.get().map(|it| view! { <div class="turn-answer" part="answer">{markdown::prose(it)}</div> }))}
                {maybe(move || is_incomplete.get().then(|| note("A part of this turn is lost, or was past a limit.", "这一轮有部分内容已丢失或超出上限。")))}
                {maybe(move || is_brief.get().then(|| note("Only the journal's short lines are kept of this turn.", "这一轮只保留了日志中的简短记录。")))}
            </div>
            {aside::aside(open)}
        </div>
    }
    .into_any()
}

/// A pasted log scrolls in a box of its own.
fn is_long(prompt: &str) -> bool {
    prompt.len() > 2_000 || prompt.lines().count() > 20
}

/// While no step runs, the model is at work, unless it has been silent for too long.
fn thinking(Open { shared, outline, .. }: Open) -> impl IntoView {
    let is_thinking = memo(move |_| {
        let outline = outline.read();
        let turn = outline.turn();
        turn.status == State::Running
            && turn.steps.iter().all(|step| step.background || !step.status.is_open())
    });
    maybe(move || {
        is_thinking.get().then(|| {
            let lull = memo(move |_| {
                let session = shared.turns.session.get()?;
                let newest = shared.live.events(|events| Some(events.room(&session)?.ts))?;
                pulse::lull(shared.live, Some(&session), newest)
            });
            view! { <p class="turn-thinking">{pulse::dots(lull)} {words("Working", "工作中")} {pulse::note(lull)}</p> }
        })
    })
}
