//! One activity's way from a producer's ring to a server, with no socket in sight.

use crate::frames::Fault;
use crate::frames::produce::{ProducerMessage, Receipt};
use crate::limits::PRODUCE_WINDOW_BYTES;
use crate::{Cursor, OpenSpec, Pace, RingReader, Source, Step};

/// Says what to send next for one activity, on whichever connection is up. Its stream id is the
/// activity's key.
pub struct Shipment {
    reader: RingReader,
    key: String,
    pace: Pace,
    stage: Stage,
    /// The status line as the server has it.
    detail: Option<String>,
    /// When a trickle that is held back is due.
    due: Option<u64>,
}

enum Stage {
    Unopened,
    Opening,
    Sending { cursor: Cursor, acked: u64 },
    Ending,
}

/// What a receipt meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The server has more than it had.
    Advanced,
    /// It changed nothing.
    Unchanged,
    /// The server has settled the activity. Drop the shipment.
    Complete,
    /// The server will not take it. Drop the shipment.
    Refused(Fault),
}

impl Shipment {
    /// Ships what `reader` is attached to.
    pub fn new(reader: RingReader, pace: Pace) -> Self {
        let key = reader.row().key;
        Self { reader, key, pace, stage: Stage::Unopened, detail: None, due: None }
    }

    /// The activity's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Starts over, for a new connection.
    pub fn restart(&mut self) {
        (self.stage, self.due) = (Stage::Unopened, None);
    }

    /// When to call [`next`](Self::next) again, even if nothing happens.
    pub fn due(&self) -> Option<u64> {
        self.due
    }

    /// The next message, or none until there is output, a receipt, or [`due`](Self::due) passes.
    pub fn next(&mut self, now: u64) -> Option<ProducerMessage> {
        self.due = None;
        let (cursor, acked) = match &mut self.stage {
            Stage::Unopened => return Some(self.open()),
            Stage::Opening | Stage::Ending => return None,
            Stage::Sending { cursor, acked } => (cursor, *acked),
        };
        let stream_id = self.key.clone();
        let row = self.reader.row();
        if let Some(detail) = row.detail.filter(|it| self.detail.as_ref() != Some(it))
            && row.finished_at.is_none()
        {
            self.detail = Some(detail.clone());
            return Some(ProducerMessage::Detail { stream_id, detail });
        }
        match cursor.step(self.reader.progress(), now) {
            Step::Read { .. } if cursor.offset() - acked >= PRODUCE_WINDOW_BYTES => None,
            Step::Read { range, max_bytes } => {
                let window = self.reader.window_now(range.clone(), max_bytes);
                let output = cursor.advance(&range, window, now);
                Some(ProducerMessage::Output {
                    stream_id,
                    chunks: output.chunks,
                    next: output.next,
                })
            }
            Step::WaitUntil(due) => {
                self.due = Some(due);
                None
            }
            Step::Idle => None,
            Step::Done(ending) => {
                let (status, detail, total) = (ending.status, ending.detail, cursor.offset());
                self.stage = Stage::Ending;
                Some(ProducerMessage::End { stream_id, status, detail, total })
            }
        }
    }

    fn open(&mut self) -> ProducerMessage {
        let row = self.reader.row();
        // The detail follows by itself, since opening again does not change it.
        (self.stage, self.detail) = (Stage::Opening, None);
        let activity = Box::new(OpenSpec {
            session: row.session_id,
            correlation: row.correlation,
            key: Some(row.key),
            started_at: Some(row.started_at),
            ..OpenSpec::new(row.kind, row.label)
        });
        ProducerMessage::Open { stream_id: self.key.clone(), activity }
    }

    /// Takes the server's answer for this stream.
    pub fn receive(&mut self, receipt: Receipt) -> Delivery {
        match (receipt, &mut self.stage) {
            (Receipt::Opened { total, .. }, Stage::Opening) => {
                self.stage = Stage::Sending { cursor: Cursor::new(total, self.pace), acked: total };
                Delivery::Advanced
            }
            (Receipt::Ack { next, .. }, Stage::Sending { cursor, acked })
                if (*acked + 1..=cursor.offset()).contains(&next) =>
            {
                *acked = next;
                Delivery::Advanced
            }
            (Receipt::Ack { .. }, Stage::Ending) => Delivery::Advanced,
            (Receipt::Ended { .. }, _) => Delivery::Complete,
            (Receipt::Error { error, .. }, _) => Delivery::Refused(error),
            _ => Delivery::Unchanged,
        }
    }
}
