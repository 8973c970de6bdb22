//! A room's messages, newest first, each with its task's card.

use leptos::prelude::*;
use porthole_core::board::millis;
use porthole_core::events::TaskState;
use wasm_bindgen::JsCast;

use crate::clock::{is_today, moment};
use crate::events::{TaskCard, ask, clock_time, failure};
use crate::lang::{use_lang, words};
use crate::live::Live;

const PAGE: usize = 25;
/// The most that the server gives at once. Older rows are in the dock.
const MOST: usize = 1_000;

pub fn list(room: String) -> AnyView {
    let (live, room, limit) =
        (expect_context::<Live>(), StoredValue::new(room), RwSignal::new(PAGE));
    let exists =
        Memo::new(move |_| live.events(|events| events.room(&room.read_value()).is_some()));
    let failed = ask(live, move |client| {
        // One more than is shown, to learn whether there are more.
        let (room, limit, exists) = (room.get_value(), MOST.min(limit.get() + 1), exists.get());
        async move { if exists { client.load_room(&room, limit).await } else { Ok(()) } }
    });
    let tasks = Memo::new(move |_| {
        live.events(|events| {
            let room = room.read_value();
            let mut tasks: Vec<_> =
                events.tasks().filter(|it| it.room.as_ref() == Some(&*room)).collect();
            tasks.sort_by(|a, b| b.started.total_cmp(&a.started));
            tasks.into_iter().take(limit.get() + 1).cloned().collect::<Vec<_>>()
        })
    });
    let shown = move || tasks.read().iter().take(limit.get()).cloned().collect::<Vec<_>>();
    let (any, more) = (
        Memo::new(move |_| !tasks.read().is_empty()),
        Memo::new(move |_| tasks.read().len() > limit.get()),
    );
    let list = move || {
        view! {
            <ol class="messages" role="list" aria-label=words("Messages", "消息")>
                <For each=shown key=|it| it.task.id.clone() children=message />
            </ol>
        }
    };
    let show_more = move || {
        let text = words("Show earlier messages", "显示更早的消息");
        view! { <button class="show-more" on:click=move |_| *limit.write() += PAGE>{text}</button> }
    };
    view! {
        {move || any.get().then(list)}
        {move || failed.get().map(failure)}
        {move || more.get().then(show_more)}
    }
    .into_any()
}

fn message(task: TaskState) -> AnyView {
    let (live, first, room) = (expect_context::<Live>(), task.task.clone(), task.room.clone());
    // A later row may be the first to carry the message.
    let about = Memo::new(move |_| {
        live.events(|it| {
            it.task_in(room.as_deref(), &first.id).map_or(&first, |it| &it.task).clone()
        })
    });
    let (lang, started) = (use_lang(), task.started);
    let from = move || {
        let time = if is_today(millis(started)) {
            clock_time(started)
        } else {
            moment(millis(started), lang.get())
        };
        about.get().from.map_or(time.clone(), |from| format!("{from} · {time}"))
    };
    let text = move || {
        about.get().text.map(|text| view! { <p class="message-text" dir="auto">{text}</p> })
    };
    view! {
        <li class="message" id=move || about.read().event.as_deref().map(element_id) tabindex="-1">
            <p class="message-from">{from}</p>
            {text}
            <TaskCard task on_reveal=reveal />
        </li>
    }
    .into_any()
}

fn element_id(event: &str) -> String {
    format!("message-{event}")
}

fn reveal(event: String) {
    if let Some(message) = document().get_element_by_id(&element_id(&event)) {
        _ = message.unchecked_into::<web_sys::HtmlElement>().focus();
    }
}
