//! A producer's write as a value, so that it can be checked, stored and applied apart.

use crate::chunk::Frontier;
use crate::frames::Output;
use crate::limits::{MAX_DETAIL_BYTES, MAX_OFFSET, check_length};
use crate::{Activity, Channel, Chunk, Dates, RegistryError, Size, Status, Timed, Times, pieces};

/// One change to a running activity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// One chunk, at the end.
    Append {
        /// The text.
        text: String,
        /// Where it came from.
        channel: Option<Channel>,
        /// The producer lost output before it.
        gap_before: bool,
    },
    /// Bulk text, at the end.
    Raw(String),
    /// Chunks that have their offsets. Safe to repeat.
    Merge {
        /// The text.
        chunks: Vec<Chunk>,
        /// The producer's offset after it.
        next: u64,
    },
    /// A new status line.
    Detail(String),
    /// The ending.
    End {
        /// Any status but running.
        status: Status,
        /// The last status line.
        detail: Option<String>,
        /// The final offset, so that a lost tail is a gap too.
        total: u64,
    },
}

impl Write {
    /// The ending of an activity that Porthole itself has given up, for this reason.
    pub fn killed(reason: &str) -> Self {
        Self::End { status: Status::Killed, detail: Some(reason.to_owned()), total: 0 }
    }

    /// Refuses what is out of bounds.
    pub fn check(&self) -> Result<(), RegistryError> {
        let (offset, detail) = match self {
            Self::Append { .. } | Self::Raw(_) => (0, None),
            Self::Merge { chunks, next } => {
                (chunks.iter().map(Chunk::end).fold(*next, u64::max), None)
            }
            Self::Detail(detail) => (0, Some(detail)),
            Self::End { status: Status::Running, .. } => return Err(RegistryError::InvalidStatus),
            Self::End { detail, total, .. } => (*total, detail.as_ref()),
        };
        if offset > MAX_OFFSET {
            return Err(RegistryError::InvalidOffset);
        }
        check_length("detail", detail.map_or("", |it| it), MAX_DETAIL_BYTES)
    }

    /// Makes the change.
    pub fn apply(&self, activity: &dyn Activity) {
        self.apply_dated(activity, &Dates::default());
    }

    /// The same, for a write with these times.
    pub fn apply_dated(&self, activity: &dyn Activity, dates: &Dates) {
        if !dates.times.is_empty() {
            activity.note_times(&dates.times);
        }
        match self {
            Self::Append { text, channel, gap_before } => {
                activity.append(text, *channel, *gap_before)
            }
            Self::Raw(text) => pieces(text).for_each(|piece| activity.append(piece, None, false)),
            Self::Merge { chunks, next } => {
                chunks.iter().for_each(|chunk| activity.merge(chunk));
                activity.skip_to(*next);
            }
            Self::Detail(detail) => activity.update_detail(detail),
            Self::End { status, detail, total } => {
                activity.skip_to(*total);
                activity.end_dated(*status, detail.as_deref(), dates.ended_at);
            }
        }
    }

    /// The offset that its text reaches, in an output that has reached `total`.
    pub fn text_end(&self, total: u64) -> u64 {
        match self {
            Self::Append { text, .. } | Self::Raw(text) => total.saturating_add(text.len() as u64),
            Self::Merge { chunks, .. } => chunks.iter().map(Chunk::end).fold(total, u64::max),
            Self::Detail(_) | Self::End { .. } => total,
        }
    }

    /// Counts its offsets, and those of its `dates`, from `base`. What lies before that is dropped.
    pub fn rebase(&mut self, dates: &mut Dates, base: u64) {
        match self {
            Self::Merge { chunks, next } => {
                for chunk in chunks.iter_mut() {
                    let (at, text) = chunk.text_from(base);
                    *chunk = Chunk { at: at.saturating_sub(base), ..chunk.part(at, text) };
                }
                chunks.retain(|chunk| !chunk.text.is_empty());
                *next = next.saturating_sub(base);
            }
            Self::End { total, .. } => *total = total.saturating_sub(base),
            Self::Append { .. } | Self::Raw(_) | Self::Detail(_) => {}
        }
        dates.times.iter_mut().for_each(|mark| mark.offset = mark.offset.saturating_sub(base));
    }

    /// [`additions`](Self::additions), each frame with the times that hold for it.
    pub fn timed_frames(
        &self,
        dates: &Dates,
        total: u64,
        size: &mut Option<Size>,
        max_bytes: usize,
    ) -> Vec<Timed<Output>> {
        let mut times = Times::default();
        times.extend(dates.times.iter().copied());
        let timed = |value: Output| {
            let start = value.chunks.first().map_or(value.next, |first| first.at);
            Timed { times: times.within(start..value.next), value }
        };
        self.additions(total, size, max_bytes).into_iter().map(timed).collect()
    }

    /// What it adds to an output that has reached `total`, in frames of at most `max_bytes` of
    /// text. None of it overlaps what was there. `size` follows the terminal's size, which every
    /// chunk is given, so that any frame can be read by itself.
    pub fn additions(&self, total: u64, size: &mut Option<Size>, max_bytes: usize) -> Vec<Output> {
        let mut frontier = Frontier { total, size: *size };
        let mut at_end = |text, channel, gap_before| {
            let head = Chunk { at: total, channel, gap_before, ..Chunk::default() };
            Vec::from_iter(frontier.take(&head, text))
        };
        let (news, end) = match self {
            Self::Append { text, channel, gap_before } => (at_end(text, *channel, *gap_before), 0),
            Self::Raw(text) => (at_end(text, None, false), 0),
            Self::Merge { chunks, next } => {
                (chunks.iter().filter_map(|it| frontier.take(it, &it.text)).collect(), *next)
            }
            Self::Detail(_) => (Vec::new(), 0),
            Self::End { total, .. } => (Vec::new(), *total),
        };
        *size = frontier.size;
        let mut frames = in_frames(&news, max_bytes);
        if end > frames.last().map_or(total, |last| last.next) {
            frames.push(Output { next: end, ..Output::default() });
        }
        frames
    }
}

/// Cuts texts, each with its head, into frames of about `max_bytes`.
fn in_frames(texts: &[(Chunk, &str)], max_bytes: usize) -> Vec<Output> {
    let (mut frames, mut room) = (Vec::<Output>::new(), 0);
    for (head, text) in texts {
        let mut start = 0;
        while start < text.len() {
            if room < size_of::<char>() {
                frames.push(Output::default());
                room = max_bytes.max(size_of::<char>());
            }
            let stop = text.floor_char_boundary(start.saturating_add(room));
            let part = head.part(head.at + start as u64, &text[start..stop]);
            (room, start) = (room.saturating_sub(part.text.len() + CHUNK_COST), stop);
            if let Some(frame) = frames.last_mut() {
                frame.next = part.end();
                frame.chunks.push(part);
            }
        }
    }
    frames
}

/// A chunk's header counts against a frame's room, so that slivers cannot make a frame huge.
const CHUNK_COST: usize = 17;
