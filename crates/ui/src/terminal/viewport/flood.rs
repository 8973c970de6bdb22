//! Leaves some frames out while output comes faster than anyone can read.
//!
//! Laying out a screenful costs as much as parsing half a megabyte. A flood is drawn about 30 times
//! a second, and the time between goes to keeping up. The first frame after it is always drawn.

/// This much output between two frames replaces the screen several times.
const FLOOD_BYTES: u64 = 16 << 10;
/// A flood is drawn again after this many times as long as its last frame took,
const WAIT_PER_PAINT: f64 = 3.0;
/// within these bounds.
const SHORTEST_WAIT_MS: f64 = 14.0;
const LONGEST_WAIT_MS: f64 = 45.0;

#[derive(Default)]
pub struct Flood {
    parsed: u64,
    painted_at: f64,
    wait_ms: f64,
}

impl Flood {
    /// Whether to leave this frame out, given the bytes parsed so far.
    pub fn skips(&mut self, parsed: u64, now: f64) -> bool {
        let flooding = parsed - std::mem::replace(&mut self.parsed, parsed) >= FLOOD_BYTES;
        flooding && (0.0..self.wait_ms).contains(&(now - self.painted_at))
    }

    pub fn painted(&mut self, began: f64, now: f64) {
        self.painted_at = now;
        self.wait_ms = ((now - began) * WAIT_PER_PAINT).clamp(SHORTEST_WAIT_MS, LONGEST_WAIT_MS);
    }
}
