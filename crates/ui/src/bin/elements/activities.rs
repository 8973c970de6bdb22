//! `<porthole-roster>` and `<porthole-terminal>`.

use std::time::Duration;

use leptos::prelude::*;
use porthole_client::{Client, Connection, HistoryQuery, OUT_OF_REACH};
use porthole_core::feed;
use porthole_core::{Correlation, Row, Status};
use porthole_ui::boxed::{boxed, effect, maybe, memo};
use porthole_ui::lang::{Lang, use_lang};
use porthole_ui::live::Live;
use porthole_ui::panel::ActivityPanel;
use porthole_ui::roster::{Roster, roster_row};
use porthole_ui::sharing::later;
use wasm_bindgen_futures::spawn_local;

use crate::host::Host;

const RETRY: Duration = Duration::from_secs(2);

pub fn roster(host: Host, live: Live) -> AnyView {
    let session = host.attribute("session");
    let rows = memo(move |_| match session.read().as_deref() {
        None => live.roster(|roster| roster.join(&roster.everything())),
        session => live.roster(|roster| roster.join(&roster.listing(session))),
    });
    // What had settled before the roster was first shown is no news.
    let mut last: Option<(Option<String>, Vec<String>)> = None;
    effect(move || {
        let (rows, session) = (rows.read(), session.get());
        let settled = || rows.iter().filter(|row| row.status != Status::Running);
        if let Some((_, known)) = last.take().filter(|(of, _)| *of == session) {
            settled().filter(|row| !known.contains(&row.key)).for_each(|row| settle(host, row));
        }
        let keys = settled().map(|row| row.key.clone()).collect();
        last = live.roster(feed::Roster::is_ready).then_some((session, keys));
    });
    let on_toggle = Callback::new(move |(key, expanded)| expand(host, key, expanded));
    view! { <Roster rows on_toggle /> }.into_any()
}

/// Which activity a terminal's attributes ask for.
#[derive(Clone, PartialEq)]
struct Wanted {
    activity: Option<String>,
    correlation: Correlation,
    session: Option<String>,
}

impl Wanted {
    fn find<'a>(&self, roster: &'a feed::Roster) -> Option<&'a Row> {
        match &self.activity {
            Some(name) => roster.find(name.trim()),
            None if self.correlation == Correlation::default() => None,
            None => roster.correlated(&self.correlation, self.session.as_deref()),
        }
    }

    /// Old messages of a chat name activities that have left the roster.
    async fn find_in_history(self, client: Client) -> Result<Option<Row>, String> {
        let Self { activity, correlation, session } = self;
        match activity {
            Some(name) => match client.row(name.trim()).await {
                Err(cause) if cause == OUT_OF_REACH => Err(cause),
                answer => Ok(answer.ok()),
            },
            None if correlation == Correlation::default() => Ok(None),
            None => {
                let query =
                    HistoryQuery { session, correlation, limit: Some(1), ..Default::default() };
                Ok(client.history(query).await?.pop())
            }
        }
    }
}

/// What history says, or why it has not. It is asked only for what the roster does not list, until it answers.
fn stored(
    live: Live,
    wanted: Memo<Wanted>,
) -> impl Fn() -> Option<Result<Option<Row>, String>> + Copy {
    let (answer, again) =
        (RwSignal::new(None::<(Wanted, Result<Option<Row>, String>)>), Trigger::new());
    let is_unlisted = memo(move |_| {
        live.connection() == Connection::Open
            && live.roster(|roster| roster.is_ready() && wanted.read().find(roster).is_none())
    });
    effect(move || {
        let (asked, client) = (wanted.get(), live.client());
        again.track();
        if is_unlisted.get() {
            spawn_local(async move {
                let row = asked.clone().find_in_history(client).await;
                if wanted.try_get_untracked().as_ref() == Some(&asked) {
                    if row.is_err() {
                        set_timeout(move || again.notify(), RETRY);
                    }
                    answer.set(Some((asked, row)));
                }
            });
        }
    });
    move || answer.get().filter(|(asked, _)| *asked == *wanted.read()).map(|(_, row)| row)
}

pub fn terminal(host: Host, live: Live) -> AnyView {
    let [activity, call_id, job_id, session] =
        ["activity", "call-id", "job-id", "session"].map(|name| host.attribute(name));
    let wanted = memo(move |_| Wanted {
        activity: activity.get(),
        correlation: Correlation { call_id: call_id.get(), job_id: job_id.get() },
        session: session.get(),
    });
    let (stored, lang) = (stored(live, wanted), use_lang());
    // What has been shown stays when the server forgets it, or gives its id to another.
    let found = memo(move |last: Option<&(Wanted, Option<Row>)>| {
        let wanted = wanted.get();
        let last = last.filter(|last| last.0 == wanted).and_then(|last| last.1.as_ref());
        let row = live.roster(|roster| match last {
            Some(last) if wanted.activity.is_some() => roster.find(&last.key).cloned(),
            _ => wanted.find(roster).cloned(),
        });
        let unlisted = |last: &Row| match live.roster(|roster| roster.is_deleted(last)) {
            true => deleted(last, lang.get()),
            false => Row { disconnected: true, ..last.clone() },
        };
        (wanted, row.or_else(|| last.map(unlisted)).or_else(|| stored()?.ok()?))
    });
    // A chat's hundreds of terminals find their rows at the same moment.
    let (is_found, has_turn) = (memo(move |_| found.read().1.is_some()), RwSignal::new(false));
    effect(move || {
        if is_found.get() {
            later(move || _ = has_turn.try_set(true));
        }
    });
    let key = memo(move |_| {
        found.read().1.as_ref().filter(|_| has_turn.get()).map(|row| row.key.clone())
    });
    effect(move || host.set_found(key.read().is_some()));

    let unknown = move || {
        let [english, chinese] = match (stored()?, activity.get()) {
            (Err(cause), _) => [
                format!("The output is not loaded, because {cause}. Trying again…"),
                "输出未能加载，正在重试…".into(),
            ],
            (Ok(Some(_)), _) => return None,
            (Ok(None), name) => name.map(|name| {
                [
                    format!("There is no activity {name}, or this token does not reach it."),
                    format!("没有活动 {name}，或此令牌无权查看。"),
                ]
            })?,
        };
        let message = lang.get().pick(english, chinese);
        Some(view! { <p class="message" part="message" role="status">{message}</p> })
    };
    let shown = move || match key.read().as_ref().and(found.read_untracked().1.clone()) {
        None => maybe(unknown).into_any(),
        Some(first) => {
            let row = memo(move |last: Option<&Row>| {
                let row = found.read().1.clone().filter(|row| row.key == first.key);
                row.unwrap_or_else(|| last.unwrap_or(&first).clone())
            });
            panel(host, row)
        }
    };
    boxed(shown).into_any()
}

/// A row whose work has been deleted keeps nothing but an ending.
fn deleted(row: &Row, lang: Lang) -> Row {
    let mut row =
        Row { label: lang.pick("Deleted", "已删除").into(), disconnected: false, ..row.clone() };
    if row.finished_at.is_none() {
        row.settle(row.ending_at(
            Status::Killed,
            Some("owner disposed"),
            porthole_ui::clock::server_time() as u64,
        ));
    }
    row
}

/// Once it has been `collapsed`, a panel stands under a row that opens and closes it.
fn panel(host: Host, row: Memo<Row>) -> AnyView {
    let (collapsed, lines) = (host.flag("collapsed"), host.attribute("max-lines"));
    let max_lines = Signal::derive(move || lines.read().as_ref()?.trim().parse::<u32>().ok());
    let has_row = memo(move |had: Option<&bool>| collapsed.get() || had == Some(&true));
    let open = RwSignal::new(!collapsed.get_untracked());
    effect(move || open.set(!collapsed.get()));
    let expanded = memo(move |_| open.get());
    let toggle = Callback::new(move |key| {
        open.update(|open| *open = !*open);
        expand(host, key, open.get_untracked());
    });
    let settled = memo(move |_| row.read().status != Status::Running);
    effect(move || _ = settled.get().then(|| settle(host, &row.read_untracked())));
    let block = move || view! { <ActivityPanel row=row.get_untracked() max_lines /> };
    view! {
        <div class:folding=boxed(move || has_row.get())>
            {maybe(move || has_row.get().then(|| roster_row(row, expanded, toggle)))}
            {maybe(move || expanded.get().then(block))}
        </div>
    }
    .into_any()
}

fn expand(host: Host, key: String, expanded: bool) {
    host.emit("expand", &[("key", key.into()), ("expanded", expanded.into())]);
}

fn settle(host: Host, row: &Row) {
    let fields = [
        ("key", row.key.as_str().into()),
        ("id", row.id.as_str().into()),
        ("status", row.status.as_str().into()),
        ("detail", row.detail.as_deref().into()),
    ];
    host.emit("settle", &fields);
}
