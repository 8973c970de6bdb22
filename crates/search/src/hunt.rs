//! One search: everything in turn, newest first, scanned side by side and reported in order.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt};
use porthole_core::search::{Found, Limit, MAX_SECONDS, Match, Part, Report, Work};
use porthole_core::turn::Head;
use porthole_core::{Annotated, Caller, RegistryError, Row};
use porthole_store::{Kept, Search, Store, fold_turn};
use porthole_term::Page;
use tokio::time::{Instant, timeout_at};

use crate::{Pattern, output, pool, turn};

type Result<T> = std::result::Result<T, RegistryError>;

/// How many rows are asked of the store at a time.
const LISTED_ROWS: usize = 200;
/// Output up to this size is played as one piece of work. Longer output is reported page by page.
const SHORT_BYTES: u64 = 4 << 20;

/// What to search for, and where.
pub struct Hunt {
    /// What for.
    pub pattern: Pattern,
    /// Only in what this caller may see.
    pub caller: Caller,
    /// Only in this session.
    pub session: Option<String>,
    /// Only in the output of the activity with this row.
    pub activity: Option<Row>,
    /// Only in work that ran at this time or later, in milliseconds since the epoch.
    pub since: u64,
    /// The most matches in all.
    pub limit: usize,
    /// The most in each run or turn.
    pub each: usize,
}

/// A run or a turn that is being scanned.
struct Subject {
    work: Work,
    /// It has given as many matches as are wanted of it.
    is_full: AtomicBool,
}

type Scan = BoxFuture<'static, Result<(Arc<Subject>, Vec<Match>)>>;

impl Subject {
    fn of(work: Work) -> Arc<Self> {
        Arc::new(Self { work, is_full: AtomicBool::new(false) })
    }

    fn scan(
        self: &Arc<Self>,
        matches: impl Future<Output = Result<Vec<Match>>> + Send + 'static,
    ) -> Scan {
        let subject = self.clone();
        matches
            .map(move |matches| unless_gone(matches).map(|it| (subject, it.unwrap_or_default())))
            .boxed()
    }
}

/// What has expired or been deleted since it was listed has no matches.
fn unless_gone<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(RegistryError::UnknownActivity(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn work_of(Annotated { value: row, additions }: &Annotated<Row>) -> Work {
    let turn = additions.turn.as_ref().map(|turn| turn.id.clone());
    let [activity, id] = [&row.key, &row.id].map(|name| turn.is_none().then(|| name.clone()));
    Work {
        activity,
        id,
        session: row.session_id.clone(),
        turn,
        label: row.label.clone(),
        status: row.status,
        started_at: row.started_at,
    }
}

impl Hunt {
    /// Reports what it finds in `store`, with what was found `elsewhere` in its place in the order.
    /// Dropping the stream stops the search.
    pub fn run(self, store: Arc<dyn Store>, elsewhere: Vec<Found>) -> impl Stream<Item = Report> {
        let (hunt, deadline) = (Arc::new(self), Instant::now() + Duration::from_secs(MAX_SECONDS));
        async_stream::stream! {
            let mut scans = pin!(hunt.clone().scans(store, elsewhere).try_buffered(pool::depth()));
            let (mut room, mut own_room, mut last) = (hunt.limit, 0, None::<Arc<Subject>>);
            let limit = loop {
                let (subject, mut matches) = match timeout_at(deadline, scans.next()).await {
                    Ok(None) => break None,
                    Ok(Some(Ok(scanned))) if Instant::now() < deadline => scanned,
                    Ok(Some(Err(error))) => {
                        yield Report::Failed { message: error.to_string() };
                        return;
                    }
                    _ => break Some(Limit::Time),
                };
                if matches.is_empty() || subject.is_full.load(Relaxed) {
                    continue;
                }
                if !last.replace(subject.clone()).is_some_and(|last| Arc::ptr_eq(&last, &subject)) {
                    own_room = hunt.each;
                }
                let more = matches.len() > own_room;
                subject.is_full.store(more, Relaxed);
                matches.truncate(own_room);
                let is_over = matches.len() > room;
                matches.truncate(room);
                (room, own_room) = (room - matches.len(), own_room - matches.len());
                if !(is_over && matches.is_empty()) {
                    yield Report::Found(Found { work: subject.work.clone(), matches, more });
                }
                if is_over {
                    break Some(Limit::Matches);
                }
            };
            yield Report::End { limit };
        }
    }

    /// One more than is wanted of a run, to know whether there are more.
    fn most(&self) -> usize {
        self.limit.min(self.each).saturating_add(1)
    }

    fn scans(
        self: Arc<Self>,
        store: Arc<dyn Store>,
        mut elsewhere: Vec<Found>,
    ) -> impl Stream<Item = Result<Scan>> {
        elsewhere.sort_by_key(|found| found.work.started_at);
        let ready = |Found { work, matches, .. }| Subject::of(work).scan(async { Ok(matches) });
        async_stream::try_stream! {
            for await kept in self.clone().listing(store.clone()) {
                let kept = kept?;
                while let Some(newer) = elsewhere.pop_if(|it| it.work.started_at > kept.row.value.started_at) {
                    yield ready(newer);
                }
                for await scan in self.clone().scans_of(store.clone(), kept) {
                    yield scan?;
                }
            }
            for older in elsewhere.into_iter().rev() {
                yield ready(older);
            }
        }
    }

    fn listing(self: Arc<Self>, store: Arc<dyn Store>) -> impl Stream<Item = Result<Kept>> {
        let (correlation, label, status) = Default::default();
        // A key has no such letter, so this place is just before the activity's own.
        let before = self.activity.as_ref().map(|row| (row.started_at, format!("{}z", row.key)));
        let limit = if self.activity.is_some() { 1 } else { LISTED_ROWS };
        let mut search =
            Search { caller: self.caller.clone(), correlation, label, status, before, limit };
        async_stream::try_stream! {
            loop {
                let listed = store.kept(search.clone()).await?;
                let is_last = listed.len() < LISTED_ROWS;
                search.before = listed.last().map(|kept| (kept.row.value.started_at, kept.row.value.key.clone()));
                for kept in listed.into_iter().filter(|kept| self.wants(&kept.row.value)) {
                    yield kept;
                }
                if is_last {
                    break;
                }
            }
        }
    }

    fn wants(&self, row: &Row) -> bool {
        (self.session.is_none() || row.session_id == self.session)
            && self.activity.as_ref().is_none_or(|only| only.key == row.key)
            && row.finished_at.is_none_or(|at| at >= self.since)
    }

    fn scans_of(
        self: Arc<Self>,
        store: Arc<dyn Store>,
        Kept { row, text, .. }: Kept,
    ) -> impl Stream<Item = Result<Scan>> {
        let (subject, key, total) =
            (Subject::of(work_of(&row)), row.value.key.clone(), row.value.output_total);
        async_stream::try_stream! {
            if let Some(head) = Head::of(row) {
                yield subject.scan(async move {
                    let turn = fold_turn(&*store, &head, &key).await?;
                    pool::run(move || turn::in_turn(&self.pattern, &turn, self.most())).await
                });
                return;
            }
            let in_label = Vec::from_iter(self.pattern.in_text(&subject.work.label, Part::Label).take(1));
            if !in_label.is_empty() && self.activity.is_none() {
                yield subject.scan(async { Ok(in_label) });
            }
            if let Some(text) = text {
                for place in (0..text.pages()).take_while(|_| !subject.is_full.load(Relaxed)) {
                    let text = text.clone();
                    yield subject.scan(self.clone().in_page(move || text.page(place)));
                }
            } else if total <= SHORT_BYTES {
                let pages = output::pages(store, key).and_then(move |page| self.clone().in_page(|| Some(page)));
                yield subject.scan(pages.try_concat());
            } else {
                for await page in output::pages(store, key) {
                    let Some(page) = unless_gone(page)?.filter(|_| !subject.is_full.load(Relaxed)) else { break };
                    yield subject.scan(self.clone().in_page(|| Some(page)));
                }
            }
        }
    }

    async fn in_page(
        self: Arc<Self>,
        read: impl FnOnce() -> Option<Page> + Send + 'static,
    ) -> Result<Vec<Match>> {
        pool::run(move || {
            read().iter().flat_map(|page| self.pattern.in_page(page)).take(self.most()).collect()
        })
        .await
    }
}
