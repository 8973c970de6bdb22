//! Keeps the glances of this server's producers up to date, off the path of their output and within
//! a budget. What a glance says is [`Pass`](porthole_store::Pass)'s affair.

mod subject;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use porthole_core::glance::Vitals;
use porthole_core::{Caller, Row, Status};
use tokio::time::{Instant, sleep, timeout};

use self::subject::Subject;
use crate::App;

/// Glances change together, and no more often than this.
const BEAT: Duration = Duration::from_secs(1);
const ROUND: Duration = Duration::from_millis(100);
/// How much of a round may go to long backlogs: of running work, and of work that has failed.
const BUDGETS: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(100));
/// How long an ending may wait for its last glance, should a store be slow.
const ENDING_WAIT: Duration = Duration::from_millis(250);
/// Past this many passes, those that rest are dropped. One starts again when it is needed.
const MAX_PASSES: usize = 2_000;
/// How many glances are on their way to the store at once.
const AT_ONCE: usize = 32;

#[derive(Default)]
pub struct Glances(Mutex<HashMap<String, Arc<Subject>>>);

impl Glances {
    fn of(&self, key: &str) -> Arc<Subject> {
        let mut all = self.0.lock();
        all.get(key).cloned().unwrap_or_else(|| {
            all.entry(key.to_owned()).or_insert(Subject::new(key).into()).clone()
        })
    }

    /// Notes who has opened an activity. Its usual length comes only from what they may see.
    pub fn opened(&self, key: &str, opener: Caller) {
        self.of(key).note(|news| news.opener = Some(opener));
    }

    /// Notes that an activity has come this far.
    pub fn wrote(&self, key: &str, total: u64) {
        self.of(key).note(|news| news.total = total);
    }

    /// Notes what a producer has seen of its job's processes.
    pub fn saw(&self, key: &str, vitals: Option<Vitals>) {
        self.of(key).note(|news| news.vitals = vitals);
    }

    /// Gives an activity that is about to end its last glance, as far as that is quick. The rest comes later.
    pub async fn will_end(&self, app: &App, key: &str, status: Status) {
        let _ = timeout(ENDING_WAIT, self.of(key).prepare_ending(app, status)).await;
    }

    /// Mends that glance, if it was made for an ending that has lost to another.
    pub async fn has_ended(&self, app: &App, row: &Row) {
        let stored = app.store.additions(&row.key).await.glance.unwrap_or_default();
        if stored.cause.is_some() != (row.status == Status::Failed) {
            let _ = timeout(ENDING_WAIT, self.of(&row.key).conclude_again(app, row, stored)).await;
        }
    }

    /// Runs for as long as the server lives.
    pub async fn keep_up(alive: Weak<App>) {
        let mut beat = Instant::now();
        while let Some(app) = alive.upgrade() {
            let is_beat = beat.elapsed() >= BEAT;
            app.glances.round(&app, is_beat).await;
            beat = if is_beat { Instant::now() } else { beat };
            drop(app);
            sleep(ROUND).await;
        }
    }

    async fn round(&self, app: &App, is_beat: bool) {
        let is_due = |subject: &&Arc<Subject>| is_beat || subject.is_pressing();
        let mut due: Vec<_> = self.0.lock().values().filter(is_due).cloned().collect();
        due.sort_by_cached_key(|subject| subject.backlog());
        let (began, is_crowded) = (Instant::now(), due.len() > MAX_PASSES);
        let budgets = (began + BUDGETS.0, began + BUDGETS.1);
        let attend = |subject: Arc<Subject>| async move {
            if !subject.attend(app, is_beat, budgets).await {
                self.0.lock().remove(&subject.key);
            } else if is_crowded {
                subject.drop_resting_pass();
            }
        };
        stream::iter(due).for_each_concurrent(AT_ONCE, attend).await;
    }
}
