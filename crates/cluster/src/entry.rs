//! What the output stream holds: an activity's frames, and last its ending.
//!
//! ```text
//! entry = next:u64  stored:u64  head:u64  (timed output frame | ending as JSON)
//! ```
//!
//! The head and the tail have a subject each, because a purge takes a subject's oldest messages.

use bytes::{Buf, Bytes};
use porthole_core::frames::{Output, timed, to_json};
use porthole_core::{Ending, Ring, Size, Timed};

use crate::Result;
use crate::log::{Log, Message};
use crate::note::Activity;

/// About what JetStream adds to each message: its subject, headers and framing.
pub const OVERHEAD: u64 = 160;

/// `part` is `head`, `tail`, `*` for both, or `>` for the checkpoints too.
pub fn subject(key: &str, part: &str) -> String {
    format!("porthole.output.{key}.{part}")
}

/// Where an activity's output stands after an entry.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// The offset reached.
    pub next: u64,
    /// The bytes stored so far, whether or not they still are.
    pub stored: u64,
    /// The bytes in the head, once that is full; until then 0.
    pub head: u64,
}

pub enum Body {
    Output(Timed<Output>),
    End(Ending),
}

impl Mark {
    pub fn of(message: &Message) -> Self {
        Self::take(&mut &message.payload[..]).unwrap_or_default()
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut number = || bytes.try_get_u64_le().ok();
        Some(Self { next: number()?, stored: number()?, head: number()? })
    }
}

impl Body {
    /// `None` if it cannot be read, which makes it a gap.
    pub fn of(message: &Message) -> Option<Self> {
        let mut bytes = &message.payload[..];
        Mark::take(&mut bytes)?;
        match bytes.first()? {
            b'{' => serde_json::from_slice(bytes).ok().map(Self::End),
            _ => timed::decode(bytes).ok().map(|(_, output)| Self::Output(output)),
        }
    }
}

/// An activity's last entry, which the next one must name.
#[derive(Clone, Default)]
pub struct Tip {
    pub seq: u64,
    in_tail: bool,
    pub mark: Mark,
    pub size: Option<Size>,
    pub ending: Option<Ending>,
}

impl Tip {
    pub async fn load(log: &Log, activity: &Activity) -> Result<Self> {
        let row = &activity.row;
        let (mut last, mut in_tail) = (log.last(&subject(&row.key, "head")).await?, false);
        if last.as_ref().is_none_or(|last| Mark::of(last).head > 0)
            && let Some(tail) = log.last(&subject(&row.key, "tail")).await?
        {
            (last, in_tail) = (Some(tail), true);
        }
        // With no entry left, the row still knows how far the output came.
        let mark = Mark { next: row.output_total, stored: activity.stored, head: 0 };
        let (size, ending) = match last.as_ref().and_then(Body::of) {
            Some(Body::Output(output)) => (output.value.chunks.last().and_then(|it| it.size), None),
            Some(Body::End(ending)) => (None, Some(ending)),
            None => (None, None),
        };
        Ok(Self {
            seq: last.as_ref().map_or(0, |last| last.seq),
            in_tail,
            mark: last.as_ref().map_or(mark, Mark::of),
            size: size.or(activity.size),
            ending: ending.or_else(|| row.ending()),
        })
    }

    /// Stores an entry after this one, and moves on to it. False if another server was first.
    pub async fn push(&mut self, log: &Log, key: &str, body: &Body, head_cap: u64) -> Result<bool> {
        let (next, bytes) = match body {
            Body::Output(output) => (output.value.next, timed::encode("", output)),
            Body::End(ending) => (self.mark.next, to_json(ending).into_bytes()),
        };
        let stored = self.mark.stored + bytes.len() as u64 + OVERHEAD;
        let in_tail = self.mark.head > 0;
        let head = if in_tail || stored < head_cap { self.mark.head } else { stored };
        let header = [next, stored, head].map(u64::to_le_bytes);
        let payload = Bytes::from([header.as_flattened(), &bytes].concat());
        let after = if in_tail == self.in_tail { self.seq } else { 0 };
        let part = if in_tail { "tail" } else { "head" };
        let Some(seq) = log.put(&subject(key, part), after, payload).await? else {
            return Ok(false);
        };
        (self.seq, self.in_tail, self.mark) = (seq, in_tail, Mark { next, stored, head });
        if let Body::End(ending) = body {
            self.ending = Some(ending.clone());
        }
        Ok(true)
    }
}

/// Merges an entry into a ring, and gives the ending if it is one.
pub fn absorb(ring: &mut Ring, mark: Mark, body: Option<Body>) -> Option<Ending> {
    let mut ending = None;
    match body {
        Some(Body::Output(output)) => ring.merge_frame(&output),
        Some(Body::End(end)) => ending = Some(end),
        None => {}
    }
    ring.skip_to(mark.next);
    ending
}

/// An entry's offset is past `offset`.
pub fn reaches_past(offset: u64) -> impl Fn(&Message) -> bool {
    move |message| Mark::of(message).next > offset
}
