//! All of history, newest first.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use js_sys::Object;
use leptos::prelude::*;
use porthole_core::events::{Backlog, Event, Filter, Kind};

use super::paging::{Pages, failure};
use super::row::{self, date_of, kind_word};
use super::use_journal;
use crate::boxed::{effect, maybe, memo, text};
use crate::lang::{use_lang, words};

/// The pause in typing after which the archives are searched.
const TYPING_PAUSE: Duration = Duration::from_millis(150);
/// How near to the list's end the reader scrolls before the next page is fetched, in pixels.
const NEAR_END: i32 = 400;
/// Within the server's limit in bytes, whatever the script.
const SEARCH_CHARS: u32 = 256;
/// A list of this many rows is brought up to date only so often.
const LONG_LIST: usize = 1_000;
const LONG_LIST_PAUSE: Duration = Duration::from_millis(400);

#[derive(Clone, PartialEq)]
enum Item {
    /// The day of this row, and of those under it.
    Day(Arc<Event>),
    Row(Arc<Event>),
}

/// In context, it draws the link to a room's session, which then stands under each of its events.
#[derive(Clone, Copy)]
pub struct SessionLink(pub Callback<String, AnyView>);

/// The journal's rows, with a search and a filter that reach back through the archives.
#[component]
pub fn EventsPanel(
    /// Only this room's rows. Without one, all that the token reaches, rows with no room included.
    #[prop(optional, into)]
    room: MaybeProp<String>,
) -> impl IntoView {
    let (live, lang) = (use_journal(), use_lang());
    let (search, kind) = (RwSignal::new(String::new()), RwSignal::new(None::<Kind>));
    let filter = memo(move |_| {
        Some(Filter {
            room: room.get(),
            kind: kind.get(),
            search: search.get(),
            ..Filter::default()
        })
    });
    let (pages, opened) = (Pages::new(live, filter), crate::memory::ids("dock".into()));
    let link_to = use_context::<SessionLink>();
    let items = paced_items(pages);
    let key = |item: &Item| match item {
        Item::Day(row) => (true, row.row_id.clone()),
        Item::Row(row) => (false, row.row_id.clone()),
    };
    let item = move |item| match item {
        Item::Day(row) => {
            let day = move || {
                String::from(date_of(row.ts).to_locale_date_string(lang.get().tag(), &day_format()))
            };
            view! { <li class="events-day">{text(day)}</li> }.into_any()
        }
        Item::Row(row) => {
            let text_of = || live.client().events(|it| it.task_holding(&row)?.task.text.clone());
            let about = row.task.as_ref().and_then(|it| it.text.clone().or_else(text_of));
            let session =
                link_to.zip(row.room.clone()).map(|(SessionLink(draw), room)| draw.run(room));
            // A room that no agent has named goes by its message.
            let title =
                || live.client().events(|it| Some(it.room(row.room.as_ref()?)?.title().to_owned()));
            let about = about.filter(|about| session.is_none() || title().as_ref() != Some(about));
            let about = (about.is_some() || session.is_some()).then(|| (session, about).into_any());
            row::item(row, Signal::stored(false), about, opened)
        }
    };
    let nothing = move || {
        let text = match search.read().is_empty() && kind.get().is_none() {
            true => lang.get().pick("No events yet.", "还没有事件。"),
            false => lang.get().pick("No event matches.", "没有匹配的事件。"),
        };
        (pages.is_whole() && items.read().is_empty())
            .then(|| view! { <p class="events-note" role="status">{text}</p> })
    };
    let stopped = memo(move |_| live.events(|it| it.error().map(ToString::to_string)));
    let on_scroll = move |event| {
        let list = event_target::<web_sys::Element>(&event);
        if list.scroll_height() - list.scroll_top() - list.client_height() < NEAR_END {
            pages.load_earlier();
        }
    };
    view! {
        <section class="events" part="events" aria-label=words("Events", "事件")>
            {controls(search, kind)}
            {maybe(move || stopped.get().map(failure))}
            <div class="events-scroll" tabindex="0" on:scroll=on_scroll>
                <ol class="events-list" part="list" role="list">
                    <For each=move || items.get() key=key children=item />
                </ol>
                {maybe(nothing)}
                {pages.more()}
            </div>
        </section>
    }
    .into_any()
}

/// Going through a long list for each frame of a flood would take all of the page's time.
fn paced_items(pages: Pages) -> ReadSignal<Vec<Item>> {
    let ((items, set_items), is_due) = (signal(Vec::new()), StoredValue::new(false));
    let update = move || {
        is_due.try_set_value(false);
        let listed = pages.history.try_with_untracked(|history| {
            by_day(history.as_ref().and_then(Backlog::rows).into_iter().flatten().rev())
        });
        set_items.try_maybe_update(|items| {
            (listed.filter(|new| new != items).map(|new| *items = new).is_some(), ())
        });
    };
    effect(move || {
        let count = pages.history.read().as_ref().and_then(Backlog::rows).map_or(0, VecDeque::len);
        if count < LONG_LIST || items.read_untracked().is_empty() {
            update();
        } else if !std::mem::replace(&mut *is_due.write_value(), true) {
            set_timeout(update, LONG_LIST_PAUSE);
        }
    });
    items
}

fn controls(search: RwSignal<String>, kind: RwSignal<Option<Kind>>) -> impl IntoView {
    let (lang, typed) = (use_lang(), RwSignal::new(String::new()));
    effect(move || {
        let text = typed.read().trim().to_owned();
        if let Ok(timer) = set_timeout_with_handle(move || search.set(text), TYPING_PAUSE) {
            on_cleanup(move || timer.clear());
        }
    });
    let option = move |kind: Kind| {
        view! { <option value=kind.name()>{text(move || kind_word(kind, lang.get()))}</option> }
    };
    let label = words("Search events", "搜索事件");
    view! {
        <div class="events-controls" role="search" aria-label=label>
            <input
                type="search"
                maxlength=SEARCH_CHARS
                aria-label=label
                placeholder=label
                on:input=move |event| typed.set(event_target_value(&event))
            />
            <select
                aria-label=words("Kind", "类型")
                on:change=move |event| kind.set(Kind::from_name(&event_target_value(&event)))
            >
                <option value="">{words("All kinds", "全部类型")}</option>
                {Kind::ALL.map(option)}
            </select>
        </div>
    }
}

/// The rows, with a heading wherever the reader's calendar day changes.
fn by_day<'a>(rows: impl Iterator<Item = &'a Arc<Event>>) -> Vec<Item> {
    let (mut items, mut day) = (Vec::new(), 0.0..0.0);
    for row in rows {
        if !day.contains(&row.ts) {
            let midnight = |days_on: i32| {
                let date = date_of(row.ts);
                let (year, month) = (date.get_full_year(), date.get_month() as i32);
                let day = date.get_date() as i32 + days_on;
                js_sys::Date::new_with_year_month_day(year, month, day).get_time() / 1000.0
            };
            day = midnight(0)..midnight(1);
            items.push(Item::Day(row.clone()));
        }
        items.push(Item::Row(row.clone()));
    }
    items
}

fn day_format() -> Object {
    let format = Object::new();
    _ = js_sys::Reflect::set(&format, &"dateStyle".into(), &"long".into());
    format
}
