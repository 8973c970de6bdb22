//! The unit of output: text at an offset.

use serde::{Deserialize, Serialize};

use crate::RegistryError;
use crate::limits::{MAX_OFFSET, PIECE_BYTES};

/// Which of a job's outputs some text came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// The size of the terminal that a job draws on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// Cells across.
    pub cols: u16,
    /// Lines down.
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 120, rows: 30 }
    }
}

/// Text at an offset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    /// The offset of the first byte.
    pub at: u64,
    /// The text.
    pub text: String,
    /// Where the text came from, if the producer tells its outputs apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Channel>,
    /// Output was lost just before this chunk.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gap_before: bool,
    /// The terminal's size when the text was written. A change between chunks is a resize.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
}

impl Chunk {
    /// The offset after the last byte.
    pub fn end(&self) -> u64 {
        self.at.saturating_add(self.text.len() as u64)
    }

    /// The whole characters at or after `from`, and the offset where they start.
    pub(crate) fn text_from(&self, from: u64) -> (u64, &str) {
        let skip = from.saturating_sub(self.at).min(self.text.len() as u64) as usize;
        let start = self.text.ceil_char_boundary(skip);
        (self.at + start as u64, &self.text[start..])
    }

    /// A part of this chunk. Only a part that starts where the chunk does keeps the gap mark.
    pub(crate) fn part(&self, at: u64, text: &str) -> Self {
        let gap_before = self.gap_before && at == self.at;
        Self { at, text: text.to_owned(), channel: self.channel, gap_before, size: self.size }
    }
}

/// Where an output stands. The rule for merging lives here, for a ring and for a store alike:
/// overlap is dropped, a jump forward leaves a hole, and a size holds until the next.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Frontier {
    pub total: u64,
    pub size: Option<Size>,
}

impl Frontier {
    /// Moves past `text`, which stands where `head` says. Gives what is new of it, with its own head.
    pub fn take<'a>(&mut self, head: &Chunk, text: &'a str) -> Option<(Chunk, &'a str)> {
        let end = head.at.saturating_add(text.len() as u64);
        if end <= self.total || end > MAX_OFFSET {
            return None;
        }
        let known = text.ceil_char_boundary(self.total.saturating_sub(head.at) as usize);
        *self = Self { total: end, size: head.size.or(self.size) };
        Some((Chunk { size: self.size, ..head.part(head.at + known as u64, "") }, &text[known..]))
    }
}

/// Cuts `text` between characters into pieces of at most [`PIECE_BYTES`].
pub fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Takes a JSON number as an offset.
pub fn check_offset(number: f64) -> Result<u64, RegistryError> {
    let valid = number.fract() == 0.0 && (0.0..=MAX_OFFSET as f64).contains(&number);
    valid.then_some(number as u64).ok_or(RegistryError::InvalidOffset)
}
