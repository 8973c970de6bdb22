//! Finds any session or listed job by a few words of its name.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use leptos::prelude::*;
use porthole_core::board::{last_sign, millis};
use porthole_core::events::EventsView;
use porthole_core::feed::Roster;

use super::Page;
use super::card::session_name;
use super::chooser::Chooser;
use super::dialog::Dialog;
use super::route::Route;
use crate::boxed::{maybe, memo};
use crate::lang::{Lang, use_lang, words};
use crate::status::outcome_word;

const MAX_CHOICES: usize = 40;

#[derive(Clone, PartialEq)]
struct Choice {
    name: String,
    about: String,
    route: Route,
}

/// Sessions and then jobs that have all the words, the latest first.
fn choices(
    roster: &Roster,
    events: &EventsView,
    typed: &str,
    here: Option<&Route>,
    lang: Lang,
) -> Vec<Choice> {
    let typed = typed.to_lowercase();
    let matches = |texts: &[&str]| {
        let text = texts.join(" ").to_lowercase();
        typed.split_whitespace().all(|word| text.contains(word))
    };
    let ids: BTreeSet<_> =
        roster.sessions().keys().chain(events.rooms().map(|it| &it.id)).collect();
    let sessions = ids.into_iter().filter(|_| here.is_none()).filter_map(|id| {
        let (name, room) = (session_name(id, roster, events), events.room(id));
        let about = room
            .and_then(|room| room.message.as_deref())
            .filter(|it| *it != name)
            .unwrap_or_default();
        let time = last_sign(roster.group(Some(id))).max(room.map_or(0, |room| millis(room.ts)));
        matches(&[name, about, id]).then(|| {
            (
                (0, Reverse(time)),
                Choice { name: name.into(), about: about.into(), route: Route::of_session(id) },
            )
        })
    });
    let jobs = roster
        .rows()
        .filter(|row| here.is_none_or(|here| !here.open.contains(&row.key)))
        .filter_map(|row| {
            let session = row.session_id.as_deref().map(|id| session_name(id, roster, events));
            (roster.first_part(row).key == row.key
                && matches(&[&row.label, session.unwrap_or_default()]))
            .then(|| {
                let about = session.into_iter().chain([outcome_word(
                    row.status,
                    row.detail.as_deref(),
                    lang,
                )]);
                let route = Route::of_job(row.key.clone(), row.session_id.clone());
                let choice = Choice {
                    name: row.label.clone(),
                    about: Vec::from_iter(about).join(" · "),
                    route,
                };
                ((1, Reverse(row.finished_at.unwrap_or(u64::MAX))), choice)
            })
        });
    let mut found: Vec<_> = sessions.chain(jobs).collect();
    found.sort_by_key(|(order, _)| *order);
    found.into_iter().take(MAX_CHOICES).map(|(_, choice)| choice).collect()
}

pub fn chooser(page: Page, dialog: Dialog) -> AnyView {
    let (lang, typed, chosen) = (use_lang(), RwSignal::new(String::new()), RwSignal::new(0_usize));
    // Not as the work changes, so that the list holds still under the reader's hand.
    let found = memo(move |_| {
        let (client, here) =
            (page.live.client(), (dialog == Dialog::Beside).then(|| page.route.get_untracked()));
        client.roster(|roster| {
            client
                .events(|events| choices(roster, events, &typed.read(), here.as_ref(), lang.get()))
        })
    });
    let take = move |index: usize| {
        let Some(Choice { route, .. }) = found.read_untracked().get(index).cloned() else { return };
        page.dialog.set(None);
        match dialog {
            Dialog::Beside => {
                page.route.edit(|here| route.open.into_iter().for_each(|key| here.show(key)))
            }
            _ => page.route.go(route),
        }
    };
    let count = memo(move |_| found.read().len());
    let chooser = Chooser { dialog, count, chosen, take: Callback::new(take) };
    let option = move |(index, Choice { name, about, route }): (usize, Choice)| {
        let class = if route.open.is_empty() { "choice" } else { "choice job" };
        chooser.option(
            index,
            class,
            view! { <span>{name}</span>" "<span>{about}</span> }.into_any(),
        )
    };
    view! {
        <div class="chooser">
            <div class="chooser-head">{chooser.field(String::new(), Callback::new(move |text| typed.set(text)))}</div>
            {chooser.list((move || found.get().into_iter().enumerate().map(option).collect_view()).into_any())}
            {maybe(move || (count.get() == 0).then(|| view! { <p class="hint" role="status">{words("Nothing matches", "没有匹配项")}</p> }))}
            {page.preferences.switches()}
        </div>
    }
    .into_any()
}
