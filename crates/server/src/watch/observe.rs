//! The stream of one activity's output: a cursor, driven by wake-ups, a timer and acknowledgements.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Wake;
use std::time::Duration;

use porthole_core::RegistryError::{ForeignActivity, UnknownActivity};
use porthole_core::frames::watch::ObserveRequest;
use porthole_core::frames::{Fault, Frame};
use porthole_core::limits::WATCH_WINDOW_BYTES;
use porthole_core::{Caller, Cursor, Source, Step, Timed};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};

use super::Frames;
use crate::App;

/// The code of a stream's end when the server stops and all is sent. The viewer is not told it.
pub const DRAINED: &str = "drained";
/// The code of a stream's end when the viewer has stopped acknowledging. Its socket closes.
pub const STALLED: &str = "stalled";

/// How the socket, and the activity, reach a stream that is waiting.
pub struct Tap {
    bell: Notify,
    /// It is there if the viewer speaks the subprotocol.
    acked: Option<AtomicU64>,
    draining: AtomicBool,
}

impl Wake for Tap {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.bell.notify_one();
    }
}

impl Tap {
    pub fn new(acknowledges: bool, draining: bool) -> Self {
        let acked = acknowledges.then(AtomicU64::default);
        Self { bell: Notify::new(), acked, draining: draining.into() }
    }

    pub fn acknowledge(&self, next: u64) {
        if let Some(acked) = &self.acked {
            acked.fetch_max(next, Relaxed);
            self.bell.notify_one();
        }
    }

    /// Has the stream send what there is without delay, and then end.
    pub fn drain(&self) {
        self.draining.store(true, Relaxed);
        self.bell.notify_one();
    }

    /// Whether a stream that began at `start` and has reached `sent` must wait for the viewer.
    fn is_full(&self, start: u64, sent: u64) -> bool {
        let in_flight = |acked: &AtomicU64| sent.saturating_sub(start.max(acked.load(Relaxed)));
        self.acked.as_ref().is_some_and(|acked| in_flight(acked) >= WATCH_WINDOW_BYTES)
    }
}

pub fn frames(
    app: Arc<App>,
    caller: Caller,
    request: ObserveRequest,
    tap: Arc<Tap>,
    is_v2: bool,
) -> Frames {
    Box::pin(async_stream::try_stream! {
        let source = match app.store.attach(&request.activity, &caller, tap.clone().into()).await {
            Err(unknown @ (UnknownActivity(_) | ForeignActivity(_))) if request.waits() => {
                let arrival = await_producer(&app, &caller, &request.activity, &tap);
                timeout(app.settings.producer_grace, arrival).await.map_err(|_| unknown)??
            }
            attached => attached?,
        };
        if !is_v2 && app.store.additions(&source.row().key).await.turn.is_some() {
            Err(UnknownActivity(request.activity.clone()))?;
        }
        let (mut cursor, mut opened) = Cursor::open(source.row(), request.from, app.settings.pace);
        let (start, began) = (opened.from, Instant::now());
        opened.key.take_if(|_| tap.acked.is_none());
        yield Frame::Opened(opened);
        let ending = loop {
            let sent = cursor.offset();
            if tap.is_full(start, sent) {
                let room = async {
                    while tap.is_full(start, sent) {
                        tap.bell.notified().await;
                    }
                };
                let patience = app.settings.stall_timeout;
                timeout(patience, room).await.map_err(|_| Fault::new(STALLED, ""))?;
            }
            // For a stream that drains, every wait is over.
            let draining = tap.draining.load(Relaxed);
            let now = if draining { u64::MAX } else { began.elapsed().as_millis() as u64 };
            match cursor.step(source.progress(), now) {
                Step::Read { range, max_bytes } => {
                    let Timed { value: window, times } = source.timed_window(range.clone(), max_bytes).await?;
                    let value = cursor.advance(&range, window, now);
                    app.metrics.count_frame(&value, sent);
                    yield if is_v2 { Frame::TimedOutput(Timed { value, times }) } else { Frame::Output(value) };
                }
                Step::WaitUntil(due) => {
                    let _ = timeout_at(began + Duration::from_millis(due), tap.bell.notified()).await;
                }
                Step::Idle if draining && sent >= acknowledged(&app, &*source) => Err(Fault::new(DRAINED, ""))?,
                Step::Idle => tap.bell.notified().await,
                Step::Done(ending) => break ending,
            }
        };
        drop(source);
        yield Frame::Status(ending);
    })
}

/// How much output this server has taken. In a cluster, a source hears of it a moment later.
fn acknowledged(app: &App, source: &dyn Source) -> u64 {
    let row = app.store.registry().get(&source.row().key, &Caller::Everyone);
    row.map_or(0, |row| row.output_total)
}

/// Waits for a key to be opened. A foreign one is waited for just as an unknown one is.
async fn await_producer(
    app: &App,
    caller: &Caller,
    key: &str,
    tap: &Arc<Tap>,
) -> Result<Box<dyn Source>, Fault> {
    let changes = app.roster.changes(caller.clone());
    loop {
        match app.store.attach(key, caller, tap.clone().into()).await {
            Err(UnknownActivity(_) | ForeignActivity(_)) => {}
            attached => return Ok(attached?),
        }
        if tap.draining.load(Relaxed) {
            return Err(Fault::new(DRAINED, ""));
        }
        tokio::select! {
            _ = changes.next() => {}
            () = tap.bell.notified() => {}
        }
    }
}
