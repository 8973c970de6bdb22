//! Draws less often while output comes faster than anyone can read.
//!
//! Laying out a screenful costs as much as parsing a megabyte, and in a flood the time is better
//! spent keeping up. The first frame after the flood is drawn, so the end is never late by more.

/// This much output between two frames replaces the screen dozens of times.
const FLOOD_BYTES: u64 = 128 << 10;
/// A flood is still drawn after this many times as long as a frame takes,
const WAIT_PER_PAINT: f64 = 10.0;
/// within these bounds.
const SHORTEST_WAIT_MS: f64 = 100.0;
const LONGEST_WAIT_MS: f64 = 500.0;

/// How much of a frame's cost still counts one frame later.
const FADING: f64 = 0.8;

#[derive(Default)]
pub struct Flood {
    parsed: u64,
    waiting_since: Option<f64>,
    /// What the costliest recent frame took.
    paint_ms: f64,
}

impl Flood {
    /// Whether to leave this frame out, given the bytes parsed so far.
    pub fn skips(&mut self, parsed: u64, now: f64) -> bool {
        let flooding = parsed - std::mem::replace(&mut self.parsed, parsed) >= FLOOD_BYTES;
        let since = self.waiting_since.unwrap_or(now);
        let wait = (self.paint_ms * WAIT_PER_PAINT).clamp(SHORTEST_WAIT_MS, LONGEST_WAIT_MS);
        let skips = flooding && (since..since + wait).contains(&now);
        self.waiting_since = skips.then_some(since);
        skips
    }

    /// Notes what a frame took. A cheap one in between, for a scroll, does not erase a costly one.
    pub fn painted(&mut self, ms: f64) {
        self.paint_ms = ms.max(self.paint_ms * FADING);
    }
}
