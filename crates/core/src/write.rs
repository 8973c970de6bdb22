//! A producer's write as a value, so that it can be checked, stored and applied apart.

use crate::frames::Output;
use crate::limits::{MAX_DETAIL_BYTES, MAX_OFFSET, check_length};
use crate::{Activity, Channel, Chunk, RegistryError, Size, Status, pieces};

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
                activity.end(*status, detail.as_deref());
            }
        }
    }

    /// What it adds to an output that has reached `total`, in frames of at most `max_bytes` of
    /// text. None of it overlaps what was there. `size` follows the terminal's size, which every
    /// chunk is given, so that any frame can be read by itself.
    pub fn additions(
        &self,
        mut total: u64,
        size: &mut Option<Size>,
        max_bytes: usize,
    ) -> Vec<Output> {
        let at_end =
            |channel, gap_before| Chunk { at: total, channel, gap_before, ..Chunk::default() };
        let (head, end);
        let texts: Vec<(&Chunk, &str)> = match self {
            Self::Append { text, channel, gap_before } => {
                (head, end) = (at_end(*channel, *gap_before), 0);
                vec![(&head, text)]
            }
            Self::Raw(text) => {
                (head, end) = (at_end(None, false), 0);
                vec![(&head, text)]
            }
            Self::Merge { chunks, next } => {
                end = *next;
                chunks.iter().map(|chunk| (chunk, &*chunk.text)).collect()
            }
            Self::Detail(_) => return Vec::new(),
            Self::End { total, .. } => {
                end = *total;
                Vec::new()
            }
        };
        let (mut frames, mut room) = (Vec::<Output>::new(), 0);
        for (chunk, text) in texts {
            let known = total.saturating_sub(chunk.at).min(text.len() as u64) as usize;
            let mut start = text.ceil_char_boundary(known);
            while start < text.len() {
                if room < size_of::<char>() {
                    frames.push(Output::default());
                    room = max_bytes.max(size_of::<char>());
                }
                let stop = text.floor_char_boundary(start.saturating_add(room));
                *size = chunk.size.or(*size);
                let part = Chunk {
                    size: *size,
                    ..chunk.part(chunk.at + start as u64, &text[start..stop])
                };
                room = room.saturating_sub(part.text.len() + CHUNK_COST);
                (total, start) = (part.end(), stop);
                if let Some(frame) = frames.last_mut() {
                    frame.chunks.push(part);
                    frame.next = total;
                }
            }
        }
        if end > total {
            frames.push(Output { next: end, ..Output::default() });
        }
        frames
    }
}

/// A chunk's header counts against a frame's room, so that slivers cannot make a frame huge.
const CHUNK_COST: usize = 17;
