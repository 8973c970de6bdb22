//! One JetStream stream, and the few things that are asked of it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use async_nats::jetstream::context::PublishError;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{RawMessageError, RawMessageErrorKind, Stream};
use async_nats::jetstream::{self, Context, ErrorCode};
use bytes::Bytes;
use futures_util::StreamExt;
use porthole_core::RegistryError;
use porthole_core::frames::to_json;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// How long NATS has to answer.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The most messages in one fetch.
const FETCH_MESSAGES: usize = 16_384;
const SCAN_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct Log {
    pub context: Context,
    pub stream: Stream,
}

#[derive(Clone)]
pub struct Message {
    pub seq: u64,
    pub payload: Bytes,
}

pub fn unavailable(cause: impl Display) -> RegistryError {
    RegistryError::Unavailable(format!("NATS is unavailable: {cause}"))
}

/// Tries until NATS is back.
pub async fn patiently<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    loop {
        match attempt().await {
            Err(RegistryError::Unavailable(_)) => tokio::time::sleep(PATIENCE / 20).await,
            outcome => return outcome,
        }
    }
}

impl Log {
    pub fn new(context: Context, stream: Stream) -> Self {
        Self { context, stream }
    }

    /// Fails at once with no connection, where the client would queue the request.
    pub fn check(&self) -> Result<()> {
        let is_up = self.context.client().connection_state() == State::Connected;
        is_up.then_some(()).ok_or_else(|| unavailable("the connection is lost"))
    }

    /// Publishes if `after` is still the subject's last message, 0 for none. Gives its number.
    pub async fn put(&self, subject: &str, after: u64, payload: Bytes) -> Result<Option<u64>> {
        self.check()?;
        let message =
            PublishMessage::build().expected_last_subject_sequence(after).payload(payload);
        let sent = self.context.send_publish(subject.to_owned(), message).await;
        match sent.map_err(unavailable)?.await {
            Ok(ack) => Ok(Some(ack.sequence)),
            Err(error) if is_overtaken(&error) => Ok(None),
            Err(error) => Err(unavailable(error)),
        }
    }

    /// Replaces a subject's value with what `change` makes of it, unless that is `None`, until no
    /// other server gets in between. Gives the value that stands, and its number.
    pub async fn update<T: Serialize + DeserializeOwned + Clone>(
        &self,
        subject: &str,
        mut change: impl FnMut(Option<T>) -> Option<T>,
    ) -> Result<(Option<T>, u64)> {
        loop {
            let last = self.last(subject).await?;
            let after = last.as_ref().map_or(0, |last| last.seq);
            let old: Option<T> = last.and_then(|last| serde_json::from_slice(&last.payload).ok());
            let Some(new) = change(old.clone()) else { return Ok((old, after)) };
            if let Some(seq) = self.put(subject, after, to_json(&new).into()).await? {
                return Ok((Some(new), seq));
            }
        }
    }

    pub async fn last(&self, subject: &str) -> Result<Option<Message>> {
        self.check()?;
        found(self.stream.get_last_raw_message_by_subject(subject).await)
    }

    /// A subject's first message from number `from` on.
    async fn first(&self, subject: &str, from: u64) -> Result<Option<Message>> {
        self.check()?;
        found(self.stream.get_first_raw_message_by_subject(subject, from.max(1)).await)
    }

    /// A binary search among a subject's messages with these numbers: the last of which `is_past`
    /// does not hold, and the first of which it does.
    pub async fn partition(
        &self,
        subject: &str,
        numbers: RangeInclusive<u64>,
        is_past: impl Fn(&Message) -> bool,
    ) -> Result<(Option<Message>, Option<Message>)> {
        let ((mut low, mut high), mut before, mut after) = (numbers.into_inner(), None, None);
        // The very first is the usual answer, so it is tried first.
        let mut probe = low;
        while low <= high {
            match self.first(subject, probe).await?.filter(|message| message.seq <= high) {
                Some(message) if !is_past(&message) => {
                    (low, before) = (message.seq + 1, Some(message))
                }
                message if probe == low => return Ok((before, message.or(after))),
                message => (high, after) = (probe - 1, message.or(after)),
            }
            probe = low + high.saturating_sub(low) / 2;
        }
        Ok((before, after))
    }

    /// A subject's messages from number `from` on, with none left out, up to about `max_bytes`.
    pub async fn fetch(&self, subject: &str, from: u64, max_bytes: usize) -> Result<Vec<Message>> {
        self.check()?;
        let config = pull::Config {
            filter_subject: subject.to_owned(),
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: from },
            ack_policy: AckPolicy::None,
            inactive_threshold: PATIENCE,
            num_replicas: 1,
            memory_storage: true,
            ..pull::Config::default()
        };
        let consumer = self.stream.create_consumer(config).await.map_err(unavailable)?;
        let _cleanup = self.cleanup(&consumer.cached_info().name);
        let request = consumer.fetch().max_messages(FETCH_MESSAGES).max_bytes(max_bytes);
        let mut batch = request.messages().await.map_err(unavailable)?;
        let mut messages = Vec::new();
        // However the batch ends, what came in order is good, and the caller asks for the rest.
        while let Ok(Some(Ok(message))) = tokio::time::timeout(PATIENCE, batch.next()).await {
            let info = message.info().map_err(unavailable)?;
            if info.consumer_sequence != messages.len() as u64 + 1 {
                break;
            }
            messages.push(Message { seq: info.stream_sequence, payload: message.payload.clone() });
            if info.pending == 0 {
                break;
            }
        }
        Ok(messages)
    }

    /// Deletes a consumer when the result is dropped. If that fails, NATS expires it.
    pub fn cleanup(&self, consumer: &str) -> porthole_core::Subscription {
        let (stream, consumer) = (self.stream.clone(), consumer.to_owned());
        let runtime = tokio::runtime::Handle::current();
        porthole_core::Subscription::new(move || {
            runtime.spawn(async move { stream.delete_consumer(&consumer).await });
        })
    }

    /// Deletes a subject's messages: all, or those before a number.
    pub async fn purge(&self, subject: &str, before: Option<u64>) -> Result<()> {
        self.check()?;
        let request = self.stream.purge().filter(subject);
        match before {
            Some(seq) => request.sequence(seq).await,
            None => request.await,
        }
        .map(drop)
        .map_err(unavailable)
    }

    /// Deletes one message, and has NATS overwrite it. Another server may have been first.
    pub async fn erase(&self, subject: &str, seq: u64) -> Result<()> {
        match self.stream.delete_message(seq).await {
            Err(error) if self.first(subject, seq).await?.is_some_and(|it| it.seq == seq) => {
                Err(unavailable(error))
            }
            _ => Ok(()),
        }
    }

    /// Visits a subject's messages before this number, in order.
    pub async fn scan(
        &self,
        subject: &str,
        end: u64,
        mut visit: impl FnMut(&Message),
    ) -> Result<()> {
        let mut from = 1;
        while let Some(first) = self.first(subject, from).await?.filter(|it| it.seq < end) {
            let rest = self.fetch(subject, first.seq + 1, SCAN_BYTES).await?;
            [&first].into_iter().chain(&rest).filter(|it| it.seq < end).for_each(&mut visit);
            from = rest.last().unwrap_or(&first).seq + 1;
        }
        Ok(())
    }

    /// The number of the newest message, or 0 if the stream is empty.
    pub async fn newest(&self) -> Result<u64> {
        self.check()?;
        let state = self.stream.get_info().await.map_err(unavailable)?.state;
        Ok(if state.messages == 0 { 0 } else { state.last_sequence })
    }
}

/// Whether another write to the subject came first. Newer servers have a second code, for one
/// that is still being replicated.
fn is_overtaken(error: &PublishError) -> bool {
    let codes =
        [ErrorCode::STREAM_WRONG_LAST_SEQUENCE, ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT];
    let refusal =
        std::error::Error::source(error).and_then(|it| it.downcast_ref::<jetstream::Error>());
    refusal.is_some_and(|refusal| codes.contains(&refusal.error_code()))
}

fn found(answer: Result<StreamMessage, RawMessageError>) -> Result<Option<Message>> {
    match answer {
        Ok(message) => Ok(Some(Message { seq: message.sequence, payload: message.payload })),
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(unavailable(error)),
    }
}

#[cfg(test)]
mod tests {
    use async_nats::jetstream::context::PublishErrorKind;

    use super::*;

    #[test]
    fn a_write_in_flight_is_no_outage() {
        let overtaken = [10071, 10164, 10077].map(|code| {
            let refusal = serde_json::json!({ "code": 400, "err_code": code });
            let refusal: jetstream::Error = serde_json::from_value(refusal).unwrap();
            is_overtaken(&PublishError::with_source(PublishErrorKind::Other, refusal))
        });
        assert_eq!(overtaken, [true, true, false]);
    }
}
