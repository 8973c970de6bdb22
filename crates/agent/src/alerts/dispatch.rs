//! The loop that takes alerts from the board to their targets. A slow target holds up no other.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use porthole_core::Host;
use porthole_core::alerts::{Alert, Message, Queue};
use porthole_core::inbox::Phase;
use porthole_producer::SystemHost;
use porthole_workspace::Workspace;
use tokio::task::JoinSet;

use super::ledger::Ledger;
use super::{Board, Target, Wishes};
use crate::poster::Failure;

const LOOK: Duration = Duration::from_millis(500);

pub struct Dispatch {
    wishes: Wishes,
    page: String,
    workspace: Workspace,
    ledger: Ledger,
    couriers: Vec<Courier>,
    /// Each gives its courier's place.
    errands: JoinSet<(usize, Result<(), Failure>)>,
    /// Pauses go by a clock that nobody sets.
    started: Instant,
}

struct Courier {
    target: Target,
    queue: Queue,
    is_away: bool,
}

impl Dispatch {
    pub fn new(
        targets: &[Target],
        wishes: Wishes,
        page: String,
        workspace: Workspace,
    ) -> anyhow::Result<Self> {
        let mut ledger = Ledger::open(&workspace, &wishes.kinds, SystemHost.now());
        ledger.save(&workspace)?;
        let courier = |target: &Target| Courier {
            target: target.clone(),
            queue: Queue::default(),
            is_away: false,
        };
        let couriers = targets.iter().map(courier).collect();
        Ok(Self {
            wishes,
            page,
            workspace,
            ledger,
            couriers,
            errands: JoinSet::new(),
            started: Instant::now(),
        })
    }

    pub async fn run(mut self, board: impl Board) {
        loop {
            if let Some(current) = board.alerts(self.wishes.kinds.contains(&Phase::Finished)).await
            {
                self.take_news(current, &board).await;
                (0..self.couriers.len()).for_each(|place| _ = self.send(place));
                self.save();
            }
            tokio::select! {
                Some(Ok((place, outcome))) = self.errands.join_next() => self.settle(place, outcome),
                () = tokio::time::sleep(LOOK) => {}
            }
        }
    }

    async fn take_news(&mut self, mut current: Vec<Alert>, board: &impl Board) {
        let Wishes { after, detail, .. } = self.wishes;
        current.retain(|alert| alert.took_ms.is_none_or(|ms| Duration::from_millis(ms) >= after));
        current.iter_mut().for_each(|alert| drop(alert.detail.take_if(|_| !detail)));
        self.ledger.forget(|alert| board.has_deleted(alert));
        let now = SystemHost.now();
        for alert in self.ledger.review(current, now) {
            match board.claim(&format!("alert {}", alert.occasion)).await {
                true => self.ledger.owe(alert),
                false => self.ledger.close(&alert.occasion, now),
            }
        }
    }

    /// Sends a target its next message, if it is free and one is due.
    fn send(&mut self, place: usize) -> Option<()> {
        let target = Some(&self.couriers[place]).filter(|it| !it.is_away)?.target.clone();
        let receipt = self.workspace.state_file(&format!("alerts-{}.taken", target.fingerprint));
        // It may be for what the server before this one has sent.
        if receipt.exists() {
            self.settle(place, Ok(()));
            _ = std::fs::remove_file(&receipt);
        }
        let owed = self.ledger.owed_to(&target.fingerprint);
        let names = Vec::from_iter(owed.iter().map(|alert| alert.occasion.as_str()));
        let due =
            self.couriers[place].queue.next(&names, self.started.elapsed().as_millis() as u64);
        let owed = BTreeMap::from_iter(names.into_iter().zip(owed));
        let alerts = due.iter().filter_map(|name| owed.get(name.as_str()));
        let message =
            match &Vec::from_iter(alerts.map(|it| Message::of(it, link(it, &self.page))))[..] {
                [] => return None,
                [one] => one.clone(),
                burst => Message::gathering(burst, self.page.clone()),
            };
        self.ledger.set_out(&target.fingerprint, due);
        self.save();
        self.couriers[place].is_away = true;
        let sent = super::in_thread(move || target.send(&message, &receipt));
        self.errands.spawn(async move { (place, sent.await) });
        Some(())
    }

    fn settle(&mut self, place: usize, outcome: Result<(), Failure>) {
        let all = Vec::from_iter(self.couriers.iter().map(|it| it.target.fingerprint.clone()));
        let Courier { target, queue, is_away } = &mut self.couriers[place];
        *is_away = false;
        match outcome {
            Ok(()) => self.ledger.delivered(&all[place], &all, SystemHost.now()),
            Err(failure) => {
                tracing::warn!(
                    "an alert failed, and will be tried again: {}: {failure}",
                    target.name()
                );
                let pause =
                    failure.pause.map(|pause| pause.as_millis().try_into().unwrap_or(u64::MAX));
                queue.failed(
                    &self.ledger.come_back(&all[place]),
                    pause,
                    self.started.elapsed().as_millis() as u64,
                );
            }
        }
        self.save();
    }

    fn save(&mut self) {
        if let Err(cause) = self.ledger.save(&self.workspace) {
            tracing::warn!("a restart may repeat alerts: {cause:#}");
        }
    }
}

/// With no token: the target is a stranger, and a browser that has opened the page has its own.
fn link(Alert { session, activity, .. }: &Alert, page: &str) -> String {
    let pair = |(name, value): (&str, &Option<String>)| {
        let kept = const { &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.') };
        Some(format!("{name}={}", utf8_percent_encode(value.as_ref()?, kept)))
    };
    let query =
        Vec::from_iter([("session", session), ("open", activity)].into_iter().filter_map(pair));
    format!("{page}?{}", query.join("&"))
}
