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
    /// The occasions of the message that is on its way.
    carrying: Vec<String>,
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
            carrying: Vec::new(),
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
                self.save();
                self.send();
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
        let now = SystemHost.now();
        for alert in self.ledger.review(current, now) {
            match board.claim(&format!("alert {}", alert.occasion)).await {
                true => self.ledger.owe(alert),
                false => self.ledger.close(&alert.occasion, now),
            }
        }
    }

    fn send(&mut self) {
        let now = self.started.elapsed().as_millis() as u64;
        for (place, courier) in
            self.couriers.iter_mut().enumerate().filter(|(_, it)| it.carrying.is_empty())
        {
            let owed = self.ledger.owed_to(&courier.target.fingerprint);
            let names = Vec::from_iter(owed.iter().map(|alert| alert.occasion.as_str()));
            courier.carrying = courier.queue.next(&names, now);
            let owed = BTreeMap::from_iter(names.into_iter().zip(owed));
            let alerts = courier.carrying.iter().filter_map(|name| owed.get(name.as_str()));
            let message =
                match &Vec::from_iter(alerts.map(|it| Message::of(it, link(it, &self.page))))[..] {
                    [] => continue,
                    [one] => one.clone(),
                    burst => Message::gathering(burst, self.page.clone()),
                };
            let target = courier.target.clone();
            self.errands.spawn(async move {
                (place, super::in_thread(move || target.send(&message)).await)
            });
        }
    }

    fn settle(&mut self, place: usize, outcome: Result<(), Failure>) {
        let all = Vec::from_iter(self.couriers.iter().map(|it| it.target.fingerprint.clone()));
        let Courier { target, queue, carrying } = &mut self.couriers[place];
        let sent = std::mem::take(carrying);
        match outcome {
            Ok(()) => sent
                .iter()
                .for_each(|it| self.ledger.delivered(it, &all[place], &all, SystemHost.now())),
            Err(failure) => {
                tracing::warn!(
                    "an alert failed, and will be tried again: {}: {failure}",
                    target.name()
                );
                let pause =
                    failure.pause.map(|pause| pause.as_millis().try_into().unwrap_or(u64::MAX));
                queue.failed(&sent, pause, self.started.elapsed().as_millis() as u64);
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
