//! `/api/produce`: a producer's activities on one socket.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::close_code;
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::FutureExt;
use porthole_core::frames::produce::{ProducerMessage, Receipt};
use porthole_core::frames::v2::Dated;
use porthole_core::frames::{Fault, Packet, timed, to_json, v2};
use porthole_core::limits::MAX_FRAME_MARKS;
use porthole_core::presence::is_lost;
use porthole_core::{Annotated, Caller, OpenSpec, RegistryError, Subscription, Timed, Write};
use tokio::time::timeout;

use crate::author::Author;
use crate::extract::MAX_BODY_BYTES;
use crate::socket::{self, Closing, Incoming, Limits, Socket};
use crate::{ApiError, App};

const LIMITS: Limits = Limits {
    message_bytes: MAX_BODY_BYTES,
    read_buffer_bytes: 64 * 1024,
    gate: |app| &app.producers,
};
const MAX_STREAMS: usize = 4096;
/// A stopping server has all that a producer sent once nothing has come for this long.
const QUIET: Duration = Duration::from_millis(10);
/// Frames that are waiting are stored together, up to about this much. A cluster's entry holds as
/// much, so a batch that ran over would cost a second trip to NATS.
const BATCH_BYTES: usize = 512 * 1024;

pub async fn upgrade(State(app): State<Arc<App>>, request: Request) -> Result<Response, ApiError> {
    socket::accept(app, request, LIMITS, Author::check_produce, |socket| async {
        let mut producer = Producer { socket, streams: HashMap::new(), ahead: None, deaf: false };
        let Err(closing) = producer.serve().await;
        drop(producer.streams);
        producer.socket.close(closing).await;
    })
    .await
}

struct Producer {
    socket: Socket,
    streams: HashMap<String, Stream>,
    /// What came after a batch, and is no part of it.
    ahead: Option<Result<Incoming, Closing>>,
    /// It takes no more receipts. It may have exited right after sending its end, so what it
    /// sent is still read.
    deaf: bool,
}

struct Stream {
    key: String,
    /// The producer's offset at which this activity begins, if it goes on from another.
    base: u64,
    _connection: Option<Subscription>,
}

impl Producer {
    async fn serve(&mut self) -> Result<Infallible, Closing> {
        let mut stopping = false;
        loop {
            let incoming = match self.ahead.take() {
                Some(incoming) => incoming,
                None if !stopping => self.socket.next().await,
                None => {
                    timeout(QUIET, self.socket.next()).await.map_err(|_| Closing::stopping())?
                }
            };
            let message = match incoming? {
                Incoming::Stopping => {
                    stopping = true;
                    continue;
                }
                Incoming::Text(text) => self.socket.parse(&text)?,
                Incoming::Binary(bytes) if self.socket.is_v2 && v2::skips(&bytes) => None,
                Incoming::Binary(bytes) => Dated::from_binary(&bytes)
                    .map(|first| Some(self.batch(first, bytes.len())))
                    .map_err(|malformed| Closing::violation(&malformed.to_string()))?,
                Incoming::PingDue => {
                    self.socket.ping().await?;
                    continue;
                }
            };
            let Some(message) = message else { continue };
            let Some(receipt) = self.receive(message).await? else { continue };
            if let Receipt::Ended { stream_id } | Receipt::Error { stream_id, .. } = &receipt {
                self.streams.remove(stream_id);
            }
            self.deaf =
                self.deaf || self.socket.send(Packet::Text(to_json(&receipt))).await.is_err();
        }
    }

    /// Joins to `first` the frames of its stream that have already arrived, so that a flood goes to
    /// the store in fewer trips.
    fn batch(&mut self, mut first: Dated, frame_bytes: usize) -> Dated {
        let mut bytes = frame_bytes;
        while bytes + frame_bytes <= BATCH_BYTES
            && let ProducerMessage::Output { stream_id, chunks, next } = &mut first.message
            && let Some(incoming) = self.socket.next().now_or_never()
        {
            if let Ok(Incoming::Binary(frame)) = &incoming
                && let Ok((id, Timed { value: output, times })) = timed::decode(frame)
                && id == stream_id.as_str()
                && output.chunks.iter().all(|chunk| chunk.at >= *next)
                && first.dates.times.len() + times.len() <= MAX_FRAME_MARKS
            {
                (*next, bytes) = (output.next.max(*next), bytes + frame.len());
                chunks.extend(output.chunks);
                first.dates.times.extend(times);
                continue;
            }
            self.ahead = Some(incoming);
            break;
        }
        first
    }

    async fn receive(
        &mut self,
        Dated { message, mut dates, mut additions, .. }: Dated,
    ) -> Result<Option<Receipt>, Closing> {
        if let ProducerMessage::Auth { token } = &message {
            return self.socket.authenticate(token).map(|()| None);
        }
        let (app, author) = (self.socket.app.clone(), self.socket.author()?);
        let stream_id = message.stream_id().unwrap_or_default().to_owned();
        // The rest of a glance is the server's to work out.
        let (checked, vitals) =
            (additions.check(), additions.glance.take().map(|glance| glance.vitals));
        let refuse = |error| Ok(Some(Receipt::Error { stream_id: stream_id.clone(), error }));
        let outcome = match (message, self.streams.get(&stream_id)) {
            (ProducerMessage::Open { activity, .. }, stream) => {
                socket::check_stream_id(&stream_id, stream.is_some())?;
                if let Err(refusal) = socket::check_stream_room(self.streams.len(), MAX_STREAMS) {
                    return refuse(refusal);
                }
                let (author, mut spec) =
                    (author.clone(), Annotated { value: *activity, additions });
                match app.admit(&author, &mut spec).await {
                    Ok(()) => {
                        let caller = author.caller(spec.value.session.as_deref());
                        self.open(&app, stream_id.clone(), spec, caller).await.map(Some)
                    }
                    Err(error) if error.is_servers_own() => {
                        Err(RegistryError::Unavailable(Fault::from(error).message))
                    }
                    Err(refusal) => return refuse(refusal.into()),
                }
            }
            (message, Some(Stream { key, base, .. })) => {
                let Some((mut write, receipt)) = message.into_write() else { return Ok(None) };
                if *base > 0 {
                    write.rebase(&mut dates, *base);
                }
                let says_lost = matches!(&write, Write::End { status, detail, .. } if is_lost(*status, detail.as_deref()));
                let written = async {
                    checked?;
                    vitals.into_iter().for_each(|vitals| app.glances.saw(key, vitals));
                    if additions.turn.is_some() {
                        app.store.annotate(key, additions).await?;
                    }
                    app.write_dated(key, write, dates).await
                };
                match written.await {
                    // A cluster that was cut in two can lose a producer that is connected.
                    Ok(row) if row.is_lost() && !says_lost => {
                        Err(RegistryError::Unavailable("the producer was taken for lost".into()))
                    }
                    written => written.map(|_| receipt),
                }
            }
            (_, None) => return refuse(Fault::new("unknown_stream", "no such stream is open")),
        };
        match outcome {
            // A refusal is final, but a producer whose socket closes comes back and resumes.
            Err(RegistryError::Unavailable(cause)) => Err(Closing::new(close_code::AGAIN, &cause)),
            outcome => outcome.or_else(|error| refuse(error.into())),
        }
    }

    async fn open(
        &mut self,
        app: &App,
        stream_id: String,
        spec: Annotated<OpenSpec>,
        opener: Caller,
    ) -> Result<Receipt, RegistryError> {
        let is_job = spec.additions.turn.is_none();
        let (row, base) = app.open_or_continue(spec).await?;
        if row.finished_at.is_some() {
            return Ok(Receipt::Ended { stream_id });
        }
        if is_job {
            app.glances.opened(&row.key, opener);
        }
        let _connection = is_job.then(|| app.store.connect(&row.key, app.producer_grace_ms()));
        self.streams.insert(stream_id.clone(), Stream { key: row.key.clone(), base, _connection });
        Ok(Receipt::Opened { stream_id, id: row.id, key: row.key, total: base + row.output_total })
    }
}
