//! Tells escape sequences from text, by the grammar of ECMA-48.

use serde::{Deserialize, Serialize};

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// CAN and SUB.
const CANCEL: [u8; 2] = [0x18, 0x1a];

/// What a stretch of a stream is.
#[derive(PartialEq)]
pub(super) enum Part {
    Text,
    /// An escape sequence, or some of one.
    Sequence,
    /// The end of a sequence that moves the cursor.
    Move,
    /// Some of a string sequence's content, such as a link's address or a window's title.
    Content,
    /// The end of such content.
    LastContent,
}

/// Where in the grammar a stream is.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) enum Escapes {
    #[default]
    Outside,
    Escape,
    /// After `ESC (` and the like.
    Intermediate,
    /// After `ESC [`.
    Control,
    /// After `ESC ]`, or the start of another string.
    Content,
    /// Before the byte that ended a string, if that is no `ESC`.
    Terminator,
}

impl Escapes {
    /// What `bytes` begin with, and its length, which may be zero. Parts end between characters.
    #[inline]
    pub fn next(&mut self, bytes: &[u8]) -> (Part, usize) {
        match self {
            Self::Outside if bytes.first() != Some(&ESC) => {
                (Part::Text, memchr::memchr(ESC, bytes).unwrap_or(bytes.len()))
            }
            Self::Content => {
                let is_end = |byte: &u8| matches!(*byte, ESC | BEL) || CANCEL.contains(byte);
                let Some(end) = bytes.iter().position(is_end) else {
                    return (Part::Content, bytes.len());
                };
                *self = if bytes[end] == ESC { Self::Outside } else { Self::Terminator };
                (Part::LastContent, end)
            }
            _ => self.sequence(bytes),
        }
    }

    #[inline]
    fn sequence(&mut self, bytes: &[u8]) -> (Part, usize) {
        for (at, &byte) in bytes.iter().enumerate() {
            let (next, part, length) = match (*self, byte) {
                (Self::Control, b' '..=b'?') => continue,
                (Self::Control, b'A'..=b'H' | b'`' | b'd' | b'f')
                | (Self::Escape, b'8' | b'D' | b'E' | b'M') => (Self::Outside, Part::Move, at + 1),
                (_, ESC) => {
                    *self = Self::Escape;
                    continue;
                }
                (Self::Escape, b'[') => {
                    *self = Self::Control;
                    continue;
                }
                (Self::Escape | Self::Intermediate, b' '..=b'/') => {
                    *self = Self::Intermediate;
                    continue;
                }
                (Self::Escape, b']' | b'P' | b'X' | b'^' | b'_') => {
                    (Self::Content, Part::Sequence, at + 1)
                }
                (Self::Terminator, _) | (_, b'0'..=b'~') => (Self::Outside, Part::Sequence, at + 1),
                // A broken sequence: what follows it is searched as text.
                _ => (Self::Outside, Part::Sequence, at),
            };
            *self = next;
            return (part, length);
        }
        (Part::Sequence, bytes.len())
    }
}
