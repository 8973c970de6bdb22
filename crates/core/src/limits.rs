//! The bounds that every hop agrees on.

use crate::RegistryError;

/// The largest offset: the last integer that JavaScript holds exactly.
pub const MAX_OFFSET: u64 = (1 << 53) - 1;
/// Bulk text is stored in pieces of this size, so trimming by whole chunks wastes little.
pub const PIECE_BYTES: usize = 2048;
/// The longest kind.
pub const MAX_KIND_BYTES: usize = 128;
/// The longest label.
pub const MAX_LABEL_BYTES: usize = 16 * 1024;
/// The longest detail or session title.
pub const MAX_DETAIL_BYTES: usize = 4096;
/// The longest session id, call id or job id.
pub const MAX_NAME_BYTES: usize = 512;
/// The longest stream id.
pub const MAX_STREAM_ID_BYTES: usize = 255;
/// A frame holds at most this many chunks, which bounds its size when text comes in slivers.
pub const MAX_FRAME_CHUNKS: usize = 2048;
/// A line's time is right to within this.
pub const TIME_GRAIN_MS: u64 = 100;
/// A frame holds at most this many time marks.
pub const MAX_FRAME_MARKS: usize = 2048;
/// A ring holds at most this many. Older text that it still holds has no times.
pub const MAX_RING_MARKS: usize = 65_536;
/// The most settled rows in a roster, in all sessions together.
pub const MAX_SETTLED_ROWS: usize = 20_000;
/// How many keys of disposed activities are remembered, in order to refuse them.
pub const MAX_DISPOSED_KEYS: usize = 65_536;
/// How long settlement and disposal wait for attached readers.
pub const DRAIN_MS: u64 = 10_000;
/// How often a server pings each socket.
pub const PING_MS: u64 = 30_000;
/// How far a server runs ahead of a viewer that acknowledges.
pub const WATCH_WINDOW_BYTES: u64 = 512 * 1024;
/// How far a producer runs ahead of the server's acknowledgements.
pub const PRODUCE_WINDOW_BYTES: u64 = 2 * 1024 * 1024;

/// Refuses a `text` longer than `limit` bytes, naming `field`.
pub fn check_length(field: &'static str, text: &str, limit: usize) -> Result<(), RegistryError> {
    if text.len() > limit { Err(RegistryError::TooLong { field, limit }) } else { Ok(()) }
}

/// `text`, cut with an ellipsis if it is longer than `limit` bytes.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let kept = text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..kept])
}
