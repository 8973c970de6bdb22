//! A search on the server that follows what is typed, and its matches as they are drawn.

use std::time::Duration;

use leptos::prelude::*;
use porthole_client::SearchQuery;
use porthole_core::search::{Found, Limit, Match, Report};

use crate::boxed::effect;
use crate::live::Live;

/// A search starts once typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(120);
/// How much of a line is shown before its match, which must stay in sight on a phone.
const LEAD_CHARS: usize = 24;
const TAIL_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Idle,
    Searching,
    Done(Option<Limit>),
    Failed(String),
}

#[derive(Default)]
pub struct Results {
    /// One for each run or turn, newest first.
    pub found: Vec<Found>,
    pub stage: Stage,
}

impl Results {
    fn take(&mut self, report: Report) {
        match (report, self.found.last_mut()) {
            (Report::Found(mut more), Some(last)) if last.work == more.work => {
                last.matches.append(&mut more.matches);
                last.more = more.more;
            }
            (Report::Found(found), _) => self.found.push(found),
            (Report::End { limit }, _) => self.stage = Stage::Done(limit),
            (Report::Failed { message }, _) => self.stage = Stage::Failed(message),
            _ => {}
        }
    }
}

/// The results of `query`, until the reactive owner is disposed of. Any deletion asks again.
pub fn follow(live: Live, query: Memo<Option<SearchQuery>>) -> ReadSignal<Results> {
    let (results, set_results) = signal(Results::default());
    let (searching, deleted) = (
        StoredValue::new_local(None),
        Memo::new(move |_| live.roster(|it| it.deletions().last().cloned())),
    );
    effect(move || {
        deleted.with(|_| ());
        searching.set_value(None);
        let query = query.get().filter(|query| !query.text.is_empty());
        set_results.set(Results {
            found: Vec::new(),
            stage: if query.is_some() { Stage::Searching } else { Stage::Idle },
        });
        let take = move |reports: Vec<Report>| {
            _ = set_results
                .try_update(|results| reports.into_iter().for_each(|it| results.take(it)))
        };
        let start = move || {
            _ = searching.try_set_value(query.map(|query| live.client().search(query, take)))
        };
        if let Ok(timer) = set_timeout_with_handle(start, PAUSE) {
            on_cleanup(move || timer.clear());
        }
    });
    results
}

/// A line around its match.
pub fn excerpt(found: &Match) -> AnyView {
    let [before, matched, after] = found.pieces();
    let before = before.trim_start();
    let before = before
        .char_indices()
        .nth_back(LEAD_CHARS)
        .map_or(before.to_owned(), |(cut, _)| format!("…{}", &before[cut..]));
    let [matched, after] =
        [matched, after].map(|text| text.chars().take(TAIL_CHARS).collect::<String>());
    view! { <samp class="excerpt">{before}<mark>{matched}</mark>{after}</samp> }.into_any()
}
