//! How much of a flood a viewer takes while it has other output to show.

use crate::limits::WATCH_WINDOW_BYTES;

/// Output of up to this much is a burst, and is taken as it comes.
const BURST_BYTES: f64 = (16 << 20) as f64;
/// Past that, it gets five windows a second, which leave a page's thread idle most of the time.
const BYTES_PER_MS: f64 = 5.0 * WATCH_WINDOW_BYTES as f64 / 1000.0;

/// A budget of bytes that time fills up again. It starts full.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    /// When it will be full again.
    full_at: f64,
}

impl Allowance {
    /// Notes that this many bytes have come.
    pub fn spend(&mut self, bytes: u64, now: f64) {
        // What came unpaced, or before the clock was set back, is not owed for long.
        let limit = now + (BURST_BYTES + 2.0 * WATCH_WINDOW_BYTES as f64) / BYTES_PER_MS;
        self.full_at = (self.full_at.max(now) + bytes as f64 / BYTES_PER_MS).min(limit);
    }

    /// How many milliseconds it will stay overdrawn, if it is.
    pub fn overdrawn_ms(&self, now: f64) -> Option<f64> {
        Some(self.full_at - now - BURST_BYTES / BYTES_PER_MS).filter(|ms| *ms > 0.0)
    }
}
