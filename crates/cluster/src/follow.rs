//! Following a stream for ever: each message once and in order, through any outage.

use std::time::Duration;

use async_nats::jetstream::consumer::{DeliverPolicy, push};
use futures_util::StreamExt;
use porthole_core::Subscription;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::Result;
use crate::log::{Log, Message, PATIENCE, patiently, unavailable};

/// After this much silence, a follower asks whether it should have heard something.
const SILENCE: Duration = Duration::from_secs(2);

pub struct Follower {
    log: Log,
    subject: String,
    /// The number of the last message given.
    reached: u64,
    consumer: Option<(push::Ordered, Subscription)>,
}

impl Follower {
    pub fn new(log: &Log, subject: String, after: u64) -> Self {
        Self { log: log.clone(), subject, reached: after, consumer: None }
    }

    /// The next message, and whether more are waiting. `None` after a silence.
    pub async fn next(&mut self) -> Option<(Message, bool)> {
        loop {
            if self.consumer.is_none() {
                let (log, subject, after) = (&self.log, &self.subject, self.reached);
                self.consumer = patiently(|| subscribe(log, subject, after)).await.ok();
            }
            let next = timeout(SILENCE, self.consumer.as_mut()?.0.next()).await.ok()?;
            let taken = next.and_then(Result::ok).and_then(|message| {
                let info = message.info().ok()?;
                Some((info.stream_sequence, info.pending > 0, message.payload.clone()))
            });
            match taken {
                Some((seq, more, payload)) if seq > self.reached => {
                    self.reached = seq;
                    return Some((Message { seq, payload }, more));
                }
                // The library starts from the top if it reconnects before the first message.
                _ => self.restart(),
            }
        }
    }

    /// Gives the consumer up. The library would too if its node had died, but only much later.
    pub fn restart(&mut self) {
        self.consumer = None;
    }

    /// [`next`](Self::next), for a follower of a whole stream, which can tell that it is behind.
    pub async fn next_of_all(&mut self) -> (Message, bool) {
        let mut was_behind = false;
        loop {
            if let Some(next) = self.next().await {
                return next;
            }
            // A message may be on its way just now, so it takes two looks.
            let is_behind = self.log.newest().await.is_ok_and(|newest| newest > self.reached);
            if std::mem::replace(&mut was_behind, is_behind) && is_behind {
                self.restart();
            }
        }
    }
}

async fn subscribe(log: &Log, subject: &str, after: u64) -> Result<(push::Ordered, Subscription)> {
    log.check()?;
    let config = push::OrderedConfig {
        deliver_subject: log.context.client().new_inbox(),
        filter_subject: subject.to_owned(),
        deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: after + 1 },
        ..push::OrderedConfig::default()
    };
    let consumer = log.stream.create_consumer(config).await.map_err(unavailable)?;
    let cleanup = log.cleanup(&consumer.cached_info().name);
    Ok((consumer.messages().await.map_err(unavailable)?, cleanup))
}

/// How far a copy of a stream has come.
#[derive(Default)]
pub struct Reached(pub watch::Sender<u64>);

impl Reached {
    /// Waits until the copy has the message with this number.
    pub async fn wait(&self, seq: u64) -> Result<()> {
        let mut reached = self.0.subscribe();
        let waited = timeout(PATIENCE, reached.wait_for(|reached| *reached >= seq)).await.is_ok();
        waited.then_some(()).ok_or_else(|| unavailable("this server is still catching up"))
    }
}
