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
/// Beside other live output it waits this long, since a line of that cannot be drawn during its frames.
const WAIT_IN_COMPANY_MS: f64 = 250.0;

/// When a view that leaves a frame out looks again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skip {
    OneFrame,
    /// For so many milliseconds.
    For(f64),
}

#[derive(Default)]
pub struct Flood {
    /// The bytes parsed by the last frame, and by the last one that was drawn.
    parsed: u64,
    painted: u64,
    painted_at: f64,
    wait_ms: f64,
}

impl Flood {
    /// Whether to leave this frame out, given the bytes parsed so far.
    pub fn skip(&mut self, parsed: u64, has_company: bool, now: f64) -> Option<Skip> {
        let (before, waited) = (std::mem::replace(&mut self.parsed, parsed), now - self.painted_at);
        let (since, wait_ms, skip) = match has_company {
            true => (self.painted, WAIT_IN_COMPANY_MS, Skip::For(WAIT_IN_COMPANY_MS - waited)),
            false => (before, self.wait_ms, Skip::OneFrame),
        };
        (parsed - since >= FLOOD_BYTES && (0.0..wait_ms).contains(&waited)).then_some(skip)
    }

    pub fn painted(&mut self, began: f64, now: f64) {
        (self.painted, self.painted_at) = (self.parsed, now);
        self.wait_ms = ((now - began) * WAIT_PER_PAINT).clamp(SHORTEST_WAIT_MS, LONGEST_WAIT_MS);
    }
}
