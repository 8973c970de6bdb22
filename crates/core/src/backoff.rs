//! How long to wait before connecting again.

/// A delay that doubles with each failure, up to a ceiling.
#[derive(Clone, Debug)]
pub struct Backoff {
    first_ms: u64,
    longest_ms: u64,
    next_ms: u64,
}

impl Backoff {
    /// Starts at `first_ms` and grows to `longest_ms`.
    pub const fn new(first_ms: u64, longest_ms: u64) -> Self {
        Self { first_ms, longest_ms, next_ms: first_ms }
    }

    /// The next wait: half to all of the delay, by `random` in `0..=1`, so that clients which
    /// lost one server do not all come back at once.
    pub fn next_ms(&mut self, random: f64) -> u64 {
        let delay = self.next_ms;
        self.next_ms = delay.saturating_mul(2).min(self.longest_ms);
        (delay as f64 * (0.5 + random / 2.0)) as u64
    }

    /// Starts over, after a connection that worked.
    pub fn reset(&mut self) {
        self.next_ms = self.first_ms;
    }
}
