//! The runs that the filters let through: from history a page at a time, and from the roster as
//! they happen.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use js_sys::Date;
use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::{Client, Connection, HistoryQuery};
use porthole_core::{Additions, Row};

use crate::app::Page;
use crate::app::card::Card;
use crate::app::route::Filters;
use crate::boxed::{effect, memo};
use crate::memory;

const PAGE_ROWS: usize = 50;
/// Asked for at once while other places' runs are being passed over.
const SKIPPING_ROWS: usize = 500;
/// Sorts before every key.
const LEAST_KEY: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Loading,
    Resting,
    Failed(String),
}

/// The filters, ready for use.
#[derive(Clone, Default, PartialEq)]
struct Sieve {
    session: Option<String>,
    filters: Filters,
    label: String,
    started: Range<u64>,
}

#[derive(Default)]
struct Found {
    /// By start and key, which is history's order.
    runs: BTreeMap<(u64, String), (Row, Additions)>,
    /// The oldest row that history has given. All that is newer is known.
    reached: Option<Row>,
    is_whole: bool,
}

#[derive(Clone, Copy)]
pub struct Runs {
    page: Page,
    found: RwSignal<Found>,
    more: RwSignal<usize>,
    pub stage: RwSignal<Stage>,
    pub cards: Memo<Vec<Card>>,
    pub has_more: Memo<bool>,
}

impl Sieve {
    fn new((session, filters): (Option<String>, Filters)) -> Self {
        // With a time and no zone, it is read on the reader's calendar.
        let day = Date::new(&format!("{}T00:00", filters.day).into());
        let start = day.get_time();
        day.set_date(day.get_date() + 1);
        let started =
            if start.is_nan() { 0..u64::MAX } else { start as u64..day.get_time() as u64 };
        Self { session, label: filters.label.trim().to_lowercase(), filters, started }
    }

    fn passes(&self, row: &Row, additions: Option<&Additions>) -> bool {
        let Filters { status, place, .. } = &self.filters;
        (self.session.is_none() || row.session_id.is_none() || row.session_id == self.session)
            && self.started.contains(&row.started_at)
            && status.is_none_or(|status| status == row.status)
            && (self.label.is_empty() || row.label.to_lowercase().contains(&self.label))
            && (place.is_empty()
                || additions
                    .and_then(|it| it.place.as_ref())
                    .is_some_and(|it| it.title() == *place))
    }

    fn query(&self, reached: Option<Row>) -> HistoryQuery {
        let day_end = (self.started.end < u64::MAX).then(|| Row {
            started_at: self.started.end,
            key: LEAST_KEY.into(),
            ..Row::default()
        });
        HistoryQuery {
            session: self.session.clone(),
            label: self.label.clone(),
            status: self.filters.status,
            before: reached.or(day_end),
            limit: Some(if self.filters.place.is_empty() { PAGE_ROWS + 1 } else { SKIPPING_ROWS }),
            ..HistoryQuery::default()
        }
    }
}

impl Found {
    fn take(&mut self, row: &Row, additions: Option<&Additions>, sieve: &Sieve) {
        let place = (row.started_at, row.key.clone());
        match sieve.passes(row, additions) {
            true => self.runs.insert(place, (row.clone(), additions.cloned().unwrap_or_default())),
            false => self.runs.remove(&place),
        };
    }

    /// The roster is newer than any answer. What leaves it stays here.
    fn take_roster(&mut self, client: &Client, sieve: &Sieve) {
        let known = self.reached.as_ref().map(|row| (row.started_at, row.key.clone()));
        let Some((time, key)) =
            known.filter(|_| !self.is_whole).or(self.is_whole.then(Default::default))
        else {
            return;
        };
        client.roster(|roster| {
            let rows = roster.rows().filter(|row| (row.started_at, &row.key) >= (time, &key));
            rows.for_each(|row| self.take(row, roster.additions(&row.key), sieve));
            self.runs.retain(|_, (row, _)| !roster.is_deleted(row));
        });
    }
}

impl Runs {
    pub fn new(page: Page, wanted: Memo<(Option<String>, Filters)>) -> Self {
        let (live, sieve) = (page.live, memo(move |_| Sieve::new(wanted.get())));
        let (found, more) = (RwSignal::new(Found::default()), memory::more("past runs".into()));
        let limit = move || PAGE_ROWS + more.get();
        let cards = memo(move |_| {
            let (found, client) = (found.read(), live.client());
            let shown = found.runs.values().rev().take(limit()).cloned();
            client.roster(|roster| {
                client.events(|events| {
                    shown.map(|(row, more)| Card::of_run(row, more, roster, events)).collect()
                })
            })
        });
        let has_more = memo(move |_| found.read().runs.len() > limit());
        let runs =
            Self { page, found, more, stage: RwSignal::new(Stage::Loading), cards, has_more };

        // Counts the starts, so that a late answer to an old query is dropped.
        let round = StoredValue::new(0_u64);
        let mut last = None;
        effect(move || {
            let (sieve, is_open) = (sieve.get(), live.connection() == Connection::Open);
            if last.replace(sieve.clone()).is_some_and(|last| last != sieve) {
                found.set(Found::default());
                more.set(0);
            }
            *round.write_value() += 1;
            if is_open || live.connection() == Connection::Lost {
                let (own, limit) = (round.get_value(), limit());
                spawn_local(runs.load(sieve, limit, move || round.try_get_value() == Some(own)));
            }
        });
        effect(move || {
            page.inbox.news.track();
            found.write().take_roster(&live.client(), &sieve.read_untracked());
        });
        runs
    }

    /// Goes on until there is one run more than `limit`, or no more at all.
    async fn load(self, sieve: Sieve, limit: usize, is_wanted: impl Fn() -> bool) {
        while is_wanted() {
            if self.found.with_untracked(|found| found.is_whole || found.runs.len() > limit) {
                return self.stage.set(Stage::Resting);
            }
            self.stage.set(Stage::Loading);
            let (client, query) =
                (self.page.live.client(), sieve.query(self.found.read_untracked().reached.clone()));
            let (asked, answer) = (query.limit, client.history(query).await);
            match answer {
                _ if !is_wanted() => {}
                Err(cause) => return self.stage.set(Stage::Failed(cause)),
                Ok(rows) => self.found.update(|found| {
                    rows.iter()
                        .for_each(|row| found.take(row, Some(&client.additions(row)), &sieve));
                    let has_passed =
                        rows.last().is_some_and(|row| row.started_at < sieve.started.start);
                    found.is_whole = has_passed || Some(rows.len()) < asked;
                    found.reached = rows.into_iter().next_back();
                    found.take_roster(&client, &sieve);
                }),
            }
        }
    }

    pub fn show_more(self) {
        *self.more.write() += PAGE_ROWS;
    }

    /// The titles of the places of the roster's runs, and of those found. Reactive.
    pub fn places(self) -> BTreeSet<String> {
        let found = self.found.read();
        self.page.live.client().roster(|roster| {
            let listed = roster.rows().filter_map(|row| roster.additions(&row.key));
            let all = listed.chain(found.runs.values().map(|(_, additions)| additions));
            all.filter_map(|it| Some(it.place.as_ref()?.title()))
                .filter(|it| !it.is_empty())
                .collect()
        })
    }
}
