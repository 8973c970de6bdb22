//! What every server does once a second. Any number may do the same deed: the first one counts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::RequestErrorKind;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use porthole_core::limits::MAX_DISPOSED_KEYS;
use porthole_core::{Registry, RegistryError, Status, Write};
use tokio::time::{Instant, sleep, timeout};

use crate::Result;
use crate::entry::{self, Mark, Tip};
use crate::log::{Message, PATIENCE};
use crate::node::{AT_ONCE, Node};
use crate::record::{self, Activity, Gone, Record};

const ROUND: Duration = Duration::from_secs(1);

/// Does a deed for each item, and gives a failure of NATS if there was one.
async fn each<T, F: Future<Output = Result<()>>>(
    items: Vec<T>,
    deed: impl FnMut(T) -> F,
) -> Result<()> {
    let outcomes: Vec<_> = stream::iter(items).map(deed).buffer_unordered(AT_ONCE).collect().await;
    outcomes
        .into_iter()
        .find(|it| matches!(it, Err(RegistryError::Unavailable(_))))
        .unwrap_or(Ok(()))
}

pub fn roll_call(server: &str) -> String {
    format!("porthole.server.{server}")
}

impl Node {
    /// Stores what this server's writers know, once a round and whenever a producer comes or goes.
    pub async fn keep_flushing(self: Arc<Self>) {
        loop {
            let _ = timeout(ROUND, self.flush.notified()).await;
            let _ = self.flush_all().await;
            sleep(ROUND / 20).await;
        }
    }

    pub async fn flush_all(&self) -> Result<()> {
        let mut due = Vec::new();
        {
            let (catalog, mut writers) = (self.catalog.lock(), self.writers.lock());
            writers.retain(|key, writer| {
                let running = catalog.activities.get(key).filter(|it| it.is_running());
                if running.is_some_and(|activity| writer.has_news(activity, self)) {
                    due.push((key.clone(), writer.clone()));
                }
                running.is_some()
            });
        }
        each(due, |(key, writer)| async move { writer.flush(self, &key, |_| {}).await.map(drop) })
            .await
    }

    pub async fn keep_tidy(self: Arc<Self>) {
        let mut well_since = Instant::now();
        loop {
            sleep(ROUND).await;
            let round = async {
                self.catch_up().await?;
                // After an outage, servers and producers get a moment to come back first.
                if well_since.elapsed() >= PATIENCE {
                    self.release_dead_servers().await?;
                    self.settle_lost().await?;
                }
                self.keep_to_caps().await?;
                self.purge().await
            };
            if self.note(round.await).is_err() {
                well_since = Instant::now();
            }
        }
    }

    /// Remembers a failure of NATS, for viewers to be told of.
    pub fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Err(error @ RegistryError::Unavailable(_)) = &outcome {
            *self.trouble.lock() = Some((error.clone(), Instant::now()));
        }
        outcome
    }

    fn running<T>(&self, pick: impl FnMut(&Activity) -> Option<T>) -> Vec<T> {
        let catalog = self.catalog.lock();
        catalog
            .running
            .iter()
            .filter_map(|key| catalog.activities.get(key))
            .filter_map(pick)
            .collect()
    }

    /// NATS knows who is connected: a server's own subject has a subscriber for just that long.
    async fn release_dead_servers(&self) -> Result<()> {
        let holders: BTreeSet<_> =
            self.running(|it| Some(it.holders.clone())).into_iter().flatten().collect();
        let release = |server: String| async move {
            let answer =
                timeout(ROUND, self.nats.client.request(roll_call(&server), Bytes::new())).await;
            if !matches!(answer, Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders) {
                return Ok(());
            }
            let (server, deadline) = (&server, self.host.now().saturating_add(self.grace_ms));
            let release = |activity: &mut Activity| {
                if activity.holders.contains(server) {
                    activity.release(server, deadline);
                }
            };
            let held = self.running(|it| it.holders.contains(server).then(|| it.row.key.clone()));
            each(held, |key| async move { self.amend(&key, release).await.map(drop) }).await
        };
        each(holders.into_iter().filter(|server| *server != self.id).collect(), release).await
    }

    async fn settle_lost(&self) -> Result<()> {
        let now = self.host.now();
        let settle = |key: String| async move {
            let detail = Some("producer lost".to_owned());
            self.write(&key, Write::End { status: Status::Killed, detail, total: 0 })
                .await
                .map(drop)
        };
        each(self.running(|it| it.is_lost(now).then(|| it.row.key.clone())), settle).await
    }

    async fn keep_to_caps(&self) -> Result<()> {
        let cap = self.caps.activity_bytes();
        let oversize: Vec<_> = {
            let mut catalog = self.catalog.lock();
            let grown = std::mem::take(&mut catalog.grown).into_iter();
            grown
                .filter_map(|key| {
                    catalog.activities.get(&key).filter(|it| it.kept() > cap).cloned()
                })
                .collect()
        };
        each(oversize, |activity| self.trim(activity, cap)).await?;

        let now = self.host.now();
        let (mut expired, mut charge) = (Vec::new(), 0);
        {
            let catalog = self.catalog.lock();
            charge += catalog.charge;
            for activity in
                catalog.settled.iter().filter_map(|(_, key)| catalog.activities.get(key))
            {
                let age = now.saturating_sub(activity.row.finished_at.unwrap_or(now));
                if age <= self.caps.age_ms() && charge <= self.caps.total {
                    break;
                }
                charge -= activity.charge();
                self.expired.fetch_add(activity.kept(), Relaxed);
                expired.push(activity.row.key.clone());
            }
        }
        each(expired, |key| async move { self.delete(&key, false, now).await }).await?;
        if charge <= self.caps.total {
            return Ok(());
        }
        let share = self.caps.share(self.running(|it| Some(it.kept())));
        let largest = self.running(|it| (it.kept() > share).then(|| it.clone()));
        each(largest, |activity| self.trim(activity, share)).await
    }

    /// Deletes the oldest of an activity's tail, but never its last output, until `cap` holds.
    async fn trim(&self, activity: Activity, cap: u64) -> Result<()> {
        let (log, key) = (&self.nats.output, &activity.row.key);
        let (tip, tail) = (Tip::load(log, &activity).await?, entry::subject(key, "tail"));
        let Mark { next, stored, head } = tip.mark;
        let room = cap.saturating_sub(head + activity.indexed).max(self.caps.stretch_bytes());
        let may_stay = |message: &Message| {
            let mark = Mark::of(message);
            stored.saturating_sub(mark.stored) + message.payload.len() as u64 + entry::OVERHEAD
                <= room
                || mark.next == next
        };
        if let (Some(last_to_go), _) = log.partition(&tail, 1..=tip.seq, may_stay).await? {
            log.purge(&tail, Some(last_to_go.seq + 1)).await?;
            let dropped = Mark::of(&last_to_go).stored.saturating_sub(head);
            self.expired.fetch_add(dropped.saturating_sub(activity.dropped), Relaxed);
            self.amend(key, |activity| activity.dropped = activity.dropped.max(dropped)).await?;
        }
        Ok(())
    }

    /// Deletes the output of activities that are gone, and in the end the records of no use.
    async fn purge(&self) -> Result<()> {
        let (now, newest) = (self.host.now(), *self.reached.0.borrow());
        let (mut stale, due) = (Vec::new(), {
            let catalog = self.catalog.lock();
            catalog.unpurged.iter().filter(|(_, at)| **at <= now).map(|it| it.0.clone()).collect()
        });
        let purge = |key: String| async move {
            self.nats.output.purge(&entry::subject(&key, ">"), None).await?;
            let mark = |record| match record {
                Some(Record::Gone(gone @ Gone { purge_at: Some(_), .. })) => {
                    Some(Record::Gone(Gone { purge_at: None, ..gone }))
                }
                _ => None,
            };
            self.update(&record::of_activity(&key), mark).await.map(drop)
        };
        each(due, purge).await?;
        {
            let mut catalog = self.catalog.lock();
            while catalog.purged.len() > MAX_DISPOSED_KEYS {
                stale.extend(
                    catalog.purged.pop_first().map(|(seq, key)| (record::of_activity(&key), seq)),
                );
            }
            // The newest message stays, since a server that starts reads up to it.
            catalog.sessions.retain(|id, (session, seq)| {
                let is_old = now.saturating_sub(session.at) > self.caps.age_ms() && *seq < newest;
                let goes = is_old && self.roster.group(Some(id)).is_empty();
                stale.extend(goes.then(|| (record::of_session(id), *seq)));
                !goes
            });
        }
        let rows = &self.nats.rows;
        each(stale, |(subject, seq)| async move { rows.purge(&subject, Some(seq + 1)).await }).await
    }
}
