//! The stream of one activity's output: a cursor, driven by wake-ups, a timer and acknowledgements.

use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use porthole_core::RegistryError::{ForeignActivity, UnknownActivity};
use porthole_core::frames::Frame;
use porthole_core::frames::watch::ObserveRequest;
use porthole_core::limits::WATCH_WINDOW_BYTES;
use porthole_core::{Caller, Cursor, RegistryError, Source, Step};
use tokio::sync::Notify;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, timeout, timeout_at};

use super::Frames;
use crate::App;

#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// `acks` is there if the viewer speaks the subprotocol.
pub fn frames(
    app: Arc<App>,
    caller: Caller,
    request: ObserveRequest,
    mut acks: Option<Receiver<u64>>,
) -> Frames {
    let bell = Arc::new(Bell::default());
    Box::pin(async_stream::try_stream! {
        let source = match app.store.attach(&request.activity, &caller, bell.clone().into()).await {
            Err(unknown @ (UnknownActivity(_) | ForeignActivity(_))) if request.waits() => {
                let arrival = await_producer(&app, &caller, &request.activity, &bell);
                timeout(app.settings.producer_grace, arrival).await.map_err(|_| unknown)??
            }
            attached => attached?,
        };
        let (mut cursor, mut opened) = Cursor::open(source.row(), request.from, app.settings.pace);
        let (start, began) = (opened.from, Instant::now());
        opened.key.take_if(|_| acks.is_none());
        yield Frame::Opened(opened);
        let ending = loop {
            if let Some(acks) = &mut acks {
                let sent = cursor.offset();
                let has_room = |acked: &u64| sent.saturating_sub(start.max(*acked)) < WATCH_WINDOW_BYTES;
                drop(acks.wait_for(has_room).await);
            }
            let now = began.elapsed().as_millis() as u64;
            match cursor.step(source.progress(), now) {
                Step::Read { range, max_bytes } => {
                    let window = source.window(range.clone(), max_bytes).await?;
                    yield Frame::Output(cursor.advance(&range, window, now));
                }
                Step::WaitUntil(due) => {
                    let _ = timeout_at(began + Duration::from_millis(due), bell.0.notified()).await;
                }
                Step::Idle => bell.0.notified().await,
                Step::Done(ending) => break ending,
            }
        };
        drop(source);
        yield Frame::Status(ending);
    })
}

/// Waits for a key to be opened. A foreign one is waited for just as an unknown one is.
async fn await_producer(
    app: &App,
    caller: &Caller,
    key: &str,
    bell: &Arc<Bell>,
) -> Result<Box<dyn Source>, RegistryError> {
    let changes = app.roster.changes(caller.clone());
    loop {
        match app.store.attach(key, caller, bell.clone().into()).await {
            Err(UnknownActivity(_) | ForeignActivity(_)) => {}
            attached => return attached,
        }
        changes.next().await;
    }
}
