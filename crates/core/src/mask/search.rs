//! What every search is given, and what it answers.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// How much text is kept before the place where a search resumes. No rule looks further back.
pub(super) const LOOK_BEHIND_BYTES: usize = 128;

/// The recent text of a stream, without its escape sequences.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub text: &'a [u8],
    /// The places where the cursor was moved, in order. A word may start at each.
    pub moves: &'a [usize],
    /// Whether the stream ends here.
    pub last: bool,
}

impl<'a> Seen<'a> {
    /// The text that a rule may look at before `at`.
    pub fn before(&self, at: usize) -> &'a [u8] {
        &self.text[at.saturating_sub(LOOK_BEHIND_BYTES)..at]
    }
}

/// The searches' answers.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// What is secret whatever follows. Ranges that overlap become one mask.
    pub hidden: Vec<Range<usize>>,
    pub waits: Vec<Wait>,
}

/// An ending that more text may turn into a secret.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Wait {
    pub from: usize,
    /// Whether it reads as ordinary text so far, as a port number does, so that a pause shows it.
    pub harmless: bool,
}

impl Findings {
    pub fn wait(&mut self, from: usize) {
        self.waits.push(Wait { from, harmless: false });
    }
}

/// Whether `byte` is in either alphabet of base64, padding included.
pub(super) fn is_base64(byte: u8) -> bool {
    // A table, since branches on random characters are slow.
    const IS_BASE64: [bool; 256] = {
        let (mut table, mut index) = ([false; 256], 0);
        while index < table.len() {
            let byte = index as u8;
            table[index] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=' | b'-' | b'_');
            index += 1;
        }
        table
    };
    IS_BASE64[usize::from(byte)]
}
