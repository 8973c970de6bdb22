//! A TerminalBlock on a live activity.

use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::Connection;
use porthole_core::{Ending, Row, Status};
use wasm_bindgen::JsCast;

use crate::boxed::{effect, memo};
use crate::lang::{Lang, use_lang};
use crate::live::Live;
use crate::terminal::{
    Facts, Insight, Log, LongLog, RawDownload, TerminalBlock, TerminalBlockProps,
};

/// A longer log goes to its first error only when asked, and is searched by the server, since either
/// would load all of it.
const UNASKED_BYTES: u64 = 32 << 20;

/// In context, it has each panel hold a stream only while it is on the screen.
#[derive(Clone, Copy)]
pub struct StreamOnlyOnScreen;

/// Observes one activity for as long as it is mounted. It needs a [`Live`] in context.
///
/// What it has shown stays on screen when the server forgets the activity or goes away, but not
/// when that is deleted.
#[component]
pub fn ActivityPanel(
    /// The activity, as last listed.
    row: Row,
    /// Adds a close button.
    #[prop(optional, into)]
    on_close: Option<Callback<()>>,
    /// The number of a line to reveal and mark.
    #[prop(optional, into)]
    line: Signal<Option<u64>>,
    /// The address of a line, which makes its number a link.
    #[prop(optional, into)]
    line_href: Option<Callback<u64, String>>,
    /// Takes a plain click on a line's number.
    #[prop(optional, into)]
    on_line: Option<Callback<u64>>,
    /// The most lines that show at once.
    #[prop(optional, into)]
    max_lines: MaybeProp<u32>,
) -> impl IntoView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let row = untrack(|| live.roster(|roster| roster.first_part(&row).clone()));
    let output = live.output(&row.key);
    let (log, ending, stream_error) =
        (output.log.clone(), output.ending.clone(), output.error.clone());
    let pauses = use_context::<StreamOnlyOnScreen>().is_some();
    let stream = StoredValue::new_local(if pauses { None } else { output.stream() });
    let (output, key) = (StoredValue::new_local(output), StoredValue::new(row.key.clone()));
    let listed =
        memo(move |_| live.roster(|roster| Some(roster.joined(roster.find(&key.read_value())?))));
    let (its_ending, arrived) = (ending.clone(), ending.clone());
    effect(move || {
        if its_ending.read().as_ref().is_some_and(Ending::is_lost) {
            live.roster(|_| ());
            untrack(|| output.get_value().follow_on());
        }
    });
    let row = memo(move |last: Option<&Row>| {
        listed.get().unwrap_or_else(|| Row { disconnected: true, ..last.unwrap_or(&row).clone() })
    });
    // A producer may come back after the server has stopped waiting for it.
    let is_listed = memo(move |_| listed.read().is_some());
    let mut was_listed = true;
    effect(move || {
        if !std::mem::replace(&mut was_listed, is_listed.get()) && was_listed {
            untrack(|| output.read_value().retry());
        }
    });

    let on_screen = pauses.then(|| {
        Callback::new(move |seen: bool| {
            stream.set_value(seen.then(|| output.get_value().stream()).flatten())
        })
    });

    let download_error = RwSignal::new(None::<String>);
    effect(move || {
        if live.connection() == Connection::Open {
            download_error.set(None);
        }
    });
    let facts = memo(move |_| {
        let mut row = row.get();
        if let Some(ending) = ending.get() {
            (row.status, row.detail, row.finished_at) =
                (ending.status, ending.detail, ending.finished_at);
        }
        let stream_error = stream_error.get().map(|cause| {
            lang.get().pick(
                format!("The output stopped arriving: {cause}"),
                format!("输出已中断：{cause}"),
            )
        });
        Facts {
            disconnected: row.disconnected && row.status == Status::Running,
            label: row.label,
            status: row.status,
            detail: row.detail,
            started_at: row.started_at,
            finished_at: row.finished_at,
            last_output_at: row.last_output_at,
            error: stream_error.or(download_error.get()),
        }
    });
    let download = move |is_raw: bool| {
        let (client, key, lang) = (live.client(), key.get_value(), lang.get_untracked());
        spawn_local(async move {
            let url = if is_raw {
                client.raw_download_url(&key).await
            } else {
                client.download_url(&key).await
            };
            let failure = url.map(|url| follow(&url)).err();
            download_error.try_set(failure.map(|cause| {
                let cause = crate::status::in_language(&cause, lang);
                lang.pick(format!("The download failed: {cause}"), format!("下载失败：{cause}"))
            }));
        });
    };
    provide_context(Insight {
        glance: crate::glance::of(move || Some(row.get())).into(),
        place: memo(move |_| live.additions(&row.read()).place.map(|place| place.title())).into(),
        opens_at_cause: Signal::derive(move || row.read().output_total <= UNASKED_BYTES),
        awaits_output: Signal::derive(move || {
            row.read().output_total > 0 && arrived.read().is_none()
        }),
    });
    provide_context(RawDownload(Callback::new(move |()| download(true))));
    let is_long = memo(move |_| row.read().output_total > UNASKED_BYTES);
    provide_context(LongLog(Signal::derive(move || is_long.get().then(|| key.get_value()))));
    let is_deleted = memo(move |_| live.roster(|roster| roster.is_deleted(&row.read())));
    let (log, on_download) =
        (StoredValue::new_local(log), Some(Callback::new(move |()| download(false))));
    let block = move |log, facts| {
        TerminalBlock(TerminalBlockProps {
            log,
            facts,
            on_close,
            on_download,
            line,
            line_href,
            on_line,
            on_screen,
            max_lines,
        })
        .into_any()
    };
    move || match is_deleted.get() {
        false => untrack(|| block(log.get_value(), facts.into())),
        true => untrack(|| {
            provide_context(Insight::default());
            block(Log::new(), Signal::derive(move || of_deleted(facts.get(), lang.get())))
        }),
    }
}

/// Nothing is left of a deleted activity but how it ended.
fn of_deleted(facts: Facts, lang: Lang) -> Facts {
    let is_open = facts.status == Status::Running;
    Facts {
        label: lang.pick("Deleted", "已删除").into(),
        status: if is_open { Status::Killed } else { facts.status },
        finished_at: facts.finished_at.or(facts.last_output_at).or(Some(facts.started_at)),
        error: Some(lang.pick("This run has been deleted.", "这次运行已被删除。").into()),
        disconnected: false,
        ..facts
    }
}

/// Through a link and not `location`, which would close the page's socket in some browsers.
fn follow(url: &str) {
    if let Ok(link) = document().create_element("a") {
        _ = link.set_attribute("href", url);
        _ = link.set_attribute("download", "");
        link.unchecked_into::<web_sys::HtmlElement>().click();
    }
}
