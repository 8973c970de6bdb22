//! The `events` stream. A viewer is a cursor into the files: nothing queues for it.

use porthole_core::events::EventsRequest;
use porthole_core::frames::{Fault, Frame};
use porthole_eventlog::Bookmark;
use serde_json::Value;

use super::{RETRY, fence_of, hub_of};
use crate::watch::Frames;
use crate::{App, Grant};

/// How many reads in a row may fail before the stream does.
const ATTEMPTS: u32 = 5;

pub fn frames(app: &App, grant: &Grant, payload: &Value) -> Result<Frames, Fault> {
    let hub = hub_of(app)?;
    let request = EventsRequest::from_payload(payload)?;
    let fence = fence_of(grant);
    // A cursor that makes no sense gets a baseline, as one that is too old does.
    let mut cursor = request.after.as_deref().and_then(Bookmark::parse);
    let mut changes = hub.changes.subscribe();
    hub.nudge.notify_one();
    Ok(Box::pin(async_stream::stream! {
        let mut failures = 0;
        loop {
            let (mut moved, fence) = (cursor.clone(), fence.clone());
            match hub.read(move |reader| Ok((reader.narrations(&mut moved, &fence)?, moved))).await {
                Ok((frames, moved)) => {
                    (cursor, failures) = (moved, 0);
                    let is_baseline = frames.first().is_some_and(|frame| frame.baseline);
                    for mut frame in frames {
                        // Not by narrowing the fence, which would cost the owner its private rows.
                        request.room.iter().for_each(|room| frame.keep_room(room));
                        if is_baseline || !frame.events.is_empty() || !frame.tasks.is_empty() {
                            yield Ok(Frame::Narration(frame));
                        }
                    }
                    let _ = changes.changed().await;
                }
                Err(_) if failures + 1 < ATTEMPTS => {
                    failures += 1;
                    tokio::time::sleep(RETRY).await;
                }
                Err(error) => {
                    yield Err(error.into());
                    break;
                }
            }
        }
    }))
}
