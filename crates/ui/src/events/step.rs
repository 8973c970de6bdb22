//! The row of a tool call, and the output that it opens into.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::{Connection, HistoryQuery};
use porthole_core::board::millis;
use porthole_core::events::{Event, Topic};
use porthole_core::{Correlation, SessionState, Status};

use super::row::{Opened, line};
use crate::boxed::{boxed, effect, maybe, memo, text};
use crate::clock::now;
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::live::Live;
use crate::panel::ActivityPanel;
use crate::status::{in_language, status_word};

/// The height of a panel that opens inside a list.
const PANEL_LINES: u32 = 14;
/// How long a command gets to start before its output counts as missing.
const START_MS: u64 = 3_000;
/// A script may give the same call id at each run. So many of the newest are looked through.
const SAME_ID_ROWS: usize = 100;

/// The text and the panel of a tool call's row. It becomes a button once the call has an activity.
pub fn step(row: Arc<Event>, opened: Opened) -> (AnyView, AnyView) {
    let (live, lang, row) = (expect_context::<Live>(), use_lang(), StoredValue::new(row));
    // What has been seen stays when the server forgets it.
    let seen = memo(move |last: Option<&Option<porthole_core::Row>>| {
        let row = row.read_value();
        // Sessions choose their own call ids, so the one that is the row's room goes first.
        let listed = live.roster(|it| {
            let (call, session) = (row.call.as_deref()?, row.session.as_deref());
            let own = it.of_call_near(call, session.or(row.room.as_deref()), millis(row.ts));
            own.or_else(|| it.of_call_near(call, session, millis(row.ts))).cloned()
        });
        let lost = |row| porthole_core::Row { disconnected: true, ..row };
        listed.or_else(|| last.cloned().flatten().map(lost))
    });
    let stored = look_up(live, row, Signal::derive(move || seen.read().is_some()));
    let activity = memo(move |_| seen.get().or_else(|| stored.get().flatten()));
    let key = memo(move |_| activity.read().as_ref().map(|it| it.key.clone()));
    let is_open = memo(move |_| opened.read().contains(&row.read_value().row_id));
    let toggle = move |_| {
        let (mut opened, id) = (opened.write(), row.read_value().row_id.clone());
        if !opened.remove(&id) {
            opened.insert(id);
        }
    };
    let status = move || activity.read().as_ref().map(|it| it.status.as_str());
    let state = move || {
        let activity = activity.get()?;
        Some(match (activity.status, activity.disconnected) {
            (Status::Running, true) => lang.get().pick("Disconnected", "已断开").to_owned(),
            (Status::Completed, _) => status_word(Status::Completed, lang.get()).to_owned(),
            (status, _) => in_language(
                activity.detail.as_deref().unwrap_or(status_word(status, lang.get())),
                lang.get(),
            ),
        })
    };
    let is_shell = is_command(&row.read_value()) == Some(true);
    let is_missing = memo(move |_| is_shell && key.read().is_none() && stored.read().is_some());
    let label = move || match (key.read().is_some(), is_missing.get()) {
        (false, false) => line(row.get_value()).into_any(),
        (false, true) => view! {
            <span class="event-step">
                {line(row.get_value())}
                <span class="event-missing">{words("no output captured", "未捕获到输出")}</span>
            </span>
        }
        .into_any(),
        (true, _) => view! {
            <button
                class="event-step"
                title=words("Show or hide its output", "显示或隐藏输出")
                aria-expanded=text(move || is_open.get().to_string())
                on:click=toggle
            >
                {line(row.get_value())}
                <span class="event-state" data-status=boxed(status)>
                    <span>{maybe(state)}</span>
                    {icon(Icon::DOWN)}
                </span>
            </button>
        }
        .into_any(),
    };
    let output = move || {
        key.track();
        let row = is_open.get().then(|| activity.get_untracked())??;
        Some(view! { <ActivityPanel row max_lines=PANEL_LINES /> })
    };
    (boxed(label).into_any(), maybe(output).into_any())
}

/// `None` for an event that does not say, which may be of any tool.
fn is_command(event: &Event) -> Option<bool> {
    Some(event.meaning()?.topic == Topic::Command)
}

/// What the server has of a shell command that the roster does not list: its activity from
/// history, or `Some(None)` for nothing. `None` until that is known.
fn look_up(
    live: Live,
    row: StoredValue<Arc<Event>>,
    is_listed: Signal<bool>,
) -> ReadSignal<Option<Option<porthole_core::Row>>> {
    let (answer, set_answer) = signal(None);
    if is_command(&row.read_value()) == Some(false) {
        return answer;
    }
    let is_due = memo(move |_| {
        let row = row.read_value();
        let is_waiting = || {
            live.events(|it| {
                let state = it.room(row.room.as_deref()?)?.agent.as_ref()?.state;
                Some(state == SessionState::Waiting && !it.task_holding(&row)?.done)
            })
        };
        answer.read().is_none()
            && !is_listed.get()
            && live.connection() == Connection::Open
            && is_waiting() != Some(true)
            && now() >= millis(row.ts) + START_MS
    });
    effect(move || {
        if is_due.get() {
            let (client, row) = (live.client(), row.get_value());
            spawn_local(async move {
                let query = HistoryQuery {
                    session: row.session.clone(),
                    correlation: Correlation { call_id: row.call.clone(), job_id: None },
                    limit: Some(SAME_ID_ROWS),
                    ..HistoryQuery::default()
                };
                let nearest = |rows: Vec<porthole_core::Row>| {
                    rows.into_iter().min_by_key(|it| it.started_at.abs_diff(millis(row.ts)))
                };
                set_answer.try_set(client.history(query).await.ok().map(nearest));
            });
        }
    });
    answer
}
