//! What every server does once a second. Any number may do the same deed: the first one counts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::RequestErrorKind;
use bytes::Bytes;
use porthole_core::limits::MAX_DISPOSED_KEYS;
use porthole_core::presence::PRODUCER_LOST;
use porthole_core::{Registry, Write};
use tokio::time::{Instant, sleep, timeout};

use crate::Result;
use crate::entry::{self, Mark, Tip};
use crate::log::{Message, PATIENCE};
use crate::node::{Node, each};
use crate::note::{self, Activity, Gone, Note};
use crate::scribes::Scribes;

const ROUND: Duration = Duration::from_secs(1);

pub fn roll_call(server: &str) -> String {
    format!("porthole.server.{server}")
}

pub struct Janitor {
    pub node: Arc<Node>,
    pub scribes: Arc<Scribes>,
}

impl Janitor {
    pub async fn keep_tidy(self) {
        let mut well_since = Instant::now();
        loop {
            sleep(ROUND).await;
            let round = async {
                self.node.catch_up().await?;
                // After an outage, servers and producers get a moment to come back first.
                if well_since.elapsed() >= PATIENCE {
                    self.release_dead_servers().await?;
                    self.settle_lost().await?;
                }
                self.keep_to_caps().await?;
                self.purge().await
            };
            if self.node.note(round.await).is_err() {
                well_since = Instant::now();
            }
        }
    }

    fn running<T>(&self, pick: impl FnMut(&Activity) -> Option<T>) -> Vec<T> {
        let catalog = self.node.catalog.lock();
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
                timeout(ROUND, self.node.nats.client.request(roll_call(&server), Bytes::new()))
                    .await;
            if !matches!(answer, Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders) {
                return Ok(());
            }
            let (server, now) = (&server, self.node.host.now());
            let release = |activity: &mut Activity| {
                if activity.holders.contains(server) {
                    activity.release(server, now, self.node.grace_ms);
                }
            };
            let held = self.running(|it| it.holders.contains(server).then(|| it.row.key.clone()));
            each(held, |key| async move { self.node.amend(&key, release).await.map(drop) }).await
        };
        each(holders.into_iter().filter(|server| *server != self.node.id).collect(), release).await
    }

    async fn settle_lost(&self) -> Result<()> {
        let now = self.node.host.now();
        let settle = |key: String| async move {
            self.scribes.write(&key, Write::killed(PRODUCER_LOST)).await.map(drop)
        };
        each(self.running(|it| it.is_lost(now).then(|| it.row.key.clone())), settle).await
    }

    async fn keep_to_caps(&self) -> Result<()> {
        let cap = self.node.caps.activity_bytes();
        let oversize: Vec<_> = {
            let mut catalog = self.node.catalog.lock();
            let grown = std::mem::take(&mut catalog.grown).into_iter();
            grown
                .filter_map(|key| {
                    catalog.activities.get(&key).filter(|it| it.kept() > cap).cloned()
                })
                .collect()
        };
        each(oversize, |activity| self.trim(activity, cap)).await?;

        let now = self.node.host.now();
        let (mut expired, mut charge) = (Vec::new(), 0);
        {
            let catalog = self.node.catalog.lock();
            charge += catalog.charge;
            let settled =
                || catalog.settled.iter().filter_map(|(_, key)| catalog.activities.get(key));
            let is_old = |it: &Activity| {
                now.saturating_sub(it.row.finished_at.unwrap_or(now)) > self.node.caps.age_ms()
            };
            // To make room, any other goes before a turn.
            let young =
                |is_turn| settled().filter(move |it| !is_old(it) && it.is_turn() == is_turn);
            for activity in
                settled().take_while(|it| is_old(it)).chain(young(false)).chain(young(true))
            {
                if !is_old(activity) && charge <= self.node.caps.total {
                    break;
                }
                charge -= activity.charge();
                self.node.expired.fetch_add(activity.kept(), Relaxed);
                expired.push(activity.row.key.clone());
            }
        }
        each(expired, |key| async move { self.node.delete(&key, false, now).await }).await?;
        if charge <= self.node.caps.total {
            return Ok(());
        }
        let share = self.node.caps.share(self.running(|it| Some(it.kept())));
        let largest = self.running(|it| (it.kept() > share).then(|| it.clone()));
        each(largest, |activity| self.trim(activity, share)).await
    }

    /// Deletes the oldest of an activity's tail, but never its last output, until `cap` holds.
    async fn trim(&self, activity: Activity, cap: u64) -> Result<()> {
        let (log, key) = (&self.node.nats.output, &activity.row.key);
        let (tip, tail) = (Tip::load(log, &activity).await?, entry::subject(key, "tail"));
        let Mark { next, stored, head } = tip.mark;
        let room = cap.saturating_sub(head + activity.indexed).max(self.node.caps.stretch_bytes());
        let may_stay = |message: &Message| {
            let mark = Mark::of(message);
            stored.saturating_sub(mark.stored) + message.payload.len() as u64 + entry::OVERHEAD
                <= room
                || mark.next == next
        };
        if let (Some(last_to_go), _) = log.partition(&tail, 1..=tip.seq, may_stay).await? {
            log.purge(&tail, Some(last_to_go.seq + 1)).await?;
            let dropped = Mark::of(&last_to_go).stored.saturating_sub(head);
            self.node.expired.fetch_add(dropped.saturating_sub(activity.dropped), Relaxed);
            self.node
                .amend(key, |activity| activity.dropped = activity.dropped.max(dropped))
                .await?;
        }
        Ok(())
    }

    /// Deletes the output of activities that are gone, and in the end the records of no use.
    async fn purge(&self) -> Result<()> {
        let (now, newest) = (self.node.host.now(), *self.node.reached.0.borrow());
        let (mut stale, due) = (Vec::new(), {
            let catalog = self.node.catalog.lock();
            catalog.unpurged.iter().filter(|(_, at)| **at <= now).map(|it| it.0.clone()).collect()
        });
        let purge = |key: String| async move {
            self.node.nats.output.purge(&entry::subject(&key, ">"), None).await?;
            let mark = |record| match record {
                Some(Note::Gone(gone @ Gone { purge_at: Some(_), .. })) => {
                    Some(Note::Gone(Gone { purge_at: None, ..gone }))
                }
                _ => None,
            };
            self.node.update(&note::of_activity(&key), mark).await.map(drop)
        };
        each(due, purge).await?;
        {
            let mut catalog = self.node.catalog.lock();
            while catalog.purged.len() > MAX_DISPOSED_KEYS {
                stale.extend(
                    catalog.purged.pop_first().map(|(seq, key)| (note::of_activity(&key), seq)),
                );
            }
            // The newest message stays, since a server that starts reads up to it.
            catalog.sessions.retain(|id, (session, seq)| {
                let is_old =
                    now.saturating_sub(session.at) > self.node.caps.age_ms() && *seq < newest;
                let goes = is_old
                    && self.node.roster.group(Some(id)).is_empty()
                    && self.node.roster.turns(id).is_empty();
                stale.extend(goes.then(|| (note::of_session(id), *seq)));
                !goes
            });
        }
        let rows = &self.node.nats.rows;
        each(stale, |(subject, seq)| async move { rows.purge(&subject, Some(seq + 1)).await }).await
    }
}
