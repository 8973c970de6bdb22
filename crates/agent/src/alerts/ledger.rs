//! What has been told and what is owed, kept in the workspace so that a restart neither repeats nor
//! misses an alert.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use porthole_core::alerts::Alert;
use porthole_core::board::STALE_MS;
use porthole_core::inbox::Phase;
use porthole_workspace::Workspace;
use serde::{Deserialize, Serialize};

const FILE: &str = "alerts.json";
/// How long an occasion is remembered.
const MEMORY_MS: u64 = 7 * STALE_MS;
/// The most alerts that wait for delivery. Later ones join them as there is room.
const MAX_OWED: usize = 10_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// When alerts were first asked for here. What began earlier is no news.
    began: u64,
    /// The same for each kind that is asked for now.
    #[serde(default)]
    kinds: BTreeMap<Phase, u64>,
    /// The occasions that are done with, each with the time.
    told: BTreeMap<String, u64>,
    /// Those that this server has taken on, and that some target has yet to get.
    #[serde(default)]
    owed: BTreeMap<String, Debt>,
    /// The occasions of the message that each target was last sent, until it has answered.
    #[serde(default)]
    under_way: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    has_changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Debt {
    alert: Alert,
    /// The fingerprints of the targets that have it.
    delivered: BTreeSet<String>,
    #[serde(skip)]
    is_true: bool,
}

impl Ledger {
    pub fn open(workspace: &Workspace, kinds: &[Phase], now: u64) -> Self {
        let bytes = fs::read(workspace.state_file(FILE)).unwrap_or_default();
        let kept = serde_json::from_slice(&bytes).unwrap_or(Self { began: now, ..Self::default() });
        // The first release named no kinds, and told of all but finished work.
        let unnamed =
            |kind| if kept.kinds.is_empty() && kind != Phase::Finished { kept.began } else { now };
        let began = |kind: &Phase| (*kind, kept.kinds.get(kind).copied().unwrap_or(unnamed(*kind)));
        Self { kinds: kinds.iter().map(began).collect(), has_changed: true, ..kept }
    }

    /// Writes it, if it has changed.
    pub fn save(&mut self, workspace: &Workspace) -> Result<()> {
        if std::mem::take(&mut self.has_changed) {
            workspace
                .private_file(&serde_json::to_string(self)?)?
                .persist(workspace.state_file(FILE))?;
        }
        Ok(())
    }

    /// Takes all that is true `now`, and gives what is news.
    pub fn review(&mut self, mut current: Vec<Alert>, now: u64) -> Vec<Alert> {
        let is_news = |alert: &Alert| {
            self.kinds.get(&alert.kind).is_some_and(|began| alert.entered() >= *began)
                && now.saturating_sub(alert.since) <= STALE_MS
        };
        self.told.retain(|_, when| now.saturating_sub(*when) < MEMORY_MS);
        // A debt that is untrue stays, since a job that reconnects may make it true again.
        self.owed.retain(|_, debt| is_news(&debt.alert));
        self.owed.values_mut().for_each(|debt| debt.is_true = debt.alert.is_lasting());
        current.retain(|alert| match self.owed.get_mut(&alert.occasion) {
            Some(debt) => {
                (debt.alert, debt.is_true) = (alert.clone(), true);
                false
            }
            None => is_news(alert) && !self.told.contains_key(&alert.occasion),
        });
        current.truncate(MAX_OWED.saturating_sub(self.owed.len()));
        current
    }

    /// Drops what is owed of work that has been deleted.
    pub fn forget(&mut self, is_deleted: impl Fn(&Alert) -> bool) {
        let count = self.owed.len();
        self.owed.retain(|_, debt| !is_deleted(&debt.alert));
        self.has_changed |= self.owed.len() < count;
    }

    pub fn owe(&mut self, alert: Alert) {
        let debt = Debt { alert, delivered: BTreeSet::new(), is_true: true };
        self.owed.insert(debt.alert.occasion.clone(), debt);
        self.has_changed = true;
    }

    /// Nothing more is to be done about this occasion.
    pub fn close(&mut self, occasion: &str, now: u64) {
        self.owed.remove(occasion);
        self.told.insert(occasion.to_owned(), now);
        self.has_changed = true;
    }

    /// The true alerts that a target lacks, oldest first.
    pub fn owed_to(&self, target: &str) -> Vec<&Alert> {
        let lacking =
            self.owed.values().filter(|debt| debt.is_true && !debt.delivered.contains(target));
        let mut alerts = Vec::from_iter(lacking.map(|debt| &debt.alert));
        alerts.sort_by_key(|alert| alert.entered());
        alerts
    }

    /// These are about to be sent to a target.
    pub fn set_out(&mut self, target: &str, occasions: Vec<String>) {
        self.under_way.insert(target.to_owned(), occasions);
        self.has_changed = true;
    }

    /// Gives what was under way to a target, which no longer is.
    pub fn come_back(&mut self, target: &str) -> Vec<String> {
        self.under_way.remove(target).inspect(|_| self.has_changed = true).unwrap_or_default()
    }

    /// `target`, which is one of `all`, has got what was under way.
    pub fn delivered(&mut self, target: &str, all: &[String], now: u64) {
        for occasion in self.come_back(target) {
            let Some(debt) = self.owed.get_mut(&occasion) else { continue };
            debt.delivered.insert(target.to_owned());
            if all.iter().all(|target| debt.delivered.contains(target)) {
                self.close(&occasion, now);
            }
        }
    }
}
