//! One activity's way from a producer's ring to a server, with no socket in sight.

use std::ops::Range;

use crate::frames::Fault;
use crate::frames::produce::{ProducerMessage, Receipt};
use crate::frames::v2::Dated;
use crate::limits::PRODUCE_WINDOW_BYTES;
use crate::{
    Additions, Backoff, Cursor, OpenSpec, Pace, Progress, RingReader, Row, Source, Step, Timed,
    Window,
};

/// An activity as a [`Shipment`] reads it: from a ring, or from files.
pub trait Load: Send + Sync {
    /// Its state now.
    fn row(&self) -> Row;

    /// How far its output has come.
    fn progress(&self) -> Progress;

    /// The additions to its row.
    fn additions(&self) -> Additions;

    /// The next run of text in `range`, as [`Ring::timed_window`](crate::Ring::timed_window) defines it.
    fn window(&mut self, range: Range<u64>, max_bytes: usize) -> Timed<Window>;
}

/// A type of its own, so that a [`RingReader`] has no two methods of one name.
struct InRing(RingReader);

impl Load for InRing {
    fn row(&self) -> Row {
        self.0.row()
    }

    fn progress(&self) -> Progress {
        self.0.progress()
    }

    fn additions(&self) -> Additions {
        self.0.additions()
    }

    fn window(&mut self, range: Range<u64>, max_bytes: usize) -> Timed<Window> {
        self.0.timed_window_now(range, max_bytes)
    }
}

/// Says what to send next for one activity, on whichever connection is up. Its stream id is the
/// activity's key.
pub struct Shipment {
    reader: Box<dyn Load>,
    key: String,
    pace: Pace,
    stage: Stage,
    /// The status line as the server has it.
    detail: Option<String>,
    /// The additions to its row, likewise.
    additions: Additions,
    /// An earlier connection may have delivered some of it.
    resuming: bool,
    waiting: Waiting,
    /// A job that has outrun its ring loses output whatever is done. Chasing it at full speed would
    /// only take the processor from it, so after a loss the next frame waits until this time.
    outrun_until: u64,
}

/// What a shipment with nothing to send is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// More output, or the end.
    Output,
    /// This time, when a trickle that is held back is due.
    Until(u64),
    /// A receipt.
    Server,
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
    /// A producer's pace: a short pause that turns a storm of tiny writes into few frames.
    pub const PACE: Pace = Pace { flush_ms: 2, max_frame_bytes: 128 * 1024 };
    /// How a producer waits between attempts to connect.
    pub const RECONNECT: Backoff = Backoff::new(100, 2_000);
    /// Past this many activities that no server has taken, the oldest settled ones are dropped.
    pub const MAX_WAITING: usize = 2_000;

    /// Ships what `reader` is attached to.
    pub fn new(reader: RingReader, pace: Pace) -> Self {
        Self::of(Box::new(InRing(reader)), pace)
    }

    /// Ships an activity of which the server may have a part already.
    pub fn resuming(load: Box<dyn Load>, pace: Pace) -> Self {
        Self { resuming: true, ..Self::of(load, pace) }
    }

    /// Ships a new activity.
    pub fn of(reader: Box<dyn Load>, pace: Pace) -> Self {
        let key = reader.row().key;
        let (stage, waiting) = (Stage::Unopened, Waiting::Server);
        Self {
            reader,
            key,
            pace,
            stage,
            detail: None,
            additions: Additions::default(),
            resuming: false,
            waiting,
            outrun_until: 0,
        }
    }

    /// The activity's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Starts over, for a new connection.
    pub fn restart(&mut self) {
        self.stage = Stage::Unopened;
    }

    /// Why [`next`](Self::next) last gave nothing.
    pub fn waiting(&self) -> Waiting {
        self.waiting
    }

    /// Whether it is a turn, which a server of the first release would take for a job.
    pub fn is_turn(&self) -> bool {
        self.reader.additions().turn.is_some()
    }

    /// Whether the activity has settled.
    pub fn has_ended(&self) -> bool {
        self.reader.progress().ending.is_some()
    }

    /// Gives up on the output of a settled activity, so that its end goes next and the rest
    /// becomes a gap of exact size.
    pub fn skip_backlog(&mut self) {
        let progress = self.reader.progress();
        if progress.ending.is_some() && matches!(self.stage, Stage::Opening | Stage::Sending { .. })
        {
            self.send_from(progress.total);
        }
    }

    fn send_from(&mut self, offset: u64) {
        self.stage = Stage::Sending { cursor: Cursor::new(offset, self.pace), acked: offset };
    }

    /// The next message, if one can go now.
    pub fn next(&mut self, now: u64) -> Option<ProducerMessage> {
        self.next_dated(now).map(|dated| dated.message)
    }

    /// The same for a server that speaks `porthole.v2`.
    pub fn next_dated(&mut self, now: u64) -> Option<Dated> {
        self.waiting = Waiting::Server;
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
            return Some(ProducerMessage::Detail { stream_id, detail }.into());
        }
        let additions = self.reader.additions();
        if additions != self.additions && (row.finished_at.is_none() || additions.turn.is_some()) {
            self.additions.clone_from(&additions);
            let nothing = ProducerMessage::Output { stream_id, chunks: Vec::new(), next: 0 };
            return Some(Dated { additions, ..nothing.into() });
        }
        match cursor.step(self.reader.progress(), now) {
            Step::Read { .. } if cursor.offset() - acked >= PRODUCE_WINDOW_BYTES => None,
            Step::Read { .. } if now < self.outrun_until && row.finished_at.is_none() => {
                self.waiting = Waiting::Until(self.outrun_until);
                None
            }
            Step::Read { range, max_bytes } => {
                let Timed { value: window, times } = self.reader.window(range.clone(), max_bytes);
                let output = cursor.advance(&range, window, now);
                if output.lossy {
                    self.outrun_until = now.saturating_add(self.pace.flush_ms);
                }
                let (chunks, next) = (output.chunks, output.next);
                let mut output = Dated::from(ProducerMessage::Output { stream_id, chunks, next });
                output.dates.times = times;
                Some(output)
            }
            Step::WaitUntil(due) => {
                self.waiting = Waiting::Until(due);
                None
            }
            Step::Idle => {
                self.waiting = Waiting::Output;
                None
            }
            Step::Done(ending) => {
                let (status, detail, total) = (ending.status, ending.detail, cursor.offset());
                self.stage = Stage::Ending;
                let mut end =
                    Dated::from(ProducerMessage::End { stream_id, status, detail, total });
                end.dates.ended_at = ending.finished_at;
                Some(end)
            }
        }
    }

    fn open(&mut self) -> Dated {
        let row = self.reader.row();
        // The detail and the additions that can change follow by themselves, since opening again
        // does not change them.
        let fixed = Additions { turn: None, glance: None, ..self.reader.additions() };
        (self.stage, self.detail, self.additions) = (Stage::Opening, None, fixed);
        // The first time, there is no need to ask what the server has.
        if !std::mem::replace(&mut self.resuming, true) {
            self.send_from(0);
        }
        let activity = Box::new(OpenSpec {
            session: row.session_id,
            correlation: row.correlation,
            key: Some(row.key),
            started_at: Some(row.started_at),
            ..OpenSpec::new(row.kind, row.label)
        });
        let open = ProducerMessage::Open { stream_id: self.key.clone(), activity };
        Dated { additions: self.reader.additions(), ..open.into() }
    }

    /// Takes the server's answer for this stream.
    pub fn receive(&mut self, receipt: Receipt) -> Delivery {
        match (receipt, &mut self.stage) {
            (Receipt::Opened { total, .. }, Stage::Opening) => {
                self.send_from(total);
                Delivery::Advanced
            }
            (Receipt::Ack { next, .. }, Stage::Sending { cursor, acked })
                if (*acked + 1..=cursor.offset()).contains(&next) =>
            {
                *acked = next;
                Delivery::Advanced
            }
            (Receipt::Opened { .. }, _) | (Receipt::Ack { .. }, Stage::Ending) => {
                Delivery::Advanced
            }
            (Receipt::Ended { .. }, _) => Delivery::Complete,
            (Receipt::Error { error, .. }, _) => Delivery::Refused(error),
            _ => Delivery::Unchanged,
        }
    }
}
