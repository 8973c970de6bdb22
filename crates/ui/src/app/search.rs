//! One search over everything, in the dialog.

use leptos::prelude::*;
use porthole_client::SearchQuery;
use porthole_core::search::{Found, Limit, Match, Part, Work};

use super::Page;
use super::card::session_name;
use super::chooser::Chooser;
use super::dialog::Dialog;
use super::route::Route;
use crate::boxed::{maybe, memo, text};
use crate::clock::moment;
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang, words};
use crate::searching::{self, Stage, excerpt};
use crate::session::Spot;
use crate::status::{StatusDot, in_language};

/// How many matches are asked for at first, in all and of each run. "Show more" multiplies both.
const FIRST: (usize, usize) = (60, 4);
const GROWTH: usize = 4;
const MOST_GROWN: usize = 64;

fn route_to(work: &Work, found: &Match) -> Route {
    match &work.activity {
        Some(key) => Route {
            line: found.line.map(|line| (key.clone(), line)),
            ..Route::of_job(key.clone(), work.session.clone())
        },
        None => Route {
            session: work.session.clone(),
            place: work.turn.clone().map(|turn| Spot { turn, step: found.step.clone() }),
            ..Route::default()
        },
    }
}

fn place_of(found: &Match, lang: Lang) -> String {
    let word = match found.part {
        Part::Output => return found.line.unwrap_or(0).to_string(),
        Part::Label => lang.pick("label", "名称"),
        Part::Prompt => lang.pick("prompt", "提示"),
        Part::Command => lang.pick("command", "命令"),
        Part::Diff => lang.pick("diff", "差异"),
        Part::Answer => lang.pick("answer", "答复"),
        Part::Step => lang.pick("step", "步骤"),
    };
    word.into()
}

fn remark(stage: &Stage, count: usize, has_more: bool, lang: Lang) -> String {
    match stage {
        Stage::Idle => lang
            .pick(
                "Output, labels, prompts, answers, commands and diffs",
                "输出、名称、提示、答复、命令和差异",
            )
            .into(),
        Stage::Searching => lang.pick("Searching…", "搜索中…").into(),
        Stage::Failed(cause) => in_language(cause, lang),
        Stage::Done(Some(Limit::Time)) => lang
            .pick(
                "The search ran out of time, so older work was left out",
                "搜索超时，较早的内容未被搜索",
            )
            .into(),
        Stage::Done(_) if count == 0 => lang.pick("Nothing matches", "没有匹配项").into(),
        Stage::Done(_) if has_more => {
            lang.pick(format!("{count} lines, and there are more"), format!("{count} 行，还有更多"))
        }
        Stage::Done(_) if count == 1 => lang.pick("1 line", "1 行").into(),
        Stage::Done(_) => lang.pick(format!("{count} lines"), format!("{count} 行")),
    }
}

pub fn dialog(page: Page) -> AnyView {
    let (Page { live, search, .. }, lang, grown) = (page, use_lang(), RwSignal::new(1));
    let query = memo(move |_| {
        let mut query = search.get();
        (query.limit, query.each) = (Some(FIRST.0 * grown.get()), Some(FIRST.1 * grown.get()));
        Some(query)
    });
    let results = searching::follow(live, query);
    let count = memo(move |_| results.read().found.iter().map(|found| found.matches.len()).sum());
    let has_more = memo(move |_| {
        results.with(|it| {
            it.stage == Stage::Done(Some(Limit::Matches)) || it.found.iter().any(|found| found.more)
        })
    });
    let take = move |index: usize| {
        let route = results.with_untracked(|results| {
            results
                .found
                .iter()
                .flat_map(|found| found.matches.iter().map(|it| route_to(&found.work, it)))
                .nth(index)
        });
        if let Some(route) = route {
            page.dialog.set(None);
            page.route.go(route);
        }
    };
    let chooser = Chooser {
        dialog: Dialog::Search,
        count,
        chosen: RwSignal::new(0),
        take: Callback::new(take),
    };
    let groups = move || {
        let numbered = |next: &mut usize, found: &Found| {
            Some((std::mem::replace(next, *next + found.matches.len()), found.clone()))
        };
        Vec::from_iter(results.read().found.iter().scan(0, numbered))
    };
    let options = view! {
        <For each=groups key=|(first, found)| (*first, found.work.started_at, found.matches.len(), found.more) children=move |(first, found)| group(page, chooser, first, found) />
    };
    let switch = move |look: Icon,
                       name: (&'static str, &'static str),
                       field: fn(&mut SearchQuery) -> &mut bool| {
        let (name, is_on) =
            (words(name.0, name.1), text(move || field(&mut search.get()).to_string()));
        view! { <button class="tool" aria-label=name title=name aria-pressed=is_on on:click=move |_| search.update(|it| *field(it) ^= true)>{icon(look)}</button> }
    };
    let typed =
        Callback::new(move |text| _ = (search.update(|query| query.text = text), grown.set(1)));
    let more = move || view! { <button class="show-more" on:click=move |_| *grown.write() *= GROWTH>{words("Show more", "显示更多")}</button> };
    view! {
        <div class="chooser search">
            <div class="chooser-head">
                {chooser.field(search.get_untracked().text, typed)}
                {switch(Icon::CASE, ("Match case", "区分大小写"), |it| &mut it.match_case)}
                {switch(Icon::REGEX, ("Regular expression", "正则表达式"), |it| &mut it.regex)}
            </div>
            {chooser.list(options.into_any())}
            <div class="chooser-foot" class:failed=move || matches!(results.read().stage, Stage::Failed(_))>
                <p role="status">{text(move || remark(&results.read().stage, count.get(), has_more.get(), lang.get()))}</p>
                {maybe(move || (has_more.get() && grown.get() < MOST_GROWN).then(more))}
            </div>
        </div>
    }
    .into_any()
}

/// One run or turn, whose options are numbered from `first`.
fn group(
    page: Page,
    chooser: Chooser,
    first: usize,
    Found { work, matches, .. }: Found,
) -> AnyView {
    let (client, lang) = (page.live.client(), use_lang().get_untracked());
    let session = work.session.as_ref().map(|id| {
        client.roster(|roster| client.events(|events| session_name(id, roster, events).to_owned()))
    });
    let about =
        Vec::from_iter(session.into_iter().chain([moment(work.started_at, lang)])).join(" · ");
    let option = |(index, found): (usize, &Match)| {
        chooser.option(
            index,
            "match",
            view! { <span>{place_of(found, lang)}</span>" "{excerpt(found)} }.into_any(),
        )
    };
    let (name, options) =
        (format!("{}, {about}", work.label), (first..).zip(&matches).map(option).collect_view());
    view! {
        <div role="group" aria-label=name>
            <div class="found" class:job=work.activity.is_some() aria-hidden="true">
                <StatusDot status=work.status /><span>{work.label}</span><span>{about}</span>
            </div>
            {options}
        </div>
    }
    .into_any()
}
