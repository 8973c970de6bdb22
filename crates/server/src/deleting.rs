//! Carries deletions out, stage by stage. Each is on record before it begins, so a restart finishes it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use porthole_core::Deletion;
use porthole_eventlog::{Deletions, Journal, Stage};
use tokio::sync::{Mutex, watch};

use crate::{ApiError, App, Server, Settings};

const ROUND: Duration = Duration::from_millis(250);
/// A deletion that has had to wait is tried again after so many rounds.
const RETRY_ROUNDS: u32 = 8;

pub struct Ledger {
    pub all: watch::Sender<Deletions>,
    /// One at a time, since each may rewrite the same files.
    turn: Mutex<()>,
}

impl Ledger {
    pub fn open(settings: &Settings) -> Self {
        let recorded = settings.workspace.as_ref().map(|root| Deletions::read(&Journal::new(root)));
        Self { all: watch::Sender::new(recorded.unwrap_or_default()), turn: Mutex::new(()) }
    }

    /// As [`Deletion::takes`], of any.
    pub fn takes(&self, key: Option<&str>, session: Option<&str>, began: u64) -> bool {
        self.all.borrow().iter().any(|(deletion, _)| deletion.takes(key, session, began))
    }
}

impl Server {
    /// Whether the work with this key and session, which began at that time, has lately been deleted.
    pub fn has_deleted(&self, key: Option<&str>, session: Option<&str>, began: u64) -> bool {
        self.0.deletions.takes(key, session, began)
    }
}

impl App {
    /// Deletes, and says whether there was anything. It goes on if the caller leaves.
    pub(crate) async fn delete(self: Arc<Self>, deletion: Deletion) -> Result<bool, ApiError> {
        let work = async move {
            let _turn = self.deletions.turn.lock().await;
            // On a full disk the record cannot be made, and deleting is what makes room.
            let _ = self.record(&deletion, Stage::Store).await;
            self.carry_out(&deletion, Stage::Store).await
        };
        tokio::spawn(work).await.map_err(|crash| crate::events::failure(&crash))?
    }

    async fn record(&self, deletion: &Deletion, stage: Stage) -> Result<(), ApiError> {
        self.deletions.all.send_modify(|all| all.note(deletion, stage));
        let (Some(hub), deletion) = (&self.events, deletion.clone()) else { return Ok(()) };
        hub.in_workspace(move |own| Deletions::record(own.journal(), &deletion, stage)).await
    }

    async fn carry_out(&self, deletion: &Deletion, from: Stage) -> Result<bool, ApiError> {
        let mut had_any = false;
        if from <= Stage::Store {
            if let Some(session) = deletion.whole_session() {
                had_any |= self.store.dispose(session).await?;
            }
            for key in &deletion.activities {
                self.store.erase(key).await?;
            }
            if let Some(shared) = self.store.journal() {
                shared.announce(deletion).await?;
            }
            let _ = self.record(deletion, Stage::Files).await;
        }
        if let Some(hub) = self.events.as_ref().filter(|_| from <= Stage::Files) {
            had_any |= hub.erase(deletion.clone()).await?;
        }
        let stage = if porthole_store::erase_step(&*self.store, deletion).await? {
            Stage::Done
        } else {
            Stage::Turn
        };
        if stage > from {
            self.record(deletion, stage).await?;
        }
        Ok(had_any)
    }

    pub(crate) async fn finish_deletions(&self) {
        let _turn = self.deletions.turn.lock().await;
        let all = self.deletions.all.borrow().clone();
        for (deletion, stage) in all.iter().filter(|(_, stage)| *stage != Stage::Done) {
            // It stays on record, for the next try.
            let _ = self.carry_out(deletion, stage).await;
        }
    }

    /// Takes on what other servers have deleted, of which this one's workspace may have traces.
    async fn adopt_deletions(&self, announced: Deletions) {
        for deletion in announced.all() {
            if self.deletions.all.borrow().iter().all(|(known, _)| *known != deletion) {
                let _ = self.record(&deletion, Stage::Files).await;
            }
        }
    }
}

/// Runs for as long as the server lives.
pub async fn keep_up(alive: Weak<App>) {
    let mut heard = None;
    for round in (0..RETRY_ROUNDS).cycle() {
        let Some(app) = alive.upgrade() else { return };
        let shared = app.store.journal().map(|shared| shared.reader().journal().clone());
        let stamp = shared.as_ref().and_then(Deletions::stamp);
        let news = shared.filter(|_| std::mem::replace(&mut heard, stamp) != stamp);
        if let Some(journal) = &news {
            app.adopt_deletions(Deletions::read(journal)).await;
        }
        if round == 0 || news.is_some() {
            app.finish_deletions().await;
        }
        drop(app);
        tokio::time::sleep(ROUND).await;
    }
}
