//! The uplink's thread when the destination is a registry in this process.
//!
//! Only this thread calls that registry, so one that fails, panics or hangs costs the job nothing.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use porthole_core::frames::Fault;
use porthole_core::frames::produce::{ProducerMessage, Receipt};
use porthole_core::frames::v2::Dated;
use porthole_core::{Annotated, Handle, Opener};

use super::Shared;
use super::worker::Worker;

pub fn run(shared: &Shared, registry: &dyn Opener) {
    let mut worker = Worker::new(shared);
    let mut open = HashMap::new();
    while worker.take_arrivals().is_ok() {
        // Armed before looking, so that no write falls between the look and the sleep.
        shared.bell.set_armed(true);
        let now = worker.now();
        let messages: Vec<_> =
            worker.shipments.iter_mut().filter_map(|it| it.next_dated(now)).collect();
        if messages.is_empty() {
            shared.bell.wait(None, worker.next_due(now).map(Duration::from_millis));
        }
        for message in messages {
            let stream_id = message.message.stream_id().unwrap_or_default().to_owned();
            let deliver = AssertUnwindSafe(|| deliver(message, shared, registry, &mut open));
            let outcome = catch_unwind(deliver)
                .unwrap_or_else(|_| Err(Fault::new("registry_failed", "the registry panicked")));
            let failure = |error: Fault| {
                tracing::warn!("an activity is not mirrored: {}", error.message);
                Some(Receipt::Error { stream_id, error })
            };
            let Some(receipt) = outcome.unwrap_or_else(failure) else { continue };
            if let Receipt::Ended { stream_id } | Receipt::Error { stream_id, .. } = &receipt {
                let _ = catch_unwind(AssertUnwindSafe(|| drop(open.remove(stream_id))));
            }
            worker.take_receipt(receipt);
        }
    }
}

fn deliver(
    Dated { message, dates, additions, .. }: Dated,
    shared: &Shared,
    registry: &dyn Opener,
    open: &mut HashMap<String, Handle>,
) -> Result<Option<Receipt>, Fault> {
    if let ProducerMessage::Open { stream_id, mut activity } = message {
        activity.owner = shared.state.lock().ledger.get(&stream_id).and_then(|it| it.owner.clone());
        let handle = registry.open_annotated(Annotated { value: *activity, additions })?;
        open.insert(stream_id, handle);
        return Ok(None);
    }
    match message.stream_id().and_then(|id| open.get(id)) {
        Some(activity) => {
            activity.note_times(&dates.times);
            message.apply(&**activity)
        }
        None => Ok(None),
    }
}
