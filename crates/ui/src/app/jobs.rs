//! A job as high as the window, or several that share it.

use leptos::html;
use leptos::prelude::*;
use porthole_core::Row;

use super::bell::Wishes;
use super::dialog::Dialog;
use super::route::Route;
use super::{Page, deleting, frame, notices};
use crate::boxed::{effect, maybe, memo};
use crate::focus;
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::panel::ActivityPanel;

const BESIDE: Icon = Icon("M2 3h12v10H2zM8 5.5v5M5.5 8h5");

pub fn view(page: Page) -> AnyView {
    let (Page { live, route, .. }, lang) = (page, use_lang());
    let open = memo(move |_| route.get().open);
    keep_keys_in_address(page, open);
    // Each panel's row, which may be known only to history.
    let seen = RwSignal::new(Vec::<Row>::new());
    let single = memo(move |_| match &open.read()[..] {
        [key] => seen
            .read()
            .iter()
            .find(|row| row.key == *key && !live.roster(|roster| roster.is_deleted(row)))
            .cloned(),
        _ => None,
    });
    let title = memo(move |_| match &open.read()[..] {
        [_] => single
            .read()
            .as_ref()
            .map_or_else(|| lang.get().pick("Job", "任务").to_owned(), |row| row.label.clone()),
        keys => lang.get().pick(format!("{} jobs", keys.len()), format!("{} 项任务", keys.len())),
    });
    let rows = memo(move |_| {
        live.roster(|roster| roster.join(&roster.listing(route.get().session.as_deref())))
    });
    let name = words("Open another beside it", "在旁边再打开一项");
    let another = view! {
        <button class="tool beside" aria-label=name title=name on:click=move |_| page.dialog.set(Some(Dialog::Beside))>
            {icon(BESIDE)}
        </button>
        {maybe(move || single.get().map(|row| untrack(|| deleting::button(page, row.session_id, ("Delete this run", "删除这次运行")))))}
    };
    view! {
        {frame::top(page, title, another, rows)}
        <div class="panels" class:single=move || open.read().len() == 1>
            <For each=move || open.get() key=String::clone children=move |key| panel(page, key, seen) />
        </div>
    }
    .into_any()
}

/// An id in a typed address becomes its key, since ids can recur after a restart.
fn keep_keys_in_address(Page { live, route, .. }: Page, open: Memo<Vec<String>>) {
    effect(move || {
        let key_of =
            |name: &String| live.roster(|it| it.find(name).map_or(name, |row| &row.key).clone());
        let keys: Vec<_> = open.read().iter().map(key_of).collect();
        if keys != *open.read() {
            route.edit(|route| {
                route.open.clear();
                keys.into_iter().rev().for_each(|key| route.show(key));
                route.line = route.line.take().map(|(name, number)| (key_of(&name), number));
            });
        }
    });
}

fn panel(Page { live, route, .. }: Page, key: String, seen: RwSignal<Vec<Row>>) -> AnyView {
    let key = StoredValue::new(key);
    if let Some(bell) = expect_context::<Wishes>().bell(key) {
        provide_context(bell);
    }
    // An error is the answer too: the server does not know it, until the roster says otherwise.
    let stored = live.ask(move |client| {
        let name = key.get_value();
        let is_listed = client.roster(|roster| roster.find(&name).is_some());
        async move { Ok(if is_listed { None } else { client.row(&name).await.ok() }) }
    });
    // The first sighting only: from then on, the panel keeps itself up to date.
    let first_seen = memo(move |seen: Option<&Option<Row>>| {
        let find = || live.roster(|it| it.rows().find(|row| row.key == *key.read_value()).cloned());
        seen.cloned().flatten().or_else(find).or_else(|| stored.get().flatten())
    });
    let ready = memo(move |_| live.roster(|it| it.is_ready()) && stored.read().is_some());
    let on_close = Callback::new(move |()| match route.get_untracked().open.len() {
        1 => route.back(),
        _ => {
            let key = key.get_value();
            route.edit(|route| route.hide(&key));
        }
    });
    let line = memo(move |_| {
        route
            .get()
            .line
            .filter(|(marked, _)| *marked == *key.read_value())
            .map(|(_, number)| number)
    });
    let line_href = move |number| {
        let job = Route::of_job(key.get_value(), route.get_untracked().session);
        Route { line: Some((key.get_value(), number)), ..job }.href()
    };
    let on_line = move |number| route.edit(|route| route.line = Some((key.get_value(), number)));

    let root = NodeRef::<html::Div>::new();
    // The panel that the address points at takes the keyboard, as does the first when another closes.
    let is_foremost = memo(move |_| {
        let Route { open, line, .. } = route.get();
        let marked = line.map(|(key, _)| key).filter(|key| open.contains(key));
        (marked.as_ref().or(open.first()) == Some(&*key.read_value())).then_some(open.len())
    });
    effect(move || {
        seen.write().extend(first_seen.get().map(|row| Row { key: key.get_value(), ..row }))
    });
    effect(move || {
        if let (Some(root), Some(_), true) =
            (root.get(), is_foremost.get(), first_seen.read().is_some())
        {
            request_animation_frame(move || {
                _ = focus::all(&root, ".term-output").first().map(focus::quietly)
            });
        }
    });
    let content = move || match first_seen.get() {
        // The stylesheet gives it its height.
        Some(row) => {
            view! { <ActivityPanel row on_close line line_href on_line max_lines=1 /> }.into_any()
        }
        None => ready.get().then(|| notices::missing(on_close)).into_any(),
    };
    let reveal = move |_| _ = root.try_get_untracked().flatten().map(|root| focus::reveal(&root));
    view! { <div class="panel" node_ref=root on:focusin=reveal>{content}</div> }.into_any()
}
