//! Draws less often while output comes faster than anyone can read.
//!
//! Laying out a screenful costs as much as parsing a megabyte, and in a flood the time is better
//! spent keeping up. The first frame after the flood is drawn, so the end is never late by more.

/// This much output between two frames replaces the screen dozens of times.
const FLOOD_BYTES: u64 = 128 << 10;
/// A flood is still drawn this often.
const LONGEST_WAIT_MS: f64 = 100.0;

#[derive(Default)]
pub struct Flood {
    parsed: u64,
    waiting_since: Option<f64>,
}

impl Flood {
    /// Whether to leave this frame out, given the bytes parsed so far.
    pub fn skips(&mut self, parsed: u64, now: f64) -> bool {
        let flooding = parsed - std::mem::replace(&mut self.parsed, parsed) >= FLOOD_BYTES;
        let since = self.waiting_since.unwrap_or(now);
        let skips = flooding && (since..since + LONGEST_WAIT_MS).contains(&now);
        self.waiting_since = skips.then_some(since);
        skips
    }
}
