//! One step's line, and when it is open.

use leptos::html;
use leptos::prelude::*;
use porthole_core::Row;
use porthole_core::signal::Class;
use porthole_core::turn::{State, Step};

use super::turn::Open;
use super::wording::{self, counts, mark, state_word};
use super::{Spot, body, markdown, source};
use crate::boxed::{boxed, effect, maybe, memo, text};
use crate::clock::elapsed;
use crate::glance;
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang, words};

/// A diff of more lines than this waits for a click.
const SHORT_DIFF_LINES: usize = 30;
/// Steps that are nested deeper wait for one too.
const OPEN_DEPTH: usize = 4;

pub fn step(open: Open, id: String, depth: usize) -> AnyView {
    let (Open { shared, outline, wanted }, id) = (open, StoredValue::new(id));
    let told = memo(move |last: Option<&Step>| {
        outline.read().step(&id.read_value()).or(last).cloned().unwrap_or_default()
    });
    let root = NodeRef::<html::Li>::new();
    let is_named = memo(move |_| wanted.read().first() == Some(&*id.read_value()));
    effect(move || {
        root.get().filter(|_| is_named.get()).iter().for_each(|root| shared.following.reveal(root))
    });
    let (state, content) = match told.read_untracked().class {
        Class::Say => {
            let said =
                memo(move |_| told.with(|it| it.matter.text.as_ref().unwrap_or(&it.title).clone()));
            (memo(|_| State::Completed), boxed(move || markdown::prose(said.get())).into_any())
        }
        _ => call(open, told, depth),
    };
    view! {
        <li class="step" part="step" class:named=boxed(move || is_named.get()) data-state=boxed(move || state.get().as_str()) tabindex="-1" node_ref=root>
            {content}
        </li>
    }
    .into_any()
}

fn call(open: Open, told: Memo<Step>, depth: usize) -> (Memo<State>, AnyView) {
    let (Open { shared, outline, wanted }, lang) = (open, use_lang());
    let id = StoredValue::new(told.get_untracked().id);
    let chosen = open.choice("step", &id.read_value());
    let is_wanted = memo(move |_| wanted.read().contains(&id.read_value()));
    let needs_row = Signal::derive(move || {
        matches!(told.read().status, State::Running | State::Failed)
            || chosen.get() == Some(true)
            || is_wanted.get()
    });
    let activity =
        source::activity(shared.live, memo(move |_| told.read().activity.clone()), needs_row);
    let step = memo(move |_| {
        let mut step = told.get();
        activity.read().iter().flatten().for_each(|row| step.settle_by(row));
        step
    });
    let state = memo(move |_| step.read().status);
    let glance = glance::of(move || activity.get().flatten());
    let nested = memo(move |_| {
        let outline = outline.read();
        let ids = outline.items(Some(&id.read_value())).iter().flat_map(|item| &item.steps);
        let (all, calls) =
            ids.filter_map(|id| outline.step(id)).fold((0, 0), |(all, calls), step| {
                (all + 1, calls + u64::from(step.class != Class::Say))
            });
        (all > 0).then_some(calls)
    });
    let has_body = memo(move |_| nested.get().is_some() || body::has_any(&step.read()));
    let is_open = memo(move |was: Option<&bool>| {
        let step = step.read();
        let is_read =
            was == Some(&true) && (step.status == State::Failed || !shared.following.is_on());
        let by_itself = is_wanted.get() || is_read || depth < OPEN_DEPTH && opens_by_itself(&step);
        has_body.get() && chosen.get().unwrap_or(by_itself)
    });
    let toggle = move |_| {
        shared.following.stop();
        chosen.set(Some(!is_open.get_untracked()));
    };
    let head = move || {
        let gist = memo(move |_| gist(&step.read(), is_open.get()));
        let change = memo(move |_| {
            step.with(|it| {
                let is_real = it.status.is_open() || it.status == State::Completed;
                it.matter
                    .added
                    .or(it.matter.removed)
                    .filter(|_| is_real)
                    .map(|_| (it.matter.added, it.matter.removed))
            })
        });
        let quiet_since = move || {
            let row: Row = activity
                .get()?
                .filter(|_| state.get() == State::Running && !step.read().background)?;
            glance::quiet_since(&row)
        };
        view! {
            {mark(state)}
            <span class="step-gist">
                <span dir="auto">{text(move || gist.get().0)}</span>
                {maybe(move || gist.get().1.map(|code| view! { " " <code>{code}</code> }))}
            </span>
            {maybe(move || change.get().map(|(added, removed)| counts(added.unwrap_or(0), removed.unwrap_or(0))))}
            <span class="step-facts">
                {glance::liveness("step-silence", quiet_since, glance.into())}
                {glance::progress(glance.into())}
                <span class="step-outcome">{text(move || outcome(&step.read(), lang.get()))}</span>
                <span>{text(move || facts(&step.read(), nested.get(), lang.get()))}</span>
                <span>{maybe(move || glance::usually(&glance.read(), lang.get()).filter(|_| state.get().is_open()))}</span>
            </span>
        }
        .into_any()
    };
    let head = move || {
        match has_body.get() {
        true => view! { <button class="step-head" aria-expanded=text(move || is_open.get().to_string()) on:click=toggle>{head()}</button> }.into_any(),
        false => view! { <div class="step-head">{head()}</div> }.into_any(),
    }
    };
    let place =
        Spot { turn: outline.read_untracked().turn().id.clone(), step: Some(id.get_value()) };
    let name = view! { {icon(Icon::LINK)} <span class="term-unseen">{words("Link to this step", "此步骤的链接")}</span> };
    let cause = memo(move |_| {
        let error = || {
            Some(
                step.read()
                    .matter
                    .error
                    .as_deref()?
                    .lines()
                    .find(|line| !line.trim().is_empty())?
                    .to_owned(),
            )
        };
        let late = || {
            let load = glance.read().vitals.as_ref().map(|it| format!(" · {}", glance::load(it)));
            let words = lang.get().pick("Its output comes when it ends", "输出将在它结束时给出");
            format!("{words}{}", load.unwrap_or_default())
        };
        let line = || glance::open_line(&glance.read(), state.get().into()).or_else(error);
        body::awaits_output(&step.read()).then(late).or_else(|| line().filter(|_| !is_open.get()))
    });
    // Whoever is using what has opened by itself keeps it.
    let keep = move || chosen.set(Some(true));
    let inside = move || {
        let has_nested = memo(move |_| nested.get().is_some());
        view! {
            <div class="step-body" on:pointerdown=move |_| keep() on:focusin=move |_| keep()>
                {body::body(open, step, activity, has_nested, depth)}
            </div>
        }
    };
    let content = view! {
        <div class="step-line">{boxed(head)} {shared.link(place, "step-link", name.into_any())}</div>
        {maybe(move || cause.get().map(|line| view! { <p class="step-cause">{line}</p> }))}
        {maybe(move || is_open.get().then(|| untrack(inside)))}
    };
    (state, content.into_any())
}

fn opens_by_itself(step: &Step) -> bool {
    let is_short = |diff: &String| diff.lines().nth(SHORT_DIFF_LINES).is_none();
    match step.status {
        State::Waiting => true,
        _ if body::awaits_output(step) => false,
        State::Running if step.activity.is_some() || step.class == Class::Agent => true,
        State::Running | State::Completed => step.matter.diff.as_ref().is_some_and(is_short),
        _ => false,
    }
}

/// Its words, and the command or path after them, which an open command shows in full below.
fn gist(Step { title, matter, .. }: &Step, is_open: bool) -> (String, Option<String>) {
    let code = match (&matter.command, &matter.path) {
        (Some(command), _) if !is_open || command == title => command.lines().next(),
        (None, Some(path)) => Some(path.as_str()),
        _ => None,
    };
    match code.map(|code| (title.strip_suffix(code), code)) {
        Some((Some(words), code)) => (words.trim_end().to_owned(), Some(code.to_owned())),
        Some((None, code)) if !title.contains(code) => (title.clone(), Some(code.to_owned())),
        _ => (title.clone(), None),
    }
}

fn outcome(step: &Step, lang: Lang) -> String {
    match (step.status, step.matter.exit_code) {
        (State::Failed, Some(code)) => lang.pick(format!("exit {code}"), format!("退出码 {code}")),
        (State::Running | State::Completed, _) => String::new(),
        (state, _) => state_word(state, lang).to_owned(),
    }
}

fn facts(step: &Step, nested: Option<u64>, lang: Lang) -> String {
    let time = match step.duration_ms {
        Some(ms) => Some(elapsed(0, Some(ms), lang)),
        None => step.status.is_open().then(|| elapsed(step.started_at, None, lang)),
    };
    let background = step.background.then(|| lang.pick("background", "后台").to_owned());
    let parts = [nested.map(|steps| wording::steps(steps, lang)), background, time];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
