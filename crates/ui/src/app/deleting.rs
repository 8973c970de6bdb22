//! Deleting the run or the session that fills the window: the button, and the question before it.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Page;
use super::dialog::Dialog;
use super::route::Route;
use crate::boxed::{maybe, text};
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::status::in_language;

const BIN: Icon = Icon("M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9M6.7 7.2v3.8M9.3 7.2v3.8");

/// It is there only if the token may delete in this session.
pub fn button(page: Page, session: Option<String>, name: (&'static str, &'static str)) -> AnyView {
    let may = page.live.ask(move |client| {
        let session = session.clone();
        async move { client.may_delete(session.as_deref()).await }
    });
    let name = words(name.0, name.1);
    let button = move || {
        view! { <button class="tool delete" aria-label=name title=name aria-haspopup="dialog" on:click=move |_| page.dialog.set(Some(Dialog::Delete))>{icon(BIN)}</button> }
    };
    maybe(move || (may.get() == Some(true)).then(button)).into_any()
}

pub fn question(page: Page) -> AnyView {
    let (Route { open, session, .. }, lang) = (page.route.get_untracked(), use_lang());
    let (is_run, is_busy, failure) =
        (!open.is_empty(), RwSignal::new(false), RwSignal::new(None::<String>));
    let (heading, what) = match is_run {
        true => (
            words("Delete this run?", "删除这次运行？"),
            words(
                "Its output goes for good, for everyone. If it is still running, it goes on unwatched.",
                "它的输出将对所有人永久删除。如果它仍在运行，它会继续运行，只是不再显示。",
            ),
        ),
        false => (
            words("Delete this session?", "删除这个会话？"),
            words(
                "Its turns, runs and events go for good, for everyone. Nothing that is running is stopped.",
                "它的对话、运行和事件将对所有人永久删除。正在运行的工作不会被停止。",
            ),
        ),
    };
    let delete = move |_| {
        let (client, key, session) = (page.live.client(), open.first().cloned(), session.clone());
        is_busy.set(true);
        spawn_local(async move {
            let deleted = match key {
                Some(key) => client.delete_activity(&key).await,
                None => client.delete_session(&session.unwrap_or_default()).await,
            };
            is_busy.try_set(false);
            match deleted {
                Err(cause) => _ = failure.try_set(Some(cause)),
                Ok(()) if page.dialog.try_set(None).is_some() => {}
                Ok(()) if is_run => page.route.back(),
                Ok(()) => page.route.go(Route::default()),
            }
        });
    };
    let why = move || {
        format!(
            "{}{}",
            lang.get().pick("It was not deleted: ", "未能删除："),
            in_language(&failure.get().unwrap_or_default(), lang.get())
        )
    };
    view! {
        <div class="question">
            <h2>{heading}</h2>
            <p>{what}</p>
            {maybe(move || failure.read().is_some().then(|| view! { <p role="alert">{text(why)}</p> }))}
            <div>
                <button autofocus on:click=move |_| page.dialog.set(None)>{words("Cancel", "取消")}</button>
                <button class="danger" disabled=is_busy on:click=delete>{words("Delete", "删除")}</button>
            </div>
        </div>
    }
    .into_any()
}
