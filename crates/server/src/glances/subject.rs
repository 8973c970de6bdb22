//! One activity whose glance this server keeps.

use std::ops::Range;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use porthole_core::board::millis;
use porthole_core::glance::{Glance, Vitals, usual_ms};
use porthole_core::{Additions, Annotated, Caller, RegistryError, Row, Source, Status, Window};
use porthole_store::Pass;
use tokio::time::Instant;

use crate::App;

type Result<T> = std::result::Result<T, RegistryError>;

/// Other work gets its turn after this much.
const SLICE_BYTES: usize = 128 << 10;
/// A backlog of up to this much is always worked off. A longer one is within a budget.
const NEAR_BYTES: u64 = 512 << 10;
/// In a flood, the last line is found in this much of the end.
const TAIL_BYTES: u64 = 16 << 10;
/// Work that is over sooner than this gets only its last glance.
const YOUNG: Duration = Duration::from_millis(400);
/// A pass that has had no output for this long is resting.
const REST: Duration = Duration::from_secs(10);

pub struct Subject {
    pub key: String,
    born: Instant,
    news: Mutex<News>,
    work: tokio::sync::Mutex<Work>,
}

/// What the path of output leaves here. It never waits for the pass.
#[derive(Default)]
pub struct News {
    pub total: u64,
    pub vitals: Option<Vitals>,
    pub opener: Option<Caller>,
    is_fresh: bool,
    played: u64,
    /// It has ended, and its last glance is not complete.
    is_overdue: bool,
}

#[derive(Default)]
struct Work {
    pass: Option<Box<Pass>>,
    fed: Option<Instant>,
    told: Glance,
    is_concluded: bool,
}

/// How far a pass goes now.
#[derive(Clone, Copy)]
struct Stint {
    total: u64,
    /// It goes on to the end once no more than this is left, and else stops at the deadline.
    near: u64,
    deadline: Instant,
    wants_tail: bool,
}

impl Subject {
    pub fn new(key: &str) -> Self {
        Self {
            key: key.to_owned(),
            born: Instant::now(),
            news: Mutex::default(),
            work: Default::default(),
        }
    }

    pub fn note(&self, change: impl FnOnce(&mut News)) {
        let mut news = self.news.lock();
        change(&mut news);
        news.is_fresh = true;
    }

    pub fn backlog(&self) -> u64 {
        let news = self.news.lock();
        news.total.saturating_sub(news.played)
    }

    /// Whether it should not wait for the next beat.
    pub fn is_pressing(&self) -> bool {
        self.backlog() > NEAR_BYTES / 2 || self.news.lock().is_overdue
    }

    pub fn drop_resting_pass(&self) {
        if let Ok(mut work) = self.work.try_lock()
            && work.fed.is_some_and(|fed| fed.elapsed() > REST)
        {
            work.pass = None;
        }
    }

    pub async fn prepare_ending(&self, app: &App, status: Status) -> Result<()> {
        self.news.lock().is_overdue = true;
        let total = app.store.find(&self.key, &Caller::Everyone).await?.output_total;
        self.conclude(app, &mut *self.work.lock().await, status, total, Instant::now()).await
    }

    pub async fn conclude_again(&self, app: &App, row: &Row, stored: Glance) -> Result<()> {
        self.news.lock().is_overdue = true;
        let mut work = self.work.lock().await;
        (work.told, work.is_concluded) = (stored, false);
        self.conclude(app, &mut work, row.status, row.output_total, Instant::now()).await
    }

    /// Does what is due by these deadlines, of running work and of ended. False once there will be no more to do.
    pub async fn attend(&self, app: &App, is_beat: bool, deadlines: (Instant, Instant)) -> bool {
        let mut work = self.work.lock().await;
        let row = match app.registry.get(&self.key, &Caller::Everyone) {
            Err(_) if self.news.lock().is_overdue => {
                app.store.find(&self.key, &Caller::Everyone).await
            }
            listed => listed,
        };
        let outcome = match row {
            Ok(row) if work.is_concluded => return row.finished_at.is_none(),
            Ok(row) if row.finished_at.is_none() => {
                self.follow(app, &mut work, row, is_beat, deadlines.0).await
            }
            Ok(row) => {
                let known = app.registry.additions(&self.key).glance.unwrap_or_default();
                // It is news only to the roster: another subject has concluded it.
                if work.pass.is_none() && known.line.is_some() {
                    return false;
                }
                self.news.lock().is_overdue = true;
                self.conclude(app, &mut work, row.status, row.output_total, deadlines.1).await
            }
            Err(error) => Err(error),
        };
        let may_pass = matches!(outcome, Err(RegistryError::Unavailable(_)));
        self.news.lock().is_fresh |= may_pass;
        outcome.is_ok() || may_pass
    }

    async fn follow(
        &self,
        app: &App,
        work: &mut Work,
        row: Row,
        is_beat: bool,
        deadline: Instant,
    ) -> Result<()> {
        let is_due = is_beat && self.born.elapsed() >= YOUNG;
        let (is_fresh, total, vitals, opener) = {
            let mut news = self.news.lock();
            let is_fresh = news.is_fresh;
            news.is_fresh &= !is_due;
            (
                is_fresh,
                news.total.max(row.output_total),
                news.vitals.clone(),
                news.opener.take_if(|_| is_due),
            )
        };
        // A time left can cease to hold by itself.
        if !is_fresh && work.told.ends_at.is_none() && self.backlog() == 0 {
            return Ok(());
        }
        let tail = self
            .play(app, work, Stint { total, near: NEAR_BYTES, deadline, wants_tail: is_due })
            .await?;
        let Some(pass) = work.pass.as_mut().filter(|_| is_due) else { return Ok(()) };
        let row = Annotated { additions: app.registry.additions(&self.key), value: row };
        if let Some(opener) = opener.filter(|_| row.additions.place.is_some()) {
            pass.usual_ms = usual_ms(&app.store.runs_like(&row, &opener).await?);
        }
        let glance = pass.glance(tail.as_ref(), vitals, millis(porthole_eventlog::now()));
        self.tell(app, work, glance).await
    }

    async fn conclude(
        &self,
        app: &App,
        work: &mut Work,
        status: Status,
        total: u64,
        deadline: Instant,
    ) -> Result<()> {
        // Only a cause needs all of the output.
        let has_failed = status == Status::Failed;
        let (near, deadline) =
            if has_failed { (NEAR_BYTES, deadline) } else { (TAIL_BYTES, self.born) };
        let tail = self.play(app, work, Stint { total, near, deadline, wants_tail: true }).await?;
        let Some(pass) = &mut work.pass else { return Ok(()) };
        let reached = tail.as_ref().filter(|_| !has_failed).map_or(pass.offset(), |tail| tail.next);
        let glance = pass.last_glance(tail.as_ref(), has_failed && reached >= total);
        self.tell(app, work, glance).await?;
        if reached >= total {
            (work.pass, work.is_concluded) = (None, true);
        }
        Ok(())
    }

    /// If the pass is left behind, it can give the end of the output instead.
    async fn play(
        &self,
        app: &App,
        work: &mut Work,
        Stint { total, near, deadline, wants_tail }: Stint,
    ) -> Result<Option<Window>> {
        let pass = work.pass.get_or_insert_default();
        pass.usual_ms = work.told.usual_ms;
        if pass.offset() >= total {
            return Ok(None);
        }
        let mut output = Output { app, key: &self.key, source: None };
        work.fed = Some(Instant::now());
        while pass.offset() < total && (total - pass.offset() <= near || Instant::now() < deadline)
        {
            // A flood is fetched back from a shared store only for its cause, if it fails.
            let may_fetch = !app.store.is_shared()
                || total - pass.offset() <= near
                || self.news.lock().is_overdue;
            let Some(window) = output.window(pass.offset()..total, SLICE_BYTES, may_fetch).await?
            else {
                break;
            };
            pass.feed(&window);
            self.news.lock().played = pass.offset();
            tokio::task::yield_now().await;
        }
        match wants_tail && pass.offset() < total {
            true => output.tail(total).await.map(Some),
            false => Ok(None),
        }
    }

    async fn tell(&self, app: &App, work: &mut Work, glance: Glance) -> Result<()> {
        if work.told != glance {
            app.store.annotate(&self.key, Additions::glancing(glance.clone())).await?;
            work.told = glance;
        }
        Ok(())
    }
}

/// An activity's output, which is attached to only if it has to be.
struct Output<'a> {
    app: &'a App,
    key: &'a str,
    source: Option<Box<dyn Source>>,
}

impl Output<'_> {
    async fn window(
        &mut self,
        range: Range<u64>,
        max_bytes: usize,
        may_fetch: bool,
    ) -> Result<Option<Window>> {
        let written = self.app.store.just_written(self.key, range.clone(), max_bytes);
        if written.is_some() || !may_fetch {
            return Ok(written);
        }
        let source = match self.source.take() {
            Some(source) => source,
            None => {
                self.app.store.attach(self.key, &Caller::Everyone, Waker::noop().clone()).await?
            }
        };
        let source = self.source.insert(source);
        // In a cluster, a source hears of output a moment after its server.
        let range = range.start..range.end.min(source.progress().total);
        if range.is_empty() { Ok(None) } else { source.window(range, max_bytes).await.map(Some) }
    }

    /// The last unbroken run of text near the end.
    async fn tail(&mut self, total: u64) -> Result<Window> {
        let mut window = Window { chunks: Vec::new(), next: total.saturating_sub(TAIL_BYTES) };
        while window.next < total
            && let Some(later) = self.window(window.next..total, TAIL_BYTES as usize, true).await?
        {
            window = later;
        }
        Ok(window)
    }
}
