//! One task, under the message that asked for it: live, then folded.

use leptos::prelude::*;
use porthole_core::Status;
use porthole_core::board::millis;
use porthole_core::events::{Filter, Kind, LiveEvent, TaskState};

use super::paging::{Pages, ask};
use super::pulse::{self, Lull};
use super::row::{self, Opened};
use super::{translated, use_journal};
use crate::boxed::{boxed, maybe, memo, text};
use crate::clock::{duration, now};
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang, words};
use crate::live::Live;
use crate::memory;

/// How many of a live task's rows show until the reader asks for all.
const NEWEST_ROWS: usize = 8;

/// The card of a message's newest task. It draws nothing while the message has none.
#[component]
pub fn MessageCard(
    /// The message's id in its chat system.
    #[prop(into)]
    event: Signal<String>,
    /// Takes the id of the message that has a consolidated task's answer, when the reader asks for it.
    #[prop(optional, into)]
    on_reveal: Option<Callback<String>>,
) -> impl IntoView {
    RoomCard(RoomCardProps { room: Signal::stored(None), event, on_reveal })
}

/// The same for a viewer of several rooms, whose messages may have the same ids.
#[component]
pub fn RoomCard(
    /// The message's room; without one, any.
    #[prop(into)]
    room: Signal<Option<String>>,
    /// The message's id in its chat system.
    #[prop(into)]
    event: Signal<String>,
    /// Takes the id of the message that has a consolidated task's answer, when the reader asks for it.
    #[prop(optional, into)]
    on_reveal: Option<Callback<String>>,
) -> impl IntoView {
    let task = task_of_message(use_journal(), room, event);
    let id = memo(move |_| task.read().as_ref().map(|it| (it.room.clone(), it.task.id.clone())));
    maybe(move || {
        id.get().and(task.get_untracked()).map(|task| TaskCard(TaskCardProps { task, on_reveal }))
    })
}

fn task_of_message(
    live: Live,
    room: Signal<Option<String>>,
    event: Signal<String>,
) -> Memo<Option<TaskState>> {
    let task = memo(move |_| {
        live.events(|it| match &*room.read() {
            Some(room) => it.task_of_event_in(room, &event.read()).cloned(),
            None => it.task_of_event(&event.read()).cloned(),
        })
    });
    let is_known = memo(move |_| task.read().is_some());
    ask(live, move |client| {
        let (event, is_known) = (event.get(), is_known.get());
        async move { if is_known { Ok(()) } else { client.load_message(&event).await } }
    });
    task
}

/// A task's rows while it is live; then one line, which expands from the archives.
#[component]
pub fn TaskCard(
    /// The task, as last known.
    task: TaskState,
    /// Takes the id of the message that has a consolidated task's answer, when the reader asks for it.
    #[prop(optional, into)]
    on_reveal: Option<Callback<String>>,
) -> impl IntoView {
    let (live, lang) = (use_journal(), use_lang());
    let id = StoredValue::new(task.task.id.clone());
    let room = StoredValue::new(task.room.clone());
    let state = memo(move |last: Option<&TaskState>| {
        let (room, id) = (room.read_value(), id.read_value());
        live.events(|it| {
            // A task with no room may since have been given one.
            let moved = || room.is_none().then(|| it.task(&id))?;
            it.task_in(room.as_deref(), &id).or_else(moved).or(last).unwrap_or(&task).clone()
        })
    });
    let done = memo(move |_| state.read().done);
    // The reader's choice; without one, a card stays open while it is live or its output is read.
    let name = format!("{} {}", room.get_value().unwrap_or_default(), id.read_value());
    let (chosen, opened) =
        (memory::choice(format!("card {name}")), memory::ids(format!("rows {name}")));
    let whole = RwSignal::new(false);
    let expanded = memo(move |was: Option<&bool>| {
        let is_read = was == Some(&true) && (whole.get() || !opened.read().is_empty());
        chosen.get().unwrap_or(!done.get() || is_read)
    });
    let filter = memo(move |_| {
        (expanded.get() && (done.get() || whole.get())).then(|| Filter {
            room: state.read().room.clone(),
            task: Some(id.get_value()),
            since: Some(state.read().started.floor()),
            ..Filter::default()
        })
    });
    let pages = Pages::new(live, filter);
    let live_rows = memo(move |_| {
        live.events(|it| it.live_of_task_in(state.read().room.as_deref(), &id.read_value()))
    });
    let rows = memo(move |last: Option<&Vec<LiveEvent>>| {
        let history = pages.history.read();
        match history.as_ref().and_then(|history| history.rows()) {
            Some(rows) => {
                let listed = rows.iter().cloned().enumerate();
                listed
                    .map(|(at, row)| LiveEvent { event: row, first: at == 0 && pages.is_whole() })
                    .collect()
            }
            None if done.get() => last.cloned().unwrap_or_default(),
            None => newest(&live_rows.read(), opened),
        }
    });
    // No need to search on through the archives once every row is here.
    let missing = memo(move |_| state.read().rows.saturating_sub(rows.read().len() as u64));
    let earlier = move || match (missing.get(), filter.read().is_some()) {
        (0, _) => ().into_any(),
        (_, true) if pages.is_whole() => {
            let note = words("Earlier steps are no longer kept.", "更早的步骤已不再保留。");
            view! { <p class="events-note">{note}</p> }.into_any()
        }
        (_, true) => pages.more(),
        (_, false) => {
            let label = words("Show earlier", "显示更早的记录");
            view! { <button class="events-more" on:click=move |_| whole.set(true)>{label}</button> }
                .into_any()
        }
    };
    let is_queued =
        memo(move |_| matches!(&live_rows.read()[..], [only] if only.event.is_queued()));
    let lull = memo(move |_| match is_queued.get() {
        true => Some(Lull::Queued),
        false => pulse::lull(live, state.read().room.as_deref(), live_rows.read().last()?.event.ts),
    });
    let steps = memo(move |_| {
        let state = state.read();
        let is_whole = live_rows.read().len() as u64 == state.rows;
        let is_agent = live_rows.read().iter().any(|it| it.event.meaning().is_some());
        let working =
            || live_rows.read().iter().filter(|it| it.event.kind == Kind::Working).count() as u64;
        match state.done {
            true => live.events(|it| it.outcome_of(&state))?.steps,
            false => (is_agent && is_whole).then(working),
        }
    });
    let headline = move || match &state.read().outcome {
        Some(outcome) => {
            translated(&outcome.line, live.events(|it| it.outcome_of(&state.read())), lang.get())
        }
        _ if done.get() => lang.get().pick("Done", "已完成").to_owned(),
        _ if is_queued.get() => lang.get().pick("Queued", "排队中").to_owned(),
        _ => lang.get().pick("In progress", "进行中").to_owned(),
    };
    let mishap = memo(move |_| state.read().outcome.as_ref()?.status);
    let into = memo(move |_| state.read().task.into.clone());
    let body = move || view! { <div class="card-rows">{boxed(earlier)} {row::list(rows.into(), opened)}</div> };
    view! {
        <div class="card" class:done=boxed(move || done.get()) data-status=boxed(move || mishap.get().map(Status::as_str)) part="card" role="group" aria-label=words("Task", "任务")>
            <button
                class="card-head"
                aria-expanded=text(move || expanded.get().to_string())
                on:click=move |_| chosen.set(Some(!expanded.get_untracked()))
            >
                {boxed(move || match (done.get(), mishap.get()) {
                    (false, _) => pulse::dots(lull).into_any(),
                    (_, None) => icon(Icon::CHECK).into_any(),
                    (_, Some(Status::Failed)) => icon(Icon::CLOSE).into_any(),
                    (_, Some(_)) => icon(Icon::STOP).into_any(),
                })}
                <span class="card-headline" dir="auto">{text(headline)}</span>
                {pulse::note(lull)}
                <span class="card-totals">{text(move || totals(&state.read(), steps.get(), lang.get()))}</span>
                {icon(Icon::DOWN)}
            </button>
            {maybe(move || into.get().map(|event| pointer(live, room.get_value(), event, on_reveal)))}
            {maybe(move || expanded.get().then(body))}
        </div>
    }
    .into_any()
}

/// The last few rows, and all from one whose output is being read.
fn newest(rows: &[LiveEvent], opened: Opened) -> Vec<LiveEvent> {
    let read = rows.iter().position(|it| opened.read().contains(&it.event.row_id));
    rows[rows.len().saturating_sub(NEWEST_ROWS).min(read.unwrap_or(usize::MAX))..].to_vec()
}

/// An agent's events are more than its steps. Where those were not counted, each event is one.
fn totals(state: &TaskState, steps: Option<u64>, lang: Lang) -> String {
    let count = steps.unwrap_or(state.rows);
    let plural = if count == 1 { "" } else { "s" };
    let rows = lang.pick(format!("{count} step{plural}"), format!("{count} 步"));
    let end = match &state.outcome {
        Some(outcome) => millis(outcome.ts),
        None if state.done => return rows,
        None => now(),
    };
    format!("{rows} · {}", duration(end.saturating_sub(millis(state.started)), lang))
}

/// Where a consolidated task's answer is.
fn pointer(
    live: Live,
    room: Option<String>,
    event: String,
    on_reveal: Option<Callback<String>>,
) -> AnyView {
    let (lang, event) = (use_lang(), Signal::stored(event));
    let other = task_of_message(live, Signal::stored(room), event);
    let label = text(move || match other.get().and_then(|other| other.task.text) {
        Some(text) => {
            lang.get().pick(format!("Answered under “{text}”"), format!("答复见“{text}”"))
        }
        None => lang.get().pick("Answered under another message", "答复见另一条消息").to_owned(),
    });
    match on_reveal {
        Some(reveal) => {
            view! { <button class="card-pointer" on:click=move |_| reveal.run(event.get())>{label}</button> }
                .into_any()
        }
        None => view! { <p class="card-pointer">{label}</p> }.into_any(),
    }
}
